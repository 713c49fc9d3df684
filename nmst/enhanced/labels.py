"""The labels that a candidate arc can get.

An enhanced label is a base, such as `obl`, and perhaps a suffix, such as `:because_of` or `:v:loc`.
A suffix is looked up by a marker: the lemmas of some function words, a word's Case, or both. Only
labels that the treebank has are made, so a validator's list for the language holds them too.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, probe
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.enhanced.forest import NO_NODE, Forest
from nmst.enhanced.paths import Candidates
from nmst.machine.jit import inlined, int64, kernel

MAX_OUTCOMES = 8  # for one path
NO_ARC, IMPOSSIBLE = -1, -2  # in place of a label
NO_MARKER = -1
# A marker's owner is the word whose function words and Case make it: the arc's dependent, the next
# node on the arc's path, or the next sibling that has the dependent's label.
OWNERS = DEPENDENT, VIA, SIBLING = range(3)
_MAX_SIBLINGS = 50


class MarkerKind(NamedTuple):
    owner: int
    label: int  # of the owner's children that are the function words; -1 for none
    last_only: int  # whether only the last such child counts
    with_case: int


class _Tables(NamedTuple):
    kinds: Array
    continuing: Array
    marker_slots: Array
    marker_keys: Array
    marker_suffixes: Array
    combinations: Array


@dataclass(frozen=True, eq=False)
class Labeller:
    names: Strings  # of the labels; the basic ones come first
    bases: Array  # for each label
    suffixes: Array  # for each label, a number; -1 if it has none
    kinds: Array  # (K, 4) rows of MarkerKind
    continuing: Array  # by basic label: whether such a child is part of a function word, as `fixed`
    markers: HashIndex
    marker_suffixes: Array  # for each of the markers

    @property
    def uses_case(self) -> bool:
        return any(MarkerKind(*kind).with_case for kind in self.kinds)

    @cached_property
    def _tables(self) -> _Tables:
        # Suffix -1, of a marker that is absent or unknown, finds a last column with no labels.
        suffix_count = max(self.suffixes.max(), self.marker_suffixes.max(initial=-1)) + 1
        combinations = np.full((len(self.names), suffix_count + 1), IMPOSSIBLE, np.int32)
        suffixed = np.flatnonzero(self.suffixes >= 0)
        combinations[self.bases[suffixed], self.suffixes[suffixed]] = suffixed
        marker_suffixes = np.append(self.marker_suffixes, np.int32(-1))
        return _Tables(
            self.kinds, self.continuing, self.markers.slots, self.markers.keys, marker_suffixes,
            combinations,
        )  # fmt: skip

    def labels(self, forest: Forest, candidates: Candidates, outcomes: Array) -> Array:
        """(C, MAX_OUTCOMES): the labels that each candidate arc can get.

        `outcomes` (paths, MAX_OUTCOMES, 2) lists the classifier's choices for each path. Each is a
        label, and the index of the `MarkerKind` that gives its suffix, or else NO_MARKER.
        """
        labels = np.empty((len(candidates.paths), MAX_OUTCOMES), np.int32)
        _fill_labels(forest, candidates, outcomes, self._tables, labels)
        return labels

    def state(self) -> State:
        names = ("bases", "suffixes", "kinds", "continuing", "marker_suffixes")
        state = State({}, {name: getattr(self, name) for name in names})
        state.arrays["markers"] = self.markers.keys
        state.put_strings("names", self.names)
        return state

    @classmethod
    def from_state(cls, state: State, basic_count: int) -> "Labeller":
        names, markers = state.fields("names"), state.array("markers", np.uint64, (None,))
        count = len(names)
        if count < basic_count or not basic_count:
            raise ValueError("some enhanced labels are missing")
        return cls(
            names,
            state.indices("bases", (count,), 0, count),
            state.indices("suffixes", (count,), -1, count),
            state.array("kinds", np.int32, (None, len(MarkerKind._fields))),
            state.array("continuing", bool, (basic_count + 1,)),
            HashIndex(markers),
            state.indices("marker_suffixes", markers.shape, 0, count),
        )


def marker_keys(forest: Forest, arcs: Candidates, kind: MarkerKind, continuing: Array) -> Array:
    """For each arc, the key of its marker of this kind, or 0."""
    keys = np.empty(len(arcs.paths), np.uint64)
    _fill_marker_keys(forest, arcs, np.array(kind, np.int32), continuing, keys)
    return keys


@kernel
def _fill_marker_keys(
    forest: Forest, arcs: Candidates, kind: Array, continuing: Array, keys: Array
) -> None:
    for i in range(len(keys)):
        keys[i] = _marker_key(forest, arcs.dependents[i], arcs.vias[i], kind, continuing)


@kernel
def _fill_labels(
    forest: Forest, candidates: Candidates, outcomes: Array, tables: _Tables, labels: Array
) -> None:
    for i in range(len(labels)):
        path, dependent, via = candidates.paths[i], candidates.dependents[i], candidates.vias[i]
        for outcome in range(MAX_OUTCOMES):
            label, kind = outcomes[path, outcome, 0], outcomes[path, outcome, 1]
            if kind != NO_MARKER:
                key = _marker_key(forest, dependent, via, tables.kinds[kind], tables.continuing)
                marker = tables.marker_slots[probe(tables.marker_slots, tables.marker_keys, key)]
                label = tables.combinations[label, tables.marker_suffixes[marker]]
            labels[i, outcome] = label


@inlined
def _marker_key(
    forest: Forest, dependent: int, via: int, kind: Array, continuing: Array
) -> np.uint64:
    owner, label, last_only, with_case = kind[0], kind[1], kind[2], kind[3]
    node, key = int64(via if owner == VIA else dependent), np.uint64(0)
    if owner == SIBLING:
        for _ in range(_MAX_SIBLINGS):
            node = int64(forest.next_siblings[node])
            if node == NO_NODE:
                return key
            if forest.labels[node] == forest.labels[dependent]:
                key = _function_words_key(forest, node, label, last_only, continuing)
            if key:
                break
    else:
        key = _function_words_key(forest, node, label, last_only, continuing)
    if label >= 0 and not key:
        return key
    return _mix(key, forest.cases[node]) if with_case else key


@inlined
def _function_words_key(
    forest: Forest, node: int, label: int, last_only: int, continuing: Array
) -> np.uint64:
    key, child = np.uint64(0), forest.first_children[node]
    while child != NO_NODE:
        if forest.labels[child] == label:
            key = _mix(np.uint64(label + 1) if last_only or not key else key, forest.lemmas[child])
            part = forest.first_children[child]
            while part != NO_NODE:
                if continuing[forest.labels[part]]:
                    key = _mix(key, forest.lemmas[part])
                part = forest.next_siblings[part]
        child = forest.next_siblings[child]
    return key


@inlined
def _mix(key: np.uint64, value: np.uint64) -> np.uint64:
    return (key ^ (key >> np.uint64(29))) * HASH_MULTIPLIER + value
