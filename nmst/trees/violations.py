"""Finds where a labelled tree violates constraints on its structure.

Here a sentence's `heads` and `labels` begin with an entry for ROOT, and a batch's do not.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, lengths_of
from nmst.machine.jit import inlined, int64, kernel, subroutine

# The kinds of violation that a word can have:
#   UNDER     its label is not allowed under its head's label
#   BESIDE    its label is not allowed beside an earlier sibling's label
#   SPANS     its arc is non-projective, which its label does not allow
#   INTRUDES  it makes another arc non-projective, which its label does not allow. That is, it lies
#             within the arc's span, has its head outside, and does not descend from the arc's head
UNDER, BESIDE, SPANS, INTRUDES = range(4)
KINDS = 4
NONE = -1


class Constraints(NamedTuple):
    """What is forbidden, by label."""

    under: Array  # bool (L, L): [the head's label, the dependent's]
    beside: Array  # bool (L, L), symmetric
    spans: Array  # bool (L,)
    intrudes: Array  # bool (L,)


def find_violations(
    offsets: Array, heads: Array, labels: Array, constraints: Constraints
) -> tuple[Array, Array]:
    """Each word's violations (W, KINDS), and which words have a part in any (W,)."""
    violations, involved = np.zeros((len(heads) + 1, KINDS), bool), np.zeros(len(heads) + 1, bool)
    scratch = np.zeros((4, lengths_of(offsets).max() + 1), np.int64)
    heads, labels = heads.astype(np.int64), labels.astype(np.int64)
    _find_violations(offsets, heads, labels, constraints, violations, involved, scratch)
    return violations[1:], involved[1:]


@kernel
def _find_violations(
    offsets: Array, heads: Array, labels: Array, constraints: Constraints,
    violations: Array, involved: Array, scratch: Array,
) -> None:  # fmt: skip
    own_heads, own_labels = scratch[0], scratch[1]
    for sentence in range(len(offsets) - 1):
        first, rows = offsets[sentence], offsets[sentence + 1] - offsets[sentence] + 1
        for word in range(1, rows):
            own_heads[word], own_labels[word] = heads[first + word - 1], labels[first + word - 1]
        while True:
            kind, word, other = next_violation(
                own_heads[:rows],
                own_labels,
                constraints,
                violations[first:],
                scratch[2],
                scratch[3],
            )
            if kind == NONE:
                break
            violations[first + word, kind] = True
            involved[first + word] = involved[first + other] = True


@subroutine
def next_violation(
    heads: Array,
    labels: Array,
    constraints: Constraints,
    known: Array,
    last_child: Array,
    previous_sibling: Array,
) -> tuple[int, int, int]:
    """The kind and the word of a violation that is not `known`, and the other word in it."""
    rows = len(heads)
    for word in range(rows):
        last_child[word] = 0
    for word in range(1, rows):
        head, label = heads[word], labels[word]
        if head == 0:
            continue
        if constraints.under[labels[head], label] and not known[word, UNDER]:
            return int64(UNDER), word, head
        sibling = previous_sibling[word] = last_child[head]
        last_child[head] = word
        while sibling:
            if constraints.beside[labels[sibling], label] and not known[word, BESIDE]:
                return int64(BESIDE), word, sibling
            sibling = previous_sibling[sibling]
    for word in range(1, rows):
        head = heads[word]
        left, right = min(word, head), max(word, head)
        for inner in range(left + 1, right if head else 0):
            # Unsigned, one comparison tests both ends of the span.
            is_head_inside = np.uint64(heads[np.uint64(inner)] - left) <= np.uint64(right - left)
            if is_head_inside:
                continue
            spans = constraints.spans[labels[word]] and not known[word, SPANS]
            intrudes = constraints.intrudes[labels[inner]] and not known[inner, INTRUDES]
            if (spans or intrudes) and not _descends(heads, inner, head):
                return (int64(SPANS), word, inner) if spans else (int64(INTRUDES), inner, word)
    return int64(NONE), int64(0), int64(0)


@inlined
def _descends(heads: Array, word: int, ancestor: int) -> bool:
    while word not in (0, ancestor):
        word = heads[word]
    return word == ancestor
