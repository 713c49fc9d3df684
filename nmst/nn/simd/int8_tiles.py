"""The IR of the int8 product.

A step multiplies `STEP` bytes of a row of A with as many weights of each column. VNNI and
ARM's sdot add the products straight to 32-bit sums. Other CPUs are fastest adding them to two
16-bit lanes per column, and widening those once per group of steps. A lane may wrap
meanwhile: it starts at its share of the zero point's correction, and the weights are
scaled so that where it ends always fits.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from llvmlite import ir

from nmst.nn.simd.emit import I8, I16, I32, Emitter
from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, PORTABLE, SDOT, VNNI, variant
from nmst.nn.simd.tiling import SPARSE_BLOCK, Tile, cover

STEP, PANEL = SPARSE_BLOCK
GROUP_STEPS = 8  # in dense weights and small ones
GROUP = STEP * GROUP_STEPS
_GROUP_LINES = GROUP * PANEL // 64  # of the cache

_Pointers = list[ir.Value]
# LLVM's names for two instructions, by the 16-bit lanes in a register.
_PMADDUBSW = {16: "llvm.x86.avx2.pmadd.ub.sw", 32: "llvm.x86.avx512.pmaddubs.w.512"}
_PMADDWD = {16: "llvm.x86.avx2.pmadd.wd", 32: "llvm.x86.avx512.pmaddw.d.512"}


class Operands(NamedTuple):
    """The sizes of a product, and pointers to its arrays: see `int8.multiply`."""

    rows: ir.Value
    depth: ir.Value
    columns: ir.Value
    group_steps: ir.Value
    A: ir.Value
    row_scales: ir.Value
    C: ir.Value
    blocks: ir.Value
    places: ir.Value
    sizes: ir.Value
    first_groups: ir.Value
    starts: ir.Value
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
    return emit.call(f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, a, w)


def _sdot_step(emit: Emitter, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    """It takes both as signed, which an activation's seven bits allow."""
    a, w = _as_lanes(emit, a, I8), _as_lanes(emit, w, I8)
    return emit.call("llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, w, a)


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


class Instructions(NamedTuple):
    """All that sets one variant apart."""

    width: int  # columns per register
    tile: Tile  # no wider than a panel of weights
    step: Callable[[Emitter, ir.Value, ir.Value, ir.Value], ir.Value]
    widen: Callable[[Emitter, ir.Value], ir.Value] | None  # None: sums are 32-bit


_INSTRUCTIONS = {
    VNNI: Instructions(16, Tile(8, 32), _vnni_step, None),
    AVX512: Instructions(16, Tile(6, 32), _pmadd_step, _pmadd_widen),
    AVX2_VNNI: Instructions(8, Tile(6, 16), _vnni_step, None),
    AVX2: Instructions(8, Tile(6, 16), _pmadd_step, _pmadd_widen),
    SDOT: Instructions(4, Tile(6, 16), _sdot_step, None),
    PORTABLE: Instructions(4, Tile(2, 16), _portable_step, _portable_widen),
}


def instructions() -> Instructions:
    return _INSTRUCTIONS[variant()]


def dense_tile() -> Tile:
    """With no zeros to skip, two panels can share each load of A, if there are the registers."""
    cpu = instructions()
    has_registers = cpu.width == 16 and cpu.widen is None
    return Tile(6, 2 * PANEL) if has_registers else cpu.tile


def emit_product(emit: Emitter, operands: Operands, is_dense: bool) -> None:
    product = _Product(emit, operands, instructions(), is_dense)
    tile = dense_tile() if is_dense else product.cpu.tile
    cover(emit, operands.rows, operands.columns, [tile, Tile(1, tile.columns)], product.emit_tile)


class _Columns(NamedTuple):
    """The columns of a tile that one register holds."""

    first: ir.Value
    within: ir.Value  # the same, counted from the start of their panel
    first_group: ir.Value  # of their panel


class _Product:
    """Emits the tiles of one product. Registers are listed row by row."""

    def __init__(self, emit: Emitter, operands: Operands, cpu: Instructions, is_dense: bool):
        self.emit, self.operands, self.cpu, self.is_dense = emit, operands, cpu, is_dense
        self.vector = ir.VectorType(I32, cpu.width)

    def emit_tile(self, tile: Tile, row: ir.Value, column: ir.Value) -> None:
        emit, builder, operands = self.emit, self.emit.builder, self.operands
        rows = [emit.add(row, i) for i in range(tile.rows)]
        first_input = emit.at(operands.A, row, operands.depth)
        inputs = [emit.at(first_input, i, operands.depth) for i in range(tile.rows)]
        columns = self._columns(tile, column)
        next_panel = emit.add(builder.udiv(column, column.type(PANEL)), 1)
        group_count = builder.sub(
            emit.index(operands.first_groups, next_panel), columns[0].first_group
        )

        def registers(starts: _Pointers, kind: ir.Type) -> _Pointers:
            values = [emit.load(start, kind) for start in starts]
            return [emit.variable(value) for _ in rows for value in values]

        ahead = None
        if self.is_dense:
            for number, (first, _, _) in product(rows, columns):  # C is large too
                emit.prefetch(emit.at(emit.at(operands.C, number, operands.columns), first), False)
            # Dense weights are too large for the cache, so each tile asks for some of the next.
            line = builder.urem(builder.udiv(row, row.type(tile.rows)), row.type(_GROUP_LINES))
            panels = -(-tile.columns // PANEL)
            ahead = emit.at(emit.at(operands.blocks, group_count, panels * GROUP * PANEL), line, 64)
        if self.cpu.widen is None:
            sums = registers([emit.at(operands.starts, c.first) for c in columns], self.vector)
            with emit.loop(0, group_count) as group:
                self._add_group(inputs, group, columns, ahead, sums)
        else:
            sums = [emit.variable(self.vector(None)) for _ in rows for _ in columns]
            with emit.loop(0, group_count) as group:
                starts = emit.at(operands.starts, emit.add(columns[0].first_group, group), PANEL)
                narrow = ir.VectorType(I16, 2 * self.cpu.width)
                lanes = registers([emit.at(starts, c.within) for c in columns], narrow)
                self._add_group(inputs, group, columns, ahead, lanes)
                for lane, total in zip(lanes, sums, strict=True):
                    widened = self.cpu.widen(emit, builder.load(lane))
                    builder.store(builder.add(builder.load(total), widened), total)
        self._write(rows, columns, sums)

    def _columns(self, tile: Tile, column: ir.Value) -> list[_Columns]:
        emit, builder, operands = self.emit, self.emit.builder, self.operands
        starts = [column]
        if tile.columns > PANEL:  # where there is no second panel, the first is done twice
            last_panel = builder.sub(operands.columns, column.type(PANEL))
            starts.append(emit.least(emit.add(column, PANEL), last_panel))
        found = []
        for start in starts:
            first_group = emit.index(operands.first_groups, builder.udiv(start, start.type(PANEL)))
            within = builder.urem(start, start.type(PANEL))
            for j in range(0, min(tile.columns, PANEL), self.cpu.width):
                found.append(_Columns(emit.add(start, j), emit.add(within, j), first_group))
        return found

    def _add_group(
        self,
        inputs: _Pointers,
        number: ir.Value,
        columns: list[_Columns],
        ahead: ir.Value | None,
        totals: _Pointers,
    ) -> None:
        """`number` counts the groups of a panel."""
        emit, builder, cpu, operands = self.emit, self.emit.builder, self.cpu, self.operands
        groups = [emit.add(c.first_group, number) for c in columns]
        group_steps = GROUP_STEPS if self.is_dense else operands.group_steps
        group_bytes = emit.times(group_steps, STEP * PANEL)
        sources = [
            emit.at(emit.at(operands.blocks, c.within, STEP), group, group_bytes)
            for c, group in zip(columns, groups, strict=True)
        ]
        if ahead is not None:
            for group in groups[:: PANEL // cpu.width]:
                emit.prefetch(emit.at(ahead, group, GROUP * PANEL), nearest=False)

        def add_step(step: ir.Value | int, k: ir.Value) -> None:
            weights = [emit.load(emit.at(s, step, STEP * PANEL), self.vector) for s in sources]
            for i, row in enumerate(inputs):
                a = emit.broadcast(emit.load(emit.at(row, k), I32), self.vector)
                for w, total in zip(weights, totals[i * len(weights) :], strict=False):
                    builder.store(cpu.step(emit, builder.load(total), a, w), total)

        if len(columns) * cpu.width > PANEL:  # only dense weights have such tiles
            for step in range(GROUP_STEPS):
                add_step(step, emit.add(emit.times(number, GROUP), step * STEP))
        else:
            places = emit.at(operands.places, groups[0], group_steps)
            with emit.loop(0, emit.index(operands.sizes, groups[0])) as step:
                add_step(step, emit.index(places, step))

    def _write(self, rows: list[ir.Value], columns: list[_Columns], sums: _Pointers) -> None:
        """Turn the sums into C."""
        emit, builder, operands = self.emit, self.emit.builder, self.operands
        floats, totals = ir.VectorType(ir.FloatType(), self.cpu.width), iter(sums)
        column_scales = [
            emit.load(emit.at(operands.column_scales, c.first), floats) for c in columns
        ]
        biases = [emit.load(emit.at(operands.bias, c.first), floats) for c in columns]
        first_target = emit.at(operands.C, rows[0], operands.columns)
        for i, row in enumerate(rows):
            row_scale = emit.broadcast(builder.load(emit.at(operands.row_scales, row)), floats)
            target = emit.at(first_target, i, operands.columns)
            for column, column_scale, bias in zip(columns, column_scales, biases, strict=True):
                total = builder.sitofp(builder.load(next(totals)), floats)
                # Not fused with the addition, which would round otherwise on some CPUs.
                value = builder.fmul(total, builder.fmul(row_scale, column_scale))
                emit.store(builder.fadd(value, bias), emit.at(target, column.first))
