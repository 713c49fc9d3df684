import heapq

import numpy as np
import pytest

from nmst.trees.chu_liu_edmonds import best_trees
from nmst.trees.kbest import kbest_trees
from tests import brute_force
from tests.trees.batches import (
    each_kind,
    each_root_rule,
    pack,
    random_block,
    random_tree,
    short_blocks,
    split_rows,
)


def ranked(blocks, single_root, k):
    """Each sentence's trees and totals, after the checks that hold for any scores."""
    scores, offsets = pack(blocks)
    heads, totals, counts = kbest_trees(scores, offsets, single_root, k)
    np.testing.assert_array_equal(scores, pack(blocks)[0])
    np.testing.assert_array_equal(heads[0], best_trees(scores, offsets, single_root))
    results = []
    for trees, total, count in zip(split_rows(heads, offsets), totals.T, counts, strict=True):
        assert (trees[count:] == -1).all() and (total[count:] == -np.inf).all()
        assert len({tree.tobytes() for tree in trees[:count]}) == count
        assert all(brute_force.is_tree(tree, single_root) for tree in trees[:count])
        assert (np.diff(total[:count]) <= 0).all()
        results.append((trees[:count], total[:count]))
    return results


def check_against_enumeration(blocks, single_root, k):
    for block, (trees, totals) in zip(blocks, ranked(blocks, single_root, k), strict=True):
        expected = np.sort(brute_force.allowed_trees(block, single_root)[1])[::-1][:k]
        assert list(totals) == pytest.approx(list(expected) or [-np.inf], abs=1e-9)
        assert brute_force.total_score(block, trees) == pytest.approx(totals, abs=1e-9)


@each_kind
@each_root_rule
@pytest.mark.parametrize(("dtype", "k"), [(np.float32, 30), (np.float64, 8)])
def test_the_best_trees_match_enumeration(kind, single_root, dtype, k):
    check_against_enumeration(short_blocks(kind, dtype), single_root, k)


@each_root_rule
@pytest.mark.parametrize("kind", ["normal", "ties"])
def test_a_large_k_lists_every_tree(kind, single_root):
    rng = np.random.default_rng(0)
    blocks = [random_block(rng, words, kind) for words in range(5)]
    check_against_enumeration(blocks, single_root, 200)


def slow_kbest_totals(block, single_root, k):
    """Lawler's method, with one decoding for each arc of each tree."""

    def entry(block):
        heads = best_trees(*pack([block]), single_root)
        return -brute_force.total_score(block, heads), list(heads), id(block), block

    queue, totals = [entry(block.copy())], []
    while len(totals) < k:
        cost, heads, _, rest = heapq.heappop(queue)
        totals.append(-cost)
        for word in range(1, len(block)):
            without = rest.copy()
            without[word, heads[word]] = -np.inf
            heapq.heappush(queue, entry(without))
            rest[word, np.arange(len(block)) != heads[word]] = -np.inf
    return totals


@each_root_rule
@pytest.mark.parametrize("kind", ["normal", "huge", "tiers"])
def test_longer_sentences_match_the_slow_method(kind, single_root):
    rng = np.random.default_rng(0)
    blocks = [random_block(rng, words, kind, 0.2) for words in (12, 25, 40)]
    blocks += [np.fmin(block, block.T) for block in blocks]  # so that cycles abound
    for block in blocks:
        block[:, 0] = rng.normal(size=len(block))
    for block, (_, totals) in zip(blocks, ranked(blocks, single_root, 10), strict=True):
        assert list(totals) == pytest.approx(slow_kbest_totals(block, single_root, 10), abs=1e-8)


@each_root_rule
def test_a_thousand_words_count_in_binary(single_root):
    """Four leaves have a second choice, at costs of 1, 2, 4 and 8."""
    rng = np.random.default_rng(0)
    heads = random_tree(rng, 1000)
    block = rng.uniform(-200, -100, (1001, 1001))
    block[np.arange(1, 1001), heads[1:]] = 0
    leaves = np.setdiff1d(np.arange(1, 1001), heads)
    block[leaves[:4], leaves[4]] = [-1, -2, -4, -8]
    ((_, totals),) = ranked([block], single_root, 10)
    assert list(-totals) == list(range(10))


@each_root_rule
def test_ties_fall_the_same_way_in_any_batch(single_root):
    rng = np.random.default_rng(0)
    blocks = [random_block(rng, words, "ties", 0.3) for words in rng.integers(20, size=20)]
    for block, (trees, _) in zip(blocks, ranked(blocks, single_root, 6), strict=True):
        np.testing.assert_array_equal(trees, ranked([block], single_root, 6)[0][0])


@each_root_rule
def test_any_scores_give_distinct_trees(single_root):
    rng = np.random.default_rng(0)
    values = [np.nan, np.inf, -np.inf, 1e307, -1e307, 0, 1]
    blocks = [
        rng.choice(values, (m, m), p=rng.dirichlet(np.full(len(values), 0.3)))
        for m in rng.integers(1, 9, 500)
    ]
    assert {len(trees) for trees, _ in ranked(blocks, single_root, 3)} == {1, 2, 3}


def test_k_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        kbest_trees(*pack([np.zeros((2, 2))]), True, 0)
