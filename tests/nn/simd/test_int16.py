import numpy as np
import pytest

from nmst.nn.simd.int16 import rounded_product


def assert_close(found, A, B, added=0):
    """Each factor is off by half a step at most, a 32,000th of the length of its line."""
    A, B = A.astype(float), B.astype(float)
    lengths = np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=0))
    assert (np.abs(found - added - A @ B) <= lengths * len(B) ** 0.5 / 32_000 + 1e-6).all()


@pytest.mark.parametrize("rows", [32, 43, 101])
def test_the_three_products_of_a_layer_are_close_to_numpys(rows):
    rng = np.random.default_rng(rows)
    X, W, dY = (rng.standard_normal(s, np.float32) for s in [(rows, 64), (64, 192), (rows, 192)])
    X *= np.geomspace(1e-3, 1e3, 64, dtype=np.float32)
    dY[3] = 0
    for A, B in (X, W), (X.T, dY), (dY, W.T):
        assert_close(rounded_product(A, B), A, B)
        onto = np.ones((len(A), B.shape[1]), np.float32)
        assert rounded_product(A, B, onto) is onto
        assert_close(onto, A, B, added=1)


@pytest.mark.parametrize("depth", [32, 3072])
def test_the_largest_sums_do_not_overflow(depth):
    for A in np.ones((64, depth), np.float32), -np.eye(64, depth, dtype=np.float32):
        assert_close(rounded_product(A, A.T), A, A.T)


@pytest.mark.parametrize("shape", [(5, 32, 64), (40, 33, 64), (40, 32, 48), (40, 0, 64)])
def test_other_shapes_are_not_rounded(shape):
    A, B = (np.random.default_rng(0).random(s, np.float32) for s in (shape[:2], shape[1:]))
    np.testing.assert_array_equal(rounded_product(A, B), A @ B)


def test_divergence_is_not_hidden():
    A = np.ones((32, 32), np.float32)
    A[3, 20], A[4, 1] = np.nan, np.inf
    finite = np.isfinite(rounded_product(A, np.ones((32, 64), np.float32))).all(axis=1)
    assert np.flatnonzero(~finite).tolist() == [3, 4]
