"""Each part of the int8 path against plain numpy, at widths that need padding."""

import numpy as np
import pytest

from nmst.core.arrays import offsets_of
from nmst.models.joint.heads import DISTANCES
from nmst.models.joint.int8.arcs import ArcScorer
from nmst.models.joint.int8.labels import Labeller
from nmst.models.joint.int8.tags import Tagger
from nmst.nn.simd.int8 import Activations

ROWS, DEPTH = 330, 64
ENCODED = Activations(
    np.random.default_rng(0).integers(1, 128, (ROWS, DEPTH), np.uint8),
    np.random.default_rng(1).uniform(0.005, 0.03, ROWS).astype(np.float32),
)


def layer(rng, width):
    """Weights that int8 holds exactly, and their output."""
    W, bias = rng.integers(-1, 2, (DEPTH, width)) / 4, rng.normal(size=width)
    W *= np.isin(np.arange(DEPTH) % 16, [0, 10])[:, None]  # four in each 16-bit lane
    return (W, bias), (ENCODED.rounded - 64.0) * ENCODED.scales[:, None] @ W + bias


@pytest.mark.parametrize("width", [5, 48])
def test_arcs_at_odd_and_even_lengths(width):
    rng = np.random.default_rng(0)
    (dependent, D), (head, H) = layer(rng, width), layer(rng, width)
    distances, w = rng.normal(size=(DISTANCES.count, width)), rng.normal(size=width)
    offsets = offsets_of(np.array([2, 3, 4, 5, 130, 6, 61, 117, 2]))
    scores = iter(ArcScorer(dependent, head, distances, w)(ENCODED, offsets))
    for root, size in zip(offsets, np.diff(offsets), strict=False):
        d, h = np.indices((size, size))
        expected = np.maximum(D[root + d] + H[root + h] + distances[DISTANCES.of(d, h)], 0) @ w
        found, is_arc = np.fromiter(scores, float, size**2).reshape(size, size), (d > 0) & (d != h)
        np.testing.assert_allclose(found[is_arc], expected[is_arc], atol=1e-4)


@pytest.mark.parametrize(("width", "count"), [(5, 3), (48, 70)])
def test_labels(width, count):
    rng = np.random.default_rng(0)
    (dependent, D), (head, H) = layer(rng, width), layer(rng, width)
    distances = rng.normal(size=(DISTANCES.count, width)) / 4
    W, bias = rng.normal(size=(2 * width, count)), rng.normal(size=count)
    d, h, buckets = rng.integers(0, [[ROWS], [ROWS], [DISTANCES.count]], (3, 101))
    added = np.maximum(D[d] + H[h] + distances[buckets], 0)
    expected = np.hstack([added, np.tanh(D[d]) * np.tanh(H[h])]) @ W + bias
    labeller = Labeller(dependent, head, distances, (W, bias))
    found = labeller(ENCODED, d, h, buckets)
    assert (found - expected).std() < 0.03 * expected.std()


@pytest.mark.parametrize("count", [1, 37, 130])
def test_the_best_tag_is_the_first_with_the_highest_score(count):
    rng = np.random.default_rng(0)
    # One hidden unit, so that rounding cannot change the order. Some rows score only below zero.
    role, hidden = layer(rng, 1)
    W = rng.integers(1, 9, (1, count)).astype(float)
    assert hidden.min() < 0 < hidden.max()
    assert Tagger(role, W)(ENCODED).tolist() == (hidden @ W).argmax(axis=1).tolist()
