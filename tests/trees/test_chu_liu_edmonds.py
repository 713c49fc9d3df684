import numpy as np
import pytest

from nmst.trees.chu_liu_edmonds import best_trees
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


def decode(blocks, single_root):
    scores, offsets = pack(blocks)
    return split_rows(best_trees(scores, offsets, single_root), offsets)


@pytest.mark.parametrize("words", range(1, 7))
def test_the_enumerator_agrees_with_cayleys_formula(words):
    assert len(brute_force.all_trees(words, True)) == words ** (words - 1)
    assert len(brute_force.all_trees(words, False)) == (words + 1) ** (words - 1)


@each_kind
@each_root_rule
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_tree_scores_higher(kind, single_root, dtype):
    blocks = short_blocks(kind, dtype)
    for block, heads in zip(blocks, decode(blocks, single_root), strict=True):
        assert heads[0] == -1 and brute_force.is_tree(heads, single_root)
        best = brute_force.allowed_trees(block, single_root)[1].max(initial=-np.inf)
        assert brute_force.total_score(block, heads) == pytest.approx(best, abs=1e-9)


@each_root_rule
def test_ties_fall_the_same_way_in_any_batch(single_root):
    rng = np.random.default_rng(0)
    blocks = [random_block(rng, words, "ties", 0.3) for words in rng.integers(40, size=60)]
    for block, heads in zip(blocks, decode(blocks, single_root), strict=True):
        np.testing.assert_array_equal(heads, decode([block], single_root)[0])


@each_root_rule
def test_any_scores_give_a_tree(single_root):
    rng = np.random.default_rng(0)
    values = [np.nan, np.inf, -np.inf, 1.7e308, -1.7e308, 0, 1]
    blocks = [
        rng.choice(values, (m, m), p=rng.dirichlet(np.full(len(values), 0.3)))
        for m in rng.integers(1, 25, 2000)
    ]
    assert all(brute_force.is_tree(heads, single_root) for heads in decode(blocks, single_root))


@each_root_rule
def test_a_planted_tree_is_found_among_cycles(single_root):
    """No tree can collect more than one bonus for each pair, and the planted tree gets all."""
    rng = np.random.default_rng(0)
    planted = random_tree(rng, 400)
    block = rng.random((401, 401))
    block[np.arange(1, 401), planted[1:]] = 2
    for word in np.flatnonzero(planted > 0):
        pair = [word, planted[word]]
        block[pair, pair[::-1]] += rng.uniform(0, 100)
    assert np.count_nonzero(block.argmax(axis=1) != planted) > 50
    np.testing.assert_array_equal(decode([block], single_root)[0], planted)


@each_root_rule
def test_five_thousand_nested_cycles(single_root):
    position = np.arange(5001, dtype=np.float32)
    block = -np.abs(position[:, None] - position)
    block[:, 0] = position - 1e6
    expected = np.r_[-1, np.arange(2, 5001), 0]
    np.testing.assert_array_equal(decode([block], single_root)[0], expected)


@each_root_rule
def test_the_longest_path_of_cycles_fits_the_scratch(single_root):
    """Pairs of words prefer each other, and then the next pair."""
    pair = (np.arange(41) + 1) // 2
    block = 10.0 * (pair[:, None] == pair) + 5.0 * ((pair[:, None] + 1) % 21 == pair)
    (heads,) = decode([block], single_root)
    assert brute_force.is_tree(heads, single_root)
    assert brute_force.total_score(block, heads) == 20 * 15


def test_scores_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="expected 9 arc scores"):
        best_trees(np.zeros(8), np.array([0, 3]), True)
