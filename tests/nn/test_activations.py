import numba
import numpy as np
import pytest

from nmst.nn.activations import sigmoid, tanh


def _apply(x, out):
    for i in range(len(x)):
        out[0, i] = tanh(x[i])
        out[1, i] = sigmoid(x[i])


strict = numba.njit(_apply)
reordering = numba.njit(fastmath={"reassoc", "contract", "arcp", "nsz"})(_apply)


def apply(loop, x):
    out = np.empty((2, len(x)), x.dtype)
    loop(x, out)
    return out


def exact(x):
    x = x.astype(np.float64)
    return np.array([np.tanh(x), 1 / (1 + np.exp(-x))])


def test_float32_is_close_and_stays_in_range():
    x = np.linspace(-30, 30, 600_001, dtype=np.float32)
    out = apply(strict, x)
    assert np.abs(out - exact(x)).max() < 1e-4
    assert np.abs(out).max() <= 1
    assert out[1].min() >= 0


def test_infinities_saturate_and_nan_is_kept():
    out = apply(strict, np.array([-np.inf, np.inf, np.nan], np.float32))
    np.testing.assert_allclose(out, [[-1, 1, np.nan], [0, 1, np.nan]], atol=1e-4)


@pytest.mark.parametrize("loop", [strict, _apply])
def test_float64_is_exact(loop):
    x = np.linspace(-30, 30, 601)
    np.testing.assert_allclose(apply(loop, x), exact(x), rtol=0, atol=1e-15)


@pytest.mark.parametrize("loop", [strict, reordering])
def test_vector_body_and_scalar_tail_give_the_same_bits(loop):
    x = np.random.default_rng(0).normal(0, 3, 1003).astype(np.float32)
    singly = np.hstack([apply(strict, x[i : i + 1]) for i in range(len(x))])
    np.testing.assert_array_equal(apply(loop, x), singly)


def test_float32_loops_vectorise():
    apply(strict, np.zeros(1, np.float32))
    code = strict.inspect_llvm((numba.float32[::1], numba.float32[:, ::1]))
    assert "fdiv <" in code
