"""The IR of the int8 product.

A step multiplies `STEP` bytes of a row of A with as many weights of each column. VNNI
adds the products straight to 32-bit sums. Other CPUs are fastest adding them to two
16-bit lanes per column, and widening those once per group of steps. A lane may wrap
meanwhile: it starts at its share of the zero point's correction, and the weights are
scaled so that where it ends always fits.
"""

from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from nmst.nn.simd.emit import I8, I16, I32, Emitter
from nmst.nn.simd.target import AVX2, AVX512, PORTABLE, VNNI, variant
from nmst.nn.simd.tiling import PANEL, Tile, across, cover

STEP = 4
GROUP_STEPS = 8  # more would be a little faster, but coarsen the weights
GROUP = STEP * GROUP_STEPS

_F32 = ir.FloatType()
_Pointers = list[ir.Value]
# LLVM's names for two instructions, by the 16-bit lanes in a register.
_PMADDUBSW = {16: "llvm.x86.avx2.pmadd.ub.sw", 32: "llvm.x86.avx512.pmaddubs.w.512"}
_PMADDWD = {16: "llvm.x86.avx2.pmadd.wd", 32: "llvm.x86.avx512.pmaddw.d.512"}


class Operands(NamedTuple):
    """The sizes of a product, and pointers to its arrays: see `int8.multiply`."""

    rows: ir.Value
    depth: ir.Value
    columns: ir.Value
    A: ir.Value
    C: ir.Value
    row_scales: ir.Value | None
    unit_scale: float
    start: ir.Value | None
    start_rows: ir.Value | None
    panels: ir.Value
    lane_starts: ir.Value
    column_starts: ir.Value
    column_scales: ir.Value
    bias: ir.Value


def _as_lanes(emit: Emitter, vector: ir.Value, lane: ir.IntType) -> ir.Value:
    bits = vector.type.count * vector.type.element.width
    return emit.builder.bitcast(vector, ir.VectorType(lane, bits // lane.width))


def _halves(emit: Emitter, vector: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The low and the high half of each lane, sign-extended."""
    builder, half = emit.builder, vector.type(vector.type.element.width // 2)
    return builder.ashr(builder.shl(vector, half), half), builder.ashr(vector, half)


def _vnni_step(emit: Emitter, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    # LLVM 22 declares a and w as bytes, but still accepts these older 32-bit lanes.
    return emit.call("llvm.x86.avx512.vpdpbusd.512", sums.type, sums, a, w)


def _pmadd_step(emit: Emitter, lanes: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    a, w = _as_lanes(emit, a, I8), _as_lanes(emit, w, I8)
    pairs = emit.call(_PMADDUBSW[lanes.type.count], lanes.type, a, w)
    return emit.builder.add(lanes, pairs)


def _pmadd_widen(emit: Emitter, lanes: ir.Value) -> ir.Value:
    sums = ir.VectorType(I32, lanes.type.count // 2)
    return emit.call(_PMADDWD[lanes.type.count], sums, lanes, lanes.type(1))


def _portable_step(emit: Emitter, lanes: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    a_halves = _halves(emit, _as_lanes(emit, a, I16))
    w_halves = _halves(emit, _as_lanes(emit, w, I16))
    for x, y in zip(a_halves, w_halves, strict=True):
        lanes = emit.builder.add(lanes, emit.builder.mul(x, y))
    return lanes


def _portable_widen(emit: Emitter, lanes: ir.Value) -> ir.Value:
    return emit.builder.add(*_halves(emit, _as_lanes(emit, lanes, I32)))


class _Instructions(NamedTuple):
    """All that sets one variant apart."""

    width: int  # columns per register
    tiles: tuple[Tile, ...]
    step: Callable[[Emitter, ir.Value, ir.Value, ir.Value], ir.Value]
    widen: Callable[[Emitter, ir.Value], ir.Value] | None  # None: sums are 32-bit


_INSTRUCTIONS = {
    VNNI: _Instructions(16, (Tile(6, 64), Tile(2, 64), Tile(1, 64)), _vnni_step, None),
    AVX512: _Instructions(16, (Tile(4, 64), Tile(2, 64), Tile(1, 64)), _pmadd_step, _pmadd_widen),
    AVX2: _Instructions(8, (Tile(4, 16), Tile(2, 32), Tile(1, 64)), _pmadd_step, _pmadd_widen),
    PORTABLE: _Instructions(4, (Tile(2, 16), Tile(1, 16)), _portable_step, _portable_widen),
}


def emit_product(emit: Emitter, operands: Operands) -> None:
    product = _Product(emit, operands, _INSTRUCTIONS[variant()])
    cover(emit, operands.rows, operands.columns, product.cpu.tiles, product.emit_tile)


class _Product:
    """Emits the tiles of one product."""

    def __init__(self, emit: Emitter, operands: Operands, cpu: _Instructions):
        self.emit, self.operands, self.cpu = emit, operands, cpu
        self.vector = ir.VectorType(I32, cpu.width)
        depth = operands.depth
        self.groups = emit.builder.udiv(emit.add(depth, GROUP - 1), depth.type(GROUP))

    def emit_tile(self, tile: Tile, row: ir.Value, column: ir.Value) -> None:
        sums = self.emit.stack(I32, tile.rows * tile.columns)
        if self.operands.start is not None and self.operands.start_rows is not None:
            last = self.emit.add(column, tile.columns - 1)
            for i in range(tile.rows):  # scattered rows arrive while the sums are made
                _, start = self._float_rows(self.emit.add(row, i))
                self.emit.prefetch(self.emit.at(start, last))
        self._sum(tile, self._inputs(tile, row), column, sums)
        with self.emit.loop(0, tile.rows) as i:
            row_sums = self.emit.at(sums, i, tile.columns)
            self._write_row(tile, self.emit.add(row, i), column, row_sums)

    def _float_rows(self, row: ir.Value) -> _Pointers:
        """A row of C, then the row that it starts from, if any."""
        emit, operands = self.emit, self.operands
        target = emit.at(operands.C, row, operands.columns)
        if operands.start is None:
            return [target]
        if operands.start_rows is not None:
            picked = emit.builder.load(emit.at(operands.start_rows, row))
            row = emit.builder.sext(picked, row.type)
        return [target, emit.at(operands.start, row, operands.columns)]

    def _inputs(self, tile: Tile, row: ir.Value) -> _Pointers:
        """The tile's rows of A, each with at least a group of bytes to read."""
        emit, builder, depth = self.emit, self.emit.builder, self.operands.depth
        first = emit.at(self.operands.A, row, depth)
        is_short = emit.less(depth, GROUP)
        copy = emit.stack(I8, (tile.rows + 1) * GROUP)
        with builder.if_then(is_short, likely=False):
            cgutils.memset(builder, copy, depth.type((tile.rows + 1) * GROUP), 0)
            size = builder.mul(depth, depth.type(tile.rows))
            cgutils.raw_memcpy(builder, copy, first, size, 1)
        first = builder.select(is_short, copy, first)
        return [emit.at(first, i, depth) for i in range(tile.rows)]

    def _sum(self, tile: Tile, inputs: _Pointers, column: ir.Value, sums: ir.Value) -> None:
        """Store the tile's integer sums, row by row."""
        emit, builder, operands = self.emit, self.emit.builder, self.operands
        offsets = range(0, tile.columns, self.cpu.width)
        cells = [emit.at(sums, i, self.cpu.width) for i in range(tile.rows * len(offsets))]
        depth = operands.depth
        last_k = builder.sub(depth, emit.least(depth, GROUP))

        def in_panels(array: ir.Value, group: ir.Value, size: int, width: int) -> _Pointers:
            """Each register's place, given elements per column in a group and a step."""
            panel = emit.at(array, builder.mul(column, self.groups), size)
            first = emit.at(panel, group, PANEL * size)
            return [
                emit.at(emit.at(first, self.groups, (j - j % PANEL) * size), j % PANEL, width)
                for j in offsets
            ]

        def registers(starts: _Pointers, kind: ir.Type) -> _Pointers:
            values = [emit.load(start, kind) for start in starts]
            return [emit.variable(value) for _ in inputs for value in values]

        def add_group(group: ir.Value, totals: _Pointers) -> None:
            k = emit.least(builder.mul(group, depth.type(GROUP)), last_k)
            sources = in_panels(operands.panels, group, GROUP, STEP)
            self._add_steps([emit.at(a, k) for a in inputs], sources, totals)

        if self.cpu.widen is None:
            first = emit.at(operands.column_starts, column)
            totals = registers([emit.at(first, j) for j in offsets], self.vector)
            with emit.loop(0, self.groups) as group:
                add_group(group, totals)
            for total, cell in zip(totals, cells, strict=True):
                emit.store(builder.load(total), cell)
            return

        for cell in cells:
            emit.store(self.vector(None), cell)
        with emit.loop(0, self.groups) as group:
            starts = in_panels(operands.lane_starts, group, 2, 2)
            lanes = registers(starts, ir.VectorType(I16, 2 * self.cpu.width))
            add_group(group, lanes)
            for lane, cell in zip(lanes, cells, strict=True):
                widened = self.cpu.widen(emit, builder.load(lane))
                emit.store(builder.add(emit.load(cell, self.vector), widened), cell)

    def _add_steps(self, inputs: _Pointers, sources: _Pointers, totals: _Pointers) -> None:
        """Add one group's products to the registers, which are listed row by row."""
        emit, builder = self.emit, self.emit.builder
        with emit.loop(0, GROUP, STEP) as k:
            weights = [emit.load(emit.at(w, k, PANEL), self.vector) for w in sources]
            for i, source in enumerate(inputs):
                a = emit.spread(emit.load(emit.at(source, k), I32), self.vector)
                for w, total in zip(weights, totals[i * len(weights) :], strict=False):
                    builder.store(self.cpu.step(emit, builder.load(total), a, w), total)

    def _write_row(self, tile: Tile, row: ir.Value, column: ir.Value, sums: ir.Value) -> None:
        """Turn one row of the tile's sums into C."""
        emit, builder, operands = self.emit, self.emit.builder, self.operands
        row_scale = _F32(operands.unit_scale)
        if operands.row_scales is not None:
            row_scale = builder.load(emit.at(operands.row_scales, row))
        target, *start = self._float_rows(row)

        def write_cells(j: ir.Value | int, kind: ir.Type) -> None:
            def place(array: ir.Value) -> ir.Value:
                return emit.at(emit.at(array, column), j)

            integers = emit.load(emit.at(sums, j), I32 if kind == _F32 else self.vector)
            scale = emit.load(place(operands.column_scales), kind)
            scale = builder.fmul(scale, emit.spread(row_scale, kind))
            # Not fused with the addition, which would round otherwise on some CPUs.
            value = builder.fmul(builder.sitofp(integers, kind), scale)
            for addend in [operands.bias, *start]:
                value = builder.fadd(value, emit.load(place(addend), kind))
            emit.store(value, place(target))

        columns_left = builder.sub(operands.columns, column)
        across(emit, tile, columns_left, ir.VectorType(_F32, self.cpu.width), write_cells)
