"""Candidates for enhanced arcs: pairs of words joined in the basic tree by a path seen in training.

A path leads from the dependent to the head, first up some arcs and then down others. Each step is
a number, from `step_up` or `step_down`. The known paths form a trie, whose root is path 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.enhanced.forest import NO_NODE, Forest
from nmst.machine.jit import inlined, int64, kernel

MAX_STEPS = 4
MAX_CANDIDATES = 64  # for one word, so that a huge coordination takes bounded memory
_STACK_ROWS = 256

Path = tuple[int, ...]


@inlined
def step_up(label: int) -> int:
    return 2 * label


@inlined
def step_down(label: int) -> int:
    return 2 * label + 1


class Candidates(NamedTuple):
    """In the order of their dependents. Each word's first is its arc in the basic tree."""

    dependents: Array
    heads: Array
    paths: Array
    vias: Array  # the node that the path's first step leads to

    def select(self, rows: Array | slice) -> "Candidates":
        return Candidates(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Paths:
    """The trie. Path 1 + L is the single step up an arc with label L, and the others follow."""

    label_count: int  # with the one that stands for all unknown labels
    prefixes: Array  # for each path, the path without its last step
    last_steps: Array

    @classmethod
    def of(cls, paths: Iterable[Path], label_count: int) -> "Paths":
        numbers: dict[Path, int] = {(): 0}
        basic_arcs = [(step_up(label),) for label in range(label_count)]
        for path in [*basic_arcs, *paths]:
            for size in range(1, len(path) + 1):
                numbers.setdefault(path[:size], len(numbers))
        prefixes = np.array([numbers[path[:-1]] for path in numbers], np.int32)
        last_steps = np.array([path[-1] if path else 0 for path in numbers], np.int32)
        return cls(label_count, prefixes, last_steps)

    def __len__(self) -> int:
        return len(self.prefixes)

    @cached_property
    def steps(self) -> list[Path]:
        paths: list[Path] = [()]
        for prefix, step in zip(
            self.prefixes[1:].tolist(), self.last_steps[1:].tolist(), strict=True
        ):
            paths.append((*paths[prefix], step))
        return paths

    @cached_property
    def end_steps(self) -> Array:
        """The first and the last step of each path."""
        return np.array([(path[0], path[-1]) if path else (0, 0) for path in self.steps])

    @cached_property
    def only_rises(self) -> Array:
        """Which paths lead to an ancestor. Steps up come first, so the last step tells."""
        return self.last_steps % 2 == 0

    @cached_property
    def _transitions(self) -> tuple[Array, Array]:
        """For each path and step, the longer path or 0; and which paths can go on downwards."""
        transitions = np.zeros((len(self), 2 * self.label_count), np.int32)
        transitions[self.prefixes[1:], self.last_steps[1:]] = np.arange(1, len(self))
        return transitions, np.asarray(transitions[:, 1::2].any(axis=1))

    def candidates(self, forest: Forest, word_count: int, is_wanted: Array) -> Candidates:
        """The basic arcs, and all others whose path `is_wanted`."""
        size, stack = 2 * word_count, np.empty((_STACK_ROWS, 4), np.int32)
        while True:
            found = Candidates(*np.empty((4, size), np.int32))
            count = _find(forest, word_count, *self._transitions, is_wanted, stack, found)
            if count <= size:
                return found.select(slice(count))
            size = count  # they did not fit, so search again with room for all

    def state(self) -> State:
        return State({}, {"prefixes": self.prefixes, "last_steps": self.last_steps})

    @classmethod
    def from_state(cls, state: State, label_count: int) -> "Paths":
        last_steps = state.indices("last_steps", (None,), 0, 2 * label_count)
        prefixes = state.indices("prefixes", last_steps.shape, 0, len(last_steps))
        if len(prefixes) <= label_count or (prefixes[1:] >= np.arange(1, len(prefixes))).any():
            raise ValueError("the paths form no trie")
        return cls(label_count, prefixes, last_steps)


def path_between(forest: Forest, dependent: int, head: int) -> Path | None:
    """None if the path is empty, or has more than MAX_STEPS."""

    def ancestors(node: int) -> list[int]:
        nodes = [node]
        while len(nodes) <= MAX_STEPS and forest.parents[nodes[-1]] != NO_NODE:
            nodes.append(int(forest.parents[nodes[-1]]))
        return nodes

    rising, falling = ancestors(dependent), ancestors(head)
    for ups, top in enumerate(rising):
        if top in falling:
            path = [step_up(int(forest.labels[node])) for node in rising[:ups]]
            below_top = falling[: falling.index(top)]
            path += [step_down(int(forest.labels[node])) for node in reversed(below_top)]
            return tuple(path) if 0 < len(path) <= MAX_STEPS else None
    return None


@kernel
def _find(
    forest: Forest, word_count: int, transitions: Array, goes_down: Array, is_wanted: Array,
    stack: Array, found: Candidates,
) -> int:  # fmt: skip
    """A depth-first search from each word, through the tree and the trie together.

    Stores as many candidates as `found` has room for, and gives the number of all.
    """
    parents, labels, count = forest.parents, forest.labels, int64(0)
    for word in range(word_count):
        limit = count + MAX_CANDIDATES
        count = _store(found, count, word, parents[word], 1 + labels[word], parents[word])
        depth = _push(stack, int64(0), word, NO_NODE, 0, NO_NODE)
        while depth and count < limit:
            depth -= 1
            node, previous = stack[depth, 0], stack[depth, 1]
            path, via = stack[depth, 2], stack[depth, 3]
            is_basic = node == parents[word]
            if is_wanted[path] and not is_basic:
                count = _store(found, count, word, node, path, via)
            parent = parents[node]
            if parent != NO_NODE and parent != previous:
                longer = transitions[path, step_up(labels[node])]
                if longer:
                    depth = _push(stack, depth, parent, node, longer, via if path else parent)
            child = forest.first_children[node] if goes_down[path] else NO_NODE
            while child != NO_NODE:
                longer = transitions[path, step_down(labels[child])]
                if longer and child != previous:
                    depth = _push(stack, depth, child, node, longer, via if path else child)
                child = forest.next_siblings[child]
    return count


@inlined
def _push(stack: Array, depth: int, node: int, previous: int, path: int, via: int) -> int:
    if depth == len(stack):
        return depth
    stack[depth, 0], stack[depth, 1] = node, previous
    stack[depth, 2], stack[depth, 3] = path, via
    return depth + 1


@inlined
def _store(found: Candidates, row: int, dependent: int, head: int, path: int, via: int) -> int:
    if row < len(found.heads):
        found.dependents[row], found.heads[row] = dependent, head
        found.paths[row], found.vias[row] = path, via
    return row + 1
