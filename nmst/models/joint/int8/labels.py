"""The scores of the labels on given arcs."""

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import kernel
from nmst.nn.simd.fractions import tanh_fraction
from nmst.nn.simd.int8 import (
    Activations,
    Affine,
    Weights,
    multiply,
    padded,
    product_scratch,
    quantise,
    quantise_rows,
    side_by_side,
)
from nmst.nn.simd.lanes import LANES, load, maximum, store
from nmst.nn.simd.memory import prefetch
from nmst.nn.simd.tiling import aligned_empty

_ROWS = 48
_ROWS_AHEAD = 16  # most heads are nearer than this


class Labeller:
    def __init__(self, dependent: Affine, head: Affine, distances: Array, output: Affine):
        self._roles, self._distances = side_by_side(dependent, head), padded(distances, LANES)
        W, bias = output
        self._count = len(bias)
        W = padded(W.reshape(2, -1, self._count), LANES, 1)
        self._output = quantise(W.reshape(-1, self._count), bias)

    def roles(self, encoded: Activations) -> Array:
        roles = aligned_empty((len(encoded.rounded), len(self._roles.bias)))
        multiply(encoded.rounded, encoded.scales, self._roles, roles)
        return roles

    def __call__(self, roles: Array, rows: Array, head_rows: Array, buckets: Array) -> Array:
        """Scores (N, L) for the arcs from `head_rows` to `rows`."""
        scores = np.empty((len(rows), self._count), np.float32)
        arcs, scratch = (rows, head_rows, buckets), product_scratch(_ROWS, self._output)
        _labels(roles, arcs, self._distances, self._output, scores, scratch)
        return scores


@kernel
def _labels(
    roles: Array, arcs: Arrays, distances: Array, output: Weights, scores: Array, scratch: Arrays
) -> None:
    (rows, head_rows, buckets), (features, rounded, scales, padded_scores) = arcs, scratch
    width = distances.shape[1]
    for first in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - first)
        for i in range(count):
            d, h, bucket = rows[first + i], head_rows[first + i], buckets[first + i]
            ahead = (d + _ROWS_AHEAD) * roles.shape[1]
            for k in range(0, width, LANES):
                prefetch(roles, ahead + k)
                prefetch(roles, ahead + width + k)
                by_d, by_h = load(roles, d, k), load(roles, h, width + k)
                store(features, i, k, maximum(by_d + by_h + load(distances, bucket, k), 0))
                (a, b), (c, e) = tanh_fraction(by_d), tanh_fraction(by_h)
                store(features, i, width + k, a * c / (b * e))
        quantise_rows(features[:count], rounded, scales)
        multiply(rounded[:count], scales, output, padded_scores)
        for i in range(count):
            for k in range(scores.shape[1]):
                scores[first + i, k] = padded_scores[i, k]
