"""Compact forms of weights for model files.

A table is whole numbers with a scale for each row. Its last rows are packed in four or two bits,
as far as they fit. A dense array is float16, or else whole numbers with a scale for each column,
and without its blocks of zeros.
"""

from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.nn.param import Param, Params, Table, Weight
from nmst.nn.simd.tiling import SPARSE_BLOCK

_FLOAT16_MAX = float(np.finfo(np.float16).max)
_NARROW_BITS = (4, 2)


class QuantisedTable(Table):
    """Parsing reads the whole numbers, so the floats are made only on demand."""

    scales: Array

    def __init__(self, levels: Array, scales: Array):
        self.levels, self.scales = levels, scales  # int8 (V, D) and float32 (V,)
        self._prepare(levels.shape, "tables")

    @cached_property
    def value(self) -> Array:  # type: ignore[override]
        return self.levels * self.scales[:, None]

    @cached_property
    def grad(self) -> Array:  # type: ignore[override]
        return np.zeros(self.levels.shape, np.float32)


class QuantisedMatrix(Param):
    """(..., K, N) weights, with scales (..., 1, N)."""

    scales: Array

    def __init__(self, levels: Array, scales: Array):
        super().__init__(levels * scales)
        self.levels, self.scales = levels, scales

    @classmethod
    def of(cls, W: Array, most: int) -> "QuantisedMatrix":
        """With levels from -`most` to `most`."""
        scales = (np.abs(W).max(axis=-2, keepdims=True) / most).astype(np.float32)
        return cls(np.rint(W / np.where(scales > 0, scales, 1)).astype(np.int8), scales)


def int8_rows(matrix: Array) -> tuple[Array, Array]:
    """int8 values, and a float32 scale for each row."""
    scales = (np.abs(matrix).max(axis=1, initial=0) / 127).astype(np.float32)
    return np.rint(matrix / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


def bits_needed(levels: Array) -> Array:
    """For each row: 8, 4 or 2."""
    reach = np.maximum(levels.max(axis=1, initial=0), ~levels.min(axis=1, initial=0))
    return np.select([reach < 2, reach < 8], [2, 4], 8)


def put_params(state: State, params: Params) -> None:
    """Weights that are quantised already are saved as they are."""
    for name, param in params.items():
        if isinstance(param, QuantisedTable):
            _put_table(state, name, param)
        elif isinstance(param, QuantisedMatrix):
            _put_matrix(state, name, param)
        elif isinstance(param, Table):
            state.arrays[name], state.arrays[f"{name}_scales"] = int8_rows(param.value)
        else:
            state.arrays[name] = param.value.clip(-_FLOAT16_MAX, _FLOAT16_MAX).astype(np.float16)


def stored_params(state: State, weights: dict[str, Weight]) -> dict[str, Param]:
    return {
        name: (stored_table if weight.is_table else _stored_dense)(state, name, weight.shape)
        for name, weight in weights.items()
        if weight.is_saved
    }


def _put_table(state: State, name: str, table: QuantisedTable) -> None:
    levels, state.arrays[f"{name}_scales"] = table.levels, table.scales
    widest_from_here = np.maximum.accumulate(bits_needed(levels)[::-1])[::-1]
    if levels.shape[1] % 4:
        widest_from_here[:] = 8
    state.arrays[name] = levels[widest_from_here == 8]
    for bits in _NARROW_BITS:
        if len(rows := levels[widest_from_here == bits]):
            # Byte j of a row holds number j of each half of that row, or of each quarter.
            parts = np.hsplit(rows & (2**bits - 1), 8 // bits)
            shifted = [part << (bits * i) for i, part in enumerate(parts)]
            state.arrays[f"{name}_{bits}bit"] = np.bitwise_or.reduce(shifted)


def stored_table(state: State, name: str, shape: tuple[int, ...]) -> QuantisedTable:
    scales = state.array(f"{name}_scales", np.float32, shape[:1])
    packed = {8: state.array(name, np.int8, (None, shape[1]))}
    for bits in _NARROW_BITS:
        if f"{name}_{bits}bit" in state.arrays and not shape[1] % 4:
            packed[bits] = state.array(f"{name}_{bits}bit", np.int8, (None, shape[1] * bits // 8))
    if sum(map(len, packed.values())) != shape[0]:
        raise ValueError(f"{name} does not have {shape[0]} rows")
    if len(packed) == 1:
        return QuantisedTable(packed[8], scales)
    levels, first = np.empty(shape, np.int8), 0
    for bits, rows in packed.items():
        for i, part in enumerate(np.hsplit(levels[first : first + len(rows)], 8 // bits)):
            at_the_top = rows * np.uint8(1 << (8 - bits * (i + 1))).view(np.int8)
            part[:] = at_the_top >> (8 - bits)  # which restores the sign
        first += len(rows)
    return QuantisedTable(levels, scales)


def _by_block(levels: Array) -> Array:
    """A view with two axes of blocks, and two within a block. If blocks do not fit, all is one."""
    matrix = levels.reshape(-1, levels.shape[-1])
    height, width = matrix.shape if np.mod(matrix.shape, SPARSE_BLOCK).any() else SPARSE_BLOCK
    return matrix.reshape(len(matrix) // height, height, -1, width).swapaxes(1, 2)


def _put_matrix(state: State, name: str, matrix: QuantisedMatrix) -> None:
    blocks = _by_block(matrix.levels)
    kept = state.arrays[f"{name}_kept"] = np.count_nonzero(blocks, axis=(2, 3)) > 0
    state.arrays[name], state.arrays[f"{name}_scales"] = blocks[kept], matrix.scales


def _stored_dense(state: State, name: str, shape: tuple[int, ...]) -> Param:
    if len(shape) < 2 or f"{name}_kept" not in state.arrays:
        return Param(state.array(name, np.float16, shape).astype(np.float32))
    scales = state.array(f"{name}_scales", np.float32, (*shape[:-2], 1, shape[-1]))
    if np.abs(scales).max() * 128 > _FLOAT16_MAX:
        raise ValueError(f"{name} is too large")
    levels = np.zeros(shape, np.int8)
    blocks = _by_block(levels)
    kept = state.array(f"{name}_kept", bool, blocks.shape[:2])
    blocks[kept] = state.array(name, np.int8, (int(np.count_nonzero(kept)), *blocks.shape[2:]))
    return QuantisedMatrix(levels, scales)
