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
)
from nmst.nn.simd.lanes import LANES, load, maximum, store
from nmst.nn.simd.memory import copy_row
from nmst.nn.simd.tiling import aligned_empty

_ROWS = 48


class Labeller:
    def __init__(self, dependent: Affine, head: Affine, distances: Array, output: Affine):
        self._roles = quantise(*dependent), quantise(*head)
        self._distances = padded(distances, LANES)
        W, bias = output
        self._count = len(bias)
        W = padded(W.reshape(2, -1, self._count), LANES, 1)
        self._output = quantise(W.reshape(-1, self._count), bias)

    def __call__(
        self, encoded: Activations, rows: Array, head_rows: Array, buckets: Array
    ) -> Array:
        """Scores (N, L) for the arcs from `head_rows` to `rows`."""
        scores = np.empty((len(rows), self._count), np.float32)
        ends = np.empty((_ROWS, encoded.rounded.shape[1]), np.uint8)
        roles = aligned_empty((2, _ROWS, len(self._roles[0].bias)))
        scratch = ends, roles, *product_scratch(_ROWS, self._output)
        weights = self._roles, self._distances, self._output
        _labels(encoded, np.array([rows, head_rows]), buckets, *weights, scores, scratch)
        return scores


@kernel
def _labels(
    encoded: Activations, arcs: Array, buckets: Array, role_weights: tuple[Weights, Weights],
    distances: Array, output: Weights, scores: Array, scratch: Arrays,
) -> None:  # fmt: skip
    """`arcs` has a row of dependents and a row of heads. Each end gets its role as it is met."""
    ends, roles, features, rounded, scales, padded_scores = scratch
    as_dependent, as_head, width = roles[0], roles[1], distances.shape[1]
    for first in range(0, len(scores), _ROWS):
        count = min(_ROWS, len(scores) - first)
        for end in range(2):
            for i in range(count):
                row = arcs[end, first + i]
                copy_row(ends, i, encoded.rounded, row)
                scales[i] = encoded.scales[row]
            multiply(ends[:count], scales, role_weights[end], roles[end])
        for i in range(count):
            bucket = buckets[first + i]
            for k in range(0, width, LANES):
                by_d, by_h = load(as_dependent, i, k), load(as_head, i, k)
                store(features, i, k, maximum(by_d + by_h + load(distances, bucket, k), 0))
                (a, b), (c, e) = tanh_fraction(by_d), tanh_fraction(by_h)
                store(features, i, width + k, a * c / (b * e))
        quantise_rows(features[:count], rounded, scales)
        multiply(rounded[:count], scales, output, padded_scores)
        for i in range(count):
            for k in range(scores.shape[1]):
                scores[first + i, k] = padded_scores[i, k]
