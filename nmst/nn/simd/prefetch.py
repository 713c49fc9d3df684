"""Asks for memory ahead of its use, so that the waits for scattered rows overlap."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from nmst.nn.simd.emit import I8, I32, Emitter

_READ, _KEEP_IN_ALL_CACHES, _DATA = I32(0), I32(3), I32(1)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """The cache line of a C-contiguous array's flat element. No index is out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit, data = Emitter(builder), context.make_array(array)(context, builder, values[0]).data
        element = emit.at(data, context.cast(builder, values[1], index, types.intp))
        address = builder.bitcast(element, I8.as_pointer())
        emit.call("llvm.prefetch.p0", ir.VoidType(), address, _READ, _KEEP_IN_ALL_CACHES, _DATA)

    return types.void(array, index), generate
