"""The three products that training needs of a pruned matrix, in int16 and without its zeros.

They are X @ W, dY @ W.T and the gradient X.T @ dY. As in `int16.py`, factors are scaled so that
no sum can leave 32 bits. Sizes must be whole blocks; the callers see to that.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.simd.emit import I32, Emitter, emitted
from nmst.nn.simd.int16 import (
    LEAST_SQUARES,
    LENGTH,
    Packed,
    add_pair_products,
    paired,
    register_types,
    scaled_sums,
)
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, reduce_sum, store
from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, VNNI, variant
from nmst.nn.simd.tiling import SPARSE_BLOCK, Tile, aligned_empty, cover

BLOCK_HEIGHT, BLOCK_WIDTH = SPARSE_BLOCK
CHUNK_ROWS = 24  # to multiply at a time: whole tiles, which stay in the nearest cache
_TILES = {
    **dict.fromkeys([VNNI, AVX512], (Tile(8, 32), Tile(2, 32), Tile(1, 32))),
    **dict.fromkeys([AVX2_VNNI, AVX2], (Tile(6, 16), Tile(2, 32), Tile(1, 32))),
}


class Blocks(NamedTuple):
    """A matrix's blocks, listed along one axis, as in the CSR and CSC formats."""

    starts: Array  # int32: the first block of each column of blocks, or of each row
    places: Array  # int32: each block's first row, or its first column
    values: Array  # a row for each block


class SparseMatrix(NamedTuple):
    by_column: Blocks  # float32 values, each the bits of two int16s from adjacent rows
    by_row: Blocks  # int16 values
    scale: np.float32


class Rows(NamedTuple):
    """A left factor."""

    values: Array  # int16 (M, K)
    scales: Array  # (M,)

    @classmethod
    def empty(cls, width: int) -> "Rows":
        values = aligned_empty((CHUNK_ROWS, width), np.int16)
        return cls(values, np.zeros(CHUNK_ROWS, np.float32))


def is_supported(*matrices: Array) -> bool:
    """Whether this CPU has these products, and whole blocks cover the last two axes."""
    sizes = np.array([matrix.shape[-2:] for matrix in matrices])
    is_float32 = all(matrix.dtype == np.float32 for matrix in matrices)
    return variant() in _TILES and is_float32 and not (sizes % BLOCK_WIDTH).any()


def sparse_matrix(W: Array, kept: Array) -> SparseMatrix:
    """`kept` has a bool for each block of W. The others must be zero."""
    count = int(np.count_nonzero(kept))

    def room(lines: int, width: int, dtype: type) -> Blocks:
        values = aligned_empty((count, width), dtype)
        return Blocks(np.zeros(lines + 1, np.int32), np.empty(count, np.int32), values)

    by_column = room(kept.shape[1], BLOCK_HEIGHT // 2 * BLOCK_WIDTH, np.float32)
    by_row = room(len(kept), BLOCK_HEIGHT * BLOCK_WIDTH, np.int16)
    scale = _longest_line(W, np.zeros((1, W.shape[1]), np.float32)) / LENGTH
    _fill_blocks(W, kept, np.float32(1 / scale), by_column, by_row)
    return SparseMatrix(by_column, by_row, np.float32(scale))


@kernel
def _longest_line(W: Array, column_squares: Array) -> float:
    """The largest Euclidean length of any row or column."""
    most = LEAST_SQUARES
    for row in range(len(W)):
        squares = broadcast(0)
        for k in range(0, W.shape[1], LANES):
            w = load(W, row, k)
            squares = fma(w, w, squares)
            store(column_squares, 0, k, fma(w, w, load(column_squares, 0, k)))
        most = max(most, reduce_sum(squares))
    for k in range(W.shape[1]):
        most = max(most, column_squares[0, k])
    return np.sqrt(most)


@kernel
def _fill_blocks(
    W: Array, kept: Array, factor: np.float32, by_column: Blocks, by_row: Blocks
) -> None:
    block = 0
    for i in range(kept.shape[0]):
        for j in range(kept.shape[1]):
            if kept[i, j]:
                by_row.places[block] = j * BLOCK_WIDTH
                for row in range(BLOCK_HEIGHT):
                    for k in range(0, BLOCK_WIDTH, LANES):
                        w = load(W, i * BLOCK_HEIGHT + row, j * BLOCK_WIDTH + k)
                        store(by_row.values, block, row * BLOCK_WIDTH + k, w * factor)
                block += 1
        by_row.starts[i + 1] = block
    block = 0
    for j in range(kept.shape[1]):
        for i in range(kept.shape[0]):
            if kept[i, j]:
                by_column.places[block] = i * BLOCK_HEIGHT
                for pair in range(BLOCK_HEIGHT // 2):
                    row = i * BLOCK_HEIGHT + 2 * pair
                    for k in range(0, BLOCK_WIDTH, LANES):
                        column = j * BLOCK_WIDTH + k
                        both = paired(load(W, row, column), load(W, row + 1, column), factor)
                        store(by_column.values, block, pair * BLOCK_WIDTH + k, both)
                block += 1
        by_column.starts[j + 1] = block


@kernel
def round_rows(X: Array, rounded: Rows) -> None:
    """`rounded` may have spare rows."""
    for row in range(len(X)):
        even = odd = broadcast(0)
        for k in range(0, X.shape[1], 2 * LANES):
            x, y = load(X, row, k), load(X, row, k + LANES)
            even, odd = fma(x, x, even), fma(y, y, odd)
        rounded.scales[row] = np.sqrt(reduce_sum(even + odd) + LEAST_SQUARES) / LENGTH
    for row in range(len(X)):  # apart, so that the CPU need not wait for each row's scale
        factor = broadcast(np.float32(1) / rounded.scales[row])
        for k in range(0, X.shape[1], LANES):
            store(rounded.values, row, k, load(X, row, k) * factor)


@kernel
def add_product(X: Rows, W: SparseMatrix, Y: Array) -> None:
    """Y += X @ W, for as many rows as Y has."""
    _add_product(X, W.by_column, W.scale, Y)


@kernel
def transposed_product(dY: Rows, count: int, W: SparseMatrix, dX: Array) -> None:
    """dX = dY @ W.T, for `count` rows. Up to three more are overwritten, which must be there."""
    _transposed_product(dY, count, W.by_row, W.scale, dX)


@kernel
def add_gradient(X: Packed, dY: Packed, W: SparseMatrix, grad: Array) -> None:
    """grad += X.T @ dY, in the blocks that W has. Both factors are in panels."""
    _add_gradient(X, dY, dY.strides[0] // LANES, W.by_column, grad)


@emitted(types.void)
def _add_product(emit: Emitter, X: Any, blocks: Any, scale: Any, Y: Any) -> None:
    builder, (rows, columns), (floats, integers) = emit.builder, emit.shape(Y), register_types()
    (inputs, row_scales), (starts, places, values) = X, blocks
    depth = emit.shape(inputs)[1]

    def emit_tile(tile: Tile, row: ir.Value, column: ir.Value) -> None:
        numbers = [emit.add(row, i) for i in range(tile.rows)]
        offsets = range(0, tile.columns, floats.count)
        sums = [[emit.variable(integers(None)) for _ in offsets] for _ in numbers]
        panel = builder.udiv(column, column.type(BLOCK_WIDTH))
        weights = emit.at(values.data, builder.urem(column, column.type(BLOCK_WIDTH)))
        first, stop = (emit.index(starts.data, emit.add(panel, i)) for i in (0, 1))
        pairs = BLOCK_HEIGHT // 2
        with emit.loop(first, stop) as block:
            k = emit.index(places.data, block)
            for pair in range(pairs):
                source = emit.at(weights, emit.add(emit.times(block, pairs), pair), BLOCK_WIDTH)
                ws = [emit.load(emit.at(source, j), integers) for j in offsets]
                for number, row_sums in zip(numbers, sums, strict=True):
                    at = emit.at(emit.at(inputs.data, number, depth), emit.add(k, 2 * pair))
                    x = emit.broadcast(emit.load(at, I32), integers)
                    for w, slot in zip(ws, row_sums, strict=True):
                        add_pair_products(emit, slot, x, w)
        for number, row_sums in zip(numbers, sums, strict=True):
            factor = builder.fmul(builder.load(emit.at(row_scales.data, number)), scale)
            target = emit.at(emit.at(Y.data, number, columns), column)
            for j, slot in zip(offsets, row_sums, strict=True):
                found = builder.sitofp(builder.load(slot), floats)
                old = emit.load(emit.at(target, j), floats)
                new = emit.multiply_add(found, emit.broadcast(factor, floats), old)
                emit.store(new, emit.at(target, j))

    cover(emit, rows, columns, _TILES[variant()], emit_tile)


@emitted(types.void)
def _transposed_product(
    emit: Emitter, dY: Any, count: Any, blocks: Any, scale: Any, dX: Any
) -> None:
    """A block is too low to fill a register with results. So each result gets a whole register
    of partial sums, and a tile has as many results as a register has lanes.
    """
    builder, (floats, integers) = emit.builder, register_types()
    (inputs, row_scales), (starts, places, values) = dY, blocks
    depth, columns = emit.shape(inputs)[1], emit.shape(dX)[1]
    tile_rows, quarter = integers.count // BLOCK_HEIGHT, ir.VectorType(floats.element, BLOCK_HEIGHT)
    with emit.loop(0, columns, BLOCK_HEIGHT) as column, emit.loop(0, count, tile_rows) as row:
        numbers = [emit.add(row, i) for i in range(tile_rows)]
        sums = [[emit.variable(integers(None)) for _ in range(BLOCK_HEIGHT)] for _ in numbers]
        line = builder.udiv(column, column.type(BLOCK_HEIGHT))
        first, stop = (emit.index(starts.data, emit.add(line, i)) for i in (0, 1))
        with emit.loop(first, stop) as block:
            k = emit.index(places.data, block)
            weights = emit.at(values.data, block, BLOCK_HEIGHT * BLOCK_WIDTH)
            for j in range(0, BLOCK_WIDTH, 2 * integers.count):
                sources = [emit.at(weights, i * BLOCK_WIDTH + j) for i in range(BLOCK_HEIGHT)]
                ws = [emit.load(source, integers) for source in sources]
                for number, row_sums in zip(numbers, sums, strict=True):
                    at = emit.at(emit.at(inputs.data, number, depth), emit.add(k, j))
                    x = emit.load(at, integers)
                    for w, slot in zip(ws, row_sums, strict=True):
                        add_pair_products(emit, slot, x, w)
        partial_sums = [builder.load(slot) for row_sums in sums for slot in row_sums]
        found = builder.sitofp(_horizontal_sums(emit, partial_sums), floats)
        for i, number in enumerate(numbers):
            factor = builder.fmul(builder.load(emit.at(row_scales.data, number)), scale)
            part = emit.shuffle(found, found, range(i * BLOCK_HEIGHT, (i + 1) * BLOCK_HEIGHT))
            target = emit.at(emit.at(dX.data, number, columns), column)
            emit.store(builder.fmul(part, emit.broadcast(factor, quarter)), target)


def _horizontal_sums(emit: Emitter, vectors: list[ir.Value]) -> ir.Value:
    """Lane i of the result is the sum of the lanes of vectors[i]."""
    count, run = len(vectors), 1  # each run of lanes has partial sums of as many vectors
    while len(vectors) > 1:
        lanes = [i + (count - run) * (i // run % 2) for i in range(count)]
        others = [lane + run for lane in lanes]
        vectors = [
            emit.builder.add(emit.shuffle(x, y, lanes), emit.shuffle(x, y, others))
            for x, y in zip(vectors[::2], vectors[1::2], strict=True)
        ]
        run *= 2
    return vectors[0]


@emitted(types.void)
def _add_gradient(emit: Emitter, X: Any, dY: Any, steps: Any, blocks: Any, grad: Any) -> None:
    builder, (floats, integers), columns = emit.builder, register_types(), emit.shape(grad)[1]
    (inputs, row_scales, _), (panels, column_scales, _), (starts, places, _) = X, dY, blocks
    offsets = 0, floats.count

    def line(panels: Any, number: ir.Value) -> ir.Value:
        within = builder.urem(number, number.type(LANES))
        return emit.at(emit.at(panels.data, builder.sub(number, within), steps), within)

    def emit_tile(blocks: list[ir.Value], column: ir.Value) -> None:
        tops = [emit.index(places.data, block) for block in blocks]
        rows = [emit.add(top, i) for top in tops for i in range(BLOCK_HEIGHT)]
        lefts = [emit.at(line(inputs, top), i) for top in tops for i in range(BLOCK_HEIGHT)]
        rights = [line(panels, emit.add(column, j)) for j in offsets]
        targets = [emit.at(emit.at(grad.data, row, columns), column) for row in rows]
        sums = [[emit.variable(integers(None)) for _ in offsets] for _ in rows]
        for target in targets:
            for j in offsets:
                emit.prefetch(emit.at(target, j))
        with emit.loop(0, steps) as k:
            ws = [emit.load(emit.at(right, k, LANES), integers) for right in rights]
            for left, row_sums in zip(lefts, sums, strict=True):
                x = emit.broadcast(emit.load(emit.at(left, k, LANES), I32), integers)
                for w, slot in zip(ws, row_sums, strict=True):
                    add_pair_products(emit, slot, x, w)
        for row, target, row_sums in zip(rows, targets, sums, strict=True):
            for j, slot in zip(offsets, row_sums, strict=True):
                scales = (
                    emit.at(row_scales.data, row),
                    emit.at(column_scales.data, emit.add(column, j)),
                )
                old = emit.load(emit.at(target, j), floats)
                emit.store(scaled_sums(emit, slot, *scales, old), emit.at(target, j))

    with emit.loop(0, columns, 2 * floats.count) as column:
        panel = builder.udiv(column, column.type(BLOCK_WIDTH))
        first, stop = (emit.index(starts.data, emit.add(panel, i)) for i in (0, 1))
        if floats.count == LANES:  # there are registers for two blocks
            in_pairs = builder.and_(builder.sub(stop, first), first.type(-2))
            with emit.loop(first, emit.add(first, in_pairs), 2) as block:
                emit_tile([block, emit.add(block, 1)], column)
            first = emit.add(first, in_pairs)
        with emit.loop(first, stop) as block:
            emit_tile([block], column)
