"""`dense.affine` and `recurrent.bilstm` for training in float32, skipping pruned blocks.

They agree with those plain layers to within a per cent: factors are rounded to int16, and tanh is
the approximation that parsing uses. Rows go a few at a time, so that they stay in the cache.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import inlined, kernel
from nmst.nn import dense, recurrent
from nmst.nn.packing import Packing
from nmst.nn.param import Backprop, Param
from nmst.nn.simd.fractions import tanh_fraction, twice_sigmoid_fraction
from nmst.nn.simd.int16 import Packed, in_panels, round_columns, rounded_product
from nmst.nn.simd.int16_sparse import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    CHUNK_ROWS,
    Rows,
    SparseMatrix,
    add_gradient,
    add_product,
    is_supported,
    round_rows,
    sparse_matrix,
    transposed_product,
)
from nmst.nn.simd.lanes import LANES, fma, load, store
from nmst.nn.simd.memory import prefetch
from nmst.nn.simd.tiling import aligned_empty, aligned_zeros

_GRADIENT_ROWS = 7 * CHUNK_ROWS  # that add to the weights' gradients in one product
_GATE_STEPS = np.float32(32_000)  # the backward pass finds the gates saved in int16
_GATE_UNIT = 1 / _GATE_STEPS


def _applies(X: Array, *weights: Param) -> bool:
    is_training = all(W.product is rounded_product for W in weights)
    return is_training and X.dtype == np.float32 and is_supported(*(W.value for W in weights))


def _kept_blocks(W: Param) -> Array:
    *outer, rows, columns = W.value.shape
    shape = *outer, rows // BLOCK_HEIGHT, columns // BLOCK_WIDTH
    return np.ones(shape, bool) if W.kept is None else W.kept.reshape(shape)


def affine(W: Param, b: Param, X: Array) -> tuple[Array, Backprop]:
    """The weights' gradients are deferred: see `Param.team`."""
    if not _applies(X, W):
        return dense.affine(W, b, X, defers=True)
    matrix, X = sparse_matrix(W.value, _kept_blocks(W)), np.ascontiguousarray(X)
    Y = aligned_empty((len(X), len(b.value)))
    _affine(X, matrix, b.value[None], Y, Rows.empty(X.shape[1]))

    def add_gradients(dY: Array) -> None:
        for first in range(0, len(X), _GRADIENT_ROWS):
            rows = slice(first, first + _GRADIENT_ROWS)
            add_gradient(in_panels(X[rows]), in_panels(dY[rows]), matrix, W.grad)
            b.grad += dY[rows].sum(axis=0)

    def backprop(dY: Array) -> Array:
        dY, dX = np.ascontiguousarray(dY), aligned_empty((len(X) + CHUNK_ROWS, X.shape[1]))
        W.team.defer(partial(add_gradients, dY))
        _affine_backward(dY, matrix, dX, Rows.empty(dY.shape[1]))
        return dX[: len(X)]

    return Y, backprop


@kernel
def _affine(X: Array, W: SparseMatrix, bias: Array, Y: Array, rounded: Rows) -> None:
    for first in range(0, len(X), CHUNK_ROWS):
        outputs = Y[first : first + CHUNK_ROWS]
        _fill_rows(outputs, bias)
        round_rows(X[first : first + CHUNK_ROWS], rounded)
        add_product(rounded, W, outputs)


@kernel
def _affine_backward(dY: Array, W: SparseMatrix, dX: Array, rounded: Rows) -> None:
    for first in range(0, len(dY), CHUNK_ROWS):
        chunk = dY[first : first + CHUNK_ROWS]
        round_rows(chunk, rounded)
        transposed_product(rounded, len(chunk), W, dX[first:])


class _Direction(NamedTuple):
    """One direction of a layer, with what its forward pass leaves for the backward pass."""

    Wx: SparseMatrix
    Wh: SparseMatrix
    steps: Array  # as in `Packing`
    rows: Array  # the row of X and Y at each place
    column: int  # its first in Y
    X: Array
    Y: Array
    gates: Array  # int16 (R, 4H), by place
    cells: Array  # (R, H), by place


def bilstm(
    Wx: Param,
    Wh: Param,
    b: Param,
    X: Array,
    packing: Packing,
    drop: Callable[[Array], tuple[Array, Backprop]],
) -> tuple[Array, Backprop]:
    if not _applies(X, Wx, Wh):
        return recurrent.bilstm(Wx, Wh, b, X, packing, drop)
    X, (count, width), units = np.ascontiguousarray(X), X.shape, Wh.value.shape[1]
    Y, widths = aligned_empty((count, 2 * units)), (width, units, 4 * units)
    dropped = [drop(Wh.value[side]) for side in (0, 1)]

    def forward(side: int) -> _Direction:
        direction = _Direction(
            sparse_matrix(Wx.value[side], _kept_blocks(Wx)[side]),
            sparse_matrix(dropped[side][0], _kept_blocks(Wh)[side]),
            packing.steps, np.ascontiguousarray(packing.rows[side]), side * units, X, Y,
            aligned_empty((count, 4 * units), np.int16), aligned_empty((count, units)),
        )  # fmt: skip
        chunks = tuple(aligned_empty((CHUNK_ROWS, size)) for size in widths)
        bias = b.value.reshape(2, 1, -1)[side]
        _forward(direction, bias, chunks, Rows.empty(width), Rows.empty(units))
        return direction

    directions = Wx.team.map(forward, (0, 1))

    def backward(dY: Array, side: int) -> Array:
        dX, dWh = aligned_empty(X.shape), aligned_zeros(Wh.value.shape[1:], np.float32)
        grads = dX, Wx.grad[side], dWh, b.grad.reshape(2, 1, -1)[side]
        carried = aligned_zeros((2, packing.steps[1] + CHUNK_ROWS, units), np.float32)
        factors = tuple(map(_Factor.empty, widths))
        scratch = carried[0], carried[1], aligned_empty((CHUNK_ROWS, width))
        _backward(directions[side], dY, grads, factors, scratch, Rows.empty(4 * units))
        Wh.grad[side] += dropped[side][1](dWh)
        return dX

    def backprop(dY: Array) -> Array:
        dX, other = Wx.team.map(partial(backward, np.ascontiguousarray(dY)), (0, 1))
        dX += other
        return dX

    return Y, backprop


@kernel
def _forward(
    layer: _Direction, bias: Array, chunks: Arrays, rounded_inputs: Rows, rounded_states: Rows
) -> None:
    (inputs, states, sums), steps, units = chunks, layer.steps, layer.cells.shape[1]
    for t in range(len(steps) - 1):
        back = steps[t] - steps[t - 1] if t else 0  # how many places earlier the last step is
        for first in range(steps[t], steps[t + 1], CHUNK_ROWS):
            count = min(CHUNK_ROWS, steps[t + 1] - first)
            _gather(layer, first, count, back, inputs, states)
            _fill_rows(sums[:count], bias)
            round_rows(inputs[:count], rounded_inputs)
            add_product(rounded_inputs, layer.Wx, sums[:count])
            round_rows(states[:count], rounded_states)
            add_product(rounded_states, layer.Wh, sums[:count])
            for i in range(count):
                place = first + i
                row, ahead = layer.rows[place], layer.rows[min(place + count, steps[-1] - 1)]
                for k in range(0, layer.X.shape[1], LANES):
                    prefetch(layer.X, ahead * layer.X.shape[1] + k)
                for k in range(0, units, LANES):
                    input_gate = _sigmoid(load(sums, i, k))
                    forget_gate = _sigmoid(load(sums, i, units + k))
                    output_gate = _sigmoid(load(sums, i, 2 * units + k))
                    candidate = _tanh(load(sums, i, 3 * units + k))
                    cell = input_gate * candidate
                    if back:
                        cell = fma(forget_gate, load(layer.cells, place - back, k), cell)
                    store(layer.cells, place, k, cell)
                    store(layer.Y, row, layer.column + k, output_gate * _tanh(cell))
                    store(layer.gates, place, k, input_gate * _GATE_STEPS)
                    store(layer.gates, place, units + k, forget_gate * _GATE_STEPS)
                    store(layer.gates, place, 2 * units + k, output_gate * _GATE_STEPS)
                    store(layer.gates, place, 3 * units + k, candidate * _GATE_STEPS)


class _Factor(NamedTuple):
    """Rows that wait to be a factor of a gradient, and room to round them."""

    rows: Array
    pairs: Array
    scales: Array
    scratch: Array

    @classmethod
    def empty(cls, width: int) -> "_Factor":
        rows = aligned_empty((_GRADIENT_ROWS, width))
        pairs = aligned_empty((rows.size // 2 // LANES, LANES))
        return cls(rows, pairs, np.empty(width, np.float32), aligned_empty((1, width)))


@kernel
def _backward(
    layer: _Direction, dY: Array, grads: Arrays, factors: Any, scratch: Arrays, rounded: Rows
) -> None:
    """`d_states` and `d_cells` have a row for each sequence, and start as zeros."""
    (dX, dWx, dWh, db), (d_states, d_cells, d_inputs) = grads, scratch
    (inputs, states, d_sums), steps, units = factors, layer.steps, layer.cells.shape[1]
    waiting = 0  # rows of the factors
    for t in range(len(steps) - 2, -1, -1):
        back = steps[t] - steps[t - 1] if t else 0
        for first in range(steps[t], steps[t + 1], CHUNK_ROWS):
            count, sequence = min(CHUNK_ROWS, steps[t + 1] - first), first - steps[t]
            _gather(layer, first, count, back, inputs.rows[waiting:], states.rows[waiting:])
            chunk = d_sums.rows[waiting : waiting + count]
            _cells_backward(layer, first, back, dY, d_states[sequence:], d_cells[sequence:], chunk)
            round_rows(chunk, rounded)
            transposed_product(rounded, count, layer.Wx, d_inputs)
            for i in range(count):
                _copy(d_inputs, i, 0, dX, layer.rows[first + i])
                for k in range(0, 4 * units, LANES):
                    store(db, 0, k, load(db, 0, k) + load(chunk, i, k))
            if t:  # it may overwrite rows past `count`, which are cleared below
                transposed_product(rounded, count, layer.Wh, d_states[sequence:])
            waiting += count
            if waiting + CHUNK_ROWS > _GRADIENT_ROWS or first + count == steps[1]:
                right = _rounded(d_sums, waiting)
                add_gradient(_rounded(inputs, waiting), right, layer.Wx, dWx)
                add_gradient(_rounded(states, waiting), right, layer.Wh, dWh)
                waiting = 0
        for sequence in range(steps[t + 1] - steps[t], back):  # those that end a step earlier
            for k in range(0, units, LANES):
                store(d_states, sequence, k, 0)


@inlined
def _cells_backward(
    layer: _Direction,
    first: int,
    back: int,
    dY: Array,
    d_states: Array,
    d_cells: Array,
    d_sums: Array,
) -> None:
    units = layer.cells.shape[1]
    for i in range(len(d_sums)):
        place = first + i
        row, row_before = layer.rows[place], layer.rows[place - back]
        for k in range(0, units, LANES):
            prefetch(dY, row_before * dY.shape[1] + layer.column + k)
            input_gate = load(layer.gates, place, k) * _GATE_UNIT
            forget_gate = load(layer.gates, place, units + k) * _GATE_UNIT
            output_gate = load(layer.gates, place, 2 * units + k) * _GATE_UNIT
            candidate = load(layer.gates, place, 3 * units + k) * _GATE_UNIT
            squashed = _tanh(load(layer.cells, place, k))
            d_squashed = (load(dY, row, layer.column + k) + load(d_states, i, k)) * output_gate
            d_cell = fma(d_squashed, 1 - squashed * squashed, load(d_cells, i, k))
            d_candidate, d_old_cell = d_cell * input_gate, d_cell * forget_gate
            old_cell = load(layer.cells, place - back, k) * np.float32(back > 0)
            store(d_sums, i, k, d_candidate * candidate * (1 - input_gate))
            store(d_sums, i, units + k, d_old_cell * old_cell * (1 - forget_gate))
            store(d_sums, i, 2 * units + k, d_squashed * squashed * (1 - output_gate))
            store(d_sums, i, 3 * units + k, d_candidate * (1 - candidate * candidate))
            store(d_cells, i, k, d_old_cell)


@inlined
def _gather(
    layer: _Direction, first: int, count: int, back: int, inputs: Array, states: Array
) -> None:
    """The inputs of some places, and the states before them."""
    for i in range(count):
        _copy(layer.X, layer.rows[first + i], 0, inputs, i)
        if back:
            _copy(layer.Y, layer.rows[first + i - back], layer.column, states, i)
        else:
            for k in range(0, states.shape[1], LANES):
                store(states, i, k, 0)


@inlined
def _rounded(factor: _Factor, count: int) -> Packed:
    round_columns(factor.rows[:count], factor.pairs, factor.scales, factor.scratch)
    return Packed(factor.pairs, factor.scales, (LANES * ((count + 1) // 2), 1, LANES))


@inlined
def _copy(source: Array, row: int, column: int, target: Array, target_row: int) -> None:
    for k in range(0, target.shape[1], LANES):
        store(target, target_row, k, load(source, row, column + k))


@inlined
def _fill_rows(Y: Array, bias: Array) -> None:
    for i in range(len(Y)):
        _copy(bias, 0, 0, Y, i)


@inlined
def _sigmoid(x: Any) -> Any:
    numerator, denominator = twice_sigmoid_fraction(x)
    return numerator / (denominator + denominator)


@inlined
def _tanh(x: Any) -> Any:
    numerator, denominator = tanh_fraction(x)
    return numerator / denominator
