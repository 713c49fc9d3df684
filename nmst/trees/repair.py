"""Repairs a tree's violations, one at a time, each by the cheapest change that adds no other.

This is best-first branch and bound. To remove a violation, one of the few words in it must take
another head or label, and each way is a branch. That may give a cycle, a second root or a new
violation, which branches likewise. So the first valid tree found is the cheapest, unless some word
has a choice that is cheaper than the one it started with.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, int64, kernel, subroutine
from nmst.trees.violations import BESIDE, KINDS, NONE, SPANS, UNDER, Constraints, next_violation

# The columns of a search node. It forbids WORD the labels in one of `_Search.sets`, under HEAD or
# under any head, besides all that its PARENT forbids. The word's best choice left is ARC and LABEL.
_PARENT, _WORD, _HEAD, _SET, _ARC, _LABEL = range(6)
_ANY = -1
_HEADS, _LABELS, _ARCS = range(3)  # the rows of `_Search.tree` and `_Search.trial`
_LEAST_GAIN = 1e-3  # of a change that repairs nothing
_NO_LABEL, _ALL_LABELS, _SPANNING, _INTRUDING, _FIRST_SINGLE = range(5)


class Choices(NamedTuple):
    """The A arcs that W words may take. A word's first is its own; with none, it cannot change."""

    offsets: Array  # (W + 1,)
    heads: Array  # (A,)
    costs: Array  # float32 (A, L): of the arc with each label; inf forbids it
    least_costs: Array  # (A,) the least of each row


class _Search(NamedTuple):
    sets: Array  # bool (4 + 3L, L): the four above, each label alone, `under`, `beside`
    nodes: Array  # (N, 6)
    totals: Array  # (N,) what each node adds to the tree's cost; inf once it has been visited
    tree: Array  # (3, M): each word's head, label and arc, as repaired so far
    trial: Array  # the same at one node
    marks: Array  # (2, M) scratch
    row: Array  # (L,) scratch


def repair_trees(
    offsets: Array, heads: Array, labels: Array, violations: Array, may_improve: Array,
    choices: Choices, constraints: Constraints, single_root: bool,
    most_cost: float, most_nodes: int,
) -> Array:  # fmt: skip
    """Changes `heads` and `labels`. Gives the violations that take more cost or nodes to repair.

    First, each word marked in `may_improve` takes any cheaper choice that adds no violation.
    """
    count, longest = len(constraints.spans), np.diff(offsets).max() + 1
    sets = [np.zeros(count, bool), np.ones(count, bool), constraints.spans, constraints.intrudes]
    sets += [np.eye(count, dtype=bool), constraints.under, constraints.beside]
    node_room = most_nodes + longest + 3  # the last branching may pass the limit
    search = _Search(
        sets=np.vstack(sets),
        nodes=np.empty((node_room, 6), np.int64),
        totals=np.empty(node_room),
        tree=np.zeros((3, longest), np.int64),
        trial=np.zeros((3, longest), np.int64),
        marks=np.empty((2, longest), np.int64),
        row=np.empty(count, np.float32),
    )
    remaining = np.vstack([np.zeros(KINDS, bool), violations])
    limits = float(most_cost), most_nodes, bool(single_root)
    _repair(offsets, heads, labels, remaining, may_improve, choices, constraints, limits, search)
    return remaining[1:]


@kernel
def _repair(
    offsets: Array, heads: Array, labels: Array, remaining: Array, may_improve: Array,
    choices: Choices, constraints: Constraints, limits: tuple[float, int, bool], search: _Search,
) -> None:  # fmt: skip
    cost, nodes, single_root = limits
    for sentence in range(len(offsets) - 1):
        first, rows = offsets[sentence], offsets[sentence + 1] - offsets[sentence] + 1
        arcs, known = choices.offsets[first : first + rows], remaining[first : first + rows]
        for word in range(1, rows):
            search.tree[_HEADS, word] = heads[first + word - 1]
            search.tree[_LABELS, word] = labels[first + word - 1]
            search.tree[_ARCS, word] = arcs[word - 1]
        for word in range(1, rows):
            if may_improve[first + word - 1]:
                _improve(
                    choices,
                    arcs,
                    constraints,
                    known,
                    word,
                    -_LEAST_GAIN,
                    nodes,
                    single_root,
                    search,
                )
        for word in range(1, rows):
            for kind in range(KINDS):
                if known[word, kind]:
                    known[word, kind] = False
                    is_repaired = _improve(
                        choices,
                        arcs,
                        constraints,
                        known,
                        int64(0),
                        cost,
                        nodes,
                        single_root,
                        search,
                    )
                    known[word, kind] = not is_repaired
        for word in range(1, rows):
            heads[first + word - 1] = search.tree[_HEADS, word]
            labels[first + word - 1] = search.tree[_LABELS, word]


@subroutine
def _improve(
    choices: Choices, arcs: Array, constraints: Constraints, known: Array, moved_word: int,
    most_cost: float, most_nodes: int, single_root: bool, search: _Search,
) -> bool:  # fmt: skip
    """Looks for a tree with none but `known` violations, and says whether it found one.

    A `moved_word` other than 0 first takes its cheapest choice.
    """
    rows, node, total = len(arcs), int64(NONE), 0.0
    end = int64(0)
    while True:
        for word in range(1, rows):
            search.trial[_HEADS, word] = search.tree[_HEADS, word]
            search.trial[_LABELS, word] = search.tree[_LABELS, word]
            search.trial[_ARCS, word] = NONE  # so far unchanged
        step = node
        while step != NONE:  # a word's latest choice stands
            word, arc = search.nodes[step, _WORD], search.nodes[step, _ARC]
            if search.trial[_ARCS, word] == NONE:
                search.trial[_HEADS, word] = choices.heads[arc]
                search.trial[_LABELS, word] = search.nodes[step, _LABEL]
                search.trial[_ARCS, word] = arc
            step = search.nodes[step, _PARENT]

        start = end
        if moved_word and node == NONE:
            end = _add_node(search, end, moved_word, _ANY, _NO_LABEL)
        else:
            end = _branch(search, rows, constraints, known, single_root, end)
        if end == start:
            for word in range(1, rows):
                if search.trial[_ARCS, word] != NONE:
                    for column in range(3):
                        search.tree[column, word] = search.trial[column, word]
            return True
        for child in range(start, end):
            search.nodes[child, _PARENT] = node
            search.totals[child] = total + _choose(choices, arcs, search, child)

        node, total = int64(NONE), most_cost
        for other in range(end):
            if search.totals[other] < total:
                node, total = other, search.totals[other]
        if node == NONE or end > most_nodes:
            return False
        search.totals[node] = np.inf


@inlined
def _branch(
    search: _Search, rows: int, constraints: Constraints, known: Array, single_root: bool, end: int
) -> int:
    """Adds the ways out of one thing that is wrong, if any is. Gives the new number of nodes."""
    heads, labels, visitor = search.trial[_HEADS], search.trial[_LABELS], search.marks[0]
    count = len(constraints.spans)
    for word in range(rows):
        visitor[word] = 0
    root = 0
    for word in range(1, rows):
        if single_root and heads[word] == 0:
            if root:
                end = _add_node(search, end, root, 0, _ALL_LABELS)
                return _add_node(search, end, word, 0, _ALL_LABELS)
            root = word
        above = (
            word if search.trial[_ARCS, word] != NONE else 0
        )  # a cycle holds a word that has changed
        while above and not visitor[above]:
            visitor[above], above = word, heads[above]
        if visitor[above] == word:
            while visitor[above] == word:
                end = _add_node(search, end, above, heads[above], _ALL_LABELS)
                visitor[above], above = 0, heads[above]
            return end

    kind, word, other = next_violation(
        heads[:rows], labels, constraints, known, search.marks[0], search.marks[1]
    )
    single = _FIRST_SINGLE + labels[other]
    if kind == NONE:
        return end
    if kind == UNDER:
        end = _add_node(search, end, word, other, single + count)
        return _add_node(search, end, other, _ANY, single)
    if kind == BESIDE:
        end = _add_node(search, end, word, heads[word], single + 2 * count)
        return _add_node(search, end, other, heads[word], single)
    outer, inner = (word, other) if kind == SPANS else (other, word)
    end = _add_node(search, end, outer, heads[outer], _SPANNING if kind == SPANS else _ALL_LABELS)
    end = _add_node(search, end, inner, heads[inner], _ALL_LABELS if kind == SPANS else _INTRUDING)
    while heads[inner]:  # any word above the intruder could bring it under the arc's head
        inner = heads[inner]
        end = _add_node(search, end, inner, heads[inner], _ALL_LABELS)
    return end


@inlined
def _add_node(search: _Search, end: int, word: int, head: int, labels: int) -> int:
    search.nodes[end, _WORD], search.nodes[end, _HEAD], search.nodes[end, _SET] = word, head, labels
    return end + 1


@inlined
def _choose(choices: Choices, arcs: Array, search: _Search, node: int) -> float:
    """Fills in the cheapest choice that a node leaves its word. Gives the added cost."""
    word, least = search.nodes[node, _WORD], np.inf
    for arc in range(arcs[word - 1], arcs[word]):
        if choices.least_costs[arc] >= least:
            continue
        for label in range(len(search.row)):
            search.row[label] = choices.costs[arc, label]
        step = node
        while step != NONE:
            head, barred = search.nodes[step, _HEAD], search.sets[search.nodes[step, _SET]]
            if search.nodes[step, _WORD] == word and head in (_ANY, choices.heads[arc]):
                for label in range(len(search.row)):
                    search.row[label] = np.float32(np.inf) if barred[label] else search.row[label]
            step = search.nodes[step, _PARENT]
        for label in range(len(search.row)):
            if search.row[label] < least:
                least = search.row[label]
                search.nodes[node, _ARC], search.nodes[node, _LABEL] = arc, label
    if least == np.inf:
        return least
    present = search.trial[_ARCS, word]
    if present == NONE:
        present = search.tree[_ARCS, word]
    return float(least - choices.costs[present, search.trial[_LABELS, word]])
