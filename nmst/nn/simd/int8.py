"""The int8 product: 7-bit activations by weights with a scale for each column.

An activation is a byte in 1..127 that stands for (byte - `ZERO`) * its row's scale.
Every variant computes the same integer sums, and the same floats from them.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import register_jitable

from nmst.core.arrays import Array
from nmst.core.jit import kernel
from nmst.nn.simd.emit import Emitter, intrinsic, is_contiguous
from nmst.nn.simd.int8_tiles import GROUP, GROUP_STEPS, STEP, Operands, emit_product
from nmst.nn.simd.tiling import PANEL, aligned_zeros, panel_count

ZERO = 64
_REACH = 63  # of an activation, either side of ZERO
UNIT_SCALE = np.float32(1 / _REACH)
# A 16-bit lane sums two products from each step of a group. Its weights' magnitudes
# may total this much: rounding then adds at most a half to each.
_LANE_BUDGET = (2**15 - 1) // _REACH - GROUP_STEPS
_SMALLEST_PEAK = np.float32(1e-30)  # keeps the scale of all zeros invertible


class Weights(NamedTuple):
    """A (K, N) matrix and its bias, as `quantise` lays them out for `multiply`."""

    panels: Array  # int8 (panels, groups, GROUP_STEPS, PANEL, STEP)
    lane_starts: Array  # int16 (panels, groups, PANEL, 2): -ZERO * a lane's weights
    column_starts: Array  # int32 (panels, PANEL): -ZERO * a column's weights
    scales: Array  # float32 (N,)
    bias: Array  # float32 (N,)
    depth: int  # K


def quantise(W: Array, bias: Array | None = None) -> Weights:
    """Round W (K, N) to int8, each column as finely as exact 16-bit sums allow."""
    depth, columns = W.shape
    lanes = _by_lane(W)
    sizes = np.abs(lanes)
    scales = np.maximum(
        sizes.max(axis=(0, 1, 2, 3), initial=_SMALLEST_PEAK) / 127,
        sizes.sum(axis=(1, 3)).max(axis=(0, 1), initial=0) / _LANE_BUDGET,
    )
    rounded = np.rint(lanes / scales).astype(np.int8)
    starts = -ZERO * rounded.sum(axis=(1, 3), dtype=np.int32)

    groups, count = len(lanes), panel_count(columns)
    panels = aligned_zeros((count, groups, GROUP_STEPS, PANEL, STEP), np.int8)
    by_panel = rounded.reshape(groups, GROUP_STEPS, STEP, count, PANEL)
    for k in range(STEP):  # several times as fast as one transposition
        panels[..., k] = by_panel[:, :, k].transpose(2, 0, 1, 3)
    lane_starts = aligned_zeros((count, groups, PANEL, 2), np.int16)
    lane_starts[:] = starts.reshape(groups, 2, count, PANEL).transpose(2, 0, 3, 1)
    return Weights(
        panels,
        lane_starts,
        starts.sum(axis=(0, 1), dtype=np.int32).reshape(count, PANEL),
        scales[:columns],
        np.full(columns, 0 if bias is None else bias, np.float32),
        depth,
    )


def _by_lane(W: Array) -> Array:
    """W -> zero-padded float32 (groups, GROUP_STEPS, 2 lanes, 2, padded N)."""
    depth, columns = W.shape
    groups, width = -(-depth // GROUP), panel_count(columns) * PANEL
    padded = np.zeros((groups * GROUP, width), np.float32)
    # A short last group is read flush with the end of A's row, never beyond it, so its
    # padding comes first. A row shorter than one group is copied, and padded behind.
    whole = depth - depth % GROUP if depth > GROUP else depth
    padded[:whole, :columns] = W[:whole]
    padded[len(padded) - (depth - whole) :, :columns] = W[whole:]
    return padded.reshape(groups, GROUP_STEPS, 2, 2, width)


@register_jitable(fastmath=False)
def quantise_unit(x: float) -> Any:
    """A float32 in [-1, 1] -> the activation that `multiply` reads without scales."""
    return np.uint8(np.int32(x * np.float32(_REACH) + np.float32(ZERO + 0.5)))


@kernel
def quantise_rows(X: Array, A: Array, scales: Array) -> None:
    """Finite float32 X (M, K) -> activations A (M, K) and their float32 scales (M,)."""
    if X.shape != A.shape or len(X) != len(scales):
        raise ValueError("the shapes of the rows and their activations do not match")
    for row in range(len(X)):
        # Magnitudes order as their bits do, and LLVM vectorises an integer maximum.
        bits = np.float32(_SMALLEST_PEAK).view(np.int32)
        for k in range(X.shape[1]):
            bits = max(bits, np.float32(abs(X[row, k])).view(np.int32))
        peak = np.int32(bits).view(np.float32)
        scales[row] = peak * UNIT_SCALE
        inverse = np.float32(1) / peak
        for k in range(X.shape[1]):
            A[row, k] = quantise_unit(X[row, k] * inverse)


@kernel
def multiply(
    A: Array,
    weights: Weights,
    C: Array,
    scales: Array | None = None,
    start: Array | None = None,
    start_rows: Array | None = None,
) -> None:
    """C (M, N) = ((A - ZERO) * scales[:, None]) @ W + bias + start[start_rows].

    Without `scales` (M,), A (M, K) spans [-1, 1]. Without `start_rows` (M,), which
    are not checked, `start` is (M, N) and may be C itself. All are C-contiguous.
    """
    rows, columns = C.shape
    fits = A.shape == (rows, weights.depth) and columns == len(weights.scales)
    if scales is not None:
        fits &= len(scales) == rows
    if start is not None:
        picked = len(start) if start_rows is None else len(start_rows)
        fits &= picked == rows and start.shape[1] == columns
    if not fits:
        raise ValueError("the shapes of the product do not match")
    _multiply(A, weights, C, scales, start, start_rows)


@intrinsic
def _multiply(
    typing_context: Any,
    A: Any,
    weights: Any,
    C: Any,
    scales: Any,
    start: Any,
    start_rows: Any,
) -> Any:
    if not (
        is_contiguous(A, types.uint8, 2)
        and is_contiguous(C, types.float32, 2)
        and (scales == types.none or is_contiguous(scales, types.float32, 1))
        and (start == types.none or is_contiguous(start, types.float32, 2))
        and (
            start_rows == types.none
            or is_contiguous(start_rows, types.int32, 1)
            or is_contiguous(start_rows, types.int64, 1)
        )
    ):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        def argument(position: int) -> Any:
            kind = signature.args[position]
            return None if kind == types.none else array(kind, values[position]).data

        def field(name: str) -> Any:
            position = Weights._fields.index(name)
            value = builder.extract_value(values[1], position)
            return array(weights[position], value).data

        operands = Operands(
            rows=builder.extract_value(array(A, values[0]).shape, 0),
            depth=builder.extract_value(array(A, values[0]).shape, 1),
            columns=builder.extract_value(array(C, values[2]).shape, 1),
            A=argument(0),
            C=argument(2),
            row_scales=argument(3),
            unit_scale=float(UNIT_SCALE),
            start=argument(4),
            start_rows=argument(5),
            panels=field("panels"),
            lane_starts=field("lane_starts"),
            column_starts=field("column_starts"),
            column_scales=field("scales"),
            bias=field("bias"),
        )
        emit_product(Emitter(builder), operands)

    return types.void(A, weights, C, scales, start, start_rows), generate
