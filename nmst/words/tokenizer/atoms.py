"""Cuts text into atoms: the pieces that no token boundary falls within.

An atom is a run of letters or of digits, a link, or one other character with its marks.
Where a treebank often ends tokens inside runs of some kind, as in scripts without spaces,
each character of that kind is an atom.
"""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.machine.jit import int64, kernel, subroutine
from nmst.words.tokenizer.characters import (
    DIGIT,
    EMOJI,
    FLAG,
    JOINER,
    LINK,
    LOWER,
    MARK,
    SPACE,
    SYMBOL,
    UPPER,
    describe,
)
from nmst.words.tokenizer.links import find_links, find_names

SHAPE_FEATURES = 2  # these come first, and say nothing of the spelling
FEATURES = 11
NO_ATOMS = np.empty(0, np.int64)
_SHAPE, _KIND, WORD, _SUFFIX_1, _SUFFIX_2, _SUFFIX_3, _PREFIX = range(7)
_SPACED_WORD, _LEFT_PAIR, _RIGHT_PAIR, _TRIPLE = range(7, FEATURES)
_START, _END, _FIRST_KIND = range(3)
_NOTHING = np.uint64(0)


@dataclass(frozen=True, eq=False)
class Atoms:
    starts: Array
    ends: Array
    kinds: Array  # of the first character
    features: Array  # uint64 (N, FEATURES); 0 where an atom lacks one

    def is_spaced(self) -> Array:
        """Whether white space, or the end of the text, follows each."""
        return np.concatenate([self.ends[:-1] < self.starts[1:], [True]])


def find_atoms(
    text: str,
    loose_kinds: Array,
    short_words: frozenset[str] | None = None,
    joins: Array = NO_ATOMS,
) -> Atoms:
    """`loose_kinds` marks the kinds that form no runs. All white space reads alike.

    With `short_words`, the names that `find_names` finds are links too.
    The features of the atoms `joins` are as if no white space followed.
    """
    kinds, keys = describe(text)
    for start, end in find_links(text):
        kinds[start], kinds[start + 1 : end] = LINK, MARK
        keys[start:end] = 0
        keys[start] = "@" in text[start:end]
    for start, end in [] if short_words is None else find_names(text, short_words):
        if kinds[start] > LINK and not (kinds[start:end] == LINK).any():
            kinds[start], kinds[start + 1 : end] = LINK, MARK
            keys[start:end] = 0
            keys[start] = {"#": 2, "@": 3}.get(text[start], 0)
    spans = np.empty((3, len(text)), np.int64)
    features = np.empty((len(text), FEATURES), np.uint64)
    count = _cut(kinds, keys, loose_kinds, spans, features)
    joined = spans[:, :count].copy()
    joined[_END, joins] = joined[_START, joins + 1]
    _add_neighbours(joined, features[:count])
    starts, ends, first_kinds = spans[:, :count]
    return Atoms(starts, ends, first_kinds, features[:count])


@subroutine
def _mix(key: np.uint64, value: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(29))) * HASH_MULTIPLIER
    return key + value + np.uint64(1)


@kernel
def _cut(kinds: Array, keys: Array, loose_kinds: Array, spans: Array, features: Array) -> int:
    count = position = 0
    while position < len(kinds):
        if kinds[position] == SPACE:
            position += 1
            continue
        start, first_kind, length = position, int64(kinds[position]), 0
        word = prefix = last = second_last = third_last = _NOTHING
        is_mixed = False
        while True:
            kind, key = int64(kinds[position]), keys[position]
            position += 1
            if kind == FLAG and position < len(kinds) and kinds[position] == FLAG:
                position += 1
            while position < len(kinds):
                following = kinds[position]
                is_bound = following == EMOJI and kinds[position - 1] == JOINER
                if not (is_bound or MARK <= following <= JOINER):
                    break
                key = np.uint32(key + keys[position])
                position += 1
            last, second_last, third_last = np.uint64(key), last, second_last
            word = _mix(word, _NOTHING if kind == DIGIT else last)
            length += 1
            if length <= 3:
                prefix = _mix(prefix, last)
            if position == len(kinds) or kind < DIGIT or loose_kinds[kind]:
                break
            has_case = UPPER <= kind <= LOWER and UPPER <= kinds[position] <= LOWER
            if kinds[position] != kind and not has_case:
                break
            is_mixed |= kind == LOWER and kinds[position] == UPPER
        if first_kind == FLAG:
            first_kind = kind = EMOJI
        elif first_kind <= JOINER:  # a mark with nothing to stand on
            first_kind = kind = SYMBOL
        spans[_START, count], spans[_END, count] = start, position
        spans[_FIRST_KIND, count] = first_kind
        size = length if length < 6 else 6 + (length > 8)
        features[count, _SHAPE] = (first_kind << 16) | (kind << 8) | (is_mixed << 4) | size
        features[count, _KIND] = (first_kind << 8) | kind
        features[count, WORD] = word
        features[count, _SUFFIX_1] = suffix = _mix(_NOTHING, last)
        features[count, _SUFFIX_2] = suffix = _mix(suffix, second_last) if length > 2 else _NOTHING
        features[count, _SUFFIX_3] = _mix(suffix, third_last) if length > 3 else _NOTHING
        features[count, _PREFIX] = prefix if length > 3 or kind == DIGIT else _NOTHING
        count += 1
    return count


@kernel
def _add_neighbours(spans: Array, features: Array) -> None:
    """Adds the spacing, and the atoms that touch each one. Then tells the columns apart."""
    left = _NOTHING
    for i in range(len(features)):
        word, right = features[i, WORD], _NOTHING
        if i + 1 < len(features) and spans[_END, i] == spans[_START, i + 1]:
            right = features[i + 1, WORD]
        spacing = np.uint64(2 * (left != _NOTHING) + (right != _NOTHING))
        features[i, _KIND] = _mix(features[i, _KIND], spacing)
        features[i, _SPACED_WORD] = _mix(word, features[i, _KIND])
        features[i, _LEFT_PAIR] = _mix(left, word) if left else _NOTHING
        features[i, _RIGHT_PAIR] = _mix(word, right) if right else _NOTHING
        features[i, _TRIPLE] = _mix(_mix(left, word), right) if left and right else _NOTHING
        for column in range(FEATURES):
            if features[i, column]:
                features[i, column] = _mix(features[i, column], np.uint64(column))
        left = word if right else _NOTHING
