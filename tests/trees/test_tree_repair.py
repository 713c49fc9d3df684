import itertools

import numpy as np
import pytest

from nmst.trees.repair import Choices, repair_trees
from nmst.trees.violations import BESIDE, INTRUDES, SPANS, UNDER, Constraints, find_violations
from tests.brute_force import all_trees, is_tree

LABELS = 2


def plain_faults(heads, labels, constraints):
    """Pairs of a word and a kind, by the definitions. Entry 0 is ROOT's."""

    def above(word):
        return {word} | (above(heads[word]) if word else set())

    found, words = set(), range(1, len(heads))
    for word in (word for word in words if heads[word]):
        head, label = heads[word], labels[word]
        if constraints.under[labels[head], label]:
            found.add((word, UNDER))
        if any(heads[w] == head and constraints.beside[labels[w], label] for w in range(1, word)):
            found.add((word, BESIDE))
        left, right = sorted([word, head])
        for inner in range(left + 1, right):
            if not left <= heads[inner] <= right and head not in above(inner):
                found |= {(word, SPANS)} if constraints.spans[label] else set()
                found |= {(inner, INTRUDES)} if constraints.intrudes[labels[inner]] else set()
    return found


def random_shapes(rng):
    under, beside = rng.random((2, LABELS, LABELS)) < 0.15
    return Constraints(under, beside | beside.T, *(rng.random((2, LABELS)) < 0.5))


def repaired(heads, labels, costs, constraints, single_root, most_cost=1e6):
    """costs[word, head, label]. Every word may take any head."""
    words = len(heads) - 1
    arcs = [
        (word, head)
        for word in range(1, words + 1)
        for head in sorted(set(range(words + 1)) - {word}, key=lambda h: h != heads[word])
    ]
    rows = costs[tuple(np.transpose(arcs))]
    offsets, tree = np.array([0, words]), np.array([heads[1:], labels[1:]], np.int64)
    choices = Choices(np.arange(words + 1) * words, np.array(arcs)[:, 1].copy(), rows, rows.min(1))
    violations, _ = find_violations(offsets, *tree, constraints)
    may_improve = np.zeros(words, bool)
    repair_trees(
        offsets, *tree, violations, may_improve, choices, constraints, single_root, most_cost, 5000
    )
    return [-1, *tree[0]], [0, *tree[1]]


def random_case(rng, words, single_root):
    """A tree that holds each word's cheapest choice."""
    heads, labels = rng.choice(all_trees(words, single_root)), rng.integers(LABELS, size=words + 1)
    costs = rng.exponential(size=(words + 1, words + 1, LABELS)).astype(np.float32)
    costs[np.arange(words + 1), heads, labels] = 0
    return heads, labels, costs, random_shapes(rng)


def test_faults_are_those_of_the_definitions_on_every_tree():
    rng, trees, kinds = np.random.default_rng(0), all_trees(5, False), set()
    for _ in range(4):
        constraints, labels = random_shapes(rng), rng.integers(LABELS, size=trees.shape)
        offsets = np.arange(len(trees) + 1) * 5
        violations, _ = find_violations(
            offsets, trees[:, 1:].ravel(), labels[:, 1:].ravel(), constraints
        )
        for heads, own, found in zip(
            trees.tolist(), labels, violations.reshape(-1, 5, 4), strict=True
        ):
            expected = plain_faults(heads, own, constraints)
            assert {(word + 1, kind) for word, kind in np.argwhere(found)} == expected
            kinds |= {kind for _, kind in expected}
    assert len(kinds) == 4


@pytest.mark.parametrize("single_root", [True, False])
def test_one_fault_is_mended_by_the_cheapest_sound_tree(single_root):
    rng, kinds, words = np.random.default_rng(1), [], range(1, 5)
    labelings = [(0, *labels) for labels in itertools.product(range(LABELS), repeat=4)]
    while len(kinds) < 40 or len(set(kinds)) < 4:
        heads, labels, costs, constraints = random_case(rng, 4, single_root)
        if len(violations := plain_faults(heads, labels, constraints)) != 1:
            continue
        kinds.append(violations.pop()[1])
        trees = itertools.product(all_trees(4, single_root).tolist(), labelings)
        ranked = sorted(trees, key=lambda t: sum(costs[w, t[0][w], t[1][w]] for w in words))
        best = next((t for t in ranked if not plain_faults(*t, constraints)), (heads, labels))
        found = repaired(heads, labels, costs, constraints, single_root)
        assert [list(part[1:]) for part in found] == [list(part[1:]) for part in best]


@pytest.mark.parametrize("most_cost", [0.5, 1e6])
def test_mending_gives_a_tree_and_adds_no_fault(most_cost):
    rng, before, after = np.random.default_rng(2), 0, 0
    for _ in range(150):
        heads, labels, costs, constraints = random_case(rng, 5, True)
        found = repaired(heads, labels, costs, constraints, True, most_cost)
        old, new = plain_faults(heads, labels, constraints), plain_faults(*found, constraints)
        assert is_tree(found[0], True)
        assert new <= old
        before, after = before + len(old), after + len(new)
    assert before / 20 < after < before if most_cost < 1 else after < before / 20
