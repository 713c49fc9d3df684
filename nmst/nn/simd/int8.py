"""The int8 product: 7-bit activations by weights with a scale for each column.

An activation is a byte in 1..127 that stands for (byte - `ZERO`) * its row's scale.
Every variant computes the same integer sums, and the same floats from them.
"""

from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from nmst.core.arrays import Array, filled
from nmst.machine.jit import inlined, kernel
from nmst.nn.simd.emit import Emitter, emitted, is_contiguous
from nmst.nn.simd.int8_tiles import (
    GROUP,
    GROUP_STEPS,
    PANEL,
    STEP,
    Operands,
    emit_product,
    instructions,
)
from nmst.nn.simd.lanes import LANES, broadcast, load, maximum, reduce_max, store
from nmst.nn.simd.tiling import aligned_empty, aligned_zeros

ZERO = 64
REACH = 63  # of an activation, either side of ZERO
_UNIT_SCALE = np.float32(1 / REACH)
ROUNDING = ZERO + 0.5  # to add before the fraction is dropped
_LANE_BUDGET = (2**15 - 1) // REACH  # for the magnitudes of the weights that a 16-bit lane meets
# Longer groups are faster, and their weights coarser. Only large matrices take enough time to gain.
_LONG_GROUP_STEPS, _LARGE_MATRIX_SIZE = 16, 1 << 14
_SMALLEST_PEAK = np.float32(1e-30)  # keeps the scale of all zeros invertible


Affine = tuple[Array, Array]  # a matrix and its bias


class Activations(NamedTuple):
    rounded: Array  # uint8 (M, K)
    scales: Array  # float32 (M,)


class Weights(NamedTuple):
    """A (K, N) matrix and its bias, as `quantise` lays them out for this CPU's `multiply`.

    Each `PANEL` columns keep their blocks of `STEP` rows that are not all zero, in groups.
    """

    blocks: Array  # int8 (groups, steps, PANEL, STEP)
    places: Array  # int32 (groups, steps): the first row of each block
    sizes: Array  # int32 (groups,): the blocks in use
    first_groups: Array  # int32 (panels + 1,)
    starts: Array  # int32 (groups or panels, PANEL): -ZERO * the weights of each sum
    scales: Array  # float32 (N,)
    bias: Array  # float32 (N,)
    depth: int  # K


def padded(array: Array, *blocks: int) -> Array:
    """A float32 copy, with zeros that make its last axes multiples of `blocks`."""
    blocks = (1,) * (array.ndim - len(blocks)) + blocks
    shape = tuple(size + -size % block for size, block in zip(array.shape, blocks, strict=True))
    copy = aligned_zeros(shape, np.float32)
    copy[tuple(map(slice, array.shape))] = array
    return copy


def quantise(W: Array, bias: Array | None = None, *, skip_zeros: bool = True) -> Weights:
    """Round W to int8, each column as finely as exact 16-bit sums allow.

    Zeros make K a multiple of `GROUP`, and N one of `PANEL`.
    """
    W = padded(W, GROUP, PANEL)
    blocks, places, sizes, first_groups = _grouped(W, skip_zeros)
    steps, firsts = blocks.shape[1], first_groups[:-1]
    magnitudes = np.abs(blocks.reshape(-1, steps, 2, 2, PANEL))
    least_scales = np.maximum(
        magnitudes.max(axis=(1, 2, 3), initial=_SMALLEST_PEAK) / 127,
        # A lane meets two weights a step, and rounding adds at most a half to each.
        magnitudes.sum(axis=(1, 3)).max(axis=1) / (_LANE_BUDGET - steps),
    )
    scales = np.maximum.reduceat(least_scales, firsts)
    by_group = np.repeat(scales, np.diff(first_groups), axis=0)
    rounded = np.rint(blocks / by_group[:, None, None]).astype(np.int8)
    interleaved = aligned_empty((len(blocks), steps, PANEL, STEP), np.int8)
    for k in range(STEP):  # several times as fast as one transposition
        interleaved[..., k] = rounded[:, :, k]

    starts, scales = _starts(interleaved, firsts), padded(scales.ravel())
    bias = padded(np.zeros(W.shape[1]) if bias is None else bias, PANEL)
    return Weights(interleaved, places, sizes, first_groups, starts, scales, bias, len(W))


def dense(blocks: Array, scales: Array, bias: Array) -> Weights:
    """From the blocks and scales that `quantise` gave without skipping zeros, on any CPU."""
    panels, aligned = len(scales) // PANEL, aligned_empty(blocks.shape, np.int8)
    aligned[:], depth = blocks, len(blocks) // panels * GROUP
    places = np.tile(np.arange(0, depth, STEP, dtype=np.int32), panels).reshape(-1, GROUP_STEPS)
    sizes = np.full(len(blocks), GROUP_STEPS, np.int32)
    first_groups = np.arange(0, len(blocks) + 1, depth // GROUP, dtype=np.int32)
    starts, bias = _starts(aligned, first_groups[:-1]), padded(bias, PANEL)
    return Weights(aligned, places, sizes, first_groups, starts, padded(scales), bias, depth)


def _starts(blocks: Array, firsts: Array) -> Array:
    by_row = blocks.sum(axis=1, dtype=np.int16)
    lanes = np.int16(-ZERO) * (by_row[..., 0::2] + by_row[..., 1::2])  # they may wrap
    if instructions().widen:
        sums = lanes.view(np.int32)[..., 0]
    else:
        sums = -ZERO * np.add.reduceat(by_row, firsts, dtype=np.int32).sum(axis=2)
    starts = aligned_empty(sums.shape, np.int32)
    starts[:] = sums
    return starts


def _grouped(W: Array, skip_zeros: bool) -> tuple[Array, Array, Array, Array]:
    """The first four of `Weights`, but with float blocks (STEP, PANEL). No panel lacks a group."""
    grid = W.reshape(len(W) // STEP, STEP, -1, PANEL)
    kept = grid.any(axis=(1, 3)).T | (not skip_zeros)
    is_large = skip_zeros and W.size >= _LARGE_MATRIX_SIZE
    longest, block_counts = _LONG_GROUP_STEPS if is_large else GROUP_STEPS, kept.sum(axis=1)
    group_counts = np.maximum(-(-block_counts // longest), 1)
    first_groups = np.cumsum([0, *group_counts], dtype=np.int32)
    panels, steps = np.nonzero(kept)
    lengths = -(-block_counts // group_counts)[panels] if is_large else longest
    groups, slots = np.divmod(kept.cumsum(axis=1)[kept] - 1, lengths)
    groups += first_groups[panels]
    blocks = np.zeros((first_groups[-1], longest, STEP, PANEL), np.float32)
    places = np.zeros(blocks.shape[:2], np.int32)
    blocks[groups, slots], places[groups, slots] = grid[steps, :, panels], STEP * steps
    return blocks, places, np.bincount(groups, minlength=len(blocks)).astype(np.int32), first_groups


def side_by_side(*layers: Affine) -> Weights:
    """One product for several layers that share their input, each padded to whole lanes."""
    W, bias = ([padded(part, LANES) for part in parts] for parts in zip(*layers, strict=True))
    return quantise(np.hstack(W), np.hstack(bias))


def product_scratch(rows: int, weights: Weights) -> tuple[Array, ...]:
    """Room for a product's floats, for their activations and scales, and for its result."""
    X, C = (aligned_empty((rows, width)) for width in (weights.depth, len(weights.bias)))
    return X, np.empty(X.shape, np.uint8), np.empty(rows, np.float32), C


def unit_scales(rows: int) -> Array:
    """The scales of activations that span [-1, 1]."""
    return filled(rows, _UNIT_SCALE, np.float32)


@kernel
def quantise_rows(X: Array, A: Array, scales: Array) -> None:
    """Finite float32 X (M, K) -> activations A and their scales. Both may have spare rows."""
    rows, depth = X.shape
    if len(A) < rows or len(scales) < rows or A.shape[1] != depth or depth % LANES:
        raise ValueError("the shapes of the rows and their activations do not match")
    for row in range(rows):
        peaks = broadcast(_SMALLEST_PEAK)
        for k in range(0, depth, LANES):
            x = load(X, row, k)
            peaks = maximum(maximum(x, 0 - x), peaks)
        scales[row] = reduce_max(peaks) * _UNIT_SCALE
    for row in range(rows):  # apart, so that the CPU need not wait for each row's scale
        inverse = broadcast(np.float32(1) / scales[row])
        for k in range(0, depth, LANES):
            store(A, row, k, load(X, row, k) * inverse + ROUNDING)


@kernel
def multiply(A: Array, scales: Array, weights: Weights, C: Array) -> None:
    """C (M, N) = ((A - ZERO) * scales[:, None]) @ W + bias. C and `scales` may have spare rows."""
    _check_shapes(A, scales, weights, C)
    _multiply_sparse(A, scales, C, weights[:-1])


@kernel
def multiply_dense(A: Array, scales: Array, weights: Weights, C: Array) -> None:
    """A faster `multiply`, for weights that `dense` made."""
    _check_shapes(A, scales, weights, C)
    _multiply_dense(A, scales, C, weights[:-1])


@inlined
def _check_shapes(A: Array, scales: Array, weights: Weights, C: Array) -> None:
    has_room = len(C) >= len(A) and len(scales) >= len(A)
    if not has_room or A.shape[1] != weights.depth or C.shape[1] != len(weights.bias):
        raise ValueError("the shapes of the product do not match")


def _signature(A: Any, scales: Any, C: Any, weights: Any) -> Any:
    expected = [(A, types.uint8, 2), (scales, types.float32, 1), (C, types.float32, 2)]
    return types.void(A, scales, C, weights) if all(starmap(is_contiguous, expected)) else None


def _operands(emit: Emitter, A: Any, scales: Any, C: Any, weights: Any) -> Operands:
    pointers = (array.data for array in (A, scales, C, *weights))
    sizes = *emit.shape(A), emit.shape(C)[1], emit.shape(weights[0])[1]
    return Operands._make([*sizes, *pointers])


@emitted(_signature)
def _multiply_sparse(emit: Emitter, A: Any, scales: Any, C: Any, weights: Any) -> None:
    emit_product(emit, _operands(emit, A, scales, C, weights), is_dense=False)


@emitted(_signature)
def _multiply_dense(emit: Emitter, A: Any, scales: Any, C: Any, weights: Any) -> None:
    emit_product(emit, _operands(emit, A, scales, C, weights), is_dense=True)
