"""Layers in int8, forward only."""

from collections.abc import Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.core.jit import kernel
from nmst.nn.activations import sigmoid, tanh
from nmst.nn.simd.emit import use_widest_vectors
from nmst.nn.simd.int8 import (
    UNIT_SCALE,
    ZERO,
    Weights,
    multiply,
    quantise,
    quantise_rows,
    quantise_unit,
)

# Sentences that an LSTM steps through together: enough to fill the product's tiles, and
# few enough for their gates to stay in the cache beside the weights.
_SLOTS = 24


class QuantisedLSTM:
    """Layers of `recurrent.bilstm`, each but the first added to its input.

    The first layer's input is projected once for each word type. The others make one
    product a step, over their input and their state side by side. Between layers goes the
    mean of the states so far: unlike their sum it lies in [-1, 1], and so needs no scale.
    """

    def __init__(self, layers: Sequence[Sequence[Array]]):
        """Each layer is (Wx, Wh, b)."""
        Wx, Wh, b = layers[0]
        self._units = Wh.shape[1]
        self._projections = [quantise(Wx[side], b.reshape(2, -1)[side]) for side in (0, 1)]
        self._first = [quantise(Wh[side]) for side in (0, 1)]
        self._deeper = [
            [quantise(np.vstack([depth * Wx[s], Wh[s]]), b.reshape(2, -1)[s]) for s in (0, 1)]
            for depth, (Wx, Wh, b) in enumerate(layers[1:], 1)
        ]

    def __call__(self, inputs: Array, types: Array, offsets: Array) -> Array:
        """Row r reads inputs[types[r]]. Gives activations (R, 2H): the output over the depth."""
        order = np.argsort(-np.diff(offsets), kind="stable")
        starts, ends, rows, units = offsets[order], offsets[order + 1], len(types), self._units

        def run(weights: Weights, side: int, depth: int, shares: Array, share_rows: Array) -> None:
            _run_direction(
                weights, side, depth, starts, ends, X, shares, share_rows, Y,
                np.empty((_SLOTS, X.shape[1] + units), np.uint8),
                np.empty((_SLOTS, 4 * units), np.float32),
                np.empty((_SLOTS, units), np.float32),
                np.zeros((3, _SLOTS), np.int32),
            )  # fmt: skip

        rounded, scales = np.empty(inputs.shape, np.uint8), np.empty(len(inputs), np.float32)
        quantise_rows(inputs, rounded, scales)
        X, Y = np.empty((rows, 0), np.uint8), np.empty((rows, 2 * units), np.uint8)
        projected = np.empty((len(inputs), 4 * units), np.float32)
        for side in (0, 1):
            multiply(rounded, self._projections[side], projected, scales)
            run(self._first[side], side, 0, projected, types)
        for depth, sides in enumerate(self._deeper, 1):
            X, Y = Y, np.empty_like(Y)
            for side in (0, 1):
                run(sides[side], side, depth, np.zeros((1, 4 * units), np.float32), types * 0)
        return Y


@kernel
def _run_direction(
    weights: Weights,
    side: int,
    depth: int,
    starts: Array,
    ends: Array,
    X: Array,
    shares: Array,
    share_rows: Array,
    Y: Array,
    A: Array,
    gates: Array,
    cells: Array,
    places: Array,
) -> None:
    """Fills one side of Y. Row r's gates start from shares[share_rows[r]].

    A slot whose sequence ends takes the next. They come longest first, so that all slots
    run dry at about one time. The last four arguments are scratch.
    """
    use_widest_vectors()
    units, width = cells.shape[1], X.shape[1]
    G, rows, steps_left, picked = gates.reshape(_SLOTS, 4, units), places[0], places[1], places[2]
    state, column = np.uintp(width), np.uintp(side * units)  # unsigned, or loops stay scalar
    new_share, old_share = np.float32(1 / (depth + 1)), np.float32(UNIT_SCALE * depth / (depth + 1))
    busy, waiting = _SLOTS, 0
    while busy:
        for i in range(busy - 1, -1, -1):
            if not steps_left[i] and waiting < len(starts):
                rows[i] = ends[waiting] - 1 if side else starts[waiting]
                steps_left[i] = ends[waiting] - starts[waiting]
                waiting += 1
                for k in range(units):
                    A[i, state + np.uintp(k)], cells[i, k] = ZERO, 0
            elif not steps_left[i]:
                busy -= 1
                rows[i], steps_left[i] = rows[busy], steps_left[busy]
                for k in range(units):
                    A[i, state + np.uintp(k)] = A[busy, state + np.uintp(k)]
                    cells[i, k] = cells[busy, k]
        for i in range(busy):
            row = rows[i]
            picked[i] = share_rows[row]
            for k in range(width):
                A[i, k] = X[row, k]
        multiply(A[:busy], weights, gates[:busy], None, shares, picked[:busy])
        for i in range(busy):
            row = rows[i]
            for k in range(units):
                kept = sigmoid(G[i, 1, k]) * cells[i, k]
                cells[i, k] = kept + sigmoid(G[i, 0, k]) * tanh(G[i, 3, k])
            for k in range(units):
                G[i, 2, k] = sigmoid(G[i, 2, k]) * tanh(cells[i, k])
            for k in range(units):
                A[i, state + np.uintp(k)] = quantise_unit(G[i, 2, k])
            if depth:
                for k in range(units):
                    old = np.float32(A[i, column + np.uintp(k)]) - np.float32(ZERO)
                    mean = new_share * G[i, 2, k] + old_share * old
                    Y[row, column + np.uintp(k)] = quantise_unit(mean)
            else:
                for k in range(units):
                    Y[row, column + np.uintp(k)] = A[i, state + np.uintp(k)]
            rows[i] += -1 if side else 1
            steps_left[i] -= 1
