"""Finding a byte among many at once, as a vector instruction does."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, int64, kernel
from nmst.nn.simd.emit import I8, Emitter, emitted, is_contiguous
from nmst.nn.simd.memory import BLOCK

_NEWLINE = ord("\n")
_USUAL_LINE_BYTES = 16  # at least


def _matches_signature(data: Any, start: Any, byte: Any) -> Any:
    return (
        types.int64(data, types.intp, types.uint8) if is_contiguous(data, types.uint8, 1) else None
    )


@emitted(_matches_signature)
def matches(emit: Emitter, data: Any, start: Any, byte: Any) -> Any:
    """Bit i is set if data[start + i] is `byte`, for each i below BLOCK."""
    kind = ir.VectorType(I8, BLOCK)
    block = emit.load(emit.address(0, data, [start], BLOCK), kind)
    equal = emit.builder.icmp_unsigned("==", block, emit.broadcast(byte, kind))
    return emit.builder.zext(emit.builder.bitcast(equal, ir.IntType(BLOCK)), ir.IntType(64))


@emitted(lambda bits: types.int64(types.int64))
def _lowest_bit(emit: Emitter, bits: Any) -> Any:
    return emit.builder.cttz(bits, ir.IntType(1)(0))


@inlined
def note_bits(bits: int, base: int, positions: Array, count: int) -> int:
    """Appends `base` + i to `positions` for each bit i that is set, and gives their new count."""
    while bits:
        positions[np.uint64(count)] = base + _lowest_bit(bits)
        count += 1
        bits &= bits - 1
    return count


def find_line_ends(data: Array) -> Array:
    """Room for the worst case would be large and mostly unused, which scatters the heap."""
    positions = np.empty(len(data) // _USUAL_LINE_BYTES + BLOCK, np.int64)
    if (count := _find_line_ends(data, positions)) < 0:
        return (data == _NEWLINE).nonzero()[0]
    return positions[:count]


@kernel
def _find_line_ends(data: Array, positions: Array) -> int:
    """Gives their number, or -1 if they may not fit."""
    count, in_blocks = int64(0), len(data) - len(data) % BLOCK
    for start in range(0, in_blocks, BLOCK):
        count = note_bits(matches(data, start, _NEWLINE), start, positions, count)
        if count + BLOCK > len(positions):
            return -1
    for position in range(in_blocks, len(data)):
        if data[position] == _NEWLINE:
            positions[count] = position
            count += 1
    return count
