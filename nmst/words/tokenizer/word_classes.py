"""Classes of words by how they behave in plain text: before stops, and with capitals.

They tell the network about far more words than it has rows for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.core.state import State
from nmst.machine.jit import inlined, kernel
from nmst.words.tokenizer.atoms import NO_HASH, WORD, Atoms, find_atoms, mix
from nmst.words.tokenizer.characters import KINDS, STOP, UPPER, describe
from nmst.words.tokenizer.key_set import KeySet

# A word has a class in each of these respects. Class 0 says nothing.
BY_STOPS, BY_CASE, BY_POSITION, BY_USE = range(4)
CLASS_COLUMNS = 4
CAPITAL_BIT = np.uint64(1)  # of a word's key
PLAIN, DOTTED, OTHER_CASE = range(3)  # a DOTTED key tells the `g` of `e.g` from any other

# These turn classes into feature keys. Model files depend on them.
_FEATURE_FACTORS = np.array([1 << 8, 1 << 16, 1 << 24, 1 << 32], np.uint64)
_OTHER_CASE_FACTORS = np.array([[1 << 40, 0, 0, 1 << 48], [1 << 56, 0, 0, 1 << 57 | 1]], np.uint64)


def word_keys(atoms: Atoms, rows: Array) -> Array:
    """uint64 (len(rows), 3): keys for these atoms as PLAIN, DOTTED and in the OTHER_CASE."""
    keys = np.empty((len(rows), 3), np.uint64)
    _fill_keys(atoms, rows, keys)
    return keys


@inlined
def dotted_predecessor(atoms: Atoms, i: int) -> np.uint64:
    """The hash of the word before atom i if only a stop parts them, as in `e.g`; else 0."""
    if i < 2 or atoms.marks[i - 1] != STOP or atoms.is_spaced[i - 1] or atoms.is_spaced[i - 2]:
        return NO_HASH
    return (
        mix(atoms.spellings[i - 2, WORD], np.uint64(WORD))
        if atoms.kinds[i - 2] >= UPPER
        else NO_HASH
    )


@inlined
def put_word_keys(atoms: Atoms, i: int, keys: Array) -> None:
    word = mix(atoms.spellings[i, WORD], np.uint64(WORD))
    dotted = word + dotted_predecessor(atoms, i) * HASH_MULTIPLIER
    has_capital = np.uint64(atoms.kinds[i] == UPPER)
    keys[PLAIN] = (word << np.uint64(1)) + has_capital
    keys[DOTTED] = (dotted << np.uint64(1)) + has_capital
    keys[OTHER_CASE] = keys[PLAIN] ^ CAPITAL_BIT


@kernel
def _fill_keys(atoms: Atoms, rows: Array, keys: Array) -> None:
    for i in range(len(rows)):
        put_word_keys(atoms, rows[i], keys[i])


@dataclass(frozen=True, eq=False)
class WordClasses:
    words: KeySet
    classes: Array  # uint8 (len(words) + 1, CLASS_COLUMNS); the last row is for absent words

    @classmethod
    def of(cls, words: KeySet, classes: Array) -> "WordClasses":
        return cls(words, np.vstack([classes, np.zeros(CLASS_COLUMNS)]).astype(np.uint8))

    def features(self, keys: Array) -> Array:
        """`word_keys` -> feature keys (N, CLASS_COLUMNS).

        An absent word is described by its spelling in the other case, if that is present.
        """
        rows, dotted_rows, other_case_rows = self.words.find(keys).T
        rows = np.where(dotted_rows >= 0, dotted_rows, rows)
        is_absent = rows < 0
        factors = np.where(
            is_absent[:, None], _OTHER_CASE_FACTORS[keys[:, PLAIN] & CAPITAL_BIT], _FEATURE_FACTORS
        )
        return self.classes[np.where(is_absent, other_case_rows, rows)] * factors

    def knows(self, words: Sequence[str]) -> Array:
        """In either case. Each word must be a run of letters."""
        text = " ".join(words)
        atoms = find_atoms(describe(text), np.array([len(text)]), np.zeros(KINDS, bool))
        starts = np.cumsum([0, *(len(word) + 1 for word in words)])[:-1]
        firsts = atoms.starts.searchsorted(starts)
        is_found = (self.words.find(word_keys(atoms, firsts)) >= 0).any(axis=1)
        return np.asarray(is_found & atoms.is_spaced[firsts])

    def state(self) -> State:
        state = State({}, {"classes": np.ascontiguousarray(self.classes[:-1].T)})
        state.put_part("words", self.words.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "WordClasses":
        words = KeySet.from_state(state.part("words"))
        return cls.of(words, state.array("classes", np.uint8, (CLASS_COLUMNS, len(words))).T)
