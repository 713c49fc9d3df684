"""Cuts sentences into runs of bounded cost, so that memory does not depend on the input."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nmst.core.arrays import offsets_of
from nmst.core.sentences import Sentences

# A word's activations take about as much memory as this many arc scores.
_ARCS_PER_WORD = 1000
_BUDGET = 12_000 * _ARCS_PER_WORD


def bounded_runs(sentences: Sentences) -> Iterator[Sentences]:
    """Runs in order. One that holds a huge sentence holds little else."""
    lengths = sentences.lengths
    shares = offsets_of((lengths + 1) * (lengths + _ARCS_PER_WORD))[1:] // _BUDGET
    cuts = np.flatnonzero(np.diff(shares)) + 1
    if not len(cuts):
        yield sentences
        return
    for start, stop in pairwise([0, *cuts, len(sentences)]):
        yield sentences.select(np.arange(start, stop))
