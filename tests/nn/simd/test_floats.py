import numpy as np
import pytest
from numba.core.errors import TypingError

from nmst.nn.simd.floats import Linear, multiply_add, pack


def normal(*shapes, dtype=np.float32):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_product_matches_numpy_and_writes_only_its_rows(dtype, error):
    for M in [*range(14), 96, 203]:
        for K, N in [(0, 3), (3, 0), (1, 1), (7, 17), (33, 64), (130, 113)]:
            A, W, C = normal((M, K), (K, N), (M + 2, N), dtype=dtype)
            expected = C.astype(np.float64)
            expected[1:-1] += A.astype(np.float64) @ W
            multiply_add(A, pack(W), C[1:-1])
            np.testing.assert_allclose(C, expected, rtol=0, atol=error)


def test_a_row_has_the_same_bits_in_any_batch():
    X, W, bias = normal((107, 70), (70, 83), 83)
    layer = Linear(W, bias)
    whole = layer(X)
    for size in range(1, 9):
        parts = [layer(X[i : i + size]) for i in range(0, len(X), size)]
        np.testing.assert_array_equal(np.vstack(parts), whole)


def test_linear_takes_any_layout_and_an_optional_bias():
    X, W, bias = normal((20, 5), (37, 20), 37)
    np.testing.assert_allclose(Linear(W.T)(X.T), X.T @ W.T, atol=1e-5)
    np.testing.assert_allclose(Linear(W.T, bias)(X.T), X.T @ W.T + bias, atol=1e-5)


@pytest.mark.parametrize("shapes", [[(2, 4), (2, 3)], [(2, 5), (1, 3)], [(2, 5), (2, 99)]])
def test_mismatched_shapes_are_refused(shapes):
    W, A, C = normal((5, 3), *shapes)
    with pytest.raises(ValueError, match="shapes"):
        multiply_add(A, pack(W), C)


def test_strided_rows_are_refused():
    A, W, C = normal((2, 10), (5, 3), (2, 3))
    with pytest.raises(TypingError):
        multiply_add(A[:, :5], pack(W), C)
