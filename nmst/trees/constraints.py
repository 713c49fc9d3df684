"""Restrict a batch to the trees that hold given arcs."""

import numpy as np

from nmst.core.arrays import Array
from nmst.trees.arcs import arc_positions, row_widths


def keep_arcs(scores: Array, offsets: Array, heads: Array) -> Array:
    """A copy of the scores in which a word with a given head can take no other."""
    rivals = np.repeat(heads >= 0, row_widths(offsets))
    rivals[arc_positions(offsets, heads)] = False
    return np.where(rivals, -np.inf, scores)
