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
from numba.core import types
from numba.core.typeconv import Conversion

from nmst.nn.simd.emit import I32, Emitter, emitted
from nmst.nn.simd.target import AVX512, VNNI, variant

LANES = 16
ROUNDER = 1.5 * 2**23  # added to a float32, it leaves the nearest integer in the low bits
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_STORED_TYPES = types.float32, types.uint8, types.int16


class LanesType(types.Type):
    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.unsafe if isinstance(other, types.Number) else None


lanes_type = LanesType("lanes")


@extending.register_model(LanesType)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any):
        super().__init__(manager, kind, _VECTOR)


@extending.lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, number: Any) -> Any:
    return Emitter(builder, context, ()).broadcast(
        context.cast(builder, number, source, types.float32), _VECTOR
    )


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


def on_lanes(result: Any = lanes_type) -> Any:
    """For a function whose arguments are all lanes."""
    return emitted(lambda *kinds: result(*[lanes_type] * len(kinds)))


def _in_matrix(result: Any) -> Any:
    def signature_of(array: Any, row: Any, column: Any, *x: Any) -> Any:
        fits = (array.ndim, array.layout) == (2, "C") and array.dtype in _STORED_TYPES
        return result(array, types.intp, types.intp, *[lanes_type] * len(x)) if fits else None

    return emitted(signature_of)


@_in_matrix(lanes_type)
def load(emit: Emitter, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES], of any `_STORED_TYPES`. No index may be negative."""
    address = emit.address(0, array, [row, column], LANES)
    found = emit.load(address, ir.VectorType(address.type.pointee, LANES))
    if found.type == _VECTOR:
        return found
    is_signed = emit.kinds[0].dtype.signed
    return (emit.builder.sitofp if is_signed else emit.builder.uitofp)(found, _VECTOR)


@_in_matrix(types.void)
def store(emit: Emitter, array: Any, row: Any, column: Any, x: Any) -> None:
    """The reverse of `load`. A uint8 loses its fraction, and an int16 is rounded."""
    address, builder = emit.address(0, array, [row, column], LANES), emit.builder
    stored, integers = ir.VectorType(address.type.pointee, LANES), ir.VectorType(I32, LANES)
    if emit.kinds[0].dtype == types.uint8:
        x = builder.trunc(builder.fptosi(x, integers), stored)
    elif emit.kinds[0].dtype == types.int16:
        x = builder.trunc(builder.bitcast(builder.fadd(x, _VECTOR(ROUNDER)), integers), stored)
    emit.store(x, address)


@emitted(lambda X, _i, _j, Y, _k, _l: types.void(X, *[types.intp] * 2, Y, *[types.intp] * 2))
def transpose(emit: Emitter, X: Any, i: Any, j: Any, Y: Any, row: Any, column: Any) -> None:
    """Copies the square of LANES by LANES floats at X[i, j] to Y[row, column], transposed."""
    size = LANES if variant() in (AVX512, VNNI) else 4  # of the squares that fit in registers
    vector = ir.VectorType(ir.FloatType(), size)
    interleaved = [lane + offset for lane in range(size) for offset in (0, size)]
    halves = interleaved[:size], interleaved[size:]
    with emit.loop(0, LANES, size) as across, emit.loop(0, LANES, size) as down:
        sources = [[emit.add(emit.add(i, down), n), emit.add(j, across)] for n in range(size)]
        square = [emit.load(emit.address(0, X, at, size), vector) for at in sources]
        for _ in range(size.bit_length() - 1):
            pairs = [square[n :: size // 2] for n in range(size // 2)]
            square = [emit.shuffle(x, y, half) for x, y in pairs for half in halves]
        for n, values in enumerate(square):
            at = [emit.add(emit.add(row, across), n), emit.add(column, down)]
            emit.store(values, emit.address(3, Y, at, size))


@on_lanes()
def broadcast(emit: Emitter, number: Any) -> Any:
    return number


@on_lanes()
def fma(emit: Emitter, x: Any, y: Any, z: Any) -> Any:
    """x * y + z, rounded once where the CPU has that instruction."""
    return emit.multiply_add(x, y, z)


@on_lanes()
def square_root(emit: Emitter, x: Any) -> Any:
    return emit.call(f"llvm.sqrt.v{LANES}f32", _VECTOR, x)


@on_lanes()
def where_greater(emit: Emitter, x: Any, y: Any, chosen: Any, other: Any) -> Any:
    """np.where(x > y, chosen, other)."""
    return emit.builder.select(emit.builder.fcmp_ordered(">", x, y), chosen, other)


@on_lanes()
def maximum(emit: Emitter, x: Any, y: Any) -> Any:
    """Lane by lane. It is y where either is NaN."""
    return emit.larger(x, y)


def _folded(emit: Emitter, x: ir.Value, combine: Callable[[Any, Any], ir.Value]) -> ir.Value:
    """In halves: the same order on every CPU."""
    while half := x.type.count // 2:
        x = combine(*(emit.shuffle(x, x, range(i, i + half)) for i in (0, half)))
    return emit.builder.extract_element(x, I32(0))


@on_lanes(types.float32)
def reduce_sum(emit: Emitter, x: Any) -> Any:
    return _folded(emit, x, emit.builder.fadd)


@on_lanes(types.float32)
def reduce_max(emit: Emitter, x: Any) -> Any:
    return _folded(emit, x, emit.larger)


@on_lanes(types.UniTuple(types.float32, 2))
def reduce_sums(emit: Emitter, x: Any, y: Any) -> Any:
    """The totals of x and of y, in about the time of one."""
    builder, low = emit.builder, [*range(LANES // 2), *range(LANES, LANES + LANES // 2)]
    both = builder.fadd(emit.shuffle(x, y, low), emit.shuffle(x, y, [i + LANES // 2 for i in low]))
    for distance in (4, 2, 1):
        both = builder.fadd(both, emit.shuffle(both, both, [i ^ distance for i in range(LANES)]))
    return tuple(builder.extract_element(both, I32(lane)) for lane in (0, LANES // 2))
