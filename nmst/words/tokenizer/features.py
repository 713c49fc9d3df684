"""The network's input: hashed features of each atom, and a few of its place in the text.

Most features depend only on an atom and on those that touch it. They are worked out once for
each distinct such type. Model files depend on all the numbers here.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, filled
from nmst.core.hashing import probe
from nmst.machine.jit import kernel, subroutine
from nmst.words.tokenizer.atoms import (
    END_KINDS,
    NO_HASH,
    PREFIX,
    SHAPE,
    SPELLING_COLUMNS,
    SUFFIX_3,
    WORD,
    Atoms,
    mix,
)
from nmst.words.tokenizer.characters import (
    CLOSING_BRACKET,
    CLOSING_QUOTE,
    DIGIT,
    ELLIPSIS,
    LOWER,
    OPENING_BRACKET,
    OPENING_QUOTE,
    STOP,
    UPPER,
)
from nmst.words.tokenizer.constraints import MAX_QUOTED_ATOMS
from nmst.words.tokenizer.word_classes import (
    WordClasses,
    dotted_predecessor,
    put_word_keys,
)

# The columns of `Types.features` that follow those of `Atoms.spellings`.
SPACED_WORD, LEFT_PAIR, RIGHT_PAIR, TRIPLE, MARK_CLASS = range(SPELLING_COLUMNS, 12)
FIRST_CLASS_COLUMN = 12
SHAPE_COLUMNS = (SHAPE, END_KINDS, MARK_CLASS)  # these say nothing of the spelling

# The columns of `Features.of_places`, and where the values of each start.
LINE_BREAK_COLUMN, _ENCLOSURE_COLUMN, _SINCE_COLUMN, _UNTIL_COLUMN = range(4)
PLACE_COLUMNS = 4
LINE_BREAK, _ENCLOSURES, _DISTANCES_SINCE, _DISTANCES_UNTIL = 1, 2, 10, 40
PLACE_VALUES = 256  # those from 64 on belong to the lexicon

_DISTANCE_CLASSES = np.digitize(np.arange(25), [1, 2, 3, 4, 6, 10, 24])
_FARTHEST = len(_DISTANCE_CLASSES) - 1


class Types(NamedTuple):
    """An entry for each type."""

    keys: Array
    features: Array  # uint64 keys; 0 for none
    word_keys: Array

    def all_features(self, word_classes: WordClasses, chosen: Array | slice = slice(None)) -> Array:
        return np.hstack([self.features[chosen], word_classes.features(self.word_keys[chosen])])


class Features(NamedTuple):
    types: Types
    type_ids: Array  # (N,) each atom's type
    of_places: Array  # uint8 (N, columns), each value its own key; 0 for none


def atom_features(atoms: Atoms, touches_next: Array) -> Features:
    count = len(atoms.starts)
    slots = filled(1 << (count + count // 2).bit_length(), -1, np.int32)
    type_keys, word_keys = np.empty(count, np.uint64), np.empty((count, 3), np.uint64)
    types, of_places = np.empty(count, np.int64), np.zeros((count, PLACE_COLUMNS), np.uint8)
    features = np.empty((count, FIRST_CLASS_COLUMN), np.uint64)
    type_count = _describe(
        atoms, touches_next, slots, type_keys, types, word_keys, features, of_places
    )
    found = Types(type_keys[:type_count], features[:type_count], word_keys[:type_count])
    return Features(found, types, of_places)


@kernel
def _describe(
    atoms: Atoms, touches_next: Array, slots: Array, type_keys: Array, types: Array,
    word_keys: Array, features: Array, place_features: Array,
) -> int:  # fmt: skip
    """Gives the number of types. `slots` and `type_keys` are the hash table that finds them."""
    _describe_places(atoms, place_features)
    spellings, count, left = atoms.spellings, 0, NO_HASH
    for i in range(len(types)):
        word = spellings[i, WORD]
        right = spellings[i + 1, WORD] if touches_next[i] else NO_HASH
        key = mix(
            word + dotted_predecessor(atoms, i),
            (spellings[i, SHAPE] << np.uint64(8)) + atoms.marks[i],
        )
        digits = spellings[i, PREFIX] + (spellings[i, SUFFIX_3] << np.uint64(1))
        key = mix(mix(mix(key, digits), left), right)
        slot = probe(slots, type_keys, key)
        if slots[slot] < 0:
            slots[slot], type_keys[count] = count, key
            put_word_keys(atoms, i, word_keys[count])
            row = features[count]
            for column in range(SPELLING_COLUMNS):
                row[column] = spellings[i, column]
            spacing = np.uint64(2 * (left != NO_HASH) + (right != NO_HASH))
            row[END_KINDS] = mix(row[END_KINDS], spacing)
            row[SPACED_WORD] = mix(word, row[END_KINDS])
            row[LEFT_PAIR] = mix(left, word) if left else NO_HASH
            row[RIGHT_PAIR] = mix(word, right) if right else NO_HASH
            row[TRIPLE] = mix(mix(left, word), right) if left and right else NO_HASH
            row[MARK_CLASS] = mix(np.uint64(atoms.marks[i]), spacing) if atoms.marks[i] else NO_HASH
            for column in range(FIRST_CLASS_COLUMN):
                row[column] = mix(row[column], np.uint64(column)) if row[column] else NO_HASH
            count += 1
        types[i] = slots[slot]
        left = word if right else NO_HASH
    return count


@subroutine
def _describe_places(atoms: Atoms, features: Array) -> None:
    """For final marks and capitals: whether brackets or quotes are open, and the distances to
    the final marks on either side. Also the case in which the text began after the last one.
    """
    count, kinds, marks, passages = len(features), atoms.kinds, atoms.marks, atoms.passages
    words = opening_case = bracket_reach = quote_reach = 0
    for i in range(count):
        if i == 0 or passages[i - 1] != passages[i]:
            words = opening_case = bracket_reach = quote_reach = 0
        is_final = STOP <= marks[i] <= ELLIPSIS
        if is_final or kinds[i] == UPPER:
            distance = _DISTANCE_CLASSES[min(words, _FARTHEST)]
            features[i, _SINCE_COLUMN] = _DISTANCES_SINCE + 3 * distance + opening_case
            enclosure = (i < bracket_reach) + 2 * (i < quote_reach) + 4 * is_final
            features[i, _ENCLOSURE_COLUMN] = _ENCLOSURES + enclosure
        if is_final:
            words = opening_case = 0
        elif kinds[i] >= DIGIT:
            opening_case = opening_case if words else (kinds[i] == UPPER) + 2 * (kinds[i] == LOWER)
            words += 1
        elif marks[i] == OPENING_BRACKET or marks[i] == CLOSING_BRACKET:
            bracket_reach = i + MAX_QUOTED_ATOMS // 4 if marks[i] == OPENING_BRACKET else 0
        elif marks[i] == OPENING_QUOTE or marks[i] == CLOSING_QUOTE:
            quote_reach = i + MAX_QUOTED_ATOMS if marks[i] == OPENING_QUOTE else 0
    for i in range(count - 1, -1, -1):
        if i == count - 1 or passages[i + 1] != passages[i]:
            words = 0
        if features[i, _SINCE_COLUMN]:
            features[i, _UNTIL_COLUMN] = _DISTANCES_UNTIL + _DISTANCE_CLASSES[min(words, _FARTHEST)]
        words = 0 if STOP <= marks[i] <= ELLIPSIS else words + (kinds[i] >= DIGIT)
