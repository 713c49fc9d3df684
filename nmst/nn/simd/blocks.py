"""Copies short runs of bytes with no branch on their length, which a CPU cannot guess."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from nmst.nn.simd.emit import I8, Emitter, intrinsic, is_contiguous

BLOCK = 32


@intrinsic
def copy_block(typing_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target[at : at + BLOCK] = source[start : start + BLOCK]. Both must be that long."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit = Emitter(builder)

        def address(kind: Any, value: Any, index: Any) -> ir.Value:
            array = context.make_array(kind)(context, builder, value)
            last = emit.add(index, BLOCK - 1)
            if context.enable_boundscheck:
                cgutils.get_item_pointer(context, builder, kind, array, [last], boundscheck=True)
            return emit.at(array.data, index)

        block = emit.load(address(source, *values[2:]), ir.VectorType(I8, BLOCK))
        emit.store(block, address(target, *values[:2]))

    if not (is_contiguous(target, types.uint8, 1) and is_contiguous(source, types.uint8, 1)):
        return None
    return types.void(target, types.intp, source, types.intp), generate
