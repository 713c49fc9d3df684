import numpy as np
import pytest

from nmst.nn.simd.int8 import (
    ZERO,
    dense,
    multiply,
    multiply_dense,
    padded,
    quantise,
    quantise_rows,
    unit_scales,
)

SHAPES = [(1, 1), (7, 17), (32, 64), (33, 16), (130, 113), (768, 70)]


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def activations(M, K):
    return np.random.default_rng(1).integers(1, 128, (M, K), np.uint8)


def plain_product(A, W, weights, scales):
    """What `multiply` must give, to the bit, on every CPU."""
    rounded = np.rint(padded(W, 32, 32) / weights.scales).astype(np.float64)
    sums = (A.astype(np.float64) - ZERO) @ rounded
    return sums.astype(np.float32) * (scales[:, None] * weights.scales) + weights.bias


@pytest.mark.parametrize(("K", "N"), SHAPES)
def test_product_equals_numpy_and_writes_only_its_rows(K, N):
    for M in [*range(14), 96, 203]:
        W, bias, scales, C = normal((K, N), N, M, (M + 2, N + -N % 32))
        A, weights = activations(M, K + -K % 32), quantise(W, bias)
        expected = C.copy()
        expected[1:-1] = plain_product(A, W, weights, scales)
        multiply(A, scales, weights, C[1:])
        np.testing.assert_array_equal(C, expected)


@pytest.mark.parametrize(("K", "N"), SHAPES)
def test_dense_product_equals_numpy_and_writes_only_its_rows(K, N):
    for M in [0, 1, 6, 13, 103]:
        W, bias, scales, C = normal((K, N), N, M, (M + 2, N + -N % 32))
        A, found = activations(M, K + -K % 32), quantise(W, skip_zeros=False)
        weights, expected = dense(found.blocks, found.scales, bias), C.copy()
        expected[1:-1] = plain_product(A, W, weights, scales)
        multiply_dense(A, scales, weights, C[1:])
        np.testing.assert_array_equal(C, expected)


def test_blocks_of_zeros_are_left_out_and_change_nothing():
    # Panels with every count of blocks from none to all.
    kept = np.random.default_rng(0).permuted(np.arange(24)[:, None] < np.arange(25), axis=0)
    W, bias, scales, C = normal((96, 800), 800, 19, (19, 800))
    W *= np.kron(kept, np.ones((4, 32), np.float32))
    A, weights = activations(19, 96), quantise(W, bias)
    multiply(A, scales, weights, C)
    assert weights.sizes.sum() == kept.sum()
    np.testing.assert_array_equal(C, plain_product(A, W, weights, scales))
    exact = (A - 64.0) * scales[:, None] @ W
    assert (C - bias - exact).std() < 0.02 * exact.std()


@pytest.mark.parametrize("K", [32, 96, 416])  # from 96, the groups are long
@pytest.mark.parametrize("density", [1, 0.4])
def test_the_largest_sums_do_not_overflow(density, K):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (K, 200))
    signs[:, 0] = 1
    W = (signs * rng.uniform(0.9, 1, signs.shape)).astype(np.float32)
    W *= np.kron(rng.random((K // 4, 7)) < density, np.ones((4, 32), np.float32))[:, :200]
    W[:, 1] = np.arange(K) < 4  # the largest pairs of bytes
    A = (ZERO + 63 * np.vstack([signs.T, -signs.T])).astype(np.uint8, order="C")
    weights, scales = quantise(W), np.ones(400, np.float32)
    C = np.empty((400, 224), np.float32)
    multiply(A, scales, weights, C)
    np.testing.assert_array_equal(C, plain_product(A, W, weights, scales))


def test_unit_scales_make_activations_span_minus_one_to_one():
    A, C = np.full((3, 32), ZERO, np.uint8), np.empty((3, 32), np.float32)
    A[:, 0] = 1, 64, 127
    multiply(A, unit_scales(3), quantise(np.eye(32)), C)
    np.testing.assert_allclose(C[:, 0], [-1, 0, 1], atol=1e-6)


def test_quantised_product_is_close_to_the_float_one():
    X, W, bias = normal((50, 256), (256, 128), 128)
    X *= np.geomspace(1e-2, 1e3, 50, dtype=np.float32)[:, None]
    X[3] = W[:, 5] = 0
    A, scales = np.empty(X.shape, np.uint8), np.empty(50, np.float32)
    C = np.empty((50, 128), np.float32)
    quantise_rows(X, A, scales)
    multiply(A, scales, quantise(W, bias), C)
    errors = np.linalg.norm(C - bias - X @ W, axis=1)
    assert np.all(errors <= 0.03 * np.linalg.norm(X @ W, axis=1))
    np.testing.assert_array_equal(C[:, 5], bias[5])


@pytest.mark.parametrize("K", [16, 208])
def test_rows_are_rounded_to_the_nearest_of_127_levels(K):
    (X,) = normal((40, K))
    A, scales = np.empty(X.shape, np.uint8), np.empty(40, np.float32)
    quantise_rows(X, A, scales)
    levels = A.astype(int) - ZERO
    np.testing.assert_array_equal(np.abs(levels).max(axis=1), 63)
    assert np.abs(levels - X / scales[:, None]).max() < 0.5001


@pytest.mark.parametrize(
    ("argument", "shape"), [("A", (2, 64)), ("A", (3, 32)), ("C", (2, 3)), ("scales", 1)]
)
def test_mismatched_shapes_are_refused(argument, shape):
    W, C, scales = normal((5, 3), (2, 32), 2)
    arrays = {"A": activations(2, 32), "C": C, "scales": scales}
    multiply(weights=quantise(W), **arrays)
    arrays[argument] = np.zeros(shape, arrays[argument].dtype)
    with pytest.raises(ValueError, match="shapes"):
        multiply(weights=quantise(W), **arrays)
