"""A transformer's layer in int8, forward only.

A few channels of these models are tens of times as large as the rest, and would leave them
hardly a bit. So each product's input is centred and scaled channel by channel, and its
weights are scaled the other way: activation smoothing, as in SmoothQuant (Xiao et al., 2023).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.machine.jit import inlined, kernel
from nmst.nn.simd.attention import Attention
from nmst.nn.simd.int8 import (
    REACH,
    ROUNDING,
    ZERO,
    Weights,
    dense,
    multiply_dense,
    padded,
    quantise,
)
from nmst.nn.simd.int8_tiles import GROUP, GROUP_STEPS, PANEL, STEP, dense_tile
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, maximum, reduce_max, reduce_sum, store
from nmst.nn.simd.memory import prefetch
from nmst.nn.simd.tiling import BLOCK_ROWS, aligned_empty, aligned_zeros
from nmst.nn.transformer import PRODUCTS, TAIL, TAIL_LIMIT, Shape

SMOOTHING = "_evening"  # how the names of smoothing factors end in model files
_SMALLEST_RANGE = np.float32(1e-20)


def smoothing(inputs: Array, W: Array | None = None) -> Array:
    """(2, K) from sample inputs (N, K): what to take from each channel, and to divide it by."""
    centres = inputs.mean(axis=0)
    sizes = np.square(np.square(inputs - centres)).mean(axis=0) ** 0.25  # so that peaks count
    if W is not None:
        weights = np.sqrt(np.square(W).mean(axis=1))
        sizes /= np.maximum(weights, weights.mean() / 10 or 1)
    sizes = np.sqrt(np.maximum(sizes / (np.median(sizes) or 1), 0.25))
    return np.stack([centres, sizes]).astype(np.float32)


def stored_smoothing(state: State, name: str, width: int) -> Array:
    found = state.array(name, np.float32, (2, width))
    if found[1].min() <= 0:
        raise ValueError(f"{name} divides by {found[1].min()}")
    return found


def quantise_layer(weight: Callable[[str], Array], smoothings: dict[str, Array]) -> State:
    """What a model file holds of a layer."""
    state = State()
    for name in PRODUCTS:
        (centres, sizes), W = smoothings[name], weight(name)
        rounded = quantise(W * sizes[:, None], skip_zeros=False)
        state.arrays[name], state.arrays[f"{name}_scales"] = rounded.blocks, rounded.scales
        state.arrays[f"{name}_bias"] = weight(f"{name}_bias") + centres @ W
        state.arrays[name + SMOOTHING] = smoothings[name]
    for name in ("mix_gain", "mix_shift", "contract_gain", "contract_shift"):
        state.arrays[name] = weight(name)
    return state


def dequantised_weight(state: State, shape: Shape, name: str) -> Array:
    """The reverse of `quantise_layer`, for one of `Shape.weights`."""
    product, _, part = name.partition("_")
    if part in ("gain", "shift"):
        return state.arrays[name].copy()
    (rows, columns), scales = shape.weights()[product], state.arrays[f"{product}_scales"]
    W = state.arrays[product].reshape(len(scales) // PANEL, -1, PANEL, STEP).transpose(1, 3, 0, 2)
    centres, sizes = state.arrays[product + SMOOTHING]
    W = (W.reshape(-1, len(scales)) * scales)[:rows, :columns] / sizes[:, None]
    return state.arrays[name] - centres @ W if part else W


def check_layer(state: State, shape: Shape) -> None:
    for name, size in shape.weights().items():
        if name in PRODUCTS:
            groups, panels = -(-size[0] // GROUP), -(-size[1] // PANEL)
            state.array(name, np.int8, (groups * panels, GROUP_STEPS, PANEL, STEP))
            state.array(f"{name}_scales", np.float32, (panels * PANEL,))
            stored_smoothing(state, name + SMOOTHING, size[0])
        else:
            state.array(name, np.float32, size)


class _Scratch(NamedTuple):
    """Room for a block of rows of one width."""

    floats: Array
    smoothed: Array  # one row
    activations: Array
    scales: Array
    midpoints: Array

    @classmethod
    def of(cls, width: int) -> "_Scratch":
        shape = BLOCK_ROWS, width + -width % GROUP
        rows = aligned_empty(shape), aligned_empty((1, shape[1])), aligned_empty(shape, np.uint8)
        return cls(*rows, *np.empty((2, BLOCK_ROWS), np.float32))


class _Product(NamedTuple):
    weights: Weights
    smoothing: Array  # (2, K): what to multiply the input by, and to add
    column_sums: Array  # (1, N): the result's change when all inputs rise by 1

    @classmethod
    def of(cls, state: State, name: str) -> "_Product":
        blocks, scales, bias, (centres, sizes) = (
            state.arrays[name + part] for part in ("", "_scales", "_bias", SMOOTHING)
        )
        weights = dense(blocks, scales, bias)
        ones = np.full((1, weights.depth), ZERO + 1, np.uint8)
        column_sums = np.empty((1, len(scales)), np.float32)
        unbiased = weights._replace(bias=0 * weights.bias)
        multiply_dense(ones, np.ones(1, np.float32), unbiased, column_sums)
        return cls(weights, padded(np.stack([1 / sizes, -centres / sizes]), GROUP), column_sums)

    def apply(
        self, X: Array, Y: Array, scratch: _Scratch, *, asymmetric: bool = False, gelu: bool = False
    ) -> None:
        """Fills Y from X, or from its GELU. If `asymmetric`, Y lacks midpoints * column_sums."""
        _quantise_inputs(X, self.smoothing, asymmetric, gelu, scratch)
        multiply_dense(scratch.activations[: len(X)], scratch.scales, self.weights, Y)


class QuantisedLayers:
    """Layers that `check_layer` has passed. Threads may share them."""

    def __init__(self, shape: Shape, layers: list[State]):
        self._shape = shape
        self._products = [[_Product.of(layer, name) for name in PRODUCTS] for layer in layers]
        self._norms = [
            [
                padded(
                    np.stack([layer.arrays[f"{name}_gain"], layer.arrays[f"{name}_shift"]]), GROUP
                )
                for name in ("mix", "contract")
            ]
            for layer in layers
        ]

    def __call__(self, inputs: Array, offsets: Array, added: Array, added_at: int) -> Array:
        """(P, width) -> the same, with `added` joining the input of the layer `added_at`."""
        count, shape = len(inputs), self._shape
        # Whole tiles of rows, since the product reads all weights again for those left over.
        rows = count + -count % dense_tile().rows
        X = aligned_zeros((rows, shape.width + -shape.width % GROUP), np.float32)
        X[:count, : shape.width] = inputs
        states = X[:count, : shape.width]
        attention = Attention(rows, shape.width, shape.heads, offsets)
        narrow, wide = _Scratch.of(shape.width), _Scratch.of(shape.hidden)
        blocks = [slice(i, min(i + BLOCK_ROWS, rows)) for i in range(0, rows, BLOCK_ROWS)]

        def add_and_normalise(block: slice, product: _Product, used: _Scratch, norm: Array) -> None:
            sums = narrow.floats, used.midpoints, product.column_sums
            _add_and_normalise(X[block], *sums, norm, shape.width, shape.epsilon)

        for number, (attend, mix, expand, contract) in enumerate(self._products):
            if number == added_at:
                states += added
            for block in blocks:
                attend.apply(X[block], attention.inputs[block], narrow)
            attention.run()
            first_norm, second_norm = self._norms[number]
            for block in blocks:
                mix.apply(attention.outputs[block], narrow.floats, narrow, asymmetric=True)
                add_and_normalise(block, mix, narrow, first_norm)
                hidden = wide.floats[: block.stop - block.start]
                expand.apply(X[block], hidden, narrow)
                contract.apply(hidden, narrow.floats, wide, asymmetric=True, gelu=True)
                add_and_normalise(block, contract, wide, second_norm)
        return states + added if added_at == len(self._products) else states


@kernel
def _quantise_inputs(
    X: Array, smoothing: Array, asymmetric: bool, gelu: bool, scratch: _Scratch
) -> None:
    """X, smoothed, is (A - ZERO) * scales + midpoints. These are 0 unless `asymmetric`."""
    _, smoothed, A, scales, midpoints = scratch
    for row in range(len(X)):
        highest = lowest = broadcast(_SMALLEST_RANGE)  # the lowest is negated
        for k in range(0, A.shape[1], LANES):
            x = _gelu(load(X, row, k)) if gelu else load(X, row, k)
            x = fma(x, load(smoothing, 0, k), load(smoothing, 1, k))
            highest, lowest = maximum(x, highest), maximum(0 - x, lowest)
            store(smoothed, 0, k, x)
            prefetch(X, (row + 1) * X.shape[1] + k)
        high, low = reduce_max(highest), -reduce_max(lowest)
        midpoint = midpoints[row] = np.float32(asymmetric * (high + low) / 2)
        scale = scales[row] = np.float32(max(high - midpoint, midpoint - low) / REACH)
        inverse, start = broadcast(1 / scale), broadcast(ROUNDING - midpoint / scale)
        for k in range(0, A.shape[1], LANES):
            store(A, row, k, fma(load(smoothed, 0, k), inverse, start))


@inlined
def _gelu(x: Any) -> Any:
    a, b, c, d, e, f = TAIL
    z = maximum(0 - maximum(x, 0 - x), -TAIL_LIMIT)  # -|x|, so the odd powers change sign
    p = fma(fma(fma(fma(fma(fma(a, z, -b), z, c), z, -d), z, e), z, -f), z, 1)
    p = p * p
    p = p * p
    p = p * p
    return fma(z, 0.5 / (p * p), maximum(x, 0))


@kernel
def _add_and_normalise(
    X: Array,
    C: Array,
    midpoints: Array,
    column_sums: Array,
    norm: Array,
    width: int,
    epsilon: float,
) -> None:
    """X becomes the layer norm of X + C + midpoints * column_sums, over `width` columns."""
    for row in range(len(X)):
        sums = squares = broadcast(0)
        for k in range(0, X.shape[1], LANES):
            x = load(X, row, k) + fma(midpoints[row], load(column_sums, 0, k), load(C, row, k))
            sums, squares = sums + x, fma(x, x, squares)
            store(X, row, k, x)
        mean = reduce_sum(sums) / width
        inverse = 1 / np.sqrt(max(reduce_sum(squares) / width - mean * mean, 0) + epsilon)
        factor, start = broadcast(inverse), broadcast(-mean * inverse)
        for k in range(0, X.shape[1], LANES):
            x = fma(load(X, row, k), factor, start)
            store(X, row, k, fma(x, load(norm, 0, k), load(norm, 1, k)))
