"""Asks for memory ahead of its use, so that the waits for scattered rows overlap."""

from typing import Any

from numba.core import types

from nmst.nn.simd.emit import Emitter, intrinsic


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """The cache line of a C-contiguous array's flat element. No index is out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit, data = Emitter(builder), context.make_array(array)(context, builder, values[0]).data
        emit.prefetch(emit.at(data, context.cast(builder, values[1], index, types.intp)))

    return types.void(array, index), generate
