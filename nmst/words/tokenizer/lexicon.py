"""For scripts without spaces: strings of characters that are known, or likely, to be words.

The treebank gives known words. Plain text gives likely ones by their accessor variety, which is
the number of distinct characters that come before them, or after them if those are fewer
(Feng et al., 2004).
"""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.machine.jit import kernel
from nmst.words.tokenizer.atoms import WORD, Atoms, mix
from nmst.words.tokenizer.key_set import KeySet

MAX_LENGTH = 9  # in atoms
VARIETY_CLASSES = 5
IS_WORD = 8  # a bit of an entry's class; its class of accessor variety is in the bits below

# The columns of the features. Each has the best entry that starts at an atom, that ends at it,
# or that holds both it and the next: first among known words, then among likely ones.
_STARTS, _ENDS, _SPANS, _PAIR = 0, 1, 2, 6
_COLUMNS = 7
_LIKELY_LENGTHS = 4  # longer entries are not told apart
# Where the values of each column start, among those of all features of places.
_FIRST_VALUES = np.array([64, 74, 84, 94, 119, 144, 169], np.uint8)


def ngram_keys(atoms: Atoms, split_kinds: Array, longest: int) -> Array:
    """uint64 (N, longest - 1): keys for the 2, 3, ... atoms from each on; 0 where a run ends."""
    keys = np.zeros((len(atoms.starts), longest - 1), np.uint64)
    _fill_keys(atoms, split_kinds, keys)
    return keys


@kernel
def _fill_keys(atoms: Atoms, split_kinds: Array, keys: Array) -> None:
    for first in range(len(keys)):
        key = atoms.spellings[first, WORD]
        for step in range(keys.shape[1] if split_kinds[atoms.kinds[first]] else 0):
            if atoms.is_spaced[first + step] or not split_kinds[atoms.kinds[first + step + 1]]:
                break
            key = mix(key, atoms.spellings[first + step + 1, WORD])
            keys[first, step] = key


@dataclass(frozen=True, eq=False)
class Lexicon:
    entries: KeySet
    classes: Array  # uint8 (len(entries),)
    longest: int

    def features(self, atoms: Atoms, split_kinds: Array) -> Array:
        """uint8 (N, _COLUMNS), as in `Features.of_places`."""
        rows = self.entries.find(ngram_keys(atoms, split_kinds, self.longest))
        features = np.zeros((len(rows), _COLUMNS), np.uint8)
        _fill_features(rows, self.classes, features)
        return features

    def state(self) -> State:
        state = State({"longest": self.longest}, {"classes": self.classes})
        state.put_part("entries", self.entries.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Lexicon":
        entries = KeySet.from_state(state.part("entries"))
        classes, longest = state.array("classes", np.uint8, (len(entries),)), state.meta["longest"]
        if not 2 <= longest <= MAX_LENGTH or (classes % IS_WORD > VARIETY_CLASSES).any():
            raise ValueError("the tokenizer's lexicon is out of range")
        return cls(entries, classes, int(longest))


@kernel
def _fill_features(rows: Array, classes: Array, features: Array) -> None:
    for first in range(len(rows)):
        for step in range(rows.shape[1]):
            if rows[first, step] < 0:
                continue
            entry, last = classes[rows[first, step]], first + step + 1
            variety = entry % IS_WORD
            if step == 0:
                features[first, _PAIR] = entry
            word_rank = step + 1 if entry >= IS_WORD else 0
            likely_rank = (
                variety * _LIKELY_LENGTHS + min(step, _LIKELY_LENGTHS - 1) if variety else 0
            )
            for column, rank in (0, word_rank), (3, likely_rank):
                features[first, column + _STARTS] = max(features[first, column + _STARTS], rank)
                features[last, column + _ENDS] = max(features[last, column + _ENDS], rank)
                for atom in range(first, last):
                    features[atom, column + _SPANS] = max(features[atom, column + _SPANS], rank)
    for atom in range(len(features)):
        for column in range(_COLUMNS):
            if features[atom, column]:
                features[atom, column] += _FIRST_VALUES[column]
