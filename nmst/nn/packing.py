"""Sequences rearranged by time step, with no padding."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of


class Packing(NamedTuple):
    """Step t takes places steps[t] to steps[t + 1]: one for each sequence that long.

    Longer sequences come first, so each step continues the first places of the one before.
    """

    steps: Array  # (T + 1,)
    rows: Array  # (2, R) the row at each place, reading forwards and backwards
    previous: Array  # (R - B,) for each place after step 0, the same sequence's place before


def pack_sequences(starts: Array, lengths: Array) -> Packing:
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = starts[order], lengths[order]
    widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
    steps = offsets_of(widths)
    times = np.repeat(np.arange(len(widths)), widths)
    sequences = np.arange(steps[-1]) - steps[times]
    rows = starts[sequences] + np.stack([times, lengths[sequences] - 1 - times])
    return Packing(steps, rows, (steps[times - 1] + sequences)[len(lengths) :])
