"""A small convolutional network over atoms.

Each residual layer sees an atom and one neighbour on either side, at its own dilation. So a
decision rests on a few atoms, and a text can be read in pieces. Rows of zeros lie between
passages, so that none sees another.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.machine.jit import inlined, kernel, subroutine
from nmst.nn.dense import affine, dropout
from nmst.nn.embed import embed, sum_rows
from nmst.nn.param import Params, Weight, constant, embeddings, glorot
from nmst.nn.simd.int8 import padded
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, maximum, reduce_sum, store
from nmst.nn.simd.tiling import aligned_empty
from nmst.nn.storage import put_params, stored_params

DECISIONS = 3  # the token goes on, it ends, or the sentence ends too
DILATIONS = (1, 2, 4, 1)
_GAP = max(DILATIONS)
_REACH = sum(DILATIONS)  # atoms on either side that a decision rests on
_BLOCK_ATOMS = 360  # that go through all layers together, so that their rows stay in the cache
_MAX_WIDTH = 48  # all rows are this far apart, so that a tile's addresses differ by constants
_TILE_ROWS = 6  # whose sums fill the registers of AVX2

_Sums = tuple[float, float, float, float, float, float]


class Shape(NamedTuple):
    """Both are multiples of LANES. Embeddings fill the first columns of the hidden state."""

    embedding_width: int
    hidden_width: int

    def input_width(self, layer: int) -> int:
        return self.hidden_width if layer else self.embedding_width


def dense_weights(shape: Shape, outputs: int) -> dict[str, Weight]:
    width = shape.hidden_width
    weights = {"W_out": glorot(width, outputs), "b_out": constant(0, outputs)}
    for layer in range(len(DILATIONS)):
        weights[f"W{layer}"] = glorot(3 * shape.input_width(layer), width)
        weights[f"b{layer}"] = constant(0, width)
    return weights


def all_weights(shape: Shape, features: int, outputs: int) -> dict[str, Weight]:
    table = embeddings(features, shape.embedding_width, 0.02)
    return {"embeddings": table} | dense_weights(shape, outputs)


def _rows_with_gaps(passages: Array) -> Array:
    """Each atom's row, with _GAP rows before each passage. `passages` never decrease."""
    return np.arange(_GAP, _GAP + len(passages)) + _GAP * (passages - passages[0])


def forward(
    params: Params, ids: Array, passages: Array, dropout_rate: float, rng: np.random.Generator
) -> tuple[Array, Callable[[Array], None]]:
    """Feature ids (N, F) and each atom's passage (N,) -> logits, and the backward pass."""
    embedded, back_embed = embed(params["embeddings"], ids)
    embedded, back_input = dropout(embedded, dropout_rate, rng)
    rows, embedding_width = _rows_with_gaps(passages), embedded.shape[1]
    X = np.zeros((rows[-1] + 1, len(params["W_out"].value)), embedded.dtype)
    X[rows, :embedding_width] = embedded
    is_atom = np.zeros((len(X), 1), bool)
    is_atom[rows] = True
    layers = []
    for layer, dilation in enumerate(DILATIONS):
        W, b = params[f"W{layer}"], params[f"b{layer}"]
        inputs = X[:, : len(W.value) // 3]
        windows = np.zeros((len(X), 3, inputs.shape[1]), X.dtype)
        windows[dilation:, 0], windows[:-dilation, 2] = inputs[:-dilation], inputs[dilation:]
        windows[:, 1] = inputs
        Z, back_affine = affine(W, b, windows.reshape(len(X), -1))
        is_active = (Z > 0) & is_atom
        Y, back_dropout = dropout(Z * is_active, dropout_rate, rng)
        layers.append((dilation, is_active, back_affine, back_dropout))
        X = X + Y
    logits, back_output = affine(params["W_out"], params["b_out"], X[rows])

    def backprop(d_logits: Array) -> None:
        dX = np.zeros_like(X)
        dX[rows] = back_output(d_logits)
        for dilation, is_active, back_affine, back_dropout in reversed(layers):
            d_windows = back_affine(back_dropout(dX) * is_active).reshape(len(dX), 3, -1)
            d_inputs = dX[:, : d_windows.shape[2]]
            d_inputs += d_windows[:, 1]
            d_inputs[:-dilation] += d_windows[dilation:, 0]
            d_inputs[dilation:] += d_windows[:-dilation, 2]
        back_embed(back_input(dX[rows, :embedding_width]))

    return logits, backprop


class _Weights(NamedTuple):
    layers: tuple[Array, ...]
    biases: Array  # a row for each layer
    output: Array
    output_bias: Array


class Network:
    """`forward` without dropout. An atom's logits never depend on the other passages."""

    def __init__(self, levels: Array, scales: Array, dense: Params):
        """An embedding is a row of the int8 `levels` times its scale."""
        self.levels, self.scales, self.dense = levels, scales, dense
        self.embeddings = levels * scales[:, None]
        values = {name: param.value for name, param in dense.items()}
        self.shape = Shape(levels.shape[1], len(values["W_out"]))
        layers = range(len(DILATIONS))
        self._weights = _Weights(
            tuple(padded(values[f"W{layer}"]) for layer in layers),
            padded(np.array([values[f"b{layer}"] for layer in layers])),
            padded(values["W_out"].T),
            values["b_out"],
        )

    @classmethod
    def rounded(cls, params: Params, step: float) -> "Network":
        """As it will be once saved. Embeddings are multiples of `step`, so they compress well."""
        table = params["embeddings"].value
        scales = np.maximum(np.abs(table).max(axis=1) / 127, step).astype(np.float32)
        levels = np.rint(table / scales[:, None]).astype(np.int8)
        dense = {name: param for name, param in params.items() if name != "embeddings"}
        return cls.from_state(cls(levels, scales, dense).state(), len(table))

    def embed(self, ids: Array) -> Array:
        """int32 feature ids (N, F), with -1 for none -> the sums of their embeddings."""
        return sum_rows(self.embeddings, ids)

    def __call__(
        self, type_vectors: Array, types: Array, place_vectors: Array, places: Array,
        passages: Array,
    ) -> Array:  # fmt: skip
        """Atom i starts as type_vectors[types[i]] plus the sum of place_vectors[places[i]]."""
        atom_count = min(len(types), _BLOCK_ATOMS + 2 * _REACH)
        row_count = (1 + _GAP) * atom_count + _TILE_ROWS + _GAP
        X, Y = aligned_empty((2, row_count, _MAX_WIDTH))
        rows, is_atom = np.empty(atom_count, np.int64), np.empty(row_count, np.float32)
        logits = np.empty((len(types), DECISIONS), np.float32)
        inputs = type_vectors, types, place_vectors, places, passages
        _run(*inputs, self._weights, rows, is_atom, X, Y, logits)
        return logits

    def state(self) -> State:
        state = State({}, {"embeddings": self.levels, "embeddings_scales": self.scales})
        put_params(state, self.dense)
        return state

    @classmethod
    def from_state(cls, state: State, features: int) -> "Network":
        levels = state.array("embeddings", np.int8, (features, None))
        shape = Shape(levels.shape[1], len(state.arrays["W_out"]))
        if any(width % LANES for width in shape) or not 0 < shape[0] <= shape[1] <= _MAX_WIDTH:
            raise ValueError(f"the tokenizer's network cannot have the widths {tuple(shape)}")
        scales = state.array("embeddings_scales", np.float32, (features,))
        return cls(levels, scales, stored_params(state, dense_weights(shape, DECISIONS)))


@kernel
def _run(
    type_vectors: Array, types: Array, place_vectors: Array, places: Array, passages: Array,
    weights: _Weights, rows: Array, is_atom: Array, X: Array, Y: Array, logits: Array,
) -> None:  # fmt: skip
    for first in range(0, len(types), _BLOCK_ATOMS):
        stop = min(first + _BLOCK_ATOMS, len(types))
        low, high = max(first - _REACH, 0), min(stop + _REACH, len(types))
        row_count = _lay_out(passages[low:high], rows, is_atom, X, Y)
        _fill_inputs(type_vectors, types[low:high], place_vectors, places[low:high], rows, X)
        for layer in range(len(DILATIONS)):
            W, bias = weights.layers[layer], weights.biases[layer : layer + 1]
            _add_layer(X[:row_count], is_atom, DILATIONS[layer], W, bias, Y)
            X, Y = Y, X
        _fill_logits(
            X, rows[first - low :], weights.output, weights.output_bias, logits[first:stop]
        )


@subroutine
def _lay_out(passages: Array, rows: Array, is_atom: Array, X: Array, Y: Array) -> int:
    """Gives each atom a row, and clears the rows round the passages. Gives the number of rows."""
    row = 0
    for atom in range(len(passages) + 1):
        gap = _TILE_ROWS + _GAP - 1
        if atom < len(passages):
            gap = _GAP if atom == 0 or passages[atom] != passages[atom - 1] else 0
            rows[atom], is_atom[row + gap] = row + gap, 1
        for empty in range(row, row + gap):
            is_atom[empty] = 0
            for column in range(0, X.shape[1], LANES):
                store(X, empty, column, broadcast(0))
                store(Y, empty, column, broadcast(0))
        row += gap + 1
    return row - 1


@subroutine
def _fill_inputs(
    type_vectors: Array, types: Array, place_vectors: Array, places: Array, rows: Array, X: Array
) -> None:
    for atom in range(len(types)):
        for column in range(0, X.shape[1], LANES):
            total = broadcast(0)
            if column < type_vectors.shape[1]:
                total = load(type_vectors, types[atom], column)
                for feature in range(places.shape[1]):
                    total = total + load(place_vectors, places[atom, feature], column)
            store(X, rows[atom], column, total)


@inlined
def _store_residual(X: Array, is_atom: Array, row: int, column: int, Z: float, Y: Array) -> None:
    store(Y, row, column, fma(maximum(Z, 0), is_atom[row], load(X, row, column)))


@inlined
def _add_products(cells: Array, first: int, w: float, sums: _Sums) -> _Sums:
    """Adds w times the cell at `first`, and times those below it, to the sums of their rows."""
    at, pitch = np.uint64(first), np.uint64(_MAX_WIDTH)
    return (
        fma(cells[at], w, sums[0]),
        fma(cells[at + pitch], w, sums[1]),
        fma(cells[at + pitch * np.uint64(2)], w, sums[2]),
        fma(cells[at + pitch * np.uint64(3)], w, sums[3]),
        fma(cells[at + pitch * np.uint64(4)], w, sums[4]),
        fma(cells[at + pitch * np.uint64(5)], w, sums[5]),
    )


@subroutine
def _add_layer(X: Array, is_atom: Array, dilation: int, W: Array, bias: Array, Y: Array) -> None:
    """Y = X + relu(convolution of X), for _TILE_ROWS rows and LANES columns at a time."""
    cells, depth, step = X.reshape(X.size), len(W) // 3, dilation * _MAX_WIDTH
    for row in range(_GAP, len(X) - _GAP - _TILE_ROWS + 1, _TILE_ROWS):
        for column in range(0, W.shape[1], LANES):
            start = load(bias, 0, column)
            sums = start, start, start, start, start, start
            for k in range(depth):
                first = row * _MAX_WIDTH + k
                sums = _add_products(cells, first - step, load(W, k, column), sums)
                sums = _add_products(cells, first, load(W, depth + k, column), sums)
                sums = _add_products(cells, first + step, load(W, 2 * depth + k, column), sums)
            a, b, c, d, e, f = sums
            _store_residual(X, is_atom, row, column, a, Y)
            _store_residual(X, is_atom, row + 1, column, b, Y)
            _store_residual(X, is_atom, row + 2, column, c, Y)
            _store_residual(X, is_atom, row + 3, column, d, Y)
            _store_residual(X, is_atom, row + 4, column, e, Y)
            _store_residual(X, is_atom, row + 5, column, f, Y)


@subroutine
def _fill_logits(X: Array, rows: Array, W: Array, bias: Array, logits: Array) -> None:
    for atom in range(len(logits)):
        for decision in range(DECISIONS):
            total = broadcast(0)
            for column in range(0, W.shape[1], LANES):
                total = fma(load(X, rows[atom], column), load(W, decision, column), total)
            logits[atom, decision] = reduce_sum(total) + bias[decision]
