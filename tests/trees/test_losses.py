import functools

import numpy as np
import pytest

from nmst.trees.losses import hinge_loss, tree_loss
from tests import brute_force
from tests.trees.batches import (
    each_kind,
    each_root_rule,
    hide_heads,
    pack,
    random_block,
    random_tree,
)

LOSSES = {"tree": tree_loss, "clipped": functools.partial(tree_loss, clip=1.5), "hinge": hinge_loss}
each_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
each_annotation = pytest.mark.parametrize("hidden", [0, 0.5], ids=["complete", "partial"])


def examples(kind, hidden, dtype=np.float64):
    """Blocks in which some arcs are forbidden, and heads that avoid those."""
    rng = np.random.default_rng(0)
    blocks, given = [], []
    for words in (3, 1, 6, 0, 2, 5, 4):
        heads = random_tree(rng, words)
        block = random_block(rng, words, kind, dtype=dtype)
        block[(rng.random(block.shape) < 0.2) & (np.arange(words + 1) != heads[:, None])] = -np.inf
        blocks.append(block)
        given.append(hide_heads(rng, heads, hidden))
    return blocks, given


@each_kind
@each_root_rule
@each_annotation
def test_losses_match_enumeration(kind, single_root, hidden):
    blocks, given = examples(kind, hidden)
    expected = dict.fromkeys(LOSSES, 0.0)
    for block, heads in zip(blocks, given, strict=True):
        log_given, _ = brute_force.marginals(block, single_root, heads)
        expected["tree"] += brute_force.marginals(block, single_root)[0] - log_given

        floor = block[1:][~np.eye(len(block), dtype=bool)[1:]].max(initial=-np.inf) - 1.5
        clipped = np.where(block == -np.inf, block, np.maximum(block, floor))
        expected["clipped"] += brute_force.marginals(clipped, single_root)[0] - log_given

        trees, totals = brute_force.allowed_trees(block, single_root)
        errors = ((trees != heads) & (heads >= 0)).sum(axis=1)
        expected["hinge"] += (totals + errors).max() - totals[errors == 0].max()
    for name, loss in LOSSES.items():
        value, _ = loss(*pack(blocks), np.concatenate(given), single_root)
        assert value == pytest.approx(expected[name], abs=1e-8), name


@each_loss
@each_root_rule
@each_annotation
def test_gradients_match_finite_differences(loss, single_root, hidden):
    blocks, given = examples("normal", hidden)
    (scores, offsets), heads = pack(blocks), np.concatenate(given)
    _, d_scores = loss(scores, offsets, heads, single_root)
    assert d_scores.any()
    for step, derivative in zip(np.eye(len(scores)) * 1e-6, d_scores, strict=True):
        above, _ = loss(scores + step, offsets, heads, single_root)
        below, _ = loss(scores - step, offsets, heads, single_root)
        assert derivative == pytest.approx((above - below) / 2e-6, abs=1e-7)


@each_loss
@each_annotation
def test_float32_is_kept_and_inputs_are_unchanged(loss, hidden):
    blocks, given = examples("normal", hidden, np.float32)
    (scores, offsets), heads = pack(blocks), np.concatenate(given)
    value, d_scores = loss(scores, offsets, heads, True)
    assert isinstance(value, float) and d_scores.dtype == np.float32
    np.testing.assert_array_equal(scores, pack(blocks)[0])
    np.testing.assert_array_equal(heads, np.concatenate(given))
    precise, d_precise = loss(scores.astype(np.float64), offsets, heads, True)
    assert value == pytest.approx(precise, abs=1e-5)
    np.testing.assert_allclose(d_scores, d_precise, atol=1e-6)


@pytest.mark.parametrize("loss", [tree_loss, hinge_loss])
def test_sentences_without_heads_teach_nothing(loss):
    blocks, given = examples("normal", hidden=1)
    value, d_scores = loss(*pack(blocks), np.concatenate(given), True)
    assert value == 0 and not d_scores.any()


@each_loss
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("heads", [[-1, 0, 1, 1], [-1, 0, 1, -1]])
@pytest.mark.parametrize(
    ("arcs", "bad"),
    [
        ((2, 1), -np.inf),
        *((arcs, bad) for arcs in [(2, 1), (2, 3)] for bad in [np.nan, np.inf]),
        *((..., bad) for bad in [np.nan, np.inf, -np.inf]),
    ],
)
def test_bad_scores_give_a_loss_that_is_not_finite(loss, heads, arcs, bad):
    block = np.zeros((4, 4), np.float32)
    block[arcs] = bad
    value, _ = loss(*pack([block]), np.array(heads, np.int32), True)
    assert not np.isfinite(value)


@each_loss
def test_an_empty_batch_costs_nothing(loss):
    value, d_scores = loss(np.zeros(0), np.zeros(1, np.int64), np.zeros(0, np.int32), True)
    assert value == 0 and d_scores.shape == (0,)
