"""Shorthand for writing vector code in LLVM IR."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, cast

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

I8, I16, I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)


def emitted(signature_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Lets kernels call a function that writes IR. It takes an Emitter, then their arguments.

    `signature_of` takes the arguments' types, and gives None for those that will not do.
    """

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            # Else LLVM may spill vectors across cache lines, which costs twice as much.
            set.add(builder.function.attributes, "alignstack(64)")
            emit = Emitter(builder, context, signature.args)
            result = write(emit, *map(emit.opened, signature.args, values))
            is_tuple = isinstance(result, tuple)
            return (
                context.make_tuple(builder, signature.return_type, result) if is_tuple else result
            )

        @wraps(write)
        def typed(_: Any, *kinds: Any) -> Any:
            return (signature := signature_of(*kinds)) and (signature, generate)

        return extending.intrinsic(typed)

    return decorate


@emitted(types.void)
def use_widest_vectors(emit: "Emitter") -> None:
    """Vectorise the calling kernel's loops in 512 bits, which LLVM avoids on Intel CPUs.

    It fears a slower clock, but a kernel that runs a product has paid for that already.
    """
    # llvmlite's own `add` refuses attributes that have a value.
    set.add(emit.builder.function.attributes, '"prefer-vector-width"="512"')


def is_contiguous(array: types.Type, dtype: types.Type, ndim: int) -> bool:
    """Whether a numba type is a C-contiguous array of this kind."""
    return isinstance(array, types.Array) and (
        (array.dtype, array.ndim, array.layout) == (dtype, ndim, "C")
    )


def _index(value: ir.Value | int) -> ir.Value:
    return cgutils.intp_t(value) if isinstance(value, int) else value


class Emitter:
    """An IR builder, with indices that may be Python integers."""

    def __init__(self, builder: ir.IRBuilder, context: Any, kinds: Any):
        self.builder, self.context, self.kinds = builder, context, kinds

    def opened(self, kind: types.Type, value: ir.Value) -> Any:
        """An array with its `data` and `shape` at hand, or a tuple of such."""
        if isinstance(kind, types.BaseTuple):
            return [*map(self.opened, cast(Any, kind), cgutils.unpack_tuple(self.builder, value))]
        is_array = isinstance(kind, types.Array)
        return (
            self.context.make_array(kind)(self.context, self.builder, value) if is_array else value
        )

    def shape(self, array: Any) -> list[ir.Value]:
        return cgutils.unpack_tuple(self.builder, array.shape)

    def address(self, argument: int, array: Any, indices: list[ir.Value], size: int) -> ir.Value:
        """The address of `size` items of an argument, from these indices, none negative."""
        pointer = partial(
            cgutils.get_item_pointer, self.context, self.builder, self.kinds[argument]
        )
        if self.context.enable_boundscheck:
            pointer(array, [*indices[:-1], self.add(indices[-1], size - 1)], boundscheck=True)
        return pointer(array, indices)

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[ir.Value]:
        """Loop over range(start, stop, step), exactly as written.

        Were LLVM to unroll or vectorise these loops, it would only compile for longer.
        """
        builder, module = self.builder, self.builder.module
        bounds = map(_index, (start, stop, step))
        with cgutils.for_range_slice(builder, *bounds) as (index, _):
            yield index
            last_block = builder.block
        hints = [
            module.add_metadata(["llvm.loop.unroll.disable"]),
            module.add_metadata(["llvm.loop.isvectorized", I32(1)]),
        ]
        # A loop's node must refer to itself, which add_metadata cannot express.
        node = ir.MDValue(module, hints, name=str(len(module.metadata)))
        node.operands = (node, *hints)
        last_block.terminator.set_metadata("llvm.loop", node)

    def add(self, left: Any, right: Any) -> ir.Value:
        return self.builder.add(_index(left), _index(right))

    def times(self, left: Any, right: Any) -> ir.Value:
        return self.builder.mul(_index(left), _index(right))

    def least(self, left: Any, right: Any) -> ir.Value:
        left, right = _index(left), _index(right)
        return self.builder.select(self.less(left, right), left, right)

    def larger(self, x: ir.Value, y: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered(">", x, y), x, y)

    def less(self, left: Any, right: Any) -> ir.Value:
        return self.builder.icmp_signed("<", _index(left), _index(right))

    def at(self, pointer: ir.Value, index: Any, stride: Any = 1) -> ir.Value:
        """pointer + index * stride."""
        return self.builder.gep(pointer, [self.times(index, stride)])

    def load(self, pointer: ir.Value, kind: ir.Type) -> ir.Value:
        """Read a value of any type from any address."""
        typed = self.builder.bitcast(pointer, kind.as_pointer())
        return self.builder.load(typed, align=1)

    def index(self, pointer: ir.Value, at: Any) -> ir.Value:
        """pointer[at], an integer that is not negative, as an index."""
        return self.builder.zext(self.builder.load(self.at(pointer, at)), cgutils.intp_t)

    def store(self, value: ir.Value, pointer: ir.Value) -> None:
        typed = self.builder.bitcast(pointer, value.type.as_pointer())
        self.builder.store(value, typed, align=1)

    def prefetch(self, pointer: ir.Value, nearest: bool = True, to_write: bool = False) -> None:
        """Start to bring an address, valid or not, into the nearest data cache, or the next."""
        address = self.builder.bitcast(pointer, I8.as_pointer())
        self.call(
            "llvm.prefetch.p0", ir.VoidType(), address, I32(+to_write), I32(2 + nearest), I32(1)
        )

    def stack(self, kind: ir.Type, count: int = 1) -> ir.Value:
        """Room for `count` values, uninitialised, on a cache line of its own."""
        with self.builder.goto_entry_block():
            room = self.builder.alloca(ir.ArrayType(kind, count))
            room.align = 64
            return self.builder.bitcast(room, kind.as_pointer())

    def variable(self, value: ir.Value) -> ir.Value:
        """A slot that starts at `value`. LLVM keeps it in a register."""
        slot = self.stack(value.type)
        self.builder.store(value, slot)
        return slot

    def broadcast(self, value: ir.Value, kind: ir.Type) -> ir.Value:
        """A scalar in every lane of `kind`, or itself if that is no vector."""
        if not isinstance(kind, ir.VectorType):
            return value
        first = self.builder.insert_element(kind(ir.Undefined), value, I32(0))
        lane_zero = ir.VectorType(I32, kind.count)(None)
        return self.builder.shuffle_vector(first, first, lane_zero)

    def shuffle(self, x: ir.Value, y: ir.Value, lanes: Sequence[int]) -> ir.Value:
        """These lanes of x and y end to end."""
        return self.builder.shuffle_vector(x, y, ir.VectorType(I32, len(lanes))([*lanes]))

    def call(self, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, operands)

    def multiply_add(self, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
        """x * y + z, rounded once where the CPU has that instruction."""
        kind = x.type
        if isinstance(kind, ir.VectorType):
            suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        else:
            suffix = kind.intrinsic_name
        return self.call(f"llvm.fmuladd.{suffix}", kind, x, y, z)
