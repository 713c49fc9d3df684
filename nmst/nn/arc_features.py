"""What the labeller sees of an arc, from vectors d and h for its dependent and head.

They are relu(d + h + distance) and tanh(d) * tanh(h), side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import fast_kernel
from nmst.nn.activations import tanh
from nmst.nn.param import Param

_ZERO, _ONE = np.float32(0), np.float32(1)


class Arcs(NamedTuple):
    """For each arc, its row in each of three matrices."""

    dependents: Array
    heads: Array
    distances: Array


def arc_features(
    distances: Param, dependents: Array, heads: Array, arcs: Arcs
) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
    """Vectors (R, H) -> (arcs, 2H). The backward pass gives the gradients of both inputs."""
    vectors = np.ascontiguousarray(dependents), np.ascontiguousarray(heads), distances.value
    rows = np.column_stack(arcs).astype(np.int64)
    features = np.empty((len(rows), 2, heads.shape[1]), heads.dtype)
    _forward(vectors, rows, features)

    def backprop(d_features: Array) -> tuple[Array, Array]:
        grads = np.zeros_like(vectors[0]), np.zeros_like(vectors[1]), distances.grad
        scratch = np.empty((3, heads.shape[1]), heads.dtype)
        _backward(vectors, rows, features, d_features.reshape(features.shape), grads, scratch)
        return grads[:2]

    return features.reshape(len(rows), 2 * heads.shape[1]), backprop


@fast_kernel
def _forward(vectors: Arrays, rows: Array, features: Array) -> None:
    dependents, heads, distances = vectors
    for arc in range(len(rows)):
        d, h, distance = dependents[rows[arc, 0]], heads[rows[arc, 1]], distances[rows[arc, 2]]
        for k in range(len(d)):
            total = d[k] + h[k] + distance[k]
            features[arc, 0, k] = total if total > _ZERO else _ZERO
        for k in range(len(d)):
            features[arc, 1, k] = tanh(d[k]) * tanh(h[k])


@fast_kernel
def _backward(
    vectors: Arrays, rows: Array, features: Array, d_features: Array, grads: Arrays, parts: Array
) -> None:
    """`parts` takes one arc's share of each of the three gradients."""
    for arc in range(len(rows)):
        d, h = vectors[0][rows[arc, 0]], vectors[1][rows[arc, 1]]
        for k in range(len(d)):
            d_total = d_features[arc, 0, k] * np.float32(features[arc, 0, k] > _ZERO)
            tanh_d, tanh_h, d_product = tanh(d[k]), tanh(h[k]), d_features[arc, 1, k]
            parts[0, k] = d_total + d_product * tanh_h * (_ONE - tanh_d * tanh_d)
            parts[1, k] = d_total + d_product * tanh_d * (_ONE - tanh_h * tanh_h)
            parts[2, k] = d_total
        for part in range(3):
            grad = grads[part][rows[arc, part]]
            for k in range(len(grad)):
                grad[k] += parts[part, k]
