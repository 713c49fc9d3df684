"""The layers that training runs, against the plain ones that finite differences check."""

import numpy as np
import pytest

from nmst.nn import dense, recurrent, sparse_layers
from nmst.nn.packing import pack_sequences
from nmst.nn.param import Param
from nmst.nn.simd.int16 import rounded_product
from nmst.nn.simd.int16_sparse import is_supported

pytestmark = pytest.mark.skipif(
    not is_supported(np.zeros((32, 32), np.float32)), reason="this CPU runs the plain layers"
)


def pruned(rng, shape, density):
    param = Param(rng.normal(0, 0.15, shape).astype(np.float32))
    param.product, param.mask = rounded_product, 1
    if density < 1 and len(shape) > 1:
        param.kept = rng.random((np.prod(shape[:-1]) // 4, shape[-1] // 32)) < density
        param.mask = np.kron(param.kept, np.ones((4, 32), np.float32)).reshape(shape)
        param.value *= param.mask
    return param


def assert_agree(fast, plain, params, X):
    exact = [Param(param.value.astype(float)) for param in params]
    (Y, backprop), (expected, plain_backprop) = fast(*params, X), plain(*exact, X.astype(float))
    dY = np.random.default_rng(1).standard_normal(Y.shape, np.float32)
    pairs = [(Y, expected), (backprop(dY), plain_backprop(dY.astype(float)))]
    pairs += [(p.grad, e.grad * p.mask) for p, e in zip(params, exact, strict=True)]
    for found, wanted in pairs:
        assert np.abs(found - wanted).max() <= 0.01 * np.abs(wanted).max()


@pytest.mark.parametrize(("rows", "density"), [(1, 1), (27, 0.1), (400, 0.5)])
def test_affine(rows, density):
    rng = np.random.default_rng(0)
    params = [pruned(rng, shape, density) for shape in [(64, 96), (96,)]]
    X = rng.standard_normal((rows, 64), np.float32)
    assert_agree(sparse_layers.affine, dense.affine, params, X)


@pytest.mark.parametrize(("sentences", "density"), [(1, 1), (5, 0.1), (61, 0.5)])
def test_bilstm(sentences, density):
    rng = np.random.default_rng(0)
    lengths = rng.integers(2, 20, sentences)
    packing = pack_sequences(lengths.cumsum() - lengths, lengths)
    params = [pruned(rng, shape, density) for shape in [(2, 64, 128), (2, 32, 128), (256,)]]
    X = rng.standard_normal((lengths.sum(), 64), np.float32)

    def drop(W):
        return dense.dropout(W, 0.2, np.random.default_rng(0))

    assert_agree(
        lambda *args: sparse_layers.bilstm(*args, packing, drop),
        lambda *args: recurrent.bilstm(*args, packing, drop),
        params,
        X,
    )


def test_the_largest_sums_do_not_overflow():
    rng = np.random.default_rng(0)
    W, b = (pruned(rng, shape, 1) for shape in [(512, 32), (32,)])
    W.value[:], b.value[:] = 1, 0
    Y, backprop = sparse_layers.affine(W, b, np.ones((200, 512), np.float32))
    np.testing.assert_allclose(Y, 512, rtol=1e-3)
    np.testing.assert_allclose(backprop(np.ones_like(Y)), 32, rtol=1e-3)
    np.testing.assert_allclose(W.grad, 200, rtol=1e-3)
