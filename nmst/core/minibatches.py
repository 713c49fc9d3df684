"""Cuts sentences into minibatches of bounded cost, so that memory does not depend on the input."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nmst.core.arrays import offsets_of
from nmst.core.sentences import Sentences

# Past this many words, the cubic cost of the Matrix-Tree theorem is too high.
MAX_MATRIX_WORDS = 1000
# A word's activations take about as much memory as this many arc scores.
_ARCS_PER_WORD = 1000
_BUDGET = 32_000 * _ARCS_PER_WORD  # so that a window of text is one minibatch
_COPIES_PER_BUDGET = 6


def minibatches(
    sentences: Sentences, word_cost: int = 1, copies: int = 1, scale: int = 1
) -> Iterator[Sentences]:
    """In order, for output that repeats each sentence `copies` times. `scale` enlarges them.

    A sentence of over MAX_MATRIX_WORDS is a minibatch of its own.
    """
    lengths = sentences.lengths
    cost_per_word = _ARCS_PER_WORD * max(word_cost, copies // _COPIES_PER_BUDGET)
    running_costs = offsets_of((lengths + 1) * (lengths + cost_per_word))[1:]
    total = int(running_costs[-1])
    count = math.ceil(total / (scale * _BUDGET))
    batch_of_sentence = (running_costs - 1) * count // total  # of equal cost, so none is tiny
    is_huge = lengths > MAX_MATRIX_WORDS
    cuts = np.flatnonzero((np.diff(batch_of_sentence) > 0) | is_huge[1:] | is_huge[:-1]) + 1
    if not len(cuts):
        yield sentences
        return
    for start, stop in pairwise([0, *cuts, len(sentences)]):
        yield sentences.select(np.arange(start, stop))
