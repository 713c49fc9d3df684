"""Operations on rows of float32 tables, for use inside kernels.

A row is cut into tiles that fit the registers, and the code for a tile has no loop: on rows
this short, mispredicted loop ends would cost more than the arithmetic. A tile's size must
be known when compiling, so it is passed as the length of a tuple.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.nn.simd.emit import Emitter, emitted, is_contiguous
from nmst.nn.simd.tiling import aligned_zeros

Tile = tuple[int, ...]  # an item for each cache line

_LANES = 16  # floats in a cache line
_MOST_LINES = 7  # 14 of AVX2's 16 registers
_FLOAT = ir.FloatType()
_LINE = ir.VectorType(_FLOAT, _LANES)
_TABLE = types.float32[:, ::1]
_ROW = (_TABLE, types.intp)
_WEIGHTED_ROWS = (_TABLE, types.int32[::1], types.float32[::1], types.intp)


def tile_for(dim: int) -> Tile:
    lines = -(-dim // _LANES)
    tiles = -(-lines // _MOST_LINES)
    return (0,) * -(-lines // tiles)


def zero_table(rows: int, dim: int) -> Array:
    """Zeros, with each row padded to whole tiles and starting on a cache line."""
    return aligned_zeros((rows, dim + -dim % (_LANES * len(tile_for(dim)))), np.float32)


def _on_tables(result: Any, *arguments: Any) -> Any:
    def signature_of(tile: Any, *kinds: Any) -> Any:
        tables = [kind for kind, wanted in zip(kinds, arguments, strict=True) if wanted == _TABLE]
        fits = all(is_contiguous(table, types.float32, 2) for table in tables)
        return result(tile, *arguments) if fits else None

    return emitted(signature_of)


@contextmanager
def _tiles(emit: Emitter, tile: Any, first: Any) -> Iterator[Callable[..., list[ir.Value]]]:
    """Loops over a row's tiles. Gives the way to where each line of table[row] starts in one."""
    _, width = emit.shape(first)
    with emit.loop(0, width, _LANES * len(tile)) as column:
        yield lambda table, row: [
            emit.at(emit.at(emit.at(table.data, row, width), column), line * _LANES)
            for line in range(len(tile))
        ]


def _weighted_row(emit: Emitter, rows: Any, by: Any, k: ir.Value) -> tuple[ir.Value, ir.Value]:
    return emit.index(rows.data, k), emit.broadcast(emit.builder.load(emit.at(by.data, k)), _LINE)


@_on_tables(types.float32, *_ROW, *_ROW)
def dot(emit: Emitter, tile: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """left[i] @ right[j]"""
    builder, sums = emit.builder, emit.variable(_LINE(None))
    with _tiles(emit, tile, left) as places:
        for pair in zip(places(left, i), places(right, j), strict=True):
            x, y = (emit.load(place, _LINE) for place in pair)
            builder.store(emit.multiply_add(x, y, builder.load(sums)), sums)
    reduce = f"llvm.vector.reduce.fadd.v{_LANES}f32"
    total = emit.call(reduce, _FLOAT, _FLOAT(-0.0), builder.load(sums))
    total.fastmath.add("reassoc")
    return total


@_on_tables(types.void, *_ROW, *_WEIGHTED_ROWS)
def weighted_sum(
    emit: Emitter, tile: Any, out: Any, i: Any, table: Any, rows: Any, by: Any, n: Any
) -> None:
    """out[i] = by[:n] @ table[rows[:n]]"""
    with _tiles(emit, tile, out) as places:
        totals = [emit.variable(_LINE(None)) for _ in tile]
        with emit.loop(0, n) as k:
            row, weight = _weighted_row(emit, rows, by, k)
            for place, total in zip(places(table, row), totals, strict=True):
                line, before = emit.load(place, _LINE), emit.builder.load(total)
                emit.builder.store(emit.multiply_add(weight, line, before), total)
        for total, place in zip(totals, places(out, i), strict=True):
            emit.store(emit.builder.load(total), place)


@_on_tables(types.void, *_ROW, *_WEIGHTED_ROWS)
def scatter_add(
    emit: Emitter, tile: Any, add: Any, i: Any, table: Any, rows: Any, by: Any, n: Any
) -> None:
    """table[rows[k]] += by[k] * add[i], for each k below n"""
    with _tiles(emit, tile, add) as places:
        lines = [emit.load(place, _LINE) for place in places(add, i)]
        with emit.loop(0, n) as k:
            row, weight = _weighted_row(emit, rows, by, k)
            for line, place in zip(lines, places(table, row), strict=True):
                emit.store(emit.multiply_add(weight, line, emit.load(place, _LINE)), place)


@_on_tables(types.void, *_ROW)
def prefetch(emit: Emitter, tile: Any, table: Any, i: Any) -> None:
    """Start to bring table[i] into the cache."""
    with _tiles(emit, tile, table) as places:
        for place in places(table, i):
            emit.prefetch(place, to_write=True)
