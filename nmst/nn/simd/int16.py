"""Training's large products, with factors rounded to 16-bit integers, which doubles their speed.

Rows of the left factor and columns of the right are scaled to one Euclidean length, so that by
Cauchy and Schwarz no sum leaves 32 bits. One instruction multiplies pairs of numbers: place k
along the sum is paired with place k + K/2, so that packing needs no shuffles.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.param import product
from nmst.nn.simd.emit import I16, I32, Emitter, emitted
from nmst.nn.simd.lanes import (
    LANES,
    ROUNDER,
    broadcast,
    fma,
    load,
    on_lanes,
    reduce_sum,
    square_root,
    store,
    transpose,
)
from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, VNNI, variant
from nmst.nn.simd.tiling import Tile, aligned_empty, cover

_WHOLE = 2 * LANES  # what the rows of a factor, as it is stored, must be a multiple of
_FEWEST_ROWS = 32  # that repay the packing of the right factor
LENGTH = np.float32(32_000)
LEAST_SQUARES = np.float32(1e-30)  # keeps the scale of all zeros invertible
# Without VNNI, AVX-512 has no spare port for the additions, and gains nothing.
_TILES = {
    VNNI: (Tile(6, 64), Tile(2, 64), Tile(1, 64)),
    **dict.fromkeys([AVX2_VNNI, AVX2], (Tile(6, 16), Tile(2, 32), Tile(1, 32))),
}


class Packed(NamedTuple):
    """The rows of a left factor or the columns of a right one, which are both called lines."""

    pairs: Array  # two int16s in the bits of each float32
    scales: Array  # (lines,)
    # From a panel of `LANES` lines to the next, from line to line, and from pair to pair.
    strides: tuple[int, int, int]


def is_faster() -> bool:
    return variant() in _TILES


def rounded_product(A: Array, B: Array, onto: Array | None = None) -> Array:
    """`product`, to about three digits. A or B may be a transposed view."""
    (rows, depth), columns = A.shape, B.shape[1]
    has_tiles = is_faster() and rows >= _FEWEST_ROWS and not columns % _TILES[variant()][-1].columns
    if not (has_tiles and _packs(A) and _packs(B) and (onto is None or onto.flags.c_contiguous)):
        return product(A, B, onto)
    C = aligned_empty((rows, columns)) if onto is None else onto
    if (len(B), *C.shape, C.dtype) != (depth, rows, columns, np.float32):
        raise ValueError("the shapes of the product do not match")
    left = _by_row(A) if A.flags.c_contiguous else in_panels(A.T)
    multiply_packed(left, in_panels(B), C, onto is not None)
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


def in_panels(X: Array) -> Packed:
    steps, lines = -(-len(X) // 2), X.shape[1]
    pairs, scales = aligned_empty((lines // LANES * steps, LANES)), np.empty(lines, np.float32)
    if X.flags.c_contiguous:
        round_columns(X, pairs, scales, aligned_empty((1, lines)))
    else:
        _round_rows_into_panels(X.T, pairs, scales, aligned_empty((LANES, steps)))
    return Packed(pairs, scales, (LANES * steps, 1, LANES))


@on_lanes()
def paired(emit: Emitter, x: Any, y: Any, factor: Any) -> Any:
    """Each times the factor, rounded."""
    builder, bits = emit.builder, ir.VectorType(I32, LANES)
    low, high = (
        builder.bitcast(emit.multiply_add(v, factor, v.type(ROUNDER)), bits) for v in (x, y)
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
        scales[row] = np.sqrt(reduce_sum(low + high) + LEAST_SQUARES) / LENGTH
        factor = np.float32(1) / scales[row]
        for k in range(0, steps, LANES):
            store(pairs, row, k, paired(load(X, row, k), load(X, row, steps + k), factor))


@kernel
def round_columns(X: Array, panels: Array, scales: Array, factors: Array) -> None:
    """`factors` is a row of scratch."""
    steps = (len(X) + 1) // 2
    for column in range(0, X.shape[1], LANES):
        store(factors, 0, column, 0)
    for row in range(len(X)):
        for column in range(0, X.shape[1], LANES):
            x = load(X, row, column)
            store(factors, 0, column, fma(x, x, load(factors, 0, column)))
    for column in range(0, X.shape[1], LANES):
        store(factors, 0, column, square_root(load(factors, 0, column) + LEAST_SQUARES) / LENGTH)
        for k in range(column, column + LANES):
            scales[k] = factors[0, k]
        store(factors, 0, column, 1 / load(factors, 0, column))
    for first in range(0, steps, 4):  # a few rows at a time, since panels lie pages apart
        for panel in range(X.shape[1] // LANES):
            column = panel * LANES
            for k in range(first, min(first + 4, steps)):
                other = load(X, steps + k, column) if steps + k < len(X) else broadcast(0)
                both = paired(load(X, k, column), other, load(factors, 0, column))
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


def register_types() -> tuple[ir.VectorType, ir.VectorType]:
    """A register of floats, and one of 32-bit integers."""
    width = 16 if variant() in (VNNI, AVX512) else 8
    return ir.VectorType(ir.FloatType(), width), ir.VectorType(I32, width)


def add_pair_products(emit: Emitter, sums: ir.Value, x: ir.Value, y: ir.Value) -> None:
    """Each lane of x and y holds two int16s. Adds their dot product to that lane of a variable."""
    builder, halves = emit.builder, ir.VectorType(I16, 2 * x.type.count)
    # With VNNI, LLVM makes one instruction of this and the addition.
    name = "llvm.x86.avx512.pmaddw.d.512" if x.type.count == 16 else "llvm.x86.avx2.pmadd.wd"
    terms = emit.call(name, x.type, builder.bitcast(x, halves), builder.bitcast(y, halves))
    builder.store(builder.add(builder.load(sums), terms), sums)


def scaled_sums(
    emit: Emitter, sums: ir.Value, row_scale: ir.Value, column_scales: ir.Value, old: ir.Value
) -> ir.Value:
    """old + sums * row_scale * column_scales, where all but `old` are pointers."""
    builder, floats = emit.builder, old.type
    found = builder.sitofp(builder.load(sums), floats)
    found = builder.fmul(found, emit.broadcast(builder.load(row_scale), floats))
    return emit.multiply_add(found, emit.load(column_scales, floats), old)


@emitted(types.void)
def _multiply(emit: Emitter, left: Any, right: Any, steps: Any, C: Any, adds: Any) -> None:
    builder, (rows, columns), (floats, integers) = emit.builder, emit.shape(C), register_types()
    (pairs, row_scales, strides), (panels, column_scales, _) = left, right

    def line(row: ir.Value) -> ir.Value:
        panel, within = (op(row, row.type(LANES)) for op in (builder.udiv, builder.urem))
        return emit.at(emit.at(pairs.data, panel, strides[0]), within, strides[1])

    def emit_tile(tile: Tile, row: ir.Value, column: ir.Value) -> None:
        numbers = [emit.add(row, i) for i in range(tile.rows)]
        offsets = range(0, tile.columns, floats.count)
        inputs, first = [*map(line, numbers)], emit.at(panels.data, column, steps)
        sources = [emit.at(emit.at(first, j - j % LANES, steps), j % LANES) for j in offsets]
        targets = [emit.at(emit.at(C.data, number, columns), column) for number in numbers]
        sums = [[emit.variable(integers(None)) for _ in offsets] for _ in numbers]
        for target in targets:
            for j in range(0, tile.columns, LANES):
                emit.prefetch(emit.at(target, j), to_write=True)

        def add_steps(stride: int) -> None:
            with emit.loop(0, steps) as k:
                weights = [emit.load(emit.at(source, k, LANES), integers) for source in sources]
                for source, row_sums in zip(inputs, sums, strict=True):
                    x = emit.broadcast(emit.load(emit.at(source, k, stride), I32), integers)
                    for w, slot in zip(weights, row_sums, strict=True):
                        add_pair_products(emit, slot, x, w)

        # With a constant stride, one index serves all rows.
        with builder.if_else(emit.less(strides[2], LANES)) as (by_row, by_panel):
            with by_row:
                add_steps(1)
            with by_panel:
                add_steps(LANES)
        for number, target, row_sums in zip(numbers, targets, sums, strict=True):
            row_scale = emit.at(row_scales.data, number)
            for j, slot in zip(offsets, row_sums, strict=True):
                scales = emit.at(column_scales.data, emit.add(column, j))
                old = builder.select(adds, emit.load(emit.at(target, j), floats), floats(None))
                emit.store(scaled_sums(emit, slot, row_scale, scales, old), emit.at(target, j))

    cover(emit, rows, columns, _TILES[variant()], emit_tile)
