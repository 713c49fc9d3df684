"""Cuts text into atoms, or pre-tokens: the pieces that no token boundary falls within.

An atom is a run of letters or of digits, a link, or one other character with its accents.
Where a treebank often ends tokens inside runs of some kind, as in scripts without spaces,
each character of that kind is an atom.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.machine.jit import inlined, int64, kernel
from nmst.words.tokenizer.characters import (
    COMBINING,
    DIGIT,
    EMOJI,
    FLAG,
    IGNORED,
    JOINER,
    LOWER,
    NO_MARK,
    SPACE,
    SYMBOL,
    UPPER,
    Characters,
)

# The columns of `Atoms.spellings`. All are hashes but the first two; 0 means that there is none.
SHAPE, END_KINDS, WORD, SUFFIX_1, SUFFIX_2, SUFFIX_3, PREFIX = range(7)
SPELLING_COLUMNS = 7
NO_HASH = np.uint64(0)


class Atoms(NamedTuple):
    starts: Array
    ends: Array
    passages: Array  # the index of the paragraph, or of the line, that each is in
    kinds: Array  # of the first character
    marks: Array
    is_spaced: Array  # white space or the end of the text follows
    spellings: Array  # uint64 (N, SPELLING_COLUMNS); they ignore case, and WORD ignores digits


def find_atoms(characters: Characters, passage_ends: Array, split_kinds: Array) -> Atoms:
    """`split_kinds` is true for the kinds whose every character is an atom."""
    size = len(characters.text)
    starts, ends, passages = np.empty((3, size), np.int64)
    atoms = Atoms(
        starts, ends, passages, np.empty(size, np.int16), np.empty(size, np.uint8),
        np.empty(size, bool), np.empty((size, SPELLING_COLUMNS), np.uint64),
    )  # fmt: skip
    count = _cut(
        characters.kinds, characters.marks, characters.keys, size, passage_ends, split_kinds, atoms
    )
    return Atoms(*(array[:count] for array in atoms))


@inlined
def mix(key: np.uint64, value: np.uint64) -> np.uint64:
    """Extends a hash by a value. Model files depend on it."""
    key = (key ^ (key >> np.uint64(29))) * HASH_MULTIPLIER
    return key + value + np.uint64(1)


@inlined
def _read_character(kinds: Array, keys: Array, position: int) -> tuple[np.uint64, int]:
    """The key of the character that starts here, with all that combines with it, and its end."""
    key, end = keys[np.uint64(position)], position + 1
    if kinds[np.uint64(end)] > EMOJI:
        return np.uint64(key), end
    if kinds[position] == FLAG and kinds[end] == FLAG:
        end += 1
    while COMBINING <= kinds[end] <= JOINER or (kinds[end] == EMOJI and kinds[end - 1] == JOINER):
        key = np.uint32(key + keys[end])
        end += 1
    return np.uint64(key), end


@kernel
def _cut(
    kinds: Array, marks: Array, keys: Array, size: int, passage_ends: Array, split_kinds: Array,
    atoms: Atoms,
) -> int:  # fmt: skip
    count = position = passage = 0
    while position < size:
        first_kind = int64(kinds[position])
        if first_kind <= SPACE:
            if first_kind == SPACE and count:
                atoms.is_spaced[count - 1] = True
            position += 1
            continue

        start, kind, length, has_inner_capital = position, first_kind, 0, False
        forms_run = first_kind >= DIGIT and not split_kinds[first_kind]
        word = prefix = last = second_last = third_last = NO_HASH
        while True:
            third_last, second_last = second_last, last
            last, end = _read_character(kinds, keys, position)
            word = mix(word, NO_HASH if kind == DIGIT else last)
            length += 1
            prefix = mix(prefix, last) if length <= 3 else prefix
            position = end
            while kinds[np.uint64(position)] == IGNORED:
                position += 1
            following = int64(kinds[np.uint64(position)])
            both_have_case = UPPER <= kind <= LOWER and UPPER <= following <= LOWER
            if not (forms_run and (following == kind or both_have_case)):
                break
            has_inner_capital |= kind == LOWER and following == UPPER
            kind = following
        if first_kind == FLAG:
            first_kind = kind = EMOJI
        elif first_kind <= JOINER:  # an accent with nothing to stand on
            first_kind = kind = SYMBOL

        while passage < len(passage_ends) - 1 and passage_ends[passage] <= start:
            passage += 1
        atoms.starts[count], atoms.ends[count], atoms.passages[count] = start, end, passage
        atoms.kinds[count], atoms.is_spaced[count] = first_kind, False
        atoms.marks[count] = marks[start] if first_kind < DIGIT else NO_MARK
        spelling = atoms.spellings[count]
        length_class = length if length < 6 else 6 + (length > 8)
        end_kinds = (first_kind << 8) | kind
        spelling[SHAPE] = (end_kinds << 8) | (has_inner_capital << 4) | length_class
        spelling[END_KINDS], spelling[WORD] = end_kinds, word
        spelling[SUFFIX_1] = mix(NO_HASH, last)
        spelling[SUFFIX_2] = mix(spelling[SUFFIX_1], second_last) if length > 2 else NO_HASH
        spelling[SUFFIX_3] = mix(spelling[SUFFIX_2], third_last) if length > 3 else NO_HASH
        spelling[PREFIX] = prefix if length > 3 or kind == DIGIT else NO_HASH
        count += 1
    if count:
        atoms.is_spaced[count - 1] = True
    return count
