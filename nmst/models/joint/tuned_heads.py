"""Arcs, labels and tags from the encoder's int8 output, (R, 2H).

Each takes a few rows at a time through all its steps, so that their floats stay in the cache.
The kernels' last arguments are scratch.
"""

import numpy as np

from nmst.core.arrays import Array, square_offsets
from nmst.core.jit import int64, kernel
from nmst.models.joint.network import DISTANCES
from nmst.nn.activations import tanh
from nmst.nn.pairs import fill_relu_scores
from nmst.nn.simd.int8 import Weights, multiply, quantise_rows

_ROWS = 48
_ZERO = np.float32(0)


def arc_scores(
    encoded: Array, offsets: Array, dependent: Weights, head: Weights, distances: Array, w: Array
) -> Array:
    scores = np.zeros(square_offsets(offsets)[-1], np.float32)
    roles = np.empty((2, 2 * _ROWS + np.diff(offsets).max(), len(w)), np.float32)
    _arcs(encoded, offsets, dependent, head, distances, w, DISTANCES.table, scores, roles)
    return scores


def label_scores(
    encoded: Array,
    rows: Array,
    head_rows: Array,
    buckets: Array,
    dependent: Weights,
    head: Weights,
    distances: Array,
    output: Weights,
) -> Array:
    scores, width = np.empty((len(rows), len(output.scales)), np.float32), distances.shape[1]
    _labels(
        encoded, rows, head_rows, buckets, dependent, head, distances, output, scores,
        np.empty((2, _ROWS, encoded.shape[1]), np.uint8),
        np.empty((2, _ROWS, width), np.float32),
        np.empty((_ROWS, 2 * width), np.float32),
        np.empty((_ROWS, 2 * width), np.uint8),
        np.empty(_ROWS, np.float32),
    )  # fmt: skip
    return scores


def best_tags(encoded: Array, role: Weights, output: Weights) -> Array:
    tags = np.empty(len(encoded), np.int64)
    _tags(
        encoded, role, output, tags,
        np.empty((_ROWS, output.depth), np.float32),
        np.empty((_ROWS, output.depth), np.uint8),
        np.empty(_ROWS, np.float32),
        np.empty((_ROWS, len(output.scales)), np.float32),
    )  # fmt: skip
    return tags


@kernel
def _arcs(
    encoded: Array,
    offsets: Array,
    dependent: Weights,
    head: Weights,
    distances: Array,
    w: Array,
    table: Array,
    scores: Array,
    roles: Array,
) -> None:
    first = at = int64(0)
    for stop in range(1, len(offsets)):
        start, end = offsets[first], offsets[stop]
        if end - start >= 2 * _ROWS or stop == len(offsets) - 1:
            dependents, heads = roles[0, : end - start], roles[1, : end - start]
            multiply(encoded[start:end], dependent, dependents)
            multiply(encoded[start:end], head, heads)
            at += fill_relu_scores(
                dependents, heads, distances, w, table, offsets[first : stop + 1], scores[at:]
            )
            first = stop


@kernel
def _labels(
    encoded: Array,
    rows: Array,
    head_rows: Array,
    buckets: Array,
    dependent: Weights,
    head: Weights,
    distances: Array,
    output: Weights,
    scores: Array,
    picked: Array,
    roles: Array,
    features: Array,
    rounded: Array,
    scales: Array,
) -> None:
    width = distances.shape[1]
    for first in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - first)
        for i in range(count):
            d, h = rows[first + i], head_rows[first + i]
            for k in range(encoded.shape[1]):
                picked[0, i, k] = encoded[d, k]
            for k in range(encoded.shape[1]):
                picked[1, i, k] = encoded[h, k]
        multiply(picked[0, :count], dependent, roles[0, :count])
        multiply(picked[1, :count], head, roles[1, :count])
        for i in range(count):
            bucket = buckets[first + i]
            for k in range(width):
                z = roles[0, i, k] + roles[1, i, k] + distances[bucket, k]
                features[i, k] = z if z > _ZERO else _ZERO
            for k in range(width):
                features[i, np.uintp(width + k)] = tanh(roles[0, i, k]) * tanh(roles[1, i, k])
        quantise_rows(features[:count], rounded[:count], scales[:count])
        multiply(rounded[:count], output, scores[first : first + count], scales[:count])


@kernel
def _tags(
    encoded: Array,
    role: Weights,
    output: Weights,
    tags: Array,
    hidden: Array,
    rounded: Array,
    scales: Array,
    scores: Array,
) -> None:
    for first in range(0, len(encoded), _ROWS):
        count = min(_ROWS, len(encoded) - first)
        multiply(encoded[first : first + count], role, hidden[:count])
        quantise_rows(hidden[:count], rounded[:count], scales[:count])
        multiply(rounded[:count], output, scores[:count], scales[:count])
        for i in range(count):
            tags[first + i] = _argmax(scores, i)


@kernel
def _argmax(scores: Array, row: int) -> int:
    """The first best column. LLVM vectorises a maximum of integers, so floats become those."""
    best = int64(-(2**63))
    for k in range(scores.shape[1]):
        bits = int64(np.float32(scores[row, k]).view(np.int32))
        best = max(best, ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) - k)
    return int(-best & 0xFFFFFFFF)
