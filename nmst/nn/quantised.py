"""Layers in int8, forward only."""

from collections.abc import Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.core.jit import kernel
from nmst.nn.activations import sigmoid, tanh
from nmst.nn.simd.int8 import ZERO, Weights, multiply, quantise, quantise_rows, quantise_unit

# Sentences that an LSTM steps through together: enough to fill the product's tiles, and
# few enough for their gates to stay in the cache beside the weights.
_GROUP = 24
_ARGMAX_CELLS = 1 << 17


def quantised_rows(X: Array) -> tuple[Array, Array]:
    """Activations, and a scale for each row."""
    A, scales = np.empty(X.shape, np.uint8), np.empty(len(X), np.float32)
    quantise_rows(X, A, scales)
    return A, scales


class QuantisedLinear:
    """X @ W + bias, for the X that `quantised_rows` has rounded."""

    def __init__(self, W: Array, bias: Array | None = None):
        self._weights, self._columns = quantise(W, bias), W.shape[1]

    def __call__(self, A: Array, scales: Array) -> Array:
        Y = np.empty((len(A), self._columns), np.float32)
        multiply(A, self._weights, Y, scales)
        return Y

    def argmax(self, A: Array, scales: Array) -> Array:
        """Each row's best column, without ever holding all the scores."""
        step = max(1, _ARGMAX_CELLS // self._columns)
        blocks = (slice(first, first + step) for first in range(0, len(A), step))
        return np.concatenate([self(A[rows], scales[rows]).argmax(axis=1) for rows in blocks])


class QuantisedLSTM:
    """Layers of `recurrent.bilstm`, each but the first added to its input.

    The first layer's input is projected once for each word type. The others make one
    product a step, over their input and their state side by side.
    """

    def __init__(self, layers: Sequence[Sequence[Array]]):
        """Each layer is (Wx, Wh, b)."""
        Wx, Wh, b = layers[0]
        self._units = Wh.shape[1]
        self._projections = [QuantisedLinear(Wx[side], b.reshape(2, -1)[side]) for side in (0, 1)]
        self._first = [quantise(Wh[side]) for side in (0, 1)]
        # A layer's input is the sum of `depth` states, and is divided by that to lie in [-1, 1].
        self._deeper = [
            [quantise(np.vstack([depth * Wx[s], Wh[s]]), b.reshape(2, -1)[s]) for s in (0, 1)]
            for depth, (Wx, Wh, b) in enumerate(layers[1:], 1)
        ]

    def __call__(self, inputs: Array, types: Array, offsets: Array) -> tuple[Array, Array]:
        """Row r reads inputs[types[r]]. Gives the output (R, 2H) as `quantised_rows` does."""
        order = np.argsort(-np.diff(offsets), kind="stable")
        starts, ends, rows, units = offsets[order], offsets[order + 1], len(types), self._units
        Y = np.zeros((rows, 2, units), np.float32)

        def run(weights: Weights, side: int, X: Array, shares: Array, share_rows: Array) -> None:
            _run_direction(
                weights, side, starts, ends, X, shares, share_rows, Y,
                np.empty((_GROUP, X.shape[1] + units), np.uint8),
                np.empty((_GROUP, 4 * units), np.float32),
                np.empty((_GROUP, units), np.float32),
                np.empty(_GROUP, np.int32),
            )  # fmt: skip

        rounded, nothing = quantised_rows(inputs), np.empty((rows, 0), np.uint8)
        for side in (0, 1):
            run(self._first[side], side, nothing, self._projections[side](*rounded), types)
        X = np.empty((rows, 2 * units), np.uint8)
        for depth, sides in enumerate(self._deeper, 1):
            _quantise_bounded(Y.ravel(), np.float32(1 / depth), X.ravel())
            for side in (0, 1):
                run(sides[side], side, X, np.zeros((1, 4 * units), np.float32), types * 0)
        return quantised_rows(Y.reshape(rows, -1))


@kernel
def _quantise_bounded(X: Array, factor: float, A: Array) -> None:
    for i in range(len(X)):
        A[i] = quantise_unit(X[i] * factor)


@kernel
def _run_direction(
    weights: Weights,
    side: int,
    starts: Array,
    ends: Array,
    X: Array,
    shares: Array,
    share_rows: Array,
    Y: Array,
    A: Array,
    gates: Array,
    cells: Array,
    picked: Array,
) -> None:
    """Adds the states to Y[:, side]. Row r's gates start from shares[share_rows[r]].

    Sequences come longest first. The last four arguments are scratch.
    """
    units, width = cells.shape[1], X.shape[1]
    G = gates.reshape(_GROUP, 4, units)
    for first in range(0, len(starts), _GROUP):
        count = min(_GROUP, len(starts) - first)
        for i in range(count):
            for k in range(units):
                A[i, np.uintp(width + k)], cells[i, k] = ZERO, 0
        for t in range(ends[first] - starts[first]):
            while ends[first + count - 1] - starts[first + count - 1] <= t:
                count -= 1
            for i in range(count):
                row = ends[first + i] - 1 - t if side else starts[first + i] + t
                picked[i] = share_rows[row]
                for k in range(width):
                    A[i, k] = X[row, k]
            multiply(A[:count], weights, gates[:count], None, shares, picked[:count])
            for i in range(count):
                row = ends[first + i] - 1 - t if side else starts[first + i] + t
                for k in range(units):
                    kept = sigmoid(G[i, 1, k]) * cells[i, k]
                    cells[i, k] = kept + sigmoid(G[i, 0, k]) * tanh(G[i, 3, k])
                for k in range(units):
                    G[i, 2, k] = sigmoid(G[i, 2, k]) * tanh(cells[i, k])
                for k in range(units):
                    Y[row, side, k] += G[i, 2, k]
                for k in range(units):
                    A[i, np.uintp(width + k)] = quantise_unit(G[i, 2, k])
