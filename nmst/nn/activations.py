"""Scalar tanh, sigmoid and exp, for the loops of kernels.

On a float32 they are approximations, within 1e-4, that LLVM inlines and
vectorises. Their operations are fixed, even inside a `fast_kernel`, so a loop's vector
body and its scalar tail give the same bits. On a float64, and from Python, they are
exact, so that finite differences hold.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from nmst.nn.simd.emit import I32, Emitter, emitted
from nmst.nn.simd.lanes import ROUNDER

# The 7/6 Padé approximant of tanh, as polynomials in x², highest power first.
_NUMERATOR = (1.0, 378.0, 17325.0, 135135.0)
_DENOMINATOR = (28.0, 3150.0, 62370.0, 135135.0)
_LIMIT = 4.97  # just short of where the approximant passes 1

# 2 ** x for |x| <= 0.5, within 3e-6: the Taylor series, highest power first.
_POWER_OF_TWO = tuple(math.log(2) ** n / math.factorial(n) for n in range(5, -1, -1))
_LEAST_EXPONENT = -60.0  # of two; far lower, products of the results would be subnormal, and slow

_HALF = np.float32(0.5)
# Without this, an overload inherits fastmath from its caller.
_STRICT: Any = {"fastmath": False, "error_model": "numpy"}


def tanh(x: float) -> float:
    return math.tanh(x)


def sigmoid(x: float) -> float:
    return 0.5 * math.tanh(0.5 * x) + 0.5


def exp(x: float) -> float:
    """For x <= 0."""
    return math.exp(x)


@overload(exp, jit_options=_STRICT, strict=False)
def _compile_exp(x: Any) -> Any:
    if x == types.float32:
        return lambda x: _polynomial_exp(x)
    return lambda x: math.exp(x)


@overload(tanh, jit_options=_STRICT, strict=False)
def _compile_tanh(x: Any) -> Any:
    if x == types.float32:
        return lambda x: _rational_tanh(x)
    return lambda x: math.tanh(x)


@overload(sigmoid, jit_options=_STRICT, strict=False)
def _compile_sigmoid(x: Any) -> Any:
    if x == types.float32:
        return lambda x: _HALF * _rational_tanh(_HALF * x) + _HALF
    return lambda x: 0.5 * math.tanh(0.5 * x) + 0.5


@emitted(types.float32)
def _rational_tanh(emit: Emitter, x: Any) -> Any:
    builder = emit.builder
    for beyond, bound in [(">", x.type(_LIMIT)), ("<", x.type(-_LIMIT))]:
        x = builder.select(builder.fcmp_ordered(beyond, x, bound), bound, x)
    square = builder.fmul(x, x)
    above, below = (
        reduce(lambda total, c: emit.multiply_add(total, square, c), map(x.type, coefficients))
        for coefficients in (_NUMERATOR, _DENOMINATOR)
    )
    return builder.fdiv(builder.fmul(x, above), below)


@emitted(types.float32)
def _polynomial_exp(emit: Emitter, x: Any) -> Any:
    """2 ** (whole + fraction), where the whole part goes straight into the exponent's bits."""
    builder, constant = emit.builder, x.type
    power = builder.fmul(x, constant(math.log2(math.e)))
    rounded = builder.fadd(power, constant(ROUNDER))
    fraction = builder.fsub(power, builder.fsub(rounded, constant(ROUNDER)))
    value = constant(_POWER_OF_TWO[0])
    for coefficient in _POWER_OF_TWO[1:]:
        value = emit.multiply_add(value, fraction, constant(coefficient))
    exponent = builder.shl(builder.add(builder.bitcast(rounded, I32), I32(127)), I32(23))
    value = builder.fmul(value, builder.bitcast(exponent, constant))
    is_tiny = builder.fcmp_ordered("<", power, constant(_LEAST_EXPONENT))
    return builder.select(is_tiny, constant(0), value)


@emitted(lambda x, y: x(x, x))
def larger(emit: Emitter, x: Any, y: Any) -> Any:
    """max(x, y) in a form that LLVM vectorises. With a NaN, it may be either."""
    found = emit.call(f"llvm.maxnum.{x.type.intrinsic_name}", x.type, x, y)
    found.fastmath.update(["nnan", "nsz"])
    return found
