"""How a product is cut into tiles whose sums fit in registers.

Weights are stored as panels of `PANEL` columns, each contiguous along K. A tile of few
rows spans several panels, so that it still has enough independent sums to fill the CPU.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from nmst.core.arrays import Array
from nmst.nn.simd.emit import Emitter

PANEL = 16
_WIDEST_TILE = 64
_BLOCK_ROWS = 96  # rows of A that stay in the cache while the panels pass
_CACHE_LINE = 64


class Tile(NamedTuple):
    rows: int
    columns: int


def panel_count(columns: int) -> int:
    """Enough panels that the widest tile reads none past the end."""
    return -(-columns // _WIDEST_TILE) * (_WIDEST_TILE // PANEL)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def cover(
    emit: Emitter,
    rows: ir.Value,
    columns: ir.Value,
    tiles: Sequence[Tile],
    emit_tile: Callable[[Tile, ir.Value, ir.Value], None],
) -> None:
    """Loop over C, calling emit_tile(tile, first row, first column) once per shape.

    Each shape takes what rows the taller ones left, so the last must have one row.
    """
    builder = emit.builder
    start = rows.type(0)
    for tile in tiles:
        left_over = builder.urem(builder.sub(rows, start), rows.type(tile.rows))
        stop = builder.sub(rows, left_over)
        block_rows = _BLOCK_ROWS // tile.rows * tile.rows
        with emit.loop(start, stop, block_rows) as block:
            block_stop = emit.least(emit.add(block, block_rows), stop)
            with (
                emit.loop(0, columns, tile.columns) as column,
                emit.loop(block, block_stop, tile.rows) as row,
            ):
                emit_tile(tile, row, column)
        start = stop


def across(
    emit: Emitter,
    tile: Tile,
    columns_left: ir.Value,
    vector: ir.VectorType,
    emit_cells: Callable[[ir.Value | int, ir.Type], None],
) -> None:
    """Call emit_cells(column in the tile, type) over one row of a tile.

    The type is `vector`, or its element where C ends inside the tile.
    """
    with emit.builder.if_else(emit.less(columns_left, tile.columns), likely=False) as (
        cut_short,
        whole,
    ):
        with cut_short, emit.loop(0, columns_left) as column:
            emit_cells(column, vector.element)
        with whole:
            for column in range(0, tile.columns, vector.count):
                emit_cells(column, vector)
