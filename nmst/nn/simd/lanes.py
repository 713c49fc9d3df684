"""`LANES` float32s as one value in a kernel, with + - * / and the functions below.

LLVM vectorises a plain loop for long runs: over a layer's few hundred floats, most of the time
then goes to its checks and tails. Widths are padded instead, to a multiple of `LANES`.
A number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.typeconv import Conversion

from nmst.nn.simd.emit import I32, Emitter, intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):
    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.unsafe if isinstance(other, types.Number) else None


lanes_type = LanesType("lanes")


@extending.register_model(LanesType)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any):
        super().__init__(manager, kind, _VECTOR)


@extending.lower_cast(types.Number, LanesType)
def _spread(context: Any, builder: Any, source: Any, target: Any, number: Any) -> Any:
    return Emitter(builder).spread(context.cast(builder, number, source, types.float32), _VECTOR)


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @extending.type_callable(function)
    def signature(context: Any) -> Any:
        return lambda x, y: lanes_type(lanes_type, lanes_type) if lanes_type in (x, y) else None

    @extending.lower_builtin(function, LanesType, LanesType)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    """Of array[row, column], the first three arguments. No index may be negative."""
    kind, (array, row, column) = signature.args[0], values[:3]
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        last = [row, Emitter(builder).add(column, LANES - 1)]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, kind, array, [row, column])


def _is_matrix(array: Any) -> bool:
    return (array.ndim, array.layout) == (2, "C") and array.dtype in (types.float32, types.uint8)


@intrinsic
def load(typing_context: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES], of float32 or uint8."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        found = Emitter(builder).load(address, ir.VectorType(address.type.pointee, LANES))
        return found if array.dtype == types.float32 else builder.uitofp(found, _VECTOR)

    return (lanes_type(array, types.intp, types.intp), generate) if _is_matrix(array) else None


@intrinsic
def store(typing_context: Any, array: Any, row: Any, column: Any, x: Any) -> Any:
    """The reverse of `load`. A uint8 loses its fraction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, x = _address(context, builder, signature, values), values[3]
        if array.dtype == types.uint8:
            whole = builder.fptosi(x, ir.VectorType(I32, LANES))
            x = builder.trunc(whole, ir.VectorType(address.type.pointee, LANES))
        Emitter(builder).store(x, address)

    signature = types.void(array, types.intp, types.intp, lanes_type)
    return (signature, generate) if _is_matrix(array) else None


@intrinsic
def spread(typing_context: Any, number: Any) -> Any:
    return lanes_type(lanes_type), lambda context, builder, signature, values: values[0]


@intrinsic
def fused(typing_context: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z, rounded once where the CPU has that instruction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Emitter(builder).multiply_add(*values)

    return lanes_type(*[lanes_type] * 3), generate


@intrinsic
def where_greater(typing_context: Any, x: Any, y: Any, chosen: Any, other: Any) -> Any:
    """np.where(x > y, chosen, other)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return lanes_type(*[lanes_type] * 4), generate


def _larger(builder: Any, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


@intrinsic
def maximum(typing_context: Any, x: Any, y: Any) -> Any:
    """Lane by lane. It is y where either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _larger(builder, *values)

    return lanes_type(lanes_type, lanes_type), generate


def _reduction(combine: Callable[[Any, ir.Value, ir.Value], ir.Value]) -> Any:
    """Folds the lanes in halves: the same order on every CPU."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,) = values
        while half := x.type.count // 2:
            picks = (ir.VectorType(I32, half)([*range(i, i + half)]) for i in (0, half))
            x = combine(builder, *(builder.shuffle_vector(x, x, pick) for pick in picks))
        return builder.extract_element(x, I32(0))

    return intrinsic(lambda typing_context, x: (types.float32(lanes_type), generate))


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)


@intrinsic
def totals(typing_context: Any, x: Any, y: Any) -> Any:
    """The totals of x and of y, in about the time of one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def picked(x: ir.Value, y: ir.Value, lanes: list[int]) -> ir.Value:
            return builder.shuffle_vector(x, y, ir.VectorType(I32, len(lanes))(lanes))

        low = [*range(LANES // 2), *range(LANES, LANES + LANES // 2)]
        x, y = values
        both = builder.fadd(picked(x, y, low), picked(x, y, [i + LANES // 2 for i in low]))
        for distance in (4, 2, 1):
            both = builder.fadd(both, picked(both, both, [i ^ distance for i in range(LANES)]))
        sums = [builder.extract_element(both, I32(lane)) for lane in (0, LANES // 2)]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float32, 2)(lanes_type, lanes_type), generate
