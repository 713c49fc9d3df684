"""Sums of embeddings."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.param import Param
from nmst.nn.simd.memory import prefetch
from nmst.nn.storage import QuantisedTable

_AHEAD = 2  # sums between asking for a row and adding it
_FLOATS_PER_LINE = 16


@kernel
def _add_rows(table: Array, ids: Array, Y: Array) -> None:
    for i in range(len(ids)):
        for row in ids[min(i + _AHEAD, len(ids) - 1)]:
            for j in range(0, table.shape[1], _FLOATS_PER_LINE):
                prefetch(table, row * table.shape[1] + j)
        for row in ids[i]:
            if row >= 0:
                for j in range(table.shape[1]):
                    Y[i, j] += table[row, j]


@kernel
def _add_scaled_rows(levels: Array, scales: Array, ids: Array, Y: Array) -> None:
    for i in range(len(ids)):
        for row in ids[min(i + _AHEAD, len(ids) - 1)]:
            prefetch(scales, row)
            for j in range(0, levels.shape[1], 4 * _FLOATS_PER_LINE):
                prefetch(levels, row * levels.shape[1] + j)
        for row in ids[i]:
            if row >= 0:
                scale = scales[row]
                for j in range(levels.shape[1]):
                    Y[i, j] += np.float32(levels[row, j]) * scale


@kernel
def _scatter_rows(dY: Array, ids: Array, grad: Array, touched: Array) -> None:
    for i in range(len(ids)):
        for row in ids[i]:
            if row >= 0:
                touched[row] = True
                for j in range(grad.shape[1]):
                    grad[row, j] += dY[i, j]


def sum_rows(table: Array, ids: Array) -> Array:
    """int32 ids (N, K) -> (N, D), adding in a fixed order. An id of -1 adds nothing."""
    Y = np.zeros((len(ids), table.shape[1]), table.dtype)
    _add_rows(table, np.ascontiguousarray(ids), Y)
    return Y


def sum_table_rows(table: Param, ids: Array) -> Array:
    """`sum_rows`, without making a quantised table's floats."""
    if not isinstance(table, QuantisedTable):
        return sum_rows(table.value, ids)
    Y = np.zeros((len(ids), table.levels.shape[1]), np.float32)
    _add_scaled_rows(table.levels, table.scales, np.ascontiguousarray(ids), Y)
    return Y


def scatter_rows(dY: Array, ids: Array, grad: Array, touched: Array | None = None) -> None:
    """The reverse of `sum_rows`: add row i of dY to the rows ids[i] of `grad`, and mark them."""
    marks = np.empty(len(grad), bool) if touched is None else touched
    _scatter_rows(np.ascontiguousarray(dY), np.ascontiguousarray(ids, np.int32), grad, marks)


def sum_by_index(rows: Array, indices: Array, count: int) -> Array:
    """(count, D): row j is the sum of the rows whose index is j."""
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    scatter_rows(rows, indices[:, None], sums)
    return sums


def embed(table: Param, ids: Array) -> tuple[Array, Callable[[Array], None]]:
    """`sum_rows`, with a backward pass that touches only the rows used."""
    return sum_table_rows(table, ids), partial(
        scatter_rows, ids=ids, grad=table.grad, touched=table.touched
    )
