"""The BiLSTM in int8, forward only."""

from collections.abc import Sequence

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import inlined, int64, kernel
from nmst.nn.simd.fractions import tanh_fraction, twice_sigmoid_fraction
from nmst.nn.simd.int8 import (
    REACH,
    ROUNDING,
    ZERO,
    Activations,
    Weights,
    multiply,
    padded,
    quantise,
    quantise_rows,
    unit_scales,
)
from nmst.nn.simd.int8_tiles import GROUP
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, store
from nmst.nn.simd.memory import copy_row, prefetch, prefetch_row
from nmst.nn.simd.tiling import aligned_empty

# Sentences that an LSTM steps through together: enough to fill the product's tiles, and
# few enough for their gates to stay in the cache beside the weights.
_SLOTS = 24


class QuantisedLSTM:
    """Layers of `recurrent.bilstm`, each but the first added to its input.

    The first layer's input is projected once for each word type. The others make one
    product a step, over their input and their state side by side. Between layers goes the
    mean of the states so far: unlike their sum it lies in [-1, 1], and so needs no scale.
    Units that are always zero make their number a multiple of `GROUP`.
    """

    def __init__(self, layers: Sequence[Sequence[Array]]):
        """Each layer is (Wx, Wh, b)."""
        self._layers: list[list[Weights]] = []
        for depth, (Wx, Wh, b) in enumerate(layers):
            Wx, Wh, b = _by_gate(Wx), padded(_by_gate(Wh), GROUP, 1), _by_gate(b.reshape(2, -1))
            if depth:
                stacks = [np.vstack([depth * self.padded_for_output(Wx[s]), Wh[s]]) for s in (0, 1)]
                self._layers.append(list(map(quantise, stacks, b)))
            else:
                self._projections = list(map(quantise, Wx, b))
                self._layers.append(list(map(quantise, Wh)))
        self._units = Wh.shape[1]

    @staticmethod
    def padded_for_output(W: Array) -> Array:
        """W (2H, N), with rows of zeros for the units that are added here."""
        return padded(W.reshape(2, -1, W.shape[1]), GROUP, 1).reshape(-1, W.shape[1])

    def __call__(self, inputs: Activations, types: Array, offsets: Array) -> Array:
        """Row r reads input types[r]. Gives activations (R, 2H): the output over the depth."""
        order = (offsets[:-1] - offsets[1:]).argsort(kind="stable")
        starts, ends, rows, units = offsets[order], offsets[1:][order], len(types), self._units
        projected, Y = aligned_empty((len(inputs.scales), 4 * units)), np.empty((rows, 0), np.uint8)
        gates, cells = (aligned_empty((_SLOTS, width)) for width in (4 * units, units))
        slots = unit_scales(_SLOTS), gates, cells, *np.empty((2, _SLOTS), np.int64)
        for depth, sides in enumerate(self._layers):
            X, Y = Y, aligned_empty((rows, 2 * units), np.uint8)
            scratch = aligned_empty((_SLOTS, X.shape[1] + units), np.uint8), *slots
            for side, weights in enumerate(sides):
                if not depth:
                    multiply(*inputs, self._projections[side], projected)
                _run_direction(
                    weights, side, depth, (starts, ends), (X, projected, types), Y, scratch
                )
        return Y


def quantised_inputs(X: Array) -> Activations:
    X = padded(X, GROUP) if X.shape[1] % GROUP else X
    inputs = Activations(np.empty(X.shape, np.uint8), np.empty(len(X), np.float32))
    quantise_rows(X, *inputs)
    return inputs


def _by_gate(W: Array) -> Array:
    """Pads each quarter of the last axis."""
    return padded(W.reshape(*W.shape[:-1], 4, -1), GROUP).reshape(*W.shape[:-1], -1)


@kernel
def _run_direction(
    weights: Weights,
    side: int,
    depth: int,
    sequences: Arrays,
    inputs: Arrays,
    Y: Array,
    slots: Arrays,
) -> None:
    """Fills one side of Y. In the first layer, row r's gates start from projected[types[r]].

    A slot whose sequence ends takes the next. They come longest first, so that all slots
    finish at about one time. Each array of `slots` has a row for each.
    """
    (starts, ends), (X, projected, types) = sequences, inputs
    A, scales, gates, cells, rows, steps_left = slots
    units, width, step = cells.shape[1], X.shape[1], -1 if side else 1
    new_share, old_share = REACH / 2 / (depth + 1), depth / (depth + 1)
    rounding = ROUNDING - old_share * ZERO
    busy, waiting = _SLOTS, 0
    for i in range(busy):
        steps_left[i] = 0
    while busy:
        for i in range(busy - 1, -1, -1):
            if not steps_left[i] and waiting < len(starts):
                rows[i] = ends[waiting] - 1 if side else starts[waiting]
                steps_left[i] = ends[waiting] - starts[waiting]
                waiting += 1
                for k in range(0, units, LANES):
                    store(A, i, width + k, ZERO)
                    store(cells, i, k, 0)
            elif not steps_left[i]:
                busy -= 1
                rows[i], steps_left[i] = rows[busy], steps_left[busy]
                copy_row(A, i, A, busy)
                copy_row(cells, i, cells, busy)
        for i in range(busy):
            copy_row(A, i, X, rows[i])
        multiply(A[:busy], scales, weights, gates)
        for i in range(busy):
            row = rows[i]
            steps_left[i] -= 1
            rows[i] += step if steps_left[i] else 0
            prefetch_row(Y, rows[i])  # else the stores to it would wait at the next step
            if depth:
                prefetch_row(X, rows[i])
            else:
                word_type, ahead = int64(types[row]), types[rows[i]] * 4 * units
                for k in range(0, 4 * units, LANES):
                    store(gates, i, k, load(gates, i, k) + load(projected, word_type, k))
                    prefetch(projected, ahead + k)
            _update_cells(gates, cells, i)
            for k in range(0, units, LANES):
                a, b = twice_sigmoid_fraction(load(gates, i, 2 * units + k))  # the output gate
                c, d = tanh_fraction(load(cells, i, k))
                twice_state = a * c / (b * d)
                store(A, i, width + k, fma(twice_state, REACH / 2, ROUNDING))
                mean = broadcast(ROUNDING)
                if depth:
                    mean = fma(load(A, i, side * units + k), old_share, rounding)
                store(Y, row, side * units + k, fma(twice_state, new_share, mean))


@inlined
def _update_cells(gates: Array, cells: Array, slot: int) -> None:
    """forget gate * cell + input gate * candidate, over one denominator.

    In one loop, the values would not fit the registers. So a fraction waits in `gates`.
    """
    units = cells.shape[1]
    for k in range(0, units, LANES):
        a, b = twice_sigmoid_fraction(load(gates, slot, k))
        c, d = tanh_fraction(load(gates, slot, 3 * units + k))
        store(gates, slot, k, a * c)
        store(gates, slot, 3 * units + k, b * d)
    for k in range(0, units, LANES):
        e, f = twice_sigmoid_fraction(load(gates, slot, units + k))
        ac, bd = load(gates, slot, k), load(gates, slot, 3 * units + k)
        store(cells, slot, k, fma(ac, f, e * load(cells, slot, k) * bd) / (bd * (f + f)))
