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
from nmst.machine.jit import inlined, kernel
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
_TILE_ROWS = 6  # whose sums fill the registers of AVX2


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


class Network:
    """`forward` without dropout. An atom's logits never depend on the other passages."""

    def __init__(self, levels: Array, scales: Array, dense: Params):
        """An embedding is a row of the int8 `levels` times its scale."""
        self.levels, self.scales, self.dense = levels, scales, dense
        self.embeddings = levels * scales[:, None]
        values = {name: param.value for name, param in dense.items()}
        self.shape = Shape(levels.shape[1], len(values["W_out"]))
        self._output = padded(values["W_out"].T), values["b_out"]
        self._layers = [
            (dilation, padded(values[f"W{layer}"]), padded(values[f"b{layer}"][None]))
            for layer, dilation in enumerate(DILATIONS)
        ]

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
        rows = _rows_with_gaps(passages)
        row_count = int(rows[-1]) + _TILE_ROWS + _GAP
        X, Y = aligned_empty((2, row_count, self.shape.hidden_width))
        is_atom = np.zeros(row_count, np.float32)
        _fill_inputs(type_vectors, types, place_vectors, places, rows, is_atom, X, Y)
        for dilation, W, bias in self._layers:
            _add_layer(X, is_atom, dilation, W, bias, Y)
            X, Y = Y, X
        logits = np.empty((len(rows), DECISIONS), np.float32)
        _fill_logits(X, rows, *self._output, logits)
        return logits

    def state(self) -> State:
        state = State({}, {"embeddings": self.levels, "embeddings_scales": self.scales})
        put_params(state, self.dense)
        return state

    @classmethod
    def from_state(cls, state: State, features: int) -> "Network":
        levels = state.array("embeddings", np.int8, (features, None))
        shape = Shape(levels.shape[1], len(state.arrays["W_out"]))
        if any(width % LANES for width in shape) or not 0 < shape[0] <= shape[1]:
            raise ValueError(f"the tokenizer's network cannot have the widths {tuple(shape)}")
        scales = state.array("embeddings_scales", np.float32, (features,))
        return cls(levels, scales, stored_params(state, dense_weights(shape, DECISIONS)))


@kernel
def _fill_inputs(
    type_vectors: Array, types: Array, place_vectors: Array, places: Array, rows: Array,
    is_atom: Array, X: Array, Y: Array,
) -> None:  # fmt: skip
    """Also clears the rows of X and Y that hold no atom."""
    for atom in range(len(rows)):
        is_atom[rows[atom]] = 1
        for column in range(0, X.shape[1], LANES):
            total = broadcast(0)
            if column < type_vectors.shape[1]:
                total = load(type_vectors, types[atom], column)
                for feature in range(places.shape[1]):
                    total = total + load(place_vectors, places[atom, feature], column)
            store(X, rows[atom], column, total)
    for row in range(len(X)):
        for column in range(0, 0 if is_atom[row] else X.shape[1], LANES):
            store(X, row, column, broadcast(0))
            store(Y, row, column, broadcast(0))


@inlined
def _store_residual(X: Array, is_atom: Array, row: int, column: int, Z: float, Y: Array) -> None:
    store(Y, row, column, fma(maximum(Z, 0), is_atom[row], load(X, row, column)))


@kernel
def _add_layer(X: Array, is_atom: Array, dilation: int, W: Array, bias: Array, Y: Array) -> None:
    """Y = X + relu(convolution of X), for _TILE_ROWS rows and LANES columns at a time."""
    depth = len(W) // 3
    for row in range(_GAP, len(X) - _GAP - _TILE_ROWS + 1, _TILE_ROWS):
        for column in range(0, X.shape[1], LANES):
            a = b = c = d = e = f = load(bias, 0, column)
            for side in range(3):
                inputs = X[row + (side - 1) * dilation :]
                for k in range(depth):
                    w = load(W, side * depth + k, column)
                    a, b = fma(inputs[0, k], w, a), fma(inputs[1, k], w, b)
                    c, d = fma(inputs[2, k], w, c), fma(inputs[3, k], w, d)
                    e, f = fma(inputs[4, k], w, e), fma(inputs[5, k], w, f)
            _store_residual(X, is_atom, row, column, a, Y)
            _store_residual(X, is_atom, row + 1, column, b, Y)
            _store_residual(X, is_atom, row + 2, column, c, Y)
            _store_residual(X, is_atom, row + 3, column, d, Y)
            _store_residual(X, is_atom, row + 4, column, e, Y)
            _store_residual(X, is_atom, row + 5, column, f, Y)


@kernel
def _fill_logits(X: Array, rows: Array, W: Array, bias: Array, logits: Array) -> None:
    for atom in range(len(rows)):
        for decision in range(DECISIONS):
            total = broadcast(0)
            for column in range(0, X.shape[1], LANES):
                total = fma(load(X, rows[atom], column), load(W, decision, column), total)
            logits[atom, decision] = reduce_sum(total) + bias[decision]
