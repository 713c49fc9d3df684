import numpy as np
import pytest

from nmst.nn.param import Param, Table, started
from nmst.words.tokenizer.network import Network, Shape, all_weights, forward
from nmst.words.tokenizer.training.descent import partial_label_loss
from tests.gradcheck import assert_gradient

SHAPES = [Shape(16, 32), Shape(48, 48)]


def example(shape, atoms, rng):
    params = started(all_weights(shape, 20, 3), rng, {})
    for param in params.values():
        param.value += rng.normal(0, 0.1, param.value.shape)
    ids = rng.integers(-1, 20, (atoms, 4)).astype(np.int32)
    return params, ids, np.cumsum(rng.random(atoms) < 0.1)


def logits_of(network, ids, passages):
    """The last feature goes the way of those that describe a place."""
    place_vectors = network.embed(np.arange(-1, 20, dtype=np.int32)[:, None])
    places = (ids[:, -1:] + 1).astype(np.uint8)
    return network(network.embed(ids[:, :-1]), np.arange(len(ids)), place_vectors, places, passages)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradients_match_finite_differences(shape):
    rng = np.random.default_rng(0)
    params, ids, passages = example(shape, 30, rng)
    params = {name: type(param)(param.value.astype(float)) for name, param in params.items()}
    d_logits = rng.normal(size=(30, 3))

    def run():
        return forward(params, ids, passages, 0.2, np.random.default_rng(1))

    run()[1](d_logits)
    for param in params.values():
        assert_gradient(lambda: (run()[0] * d_logits).sum(), param.value, param.grad, 10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("atoms", [1, 2, 6, 7, 500])
def test_inference_equals_the_training_pass(shape, atoms):
    rng = np.random.default_rng(0)
    params, ids, passages = example(shape, atoms, rng)
    network = Network.rounded(params, 0.01)
    rounded = {name: Param(param.value) for name, param in network.dense.items()}
    expected, _ = forward(
        rounded | {"embeddings": Table(network.embeddings)}, ids, passages, 0, rng
    )
    np.testing.assert_allclose(logits_of(network, ids, passages), expected, atol=1e-4)


def test_a_passage_gets_the_same_bits_alone():
    params, ids, passages = example(SHAPES[0], 200, np.random.default_rng(0))
    network, parts = Network.rounded(params, 0.01), [passages == p for p in np.unique(passages)]
    alone = [logits_of(network, ids[part], passages[part]) for part in parts]
    np.testing.assert_array_equal(np.concatenate(alone), logits_of(network, ids, passages))


def test_the_loss_of_partial_labels():
    rng = np.random.default_rng(0)
    logits, is_right = rng.normal(size=(6, 3)), np.eye(3, dtype=bool)[[0, 1, 2, 0, 1, 2]]
    is_right[3:, 0] = True
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    loss, gradient = partial_label_loss(logits, is_right)
    assert loss == pytest.approx(-np.log((shares * is_right).sum(axis=1)).sum())
    assert_gradient(lambda: partial_label_loss(logits, is_right)[0], logits, gradient)
