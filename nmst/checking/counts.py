"""How usual each word's annotation is, among the words that are like it in some respect."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, distinct


class Tally(NamedTuple):
    """For each word, counts among the words that share its context. Each includes the word."""

    in_context: Array
    alike: Array  # with its own outcome
    as_rare: Array  # with an outcome that is no commoner than its own
    usual: Array  # with the commonest other outcome
    example: Array  # the first word with that outcome, if `usual` is not 0


def combined(*keys: Array) -> Array:
    """One hash for each word's several keys."""
    hashes = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * HASH_MULTIPLIER + key.astype(np.uint64)
    return hashes


def tally(contexts: Array, outcomes: Array, counted: Array) -> Tally:
    """Words that are not `counted` get zeros."""
    (words,) = counted.nonzero()
    result = Tally(*np.zeros((5, len(counted)), np.int32))
    if not len(words):
        return result
    firsts, pair_of = distinct(combined(contexts[words], outcomes[words]))
    uses, context_of = np.bincount(pair_of), distinct(contexts[words[firsts]])[1]

    # Pairs of context and outcome are sorted by context, and within it from common to rare.
    order = np.lexsort([-uses, context_of])
    uses, context_of, firsts = uses[order], context_of[order], firsts[order]
    starts = context_of.searchsorted(context_of, "left")
    stops = context_of.searchsorted(context_of, "right")
    uses_before = np.append(0, uses.cumsum())
    ranks = context_of.astype(np.int64) * (len(words) + 1) - uses
    first_as_rare = ranks.searchsorted(ranks, "left")
    other = np.minimum(starts + (starts == np.arange(len(uses))), len(uses) - 1)
    by_pair = Tally(
        in_context=uses_before[stops] - uses_before[starts],
        alike=uses,
        as_rare=uses_before[stops] - uses_before[first_as_rare],
        usual=uses[other] * (stops - starts > 1),
        example=words[firsts[other]],
    )
    places = order.argsort()[pair_of]
    for by_word, values in zip(result, by_pair, strict=True):
        by_word[words] = values[places]
    return result
