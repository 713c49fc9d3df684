"""Reading and copying memory without the waits that a plain loop has."""

from typing import Any

from llvmlite import ir
from numba.core import types

from nmst.nn.simd.emit import I8, Emitter, emitted, is_contiguous

BLOCK = 32


@emitted(lambda array, index: types.void(array, types.intp))
def prefetch(emit: Emitter, array: Any, index: Any) -> None:
    """Ask for the cache line of a C-contiguous array's flat element. No index is out of bounds."""
    emit.prefetch(emit.at(array.data, index))


def _copy_signature(target: Any, at: Any, source: Any, start: Any) -> Any:
    fits = is_contiguous(target, types.uint8, 1) and is_contiguous(source, types.uint8, 1)
    return types.void(target, types.intp, source, types.intp) if fits else None


@emitted(_copy_signature)
def copy_block(emit: Emitter, target: Any, at: Any, source: Any, start: Any) -> None:
    """target[at : at + BLOCK] = source[start : start + BLOCK], with no branch on a length."""
    block = emit.load(emit.address(2, source, [start], BLOCK), ir.VectorType(I8, BLOCK))
    emit.store(block, emit.address(0, target, [at], BLOCK))


def _row_signature(target: Any, at: Any, source: Any, row: Any) -> Any:
    fits = is_contiguous(target, source.dtype, 2) and is_contiguous(source, source.dtype, 2)
    return types.void(target, types.intp, source, types.intp) if fits else None


@emitted(_row_signature)
def copy_row(emit: Emitter, target: Any, at: Any, source: Any, row: Any) -> None:
    """source[row] to the start of target[at]. Its length is a multiple of BLOCK."""
    with emit.loop(0, emit.shape(source)[1], BLOCK) as k:
        address = emit.address(2, source, [row, k], BLOCK)
        block = emit.load(address, ir.VectorType(address.type.pointee, BLOCK))
        emit.store(block, emit.address(0, target, [at, k], BLOCK))


@emitted(lambda matrix, row: types.void(matrix, types.intp))
def prefetch_row(emit: Emitter, matrix: Any, row: Any) -> None:
    """Of a C-contiguous matrix of bytes."""
    width = emit.shape(matrix)[1]
    with emit.loop(0, width, 64) as k:
        emit.prefetch(emit.at(emit.at(matrix.data, row, width), k))
