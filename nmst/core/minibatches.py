"""Cuts sentences into runs of bounded cost, so that memory does not depend on the input."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nmst.core.arrays import offsets_of
from nmst.core.sentences import Sentences

# Past this many words, the cubic cost of the Matrix-Tree theorem is too high.
MAX_MATRIX_WORDS = 1000
# A word's activations take about as much memory as this many arc scores.
_ARCS_PER_WORD = 1000
_BUDGET = 18_000 * _ARCS_PER_WORD  # most blocks of input are then one run
_COPIES_PER_BUDGET = 10


def minibatches(sentences: Sentences, word_cost: int = 1, copies: int = 1) -> Iterator[Sentences]:
    """Runs in order, for output that repeats each sentence `copies` times.

    A sentence of over MAX_MATRIX_WORDS is a run of its own.
    """
    lengths = sentences.lengths
    costs = (lengths + 1) * (
        lengths + _ARCS_PER_WORD * max(word_cost, copies // _COPIES_PER_BUDGET)
    )
    ends, huge = offsets_of(costs)[1:], lengths > MAX_MATRIX_WORDS
    shares = (ends - 1) * -(-ends[-1] // _BUDGET) // ends[-1]  # equal ones, so none is tiny
    cuts = np.flatnonzero((np.diff(shares) > 0) | huge[1:] | huge[:-1]) + 1
    if not len(cuts):
        yield sentences
        return
    for start, stop in pairwise([0, *cuts, len(sentences)]):
        yield sentences.select(np.arange(start, stop))
