import numba
import numpy as np
import pytest

from nmst.nn.simd.fractions import tanh_fraction, twice_sigmoid_fraction
from nmst.nn.simd.lanes import (
    LANES,
    fma,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    reduce_sums,
    store,
    transpose,
    where_greater,
)
from nmst.nn.simd.memory import BLOCK, copy_block


def test_each_operation_equals_numpy():
    @numba.njit
    def operate(X, levels, out):
        x, y = load(X, 0, 3), load(X, 1, 0)
        store(out, 0, 0, (2 - x) * y / 4 + load(levels, 0, 0))
        store(out, 1, 0, fma(x, 3, y))
        store(out, 2, 0, maximum(x, y))
        store(out, 3, 0, where_greater(x, y, 1, y))
        store(levels, 1, 0, x + 100.5)
        return reduce_sum(x), reduce_max(x), reduce_sums(x, y)

    rng = np.random.default_rng(0)
    for _ in range(50):
        X = rng.integers(-99, 99, (2, LANES + 3)).astype(np.float32)  # so that nothing is rounded
        levels, out = rng.integers(0, 256, (2, LANES), np.uint8), np.empty((4, LANES), np.float32)
        x, y = X[0, 3:], X[1, :-3]
        assert operate(X, levels, out) == (x.sum(), x.max(), (x.sum(), y.sum()))
        expected = [(2 - x) * y / 4 + levels[0], 3 * x + y, np.maximum(x, y), np.where(x > y, 1, y)]
        np.testing.assert_array_equal(out, expected)
        np.testing.assert_array_equal(levels[1], x + 100)


def test_fractions_are_close_and_stay_in_range():
    @numba.njit
    def apply(x, out):
        for k in range(0, x.shape[1], LANES):
            a, b = tanh_fraction(load(x, 0, k))
            c, d = twice_sigmoid_fraction(load(x, 0, k))
            store(out, 0, k, a / b)
            store(out, 1, k, c / d / 2)

    x = np.linspace(-30, 30, 10_000 * LANES)
    x[0], x[-1] = -np.inf, np.inf
    out = np.empty((2, len(x)), np.float32)
    apply(x[None].astype(np.float32), out)
    assert np.abs(out - [np.tanh(x), 1 / (1 + np.exp(-x))]).max() < 6e-4
    assert np.abs(out).max() <= 1
    assert out[1].min() >= 0


def test_bounds_checks_cover_the_last_element():
    lanes = numba.njit(lambda X, k: reduce_sum(load(X, 0, k)), boundscheck=True)
    block = numba.njit(lambda data, at, start: copy_block(data, at, data, start), boundscheck=True)
    X, data = np.ones((1, LANES + 1), np.float32), np.arange(BLOCK + 1, dtype=np.uint8)
    assert lanes(X, 1) == LANES
    block(data, 0, 1)
    assert data.tolist() == [*range(1, BLOCK + 1), BLOCK]
    for beyond in (lambda: lanes(X, 2), lambda: block(data, 2, 0), lambda: block(data, 0, 2)):
        with pytest.raises(IndexError):
            beyond()


def test_a_square_is_transposed():
    X, Y = np.arange(800, dtype=np.float32).reshape(20, 40), np.zeros((19, 24), np.float32)
    expected = Y.copy()
    expected[1:17, 5:21] = X[2:18, 3:19].T
    numba.njit(lambda X, Y: transpose(X, 2, 3, Y, 1, 5))(X, Y)
    np.testing.assert_array_equal(Y, expected)
