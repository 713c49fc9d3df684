"""A small convolutional network over atoms.

Each residual layer sees an atom and one neighbour on either side, further off in the middle
layers. So a decision rests on a few atoms of one passage, and a text can be read in pieces.
"""

from collections.abc import Callable

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, kernel
from nmst.nn.dense import affine, dropout
from nmst.nn.embed import embed, sum_rows
from nmst.nn.param import Params, Weight, constant, embeddings, glorot
from nmst.nn.simd.floats import Linear
from nmst.nn.simd.int8 import padded
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, maximum, store
from nmst.nn.simd.tiling import aligned_empty

WIDTH = 3 * LANES
STRIDES = (1, 2, 4, 1)


def weights(features: int, outputs: int) -> dict[str, Weight]:
    found = {"features": embeddings(features, WIDTH, 0.05)}
    found |= {"W_out": glorot(WIDTH, outputs), "b_out": constant(0, outputs)}
    for layer in range(len(STRIDES)):
        found |= {f"W{layer}": glorot(3 * WIDTH, WIDTH), f"b{layer}": constant(0, WIDTH)}
    return found


def _neighbours(passages: Array, stride: int) -> Array:
    """(N, 3): the rows before, at and after each; N where the passage has none."""
    count = len(passages)
    rows = np.arange(count)
    neighbours = np.full((count, 3), count)
    neighbours[:, 1] = rows
    together = passages[stride:] == passages[:-stride]
    neighbours[stride:, 0] = np.where(together, rows[:-stride], count)
    neighbours[:-stride, 2] = np.where(together, rows[stride:], count)
    return neighbours


def _with_zero_row(X: Array) -> Array:
    return np.concatenate([X, np.zeros_like(X[:1])])


def forward(
    params: Params, ids: Array, passages: Array, dropout_rate: float, rng: np.random.Generator
) -> tuple[Array, Callable[[Array], None]]:
    """Feature ids (N, F) and each atom's passage (N,) -> logits, and the backward pass."""
    X, back_embed = embed(params["features"], ids)
    X, back_input = dropout(X, dropout_rate, rng)
    layers = []
    for layer, stride in enumerate(STRIDES):
        neighbours = _neighbours(passages, stride)
        windows = _with_zero_row(X).take(neighbours, axis=0).reshape(len(X), -1)
        Z, back_affine = affine(params[f"W{layer}"], params[f"b{layer}"], windows)
        Y, back_dropout = dropout(np.maximum(Z, 0), dropout_rate, rng)
        layers.append((neighbours, Z > 0, back_affine, back_dropout))
        X = X + Y
    logits, back_output = affine(params["W_out"], params["b_out"], X)

    def backprop(d_logits: Array) -> None:
        dX = back_output(d_logits)
        for neighbours, active, back_affine, back_dropout in reversed(layers):
            d_windows = _with_zero_row(back_affine(back_dropout(dX) * active))
            d_windows = d_windows.reshape(len(d_windows), 3, -1)
            # An atom is the left neighbour of its right neighbour, and the reverse.
            dX += d_windows[neighbours[:, 2], 0] + d_windows[neighbours[:, 0], 2]
            dX += d_windows[:-1, 1]
        back_embed(back_input(dX))

    return logits, backprop


class Network:
    """`forward` without dropout. An atom's logits never depend on the other passages."""

    def __init__(self, params: Params):
        values = {name: param.value for name, param in params.items()}
        self._table, self._output = values["features"], Linear(values["W_out"], values["b_out"])
        self._layers = [
            (stride, padded(values[f"W{layer}"]), padded(values[f"b{layer}"][None]))
            for layer, stride in enumerate(STRIDES)
        ]

    def __call__(self, ids: Array, passages: Array) -> Array:
        X, Y = aligned_empty((2, len(ids) + 1, WIDTH))
        X[:-1], X[-1], Y[-1] = sum_rows(self._table, ids), 0, 0
        for layer in self._layers:
            _add_layer(X, passages, *layer, Y)
            X, Y = Y, X
        return self._output(X[:-1])


@inlined
def _neighbour(passages: Array, row: int, step: int) -> int:
    inside = 0 <= row + step < len(passages) and passages[row + step] == passages[row]
    return row + step if inside else len(passages)


@kernel
def _add_layer(X: Array, passages: Array, stride: int, W: Array, bias: Array, Y: Array) -> None:
    """The last row of X is zeros. Two atoms go at once, whose sums fill the registers."""
    for first in range(0, len(passages), 2):
        second = min(first + 1, len(passages) - 1)
        a = b = c = d = e = f = broadcast(0)
        for side in range(3):
            step = (side - 1) * stride
            x, y = X[_neighbour(passages, first, step)], X[_neighbour(passages, second, step)]
            for k in range(WIDTH):
                at = side * WIDTH + k
                u, v, w = load(W, at, 0), load(W, at, LANES), load(W, at, 2 * LANES)
                a, b, c = fma(x[k], u, a), fma(x[k], v, b), fma(x[k], w, c)
                d, e, f = fma(y[k], u, d), fma(y[k], v, e), fma(y[k], w, f)
        for row, sums in ((first, (a, b, c)), (second, (d, e, f))):
            for third in range(3):
                added = maximum(sums[third] + load(bias, 0, third * LANES), 0)
                store(Y, row, third * LANES, load(X, row, third * LANES) + added)
