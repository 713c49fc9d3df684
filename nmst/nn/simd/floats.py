"""The floating-point product, over weights packed once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.simd.emit import Emitter, emitted, is_contiguous
from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, PORTABLE, SDOT, VNNI, variant
from nmst.nn.simd.tiling import PANEL, Tile, aligned_zeros, cover, panel_count

# A tile of few rows spans several panels, to have enough independent sums to fill the CPU.
_TILES = {
    **dict.fromkeys([VNNI, AVX512], (Tile(6, 64), Tile(2, 64), Tile(1, 64))),
    **dict.fromkeys([AVX2_VNNI, AVX2], (Tile(6, 16), Tile(4, 16), Tile(2, 32), Tile(1, 64))),
    SDOT: (Tile(5, 16), Tile(2, 32), Tile(1, 64)),
    PORTABLE: (Tile(2, 16), Tile(1, 32)),
}


class Linear:
    """X (M, K) -> X @ W + bias (M, N), in the dtype of W, which is copied."""

    def __init__(self, W: Array, bias: Array | None = None):
        self._panels = pack(W)
        self._bias = np.zeros(W.shape[1], W.dtype)
        if bias is not None:
            self._bias[:] = bias

    def __call__(self, X: Array) -> Array:
        Y = np.empty((len(X), len(self._bias)), self._bias.dtype)
        Y[:] = self._bias
        multiply_add(np.ascontiguousarray(X, Y.dtype), self._panels, Y)
        return Y


def pack(W: Array) -> Array:
    """W (K, N), float32 or float64 in any layout -> panels for `multiply_add`."""
    panels = aligned_zeros((panel_count(W.shape[1]), len(W), PANEL), W.dtype)
    _fill_panels(W, panels)
    return panels


@kernel
def _fill_panels(W: Array, panels: Array) -> None:
    depth, columns = W.shape
    for panel in range(len(panels)):
        first = panel * PANEL
        for k in range(depth):
            for column in range(min(PANEL, columns - first)):
                # An unsigned index spares the test for a negative one.
                panels[panel, k, column] = W[k, np.uintp(first + column)]


@kernel
def multiply_add(A: Array, panels: Array, C: Array) -> None:
    """C (M, N) += A (M, K) @ W, for panels = pack(W). All are C-contiguous."""
    if len(A) != len(C) or A.shape[1] != panels.shape[1] or C.shape[1] > len(panels) * PANEL:
        raise ValueError("the shapes of the product do not match")
    _multiply_add(A, panels, C)


def _signature(A: Any, panels: Any, C: Any) -> Any:
    fits = all(is_contiguous(array, C.dtype, ndim) for array, ndim in [(A, 2), (panels, 3), (C, 2)])
    return types.void(A, panels, C) if fits and isinstance(C.dtype, types.Float) else None


@emitted(_signature)
def _multiply_add(emit: Emitter, A: Any, panels: Any, C: Any) -> None:
    builder, (rows, depth), (_, columns) = emit.builder, emit.shape(A), emit.shape(C)
    # Only gradient checks use float64, so it gets the least code.
    tiles = _TILES[variant()] if emit.kinds[0].dtype == types.float32 else (Tile(1, PANEL),)
    vector = ir.VectorType(C.data.type.pointee, PANEL)

    def emit_tile(tile: Tile, row: ir.Value, column: ir.Value) -> None:
        offsets = range(0, tile.columns, PANEL)
        inputs = [emit.at(A.data, emit.add(row, i), depth) for i in range(tile.rows)]
        sources = [emit.at(panels.data, emit.add(column, j), depth) for j in offsets]
        sums = [[emit.variable(vector(None)) for _ in sources] for _ in inputs]
        for i in range(tile.rows):  # a large C is out of cache, at a stride of pages
            target = emit.at(C.data, emit.add(row, i), columns)
            emit.prefetch(emit.at(target, emit.add(column, PANEL - 1)))
        with emit.loop(0, depth) as k:
            weights = [emit.load(emit.at(panel, k, PANEL), vector) for panel in sources]
            for source, row_sums in zip(inputs, sums, strict=True):
                x = emit.broadcast(builder.load(emit.at(source, k)), vector)
                for w, total in zip(weights, row_sums, strict=True):
                    builder.store(emit.multiply_add(x, w, builder.load(total)), total)

        results = emit.stack(vector.element, tile.rows * tile.columns)
        for i, total in enumerate(total for row_sums in sums for total in row_sums):
            emit.store(builder.load(total), emit.at(results, i, PANEL))
        with emit.loop(0, tile.rows) as i:
            source = emit.at(results, i, tile.columns)
            target = emit.at(emit.at(C.data, emit.add(row, i), columns), column)

            def add_cells(j: ir.Value | int, kind: ir.Type) -> None:
                old, new = (emit.load(emit.at(p, j), kind) for p in (target, source))
                emit.store(builder.fadd(old, new), emit.at(target, j))

            columns_left = builder.sub(columns, column)
            with builder.if_else(emit.less(columns_left, tile.columns), False) as (
                cut_short,
                whole,
            ):
                with cut_short, emit.loop(0, columns_left) as cell:
                    add_cells(cell, vector.element)
                with whole:
                    for j in offsets:
                        add_cells(j, vector)

    cover(emit, rows, columns, tiles, emit_tile)
