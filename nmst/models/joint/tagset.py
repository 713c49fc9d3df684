"""UPOS, XPOS and FEATS as one tag, so that the three predictions always agree.

A tag's weights are the sum of its atoms': the columns, and each single feature. Rare tags
thus learn from common ones, which matters where there are thousands.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct
from nmst.core.sentences import Columns
from nmst.core.state import State
from nmst.core.strings import Strings

COLUMNS = ("upos", "xpos", "feats")
_MAX_FEATURES = 16  # any further ones count only as part of the whole FEATS


def atom_keys(tags: list[Strings], feats: Strings) -> Array:
    """uint64 (N, K): a key for each column that is not `_` and each feature; 0 pads."""
    wholes = [
        (column.hashes() + np.uint64(number)) * HASH_MULTIPLIER * ~column.is_blank()
        for number, column in enumerate([*tags, feats])
    ]
    values, value_of = feats.distinct()
    singles = Strings.from_lines(values.lines().replace(b"|", b"\n"))
    owners = np.searchsorted(np.cumsum(values.sizes + 1), singles.starts, "right")
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    kept = (places < _MAX_FEATURES) & ~singles.is_blank()
    features = np.zeros((len(values), _MAX_FEATURES), np.uint64)
    features[owners[kept], places[kept]] = singles.hashes()[kept]
    return np.column_stack([*wholes, features[value_of]])


def _tag_keys(columns: dict[str, Strings]) -> Array:
    upos, xpos, feats = (columns[name].hashes() for name in COLUMNS)
    return (upos * HASH_MULTIPLIER + xpos) * HASH_MULTIPLIER + feats


def _is_tagged(columns: dict[str, Strings]) -> Array:
    return ~np.logical_and.reduce([columns[name].is_blank() for name in COLUMNS])


@dataclass(frozen=True, eq=False)
class Tagset:
    columns: dict[str, Strings]  # (C,) each

    @classmethod
    def empty(cls) -> "Tagset":
        return cls(dict.fromkeys(COLUMNS, Strings.from_list([])))

    def __len__(self) -> int:
        return len(self.columns["upos"])

    def extended(self, train: Columns) -> "Tagset":
        """Old tags and atoms keep their numbers."""
        given = {name: train.column(name) for name in COLUMNS}
        firsts, _ = distinct(_tag_keys(given))
        new = firsts[(self.ids(train) < 0)[firsts] & _is_tagged(given)[firsts]]
        lines = {name: self.columns[name].lines() + given[name][new].lines() for name in COLUMNS}
        return Tagset({name: Strings.from_lines(lines[name]) for name in COLUMNS})

    def ids(self, words: Columns) -> Array:
        """-1 for a word that is untagged, or whose tag is new."""
        given = {name: words.column(name) for name in COLUMNS}
        return HashIndex(_tag_keys(self.columns)).find(_tag_keys(given))

    @cached_property
    def atoms(self) -> Array:
        """int32 (C, K): the atoms of each tag, numbered from 0; -1 pads."""
        keys = self._atom_keys()
        atoms = np.full(keys.shape, -1, np.int32)
        atoms[keys != 0] = distinct(keys[keys != 0])[1]
        return atoms

    def atom_ids(self, other: "Tagset") -> Array:
        """For each atom of `other`, its number here, or -1."""
        own, others = (tags._atom_keys().ravel() for tags in (self, other))
        own, others = (keys[keys != 0] for keys in (own, others))
        return HashIndex(own[distinct(own)[0]]).find(others[distinct(others)[0]])

    def _atom_keys(self) -> Array:
        """(C, K). A tag's first atom is the whole tag, which it shares with no other."""
        upos, xpos, feats = (self.columns[name] for name in COLUMNS)
        return np.column_stack([_tag_keys(self.columns), atom_keys([upos, xpos], feats)])

    @cached_property
    def assigned(self) -> list[str]:
        """The columns that training data filled."""
        return [name for name in COLUMNS if not self.columns[name].is_blank().all()]

    def strings(self, tags: Array) -> dict[str, Strings]:
        for name in self.assigned:
            self.columns[name].hashes()  # so that rules and lemmas need not hash each word's
        return {name: self.columns[name][tags] for name in self.assigned}

    def state(self) -> State:
        state = State()
        for name, column in self.columns.items():
            state.put_strings(name, column)
        return state

    @classmethod
    def from_state(cls, state: State) -> "Tagset":
        columns = {name: state.fields(name) for name in COLUMNS}
        if len({len(column) for column in columns.values()}) > 1:
            raise ValueError("the tag columns differ in length")
        return cls(columns)
