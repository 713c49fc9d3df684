"""Training's large products, with factors rounded to 16-bit integers, which doubles their speed.

Rows of the left factor and columns of the right are scaled to one Euclidean length, so that by
Cauchy and Schwarz no sum leaves 32 bits. One instruction multiplies pairs of numbers: place k
along the sum is paired with place k + K/2, so that packing needs no shuffles.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.param import product
from nmst.nn.simd.emit import I16, I32, Emitter, emitted
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, on_lanes, reduce_sum, store, transpose
from nmst.nn.simd.target import AVX2, AVX2_VNNI, VNNI, variant
from nmst.nn.simd.tiling import Tile, aligned_empty, cover

_WHOLE = 2 * LANES  # what the rows of a factor, as it is stored, must be a multiple of
_FEWEST_ROWS = 32  # that repay the packing of the right factor
_LENGTH = np.float32(32_000)
_LEAST_SQUARES = np.float32(1e-30)  # keeps the scale of all zeros invertible
# Without VNNI, AVX-512 has no spare port for the additions, and gains nothing.
_TILES = {
    VNNI: (Tile(8, 32), Tile(2, 32), Tile(1, 32)),
    **dict.fromkeys([AVX2_VNNI, AVX2], (Tile(6, 16), Tile(2, 32), Tile(1, 32))),
}


class Packed(NamedTuple):
    """The rows of a left factor or the columns of a right one, which are both called lines."""

    pairs: Array  # two int16s in the bits of each float32
    scales: Array  # (lines,)
    # From a panel of `LANES` lines to the next, from line to line, and from pair to pair.
    strides: tuple[int, int, int]


@cache
def is_faster() -> bool:
    return variant() in _TILES


def rounded_product(A: Array, B: Array, onto: Array | None = None) -> Array:
    """`product`, to about three digits. A or B may be a transposed view."""
    (rows, depth), columns = A.shape, B.shape[1]
    fits = rows >= _FEWEST_ROWS and not columns % _WHOLE and _packs(A) and _packs(B)
    if not (fits and is_faster() and (onto is None or onto.flags.c_contiguous)):
        return product(A, B, onto)
    C = aligned_empty((rows, columns)) if onto is None else onto
    if (len(B), *C.shape, C.dtype) != (depth, rows, columns, np.float32):
        raise ValueError("the shapes of the product do not match")
    left = _by_row(A) if A.flags.c_contiguous else _in_panels(A.T)
    multiply_packed(left, _in_panels(B), C, onto is not None)
    return C


def _packs(X: Array) -> bool:
    stored = X if X.flags.c_contiguous else X.T
    is_whole = X.size > 0 and stored.flags.c_contiguous and not stored.shape[1] % _WHOLE
    return is_whole and X.dtype == np.float32


def _by_row(X: Array) -> Packed:
    steps = X.shape[1] // 2
    pairs, scales = aligned_empty((len(X), steps)), np.empty(len(X), np.float32)
    _round_rows(X, pairs, scales)
    return Packed(pairs, scales, (LANES * steps, steps, 1))


def _in_panels(X: Array) -> Packed:
    steps, lines = -(-len(X) // 2), X.shape[1]
    pairs, scales = aligned_empty((lines // LANES * steps, LANES)), np.empty(lines, np.float32)
    if X.flags.c_contiguous:
        _round_columns(X, pairs, scales, np.zeros((1, lines), np.float32))
    else:
        _round_rows_into_panels(X.T, pairs, scales, aligned_empty((LANES, steps)))
    return Packed(pairs, scales, (LANES * steps, 1, LANES))


@on_lanes()
def _paired(emit: Emitter, x: Any, y: Any, factor: Any) -> Any:
    """Each times the factor, rounded. Adding 1.5 * 2**23 leaves that in the low bits."""
    builder, bits = emit.builder, ir.VectorType(I32, LANES)
    low, high = (
        builder.bitcast(emit.multiply_add(v, factor, v.type(1.5 * 2**23)), bits) for v in (x, y)
    )
    both = builder.or_(builder.and_(low, bits(0xFFFF)), builder.shl(high, bits(16)))
    return builder.bitcast(both, x.type)


@kernel
def _round_rows(X: Array, pairs: Array, scales: Array) -> None:
    steps = pairs.shape[1]
    for row in range(len(X)):
        low = high = broadcast(0)
        for k in range(0, steps, LANES):
            x, y = load(X, row, k), load(X, row, steps + k)
            low, high = fma(x, x, low), fma(y, y, high)
        scales[row] = np.sqrt(reduce_sum(low + high) + _LEAST_SQUARES) / _LENGTH
        factor = np.float32(1) / scales[row]
        for k in range(0, steps, LANES):
            store(pairs, row, k, _paired(load(X, row, k), load(X, row, steps + k), factor))


@kernel
def _round_columns(X: Array, panels: Array, scales: Array, factors: Array) -> None:
    steps = (len(X) + 1) // 2
    for row in range(len(X)):
        for column in range(0, X.shape[1], LANES):
            x = load(X, row, column)
            store(factors, 0, column, fma(x, x, load(factors, 0, column)))
    for column in range(len(scales)):
        scales[column] = np.sqrt(factors[0, column] + _LEAST_SQUARES) / _LENGTH
        factors[0, column] = np.float32(1) / scales[column]
    for first in range(0, steps, 4):  # a few rows at a time, since panels lie pages apart
        for panel in range(X.shape[1] // LANES):
            column = panel * LANES
            for k in range(first, min(first + 4, steps)):
                other = load(X, steps + k, column) if steps + k < len(X) else broadcast(0)
                both = _paired(load(X, k, column), other, load(factors, 0, column))
                store(panels, panel * steps + k, 0, both)


@kernel
def _round_rows_into_panels(X: Array, panels: Array, scales: Array, rows: Array) -> None:
    steps = rows.shape[1]
    for first in range(0, len(X), LANES):
        _round_rows(X[first : first + LANES], rows, scales[first:])
        for k in range(0, steps, LANES):
            transpose(rows, 0, k, panels, first // LANES * steps + k, 0)


@kernel
def multiply_packed(left: Packed, right: Packed, C: Array, adds: bool) -> None:
    """The right factor is in panels."""
    _multiply(left, right, right.strides[0] // LANES, C, adds)


@emitted(types.void)
def _multiply(emit: Emitter, left: Any, right: Any, steps: Any, C: Any, adds: Any) -> None:
    builder, (rows, columns), width = emit.builder, emit.shape(C), 16 if variant() == VNNI else 8
    (pairs, row_scales, strides), (panels, column_scales, _) = left, right
    floats, integers = (ir.VectorType(kind, width) for kind in (ir.FloatType(), I32))
    halves = ir.VectorType(I16, 2 * width)
    # With VNNI, LLVM makes one instruction of this and the addition.
    name = "llvm.x86.avx512.pmaddw.d.512" if width == 16 else "llvm.x86.avx2.pmadd.wd"

    def line(row: ir.Value) -> ir.Value:
        panel, within = (op(row, row.type(LANES)) for op in (builder.udiv, builder.urem))
        return emit.at(emit.at(pairs.data, panel, strides[0]), within, strides[1])

    def emit_tile(tile: Tile, row: ir.Value, column: ir.Value) -> None:
        numbers, offsets = (
            [emit.add(row, i) for i in range(tile.rows)],
            range(0, tile.columns, width),
        )
        inputs, first = [*map(line, numbers)], emit.at(panels.data, column, steps)
        sources = [emit.at(emit.at(first, j - j % LANES, steps), j % LANES) for j in offsets]
        targets = [emit.at(emit.at(C.data, number, columns), column) for number in numbers]
        sums = [[emit.variable(integers(None)) for _ in offsets] for _ in numbers]
        for target in targets:
            emit.prefetch(target, to_write=True)
        with emit.loop(0, steps) as k:
            weights = [emit.load(emit.at(source, k, LANES), halves) for source in sources]
            for source, row_sums in zip(inputs, sums, strict=True):
                x = emit.broadcast(emit.load(emit.at(source, k, strides[2]), I32), integers)
                for w, slot in zip(weights, row_sums, strict=True):
                    terms = emit.call(name, integers, builder.bitcast(x, halves), w)
                    builder.store(builder.add(builder.load(slot), terms), slot)
        for number, target, row_sums in zip(numbers, targets, sums, strict=True):
            row_scale = emit.broadcast(builder.load(emit.at(row_scales.data, number)), floats)
            for j, slot in zip(offsets, row_sums, strict=True):
                scales = emit.load(emit.at(column_scales.data, emit.add(column, j)), floats)
                old = builder.select(adds, emit.load(emit.at(target, j), floats), floats(None))
                found = builder.fmul(builder.sitofp(builder.load(slot), floats), row_scale)
                emit.store(emit.multiply_add(found, scales, old), emit.at(target, j))

    cover(emit, rows, columns, _TILES[variant()], emit_tile)
