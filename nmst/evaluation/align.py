"""Pairs the words of two tokenisations of one text, as the CoNLL 2018 shared task did.

Plain words pair up if their spans are equal. Around multiword tokens, whose words have no
spans, the longest common subsequence of lower-case forms decides.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.evaluation.words import Words

UNALIGNED = -1


class _Span(NamedTuple):
    start: int
    end: int
    in_multiword: bool


def align(gold: Words, system: Words) -> Array:
    """For each gold word, its partner's place in `system`, or UNALIGNED."""
    partners = _pair_equal_tokens(gold, system)
    # What is left lies in gaps between those pairs, and can align only around a multiword token.
    paired = np.flatnonzero(partners != UNALIGNED)
    gold_edges = np.concatenate([[-1], paired, [len(gold)]])
    system_edges = np.concatenate([[-1], partners[paired], [len(system)]])
    is_open = _gaps_with_multiword(gold, gold_edges) | _gaps_with_multiword(system, system_edges)
    for gap in np.flatnonzero(is_open).tolist():
        ours = slice(gold_edges[gap] + 1, gold_edges[gap + 1])
        theirs = slice(system_edges[gap] + 1, system_edges[gap + 1])
        for g, s in _multiword_regions(_spans(gold, ours), _spans(system, theirs)):
            for i, j in _common_subsequence(gold.form[ours][g], system.form[theirs][s]):
                partners[ours.start + g.start + i] = theirs.start + s.start + j
    return partners


def _pair_equal_tokens(gold: Words, system: Words) -> Array:
    firsts, system_firsts = np.flatnonzero(gold.opens_token), np.flatnonzero(system.opens_token)
    sizes = np.diff(firsts, append=len(gold))
    tokens = np.searchsorted(system.start[system_firsts], gold.start[firsts], "right") - 1
    others = system_firsts[tokens]
    partners = np.arange(len(gold)) + np.repeat(others - firsts, sizes)
    is_equal = (
        (gold.start[firsts] == system.start[others])
        & (gold.end[firsts] == system.end[others])
        & (gold.in_multiword[firsts] == system.in_multiword[others])
        & (sizes == np.diff(system_firsts, append=len(system))[tokens])
        & np.logical_and.reduceat(gold.form == system.form.take(partners, mode="clip"), firsts)
    )
    # After tokens that differ, a multiword token's region may take in their leftover words.
    is_settled = is_equal & (~gold.in_multiword[firsts] | np.append(True, is_equal[:-1]))
    return np.where(np.repeat(is_settled, sizes), partners, UNALIGNED)


def _gaps_with_multiword(words: Words, edges: Array) -> Array:
    before = offsets_of(words.in_multiword)
    return before[edges[1:]] > before[edges[:-1] + 1]


def _spans(words: Words, part: slice) -> list[_Span]:
    columns = (column[part].tolist() for column in (words.start, words.end, words.in_multiword))
    return list(map(_Span, *columns))


def _multiword_regions(gold: list[_Span], system: list[_Span]) -> Iterator[tuple[slice, slice]]:
    """The runs of words, one from each side, that overlapping multiword tokens tie together."""
    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g].in_multiword:
            reach = gold[g].end
            s += not system[s].in_multiword and system[s].start < gold[g].start
        elif system[s].in_multiword:
            reach = system[s].end
            g += gold[g].start < system[s].start
        else:
            g, s = (g + 1, s) if gold[g].start <= system[s].start else (g, s + 1)
            continue
        first_g, first_s = g, s
        while _is_within(gold, g, reach) or _is_within(system, s, reach):
            if s == len(system) or (g < len(gold) and gold[g].start <= system[s].start):
                taken, g = gold[g], g + 1
            else:
                taken, s = system[s], s + 1
            if taken.in_multiword:
                reach = max(reach, taken.end)
        yield slice(first_g, g), slice(first_s, s)


def _is_within(spans: list[_Span], i: int, reach: int) -> bool:
    if i == len(spans):
        return False
    return spans[i].start < reach if spans[i].in_multiword else spans[i].end <= reach


def _common_subsequence(gold: Array, system: Array) -> Iterator[tuple[int, int]]:
    """The pairs of a longest one. On a tie, the gold word is the one passed over."""
    equal = gold[:, None] == system
    if not equal.any():
        return
    longest = np.zeros((len(gold) + 1, len(system) + 1), np.int32)  # of gold[i:] and system[j:]
    for i in reversed(range(len(gold))):
        row = np.maximum(longest[i + 1, :-1], longest[i + 1, 1:] + equal[i])
        longest[i, :-1] = np.maximum.accumulate(row[::-1])[::-1]
    i = j = 0
    while longest[i, j]:
        if equal[i, j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i + 1, j] == longest[i, j]:
            i += 1
        else:
            j += 1
