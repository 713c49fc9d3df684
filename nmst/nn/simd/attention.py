"""Attention in lanes, forward only. A sequence's result never depends on the others."""

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import inlined, kernel
from nmst.nn.simd.int8_tiles import PANEL
from nmst.nn.simd.lanes import (
    LANES,
    broadcast,
    fma,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    store,
    transpose,
)
from nmst.nn.simd.memory import prefetch
from nmst.nn.simd.tiling import aligned_zeros

_QUERIES = 4  # at a time, to share the loads of keys and values
_BARRED = np.float32(-1e30)
_LEAST_SCORE = -24  # below the best


class Attention:
    """Fill `inputs` with queries, keys and values side by side, call `run`, and read `outputs`.

    A head whose size is no multiple of LANES spills into the next, which then overwrites that.
    """

    def __init__(self, rows: int, width: int, heads: int, offsets: Array):
        # With room to read whole lanes past the last head, and whole squares past the last row.
        self.inputs = aligned_zeros((rows + LANES, 3 * width + -3 * width % PANEL), np.float32)
        self.outputs = aligned_zeros((rows, width + -width % PANEL + LANES), np.float32)
        self._offsets, self._heads, self._size = offsets, heads, width // heads
        longest = int(np.diff(offsets).max())
        longest += -longest % LANES
        heights = self._size + -self._size % LANES, 1, _QUERIES
        self._scratch = tuple(aligned_zeros((height, longest), np.float32) for height in heights)

    def run(self) -> None:
        flat = self.inputs.reshape(1, -1)
        _attend(
            self.inputs, flat, self._offsets, self._heads, self._size, self.outputs, self._scratch
        )


@inlined
def _softmax(weights: Array, row: int, count: int, scale: np.float32) -> None:
    best = sums = broadcast(_BARRED)
    for j in range(0, count, LANES):
        best = maximum(load(weights, row, j), best)
    best, sums = broadcast(reduce_max(best)), broadcast(0)
    for j in range(0, count, LANES):
        x = maximum((load(weights, row, j) - best) * scale, _LEAST_SCORE) * (1 / 32)
        y = fma(fma(fma(fma(1 / 24, x, 1 / 6), x, 0.5), x, 1), x, 1)
        for _ in range(5):  # exp(32 x), from the start of the series of exp(x)
            y = y * y
        sums = sums + y
        store(weights, row, j, y)
    inverse = broadcast(np.float32(1) / reduce_sum(sums))
    for j in range(0, count, LANES):
        store(weights, row, j, load(weights, row, j) * inverse)


@kernel
def _attend(
    inputs: Array, flat: Array, offsets: Array, heads: int, size: int, Y: Array, scratch: Arrays
) -> None:
    """`flat` is `inputs` as one row. `keys` takes a head's keys as columns."""
    (keys, mask, weights), stride = scratch, inputs.shape[1]
    width, scale = heads * size, np.float32(1 / np.sqrt(size))
    for sequence in range(len(offsets) - 1):
        first, count = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for j in range(count + -count % LANES):
            mask[0, j] = 0 if j < count else _BARRED
        for at in range(0, width, size):
            for j in range(0, count, LANES):
                for d in range(0, size, LANES):
                    transpose(inputs, first + j, width + at + d, keys, d, j)
            last = first + count - 1
            for i in range(first, last + 1, _QUERIES):
                rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
                p, q = inputs[rows[0], at:], inputs[rows[1], at:]
                r, s = inputs[rows[2], at:], inputs[rows[3], at:]
                for j in range(0, count, LANES):
                    a = b = c = e = load(mask, 0, j)
                    for d in range(size):
                        x = load(keys, d, j)
                        a, b = fma(p[d], x, a), fma(q[d], x, b)
                        c, e = fma(r[d], x, c), fma(s[d], x, e)
                    for row, scores in enumerate((a, b, c, e)):
                        store(weights, row, j, scores)
                for row in range(_QUERIES):
                    _softmax(weights, row, count, scale)
                    for part in range(at + size, 3 * width, width):  # the next head's
                        for d in range(part, part + size, LANES):
                            prefetch(inputs, rows[row] * stride + d)
                for d in range(at, at + size, LANES):
                    a = b = c = e = broadcast(0)
                    for j in range(count):
                        x = load(flat, 0, (first + j) * stride + 2 * width + d)
                        a, b = fma(weights[0, j], x, a), fma(weights[1, j], x, b)
                        c, e = fma(weights[2, j], x, c), fma(weights[3, j], x, e)
                    for row, mixed in enumerate((a, b, c, e)):
                        store(Y, rows[row], d, mixed)
