"""How a product is cut into tiles whose sums fit in registers.

Weights are stored as panels of a few columns, each contiguous along K.
"""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from nmst.core.arrays import Array
from nmst.nn.simd.emit import Emitter

PANEL = 16
WIDEST_TILE = 64
SPARSE_BLOCK = 4, 32  # rows and columns of the zeros that the int8 product skips
BLOCK_ROWS = 96  # rows of A that stay in the cache while the panels pass
_CACHE_LINE = 64


class Tile(NamedTuple):
    rows: int
    columns: int


def panel_count(columns: int) -> int:
    """Enough panels that the widest tile reads none past the end."""
    return -(-columns // WIDEST_TILE) * (WIDEST_TILE // PANEL)


def _aligned(allocate: Callable[..., Array], shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    room = allocate(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(room.data))  # `room.ctypes` is slow
    return np.ndarray(shape, dtype, room, -address % _CACHE_LINE)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    return _aligned(np.empty, shape, dtype)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    return _aligned(np.zeros, shape, dtype)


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
        block_rows = BLOCK_ROWS // tile.rows * tile.rows
        with emit.loop(start, stop, block_rows) as block:
            block_stop = emit.least(emit.add(block, block_rows), stop)
            with (
                emit.loop(0, columns, tile.columns) as column,
                emit.loop(block, block_stop, tile.rows) as row,
            ):
                emit_tile(tile, row, column)
        start = stop
