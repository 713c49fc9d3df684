"""From gold trees to the states and actions that the parsers learn from."""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.core.batch import Batch
from nmst.decoding.labels import Labels
from nmst.machine.jit import allocating_kernel, int64
from nmst.models.transition.arc_standard import (
    CAN_SHIFT,
    CONTEXT_SIZE,
    LEFT,
    MOVE_SETS,
    NO_ACTION,
    NODE_FIELDS,
    RIGHT,
    ROOT_ARC,
    SHIFT,
    WORD_ARCS,
    allowed_moves,
    extract_context,
    reduce,
    reset_state,
)


def legal_actions(labels: Labels) -> Array:
    """bool (move_sets, actions)."""
    legal = np.zeros((MOVE_SETS, 1 + 2 * len(labels)), bool)
    from_word, from_root = labels.allowed
    for moves, row in enumerate(legal):
        row[SHIFT] = moves & CAN_SHIFT
        if moves & WORD_ARCS:
            row[LEFT::2] = row[RIGHT::2] = from_word
        if moves & ROOT_ARC:
            row[RIGHT::2] = from_root
    return legal


def projective_heads(offsets: Array, heads: Array) -> Array:
    """The heads after each arc that spans a word outside its head's subtree is lifted."""
    lifted = heads.copy()
    _lift(offsets, lifted)
    return lifted


@allocating_kernel
def _lift(offsets: Array, heads: Array) -> None:
    """Bottom up, a word keeps the children whose spans adjoin its own, and passes up the rest."""
    waiting, spans = np.zeros(len(heads), np.int64), np.empty((len(heads), 2), np.int64)
    for sentence in range(len(offsets) - 1):
        root, end = offsets[sentence], offsets[sentence + 1]
        for row in range(root + 1, end):
            waiting[root + heads[row]] += 1
        for leaf in range(root + 1, end):
            row = leaf
            while row != root and waiting[row] == 0:
                for side in range(2):
                    step, edge = 2 * side - 1, row
                    for child in range(row + step, end if side else root, step):
                        if root + heads[child] != row:
                            continue
                        if spans[child, 1 - side] == edge + step:
                            edge = spans[child, side]
                        else:
                            heads[child] = heads[row]
                    spans[row, side] = edge
                waiting[row] = -1
                row = root + heads[row]
                waiting[row] -= 1


@allocating_kernel
def _follow_oracle(
    offsets: Array, heads: Array, labels: Array, single_root: bool, states: Arrays
) -> None:
    """Fill in the states that build projective trees: two for each row but ROOT's.

    An arc whose label is -1 is built, and its action is NO_ACTION.
    """
    contexts, move_sets, actions = states
    nodes, stack = np.empty((len(heads), NODE_FIELDS), np.int64), np.empty(len(heads), np.int64)
    waiting = np.zeros(len(heads), np.int64)  # children not yet attached
    for sentence in range(len(offsets) - 1):
        root, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence] - 1
        for word in range(1, length + 1):
            waiting[root + heads[root + word]] += 1
        reset_state(nodes, stack, length)
        depth = front = int64(1)
        for state in range(2 * root + 2, 2 * (root + length + 1)):
            extract_context(nodes, stack, depth, front, length, contexts[state])
            move_sets[state] = allowed_moves(depth, length + 1 - front, single_root)
            top, below = contexts[state, 0], contexts[state, 1]
            if depth > 2 and heads[root + below] == top:
                move, head, label = LEFT, top, int64(labels[root + below])
            elif depth > 1 and heads[root + top] == below and not waiting[root + top]:
                move, head, label = RIGHT, below, int64(labels[root + top])
            elif front > length:
                raise ValueError("the tree is not projective")
            else:
                actions[state], stack[depth] = SHIFT, front
                depth, front = depth + 1, front + 1
                continue
            actions[state] = 2 * label + move if label >= 0 else NO_ACTION
            reduce(nodes, stack, depth, move, label)
            waiting[root + head] -= 1
            depth -= 1


@dataclass(frozen=True, eq=False)
class Derivations:
    """The oracle's states, two for each row of a batch. ROOT's two are empty."""

    contexts: Array  # (2R, CONTEXT_SIZE)
    roots: Array  # (2R,) the row that the words of a context count from
    move_sets: Array  # (2R,)
    actions: Array  # (2R,)
    lifted: Array  # bool (R,): which words were given another head

    @classmethod
    def of(cls, batch: Batch, single_root: bool) -> "Derivations":
        heads, states = projective_heads(batch.offsets, batch["head"]), 2 * batch.rows
        contexts = np.full((states, CONTEXT_SIZE), -1, np.int64)
        move_sets, actions = np.zeros(states, np.int32), np.full(states, NO_ACTION, np.int32)
        _follow_oracle(
            batch.offsets, heads, batch["label"], single_root, (contexts, move_sets, actions)
        )
        return cls(contexts, batch.roots.repeat(2), move_sets, actions, heads != batch["head"])

    def targets(self, legal: Array) -> Array:
        """The actions, but NO_ACTION where there is no choice to learn.

        That includes an arc lifted to ROOT with a label that ROOT never gives.
        """
        is_legal = legal[self.move_sets, self.actions]
        has_rival = (legal.sum(axis=1) > 1)[self.move_sets]
        return np.where(is_legal & has_rival, self.actions, np.int32(NO_ACTION))
