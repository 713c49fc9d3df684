import numpy as np
import pytest

from nmst.nn.simd.int8 import ZERO, multiply, quantise, quantise_rows, quantise_unit

SHAPES = [(0, 3), (3, 0), (1, 1), (7, 17), (32, 64), (33, 16), (130, 113), (768, 70)]


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def activations(M, K):
    return np.random.default_rng(1).integers(1, 128, (M, K), np.uint8)


def plain_product(A, W, weights, scales):
    """What `multiply` must give, to the bit, on every CPU."""
    rounded = np.rint(W / weights.scales).astype(np.float64)
    sums = (A.astype(np.float64) - ZERO) @ rounded
    return sums.astype(np.float32) * (scales[:, None] * weights.scales) + weights.bias


@pytest.mark.parametrize(("K", "N"), SHAPES)
def test_product_equals_numpy_and_writes_only_its_rows(K, N):
    for M in [*range(14), 96, 203]:
        W, bias, scales, start, C = normal((K, N), N, M, (5, N), (M + 2, N))
        A, weights, picked = activations(M, K), quantise(W, bias), np.arange(M) * 3 % 5
        expected = C.copy()
        expected[1:-1] = plain_product(A, W, weights, scales) + start[picked]
        multiply(A, weights, C[1:-1], scales, start, picked)
        np.testing.assert_array_equal(C, expected)


@pytest.mark.parametrize("K", [16, 64, 77])
def test_the_largest_sums_do_not_overflow(K):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (K, 200))
    signs[:, 0] = 1
    W = (signs * rng.uniform(0.9, 1, signs.shape)).astype(np.float32)
    W[:, 1] = np.arange(K) < 4  # the largest pairs of bytes
    A = (ZERO + 63 * np.vstack([signs.T, -signs.T])).astype(np.uint8, order="C")
    weights, scales = quantise(W), np.ones(400, np.float32)
    C = np.empty((400, 200), np.float32)
    multiply(A, weights, C, scales, np.zeros_like(C), np.arange(400))
    np.testing.assert_array_equal(C, plain_product(A, W, weights, scales))


def test_optional_arguments():
    W, C = normal((40, 70), (7, 70))
    A, weights, first = activations(7, 40), quantise(W), C.copy()
    product = plain_product(A, W, weights, np.full(7, 1 / 63, np.float32))
    multiply(A, weights, C, start=C)
    np.testing.assert_array_equal(C, product + first)
    multiply(A, weights, C, None, first, np.zeros(7, np.int32))
    np.testing.assert_array_equal(C, product + first[0])
    multiply(A, weights, C)
    np.testing.assert_array_equal(C, product)


def test_quantised_product_is_close_to_the_float_one():
    X, W, bias = normal((50, 256), (256, 90), 90)
    X *= np.geomspace(1e-2, 1e3, 50, dtype=np.float32)[:, None]
    X[3] = W[:, 5] = 0
    A, scales = np.empty(X.shape, np.uint8), np.empty(50, np.float32)
    C = np.empty((50, 90), np.float32)
    quantise_rows(X, A, scales)
    multiply(A, quantise(W, bias), C, scales)
    errors = np.linalg.norm(C - bias - X @ W, axis=1)
    assert np.all(errors <= 0.03 * np.linalg.norm(X @ W, axis=1))
    np.testing.assert_array_equal(C[:, 5], bias[5])


@pytest.mark.parametrize("K", [1, 31, 200])
def test_rows_are_rounded_to_the_nearest_of_127_levels(K):
    (X,) = normal((40, K))
    A, scales = np.empty(X.shape, np.uint8), np.empty(40, np.float32)
    quantise_rows(X, A, scales)
    levels = A.astype(int) - ZERO
    np.testing.assert_array_equal(np.abs(levels).max(axis=1), 63)
    assert np.abs(levels - X / scales[:, None]).max() < 0.5001


def test_unit_activations_span_1_to_127():
    assert [quantise_unit(np.float32(x)) for x in (-1, 0, 0.01, 1)] == [1, 64, 65, 127]


@pytest.mark.parametrize(
    ("argument", "shape"),
    [
        ("A", (2, 4)),
        ("A", (1, 5)),
        ("C", (2, 4)),
        ("scales", 1),
        ("start", (2, 2)),
        ("start_rows", 1),
    ],
)
def test_mismatched_shapes_are_refused(argument, shape):
    W, C, scales, start = normal((5, 3), (2, 3), 2, (2, 3))
    arrays = {"A": activations(2, 5), "C": C, "scales": scales, "start": start}
    arrays["start_rows"] = np.arange(2)
    arrays[argument] = np.zeros(shape, arrays[argument].dtype)
    with pytest.raises(ValueError, match="shapes"):
        multiply(weights=quantise(W), **arrays)
