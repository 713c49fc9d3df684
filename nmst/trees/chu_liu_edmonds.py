"""The best non-projective tree, by Chu-Liu-Edmonds in O(n²) time and without recursion.

A path grows from word to best head until it meets the finished part of the tree, or itself.
In that case the cycle becomes one new node, and the path grows on from there. Where every
word's best head already gives a tree, this is one pass over the scores.

For a single root, a node takes an arc from ROOT only when no word may be its head. That acts
as an infinite penalty on such arcs, and costs no precision.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, Arrays, filled, lengths_of
from nmst.machine.jit import inlined, kernel
from nmst.trees.arcs import block_starts

_UNSEEN, _ON_PATH, _FINISHED = range(3)


class Contraction(NamedTuple):
    """The nested cycles of a batch, and the best arc into each.

    A sentence of m rows owns 2m entries of each array, from twice its offset: its rows, then
    its cycles, inner before outer. Unused entries have dependent 0.
    """

    cycle: Array  # the cycle that absorbed this node, or 0
    dependent: Array
    head: Array
    gain: Array  # the arc's score, less the gains of the nodes inside that it also enters


def best_trees(scores: Array, offsets: Array, single_root: bool) -> Array:
    """The heads (rows,) of each sentence's highest-scoring tree.

    NaN forbids an arc, as -inf does. Where the allowed arcs hold no tree, the result is still
    a tree, with forbidden arcs in it. Ties are broken alike in every run and batch.
    """
    return expand(contract(scores, offsets, single_root, shortcut=True), offsets)[0]


def contract(scores: Array, offsets: Array, single_root: bool, *, shortcut: bool) -> Contraction:
    """The first half of the algorithm.

    With `shortcut`, the cheaper search for any number of roots runs first and stands if it
    finds one root. The gains then say nothing about other trees with a single root.
    """
    starts = block_starts(scores, offsets)
    longest = int(lengths_of(offsets).max(initial=0))
    cycle, dependent, head = np.zeros((3, 2 * offsets[-1]), np.int32)
    found = Contraction(cycle, dependent, head, np.zeros(2 * offsets[-1]))
    # A row for each cycle on the path, and a spare. Few of them are ever touched.
    shape = (longest // 2 + 1, longest)
    scratch = (*np.empty((3, 2 * longest), np.int64), np.empty(shape), np.empty(shape, np.int32))
    _contract(scores, offsets, starts, bool(single_root), shortcut, found, scratch)
    return found


def expand(contraction: Contraction, offsets: Array) -> tuple[Array, Array]:
    """The second half: heads (rows,), and which nodes lost their arc to a cycle round them."""
    heads = filled(offsets[-1], -1, np.int32)
    displaced = np.zeros(2 * offsets[-1], np.bool_)
    _expand(offsets, contraction, heads, displaced)
    return heads, displaced


@kernel
def _contract(
    scores: Array,
    offsets: Array,
    starts: Array,
    single_root: bool,
    shortcut: bool,
    found: Contraction,
    scratch: Arrays,
) -> None:
    cycle, dependent, head, gain = found
    for sentence in range(len(offsets) - 1):
        m = offsets[sentence + 1] - offsets[sentence]
        first, last = 2 * offsets[sentence], 2 * offsets[sentence + 1]
        own = cycle[first:last], dependent[first:last], head[first:last], gain[first:last]
        block = scores[starts[sentence] : starts[sentence + 1]]
        for attempt in range(2):
            root_last = single_root and (attempt == 1 or not shortcut)
            if _contract_sentence(block, m, single_root, root_last, own, scratch):
                break


@inlined
def _contract_sentence(
    scores: Array, m: int, single_root: bool, root_last: bool, own: Arrays, scratch: Arrays
) -> bool:
    """Gives up, with False, at a second root where one is wanted.

    Row i of `cycle_gains` and `cycle_dependents` holds the best arc from each head into the
    i-th cycle on the path, counted from 1. Row 0 is the spare. Unsigned indices save numba's
    test for negative ones.
    """
    cycle, dependent, head, gain = own
    outermost, path, state, cycle_gains, cycle_dependents = scratch
    for node in range(2 * m):
        cycle[node] = dependent[node] = 0
        outermost[node] = node
        state[node] = _UNSEEN
    state[0] = _FINISHED
    nodes = m
    root_word = 0
    for word in range(1, m):
        node = word
        depth = cycles = 0
        while state[node] == _UNSEEN:
            best, choice = -np.inf, 0
            if node < m:
                for h in range(1 if root_last else 0, m):
                    score = scores[np.uint64(node * m + h)]
                    if score > best and h != node:
                        best, choice = score, h
            else:
                for h in range(1 if root_last else 0, m):
                    if cycle_gains[cycles, h] > best:
                        best, choice = cycle_gains[cycles, h], h
            if single_root and choice == 0 and root_word > 0:
                if not root_last:
                    return False
                choice = root_word  # a forbidden arc: no tree is allowed
            head[node] = choice
            if node < m:
                dependent[node], gain[node] = node, scores[node * m + choice]
            else:
                dependent[node] = cycle_dependents[cycles, choice]
                gain[node] = cycle_gains[cycles, choice]
            if choice == 0:
                root_word = dependent[node]
            state[node] = _ON_PATH
            path[depth] = node
            depth += 1
            node = outermost[choice]
            if state[node] != _ON_PATH:
                continue

            for h in range(m):
                cycle_gains[0, h], cycle_dependents[0, h] = -np.inf, dependent[node]
            while cycle[node] == 0:
                depth -= 1
                member = path[depth]
                cycle[member] = nodes
                lost = gain[member]
                for h in range(m):
                    if member < m:
                        score, entry = scores[np.uint64(member * m + h)] - lost, member
                    else:
                        score, entry = cycle_gains[cycles, h] - lost, cycle_dependents[cycles, h]
                    # Arithmetic, since a branch here would be mispredicted half the time.
                    better = score > cycle_gains[0, h]
                    cycle_gains[0, h] = score if better else cycle_gains[0, h]
                    cycle_dependents[0, h] += better * (entry - cycle_dependents[0, h])
                cycles -= member >= m
            cycles += 1
            for h in range(m):
                inside = cycle[np.uint64(outermost[h])] == nodes
                outermost[h] = nodes if inside else outermost[h]
                cycle_gains[cycles, h] = -np.inf if inside else cycle_gains[0, h]
                cycle_dependents[cycles, h] = cycle_dependents[0, h]
            node = nodes
            nodes += 1
        for step in range(depth):
            state[path[step]] = _FINISHED
    return True


@kernel
def _expand(offsets: Array, contraction: Contraction, heads: Array, displaced: Array) -> None:
    cycle, dependent, head, _ = contraction
    for sentence in range(len(offsets) - 1):
        first = 2 * offsets[sentence]
        for node in range(2 * offsets[sentence + 1] - 1, first, -1):
            if dependent[node] > 0 and not displaced[node]:
                heads[offsets[sentence] + dependent[node]] = head[node]
                inner = first + dependent[node]
                while inner != node:
                    displaced[inner] = True
                    inner = first + cycle[inner]
