import numpy as np
import pytest

from nmst.core.arrays import square_offsets
from nmst.nn.dense import affine, dropout, tanh
from nmst.nn.embed import embed
from nmst.nn.losses import cross_entropy
from nmst.nn.norm import layer_norm
from nmst.nn.packing import pack_sequences
from nmst.nn.pairs import Buckets, Pairs, pair_mlp, score_pairs
from nmst.nn.param import Param, Table
from nmst.nn.quantised import QuantisedLSTM, quantised_inputs
from nmst.nn.recurrent import bilstm
from tests.gradcheck import assert_gradient

OFFSETS = np.array([0, 3, 8, 10, 15])
PACKING = pack_sequences(OFFSETS[:-1], np.diff(OFFSETS))


def normal(*shapes, scale=1.0):
    rng = np.random.default_rng(0)
    return [Param(rng.normal(0, scale, shape)) for shape in shapes]


def drop(X):
    return dropout(X, 0.3, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (affine, [(4, 3), (3,), (5, 4)]),
        (tanh, [(5, 4)]),
        (layer_norm, [(6,), (6,), (5, 6)]),
        (drop, [(9, 7)]),
        (lambda *args: bilstm(*args, PACKING), [(2, 5, 12), (2, 3, 12), (24,), (15, 5)]),
        (lambda *args: bilstm(*args, PACKING, drop), [(2, 5, 12), (2, 3, 12), (24,), (15, 5)]),
    ],
)
def test_layers_match_finite_differences(layer, shapes):
    *weights, X = normal(*shapes)
    Y, backprop = layer(*weights, X.value)
    dY = np.random.default_rng(1).normal(size=Y.shape)
    X.grad += backprop(dY)
    for param in [*weights, X]:
        assert_gradient(lambda: (layer(*weights, X.value)[0] * dY).sum(), param.value, param.grad)


def test_embedding_adds_once_for_each_use_and_marks_its_rows():
    table = Table(np.arange(8.0).reshape(4, 2))
    Y, backprop = embed(table, np.array([[1, 1], [3, -1]], np.int32))
    backprop(np.array([[1.0, 2], [10, 20]]))
    assert Y.tolist() == [[4, 6], [6, 7]]
    assert table.grad.tolist() == [[0, 0], [2, 4], [0, 0], [10, 20]]
    assert table.touched.tolist() == [False, True, False, True]


def test_dropout_keeps_the_mean():
    Y, _ = dropout(np.ones((300, 300), np.float32), 0.25, np.random.default_rng(0))
    assert (Y == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert Y.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("smoothing", [0, 0.3])
def test_cross_entropy_ignores_rows_with_no_target(smoothing):
    (logits,), targets = normal((4, 3)), np.array([2, -1, 0, 0])
    loss, gradient = cross_entropy(logits.value, targets, 0.5, smoothing)
    shares = np.exp(logits.value) / np.exp(logits.value).sum(axis=1, keepdims=True)
    wanted = (1 - smoothing) * np.eye(3)[[2, 0, 0]] + smoothing / 3
    assert loss == pytest.approx(-0.5 * (wanted * np.log(shares[[0, 2, 3]])).sum())
    assert_gradient(
        lambda: cross_entropy(logits.value, targets, 0.5, smoothing)[0], logits.value, gradient
    )


def test_cross_entropy_in_float32_rules_out_classes_and_does_not_hide_divergence():
    logits = np.random.default_rng(0).normal(0, 20, (50, 77))
    logits[:, 5], targets = -np.inf, np.arange(6, 56)
    loss, gradient = cross_entropy(logits.astype(np.float32), targets)
    exact_loss, exact_gradient = cross_entropy(logits, targets)
    assert loss == pytest.approx(exact_loss, rel=1e-5)
    np.testing.assert_allclose(gradient, exact_gradient, atol=1e-5)
    assert not gradient[:, 5].any()
    logits[3, 20] = np.nan
    assert np.isnan(cross_entropy(logits.astype(np.float32), targets)[0])


def test_buckets_are_signed_and_root_has_its_own():
    heads = np.array([0, 1, 6, 7, 8, 9, 11, 12, 13, 14, 99])
    assert Buckets((1, 2, 4)).of(np.full(11, 10), heads).tolist() == [
        0,
        3,
        3,
        2,
        2,
        1,
        4,
        5,
        5,
        6,
        6,
    ]


@pytest.mark.parametrize("use_tanh", [False, True])
def test_pair_scores_match_numpy_and_finite_differences(use_tanh):
    buckets = Buckets((1, 2, 4))
    params = distances, w, dependents, heads = normal((7, 5), (5,), (15, 5), (15, 5))
    inputs = dependents.value, heads.value, distances.value, w.value, buckets, OFFSETS
    scores, backprop = pair_mlp(distances, w, *inputs[:2], buckets, OFFSETS, use_tanh=use_tanh)

    d, h = np.indices((5, 5))
    z = dependents.value[3 + d] + heads.value[3 + h] + distances.value[buckets.of(d, h)]
    expected = (np.tanh(z) if use_tanh else z.clip(0)) @ w.value
    np.testing.assert_allclose(scores[9:34].reshape(5, 5)[1:], expected[1:])

    d_scores = np.random.default_rng(1).normal(size=square_offsets(OFFSETS)[-1])
    dependents.grad, heads.grad = backprop(d_scores)
    for param in params:
        assert_gradient(
            lambda: (
                score_pairs(Pairs(*inputs[:4], buckets.table, OFFSETS), use_tanh=use_tanh)
                @ d_scores
            ),
            param.value,
            param.grad,
        )


def test_tiny_pair_gradients_count_in_float32():
    # Were they dropped, those of the many unlikely arcs would bias every step one way.
    buckets, ones = Buckets((1,)), np.ones((15, 5), np.float32)
    distances, w = Param(np.zeros((3, 5), np.float32)), Param(ones[0].copy())
    scores, backprop = pair_mlp(distances, w, ones, ones, buckets, OFFSETS, use_tanh=False)
    d_dependents, _ = backprop(np.full_like(scores, 1e-8))
    np.testing.assert_allclose(d_dependents[4:8], 5e-8, rtol=1e-5)


def plain_lstm(Wx, Wh, b, X):
    state = cell = np.zeros(len(Wh))
    for x in X:
        *gates, candidate = np.split(x @ Wx + state @ Wh + b, 4)
        write, keep, show = 1 / (1 + np.exp(-np.array(gates)))
        cell = keep * cell + write * np.tanh(candidate)
        state = show * np.tanh(cell)
        yield state


def plain_bilstm(Wx, Wh, b, X, offsets):
    def both_ways(rows):
        forward = list(plain_lstm(Wx[0], Wh[0], b.reshape(2, -1)[0], rows))
        backward = list(plain_lstm(Wx[1], Wh[1], b.reshape(2, -1)[1], rows[::-1]))
        return np.hstack([forward, backward[::-1]])

    return np.vstack([both_ways(rows) for rows in np.split(X, offsets[1:-1])])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-3)])
def test_packed_lstm_matches_one_step_at_a_time(dtype, tolerance):
    *weights, X = (p.value for p in normal((2, 5, 36), (2, 9, 36), (72,), (15, 5), scale=0.5))
    Y, _ = bilstm(*(Param(w.astype(dtype)) for w in weights), X.astype(dtype), PACKING)
    np.testing.assert_allclose(Y, plain_bilstm(*weights, X, OFFSETS), atol=tolerance)


def test_int8_lstm_matches_the_plain_one():
    rng, units = np.random.default_rng(0), 20
    offsets = np.cumsum([0, *rng.integers(2, 12, 60)])  # more sentences than slots
    inputs, types = rng.normal(size=(30, 16)), rng.integers(0, 30, offsets[-1], np.int32)
    layers = [
        [rng.normal(0, 0.2, s).astype(np.float32) for s in [(2, width, 80), (2, units, 80), 160]]
        for width in (16, 2 * units, 2 * units)
    ]
    expected = plain_bilstm(*layers[0], inputs[types], offsets)
    for layer in layers[1:]:
        expected = expected + plain_bilstm(*layer, expected, offsets)
    A = QuantisedLSTM(layers)(quantised_inputs(inputs.astype(np.float32)), types, offsets)
    errors = (A - 64.0) / 63 * len(layers) @ QuantisedLSTM.padded_for_output(np.eye(40)) - expected
    assert errors.std() < 1.5 / 63 < 0.1 * expected.std()  # half a step of the output
