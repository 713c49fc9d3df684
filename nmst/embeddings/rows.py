"""Operations on rows of float32 tables, for use inside kernels.

A row is cut into tiles that fit the registers, and the code for a tile has no loop: on rows
this short, mispredicted loop ends would cost more than the arithmetic. A tile's size must
be known when compiling, so it is passed as the length of a tuple.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from nmst.core.arrays import Array
from nmst.nn.simd.emit import I8, I32, Emitter, intrinsic, is_contiguous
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


class _Rows(Emitter):
    """For an intrinsic whose arguments start with a tile and a table."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: Any):
        super().__init__(builder)
        self.lines = len(signature.args[0])
        self.arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args[1:], values[1:], strict=True)
        ]
        self.width = cgutils.unpack_tuple(builder, self.arguments[0].shape)[1]

    @contextmanager
    def tiles(self) -> Iterator[None]:
        with self.loop(0, self.width, _LANES * self.lines) as self.column:
            yield

    def places(self, table: Any, row: ir.Value) -> list[ir.Value]:
        """Where each line of the current tile of table[row] starts."""
        start = self.at(self.at(table.data, row, self.width), self.column)
        return [self.at(start, line * _LANES) for line in range(self.lines)]

    def read(self, table: Any, row: ir.Value) -> list[ir.Value]:
        return [self.load(place, _LINE) for place in self.places(table, row)]

    def weighted_row(self, rows: Any, weights: Any, k: ir.Value) -> tuple[ir.Value, ir.Value]:
        row, weight = (self.builder.load(self.at(array.data, k)) for array in (rows, weights))
        return self.builder.sext(row, cgutils.intp_t), self.spread(weight, _LINE)


def _are_tables(*arrays: Any) -> bool:
    return all(is_contiguous(array, types.float32, 2) for array in arrays)


@intrinsic
def dot(_: Any, tile: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """left[i] @ right[j]"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        emit = _Rows(context, builder, signature, values)
        left, i, right, j = emit.arguments
        sums = emit.variable(_LINE(None))
        with emit.tiles():
            for x, y in zip(emit.read(left, i), emit.read(right, j), strict=True):
                builder.store(emit.multiply_add(x, y, builder.load(sums)), sums)
        reduce = f"llvm.vector.reduce.fadd.v{_LANES}f32"
        total = emit.call(reduce, _FLOAT, _FLOAT(-0.0), builder.load(sums))
        total.fastmath.add("reassoc")
        return total

    return (types.float32(tile, *_ROW, *_ROW), generate) if _are_tables(left, right) else None


@intrinsic
def combine(_: Any, tile: Any, out: Any, i: Any, table: Any, rows: Any, by: Any, n: Any) -> Any:
    """out[i] = by[:n] @ table[rows[:n]]"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit = _Rows(context, builder, signature, values)
        out, i, table, rows, by, n = emit.arguments
        with emit.tiles():
            totals = [emit.variable(_LINE(None)) for _ in range(emit.lines)]
            with emit.loop(0, n) as k:
                row, weight = emit.weighted_row(rows, by, k)
                for line, total in zip(emit.read(table, row), totals, strict=True):
                    builder.store(emit.multiply_add(weight, line, builder.load(total)), total)
            for total, place in zip(totals, emit.places(out, i), strict=True):
                emit.store(builder.load(total), place)

    return (types.void(tile, *_ROW, *_WEIGHTED_ROWS), generate) if _are_tables(out, table) else None


@intrinsic
def spread(_: Any, tile: Any, add: Any, i: Any, table: Any, rows: Any, by: Any, n: Any) -> Any:
    """table[rows[k]] += by[k] * add[i], for each k below n"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit = _Rows(context, builder, signature, values)
        add, i, table, rows, by, n = emit.arguments
        with emit.tiles():
            lines = emit.read(add, i)
            with emit.loop(0, n) as k:
                row, weight = emit.weighted_row(rows, by, k)
                for line, place in zip(lines, emit.places(table, row), strict=True):
                    emit.store(emit.multiply_add(weight, line, emit.load(place, _LINE)), place)

    return (types.void(tile, *_ROW, *_WEIGHTED_ROWS), generate) if _are_tables(add, table) else None


@intrinsic
def prefetch(_: Any, tile: Any, table: Any, i: Any) -> Any:
    """Start to bring table[i] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit = _Rows(context, builder, signature, values)
        to_write, nearest_cache, data = I32(1), I32(3), I32(1)
        with emit.tiles():
            for place in emit.places(*emit.arguments):
                address = builder.bitcast(place, I8.as_pointer())
                emit.call("llvm.prefetch.p0", ir.VoidType(), address, to_write, nearest_cache, data)

    return (types.void(tile, *_ROW), generate) if _are_tables(table) else None
