"""Weights and their gradients."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.team import ALONE

# Takes the gradient of a layer's output, adds to its weights' gradients, gives its input's.
Backprop = Callable[[Array], Array]


def product(A: Array, B: Array, onto: Array | None = None) -> Array:
    """A @ B, added in place to `onto` if that is given."""
    return A @ B if onto is None else np.add(onto, A @ B, out=onto)


class Param:
    """A dense array of weights. Layers add to `grad`; the optimiser clears it."""

    scales: Array | None = None  # if it is quantised
    inherited_scales: Array | None = None  # those of the quantised weights that it began as

    def __init__(self, value: Array, group: str = ""):
        self.value, self.grad = value, np.zeros(value.shape, value.dtype)
        self._prepare(value.shape, group)

    def _prepare(self, shape: tuple[int, ...], group: str) -> None:
        self.group = group  # each group has its own learning rate
        # The rows that have a gradient: all, but in a Table.
        self.touched = np.full(math.prod(shape[:-1]), not isinstance(self, Table))
        # A backward pass may defer an addition to `grad`, if nothing else in that pass touches
        # the same cells or changes its inputs.
        self.team = ALONE
        self.kept: Array | None = None  # a bool for each block, once pruning has begun
        self.product = product  # for those that it is part of; training's is coarser and faster

    def replica(self) -> "Param":
        """The same weights with a gradient of its own, for another thread."""
        return _like(self, self.value)


class Table(Param):
    """Embeddings (V, D). Only rows marked in `touched` have a gradient, and are updated."""

    def __init__(self, value: Array, group: str = "tables"):
        super().__init__(value, group)


def _like(old: Param, value: Array) -> Param:
    return (Table if isinstance(old, Table) else Param)(value, old.group)


Params = Mapping[str, Param]


class Weight(NamedTuple):
    """One of a network's Params, before it is made or read from a file."""

    shape: tuple[int, ...]
    start: Callable[[np.random.Generator], Param]
    is_table: bool = False
    is_saved: bool = True


def uniform(*shape: int, axis: int = -2, gain: float = 1) -> Weight:
    """Random values, the smaller the more inputs lie along `axis`."""
    bound = max(shape[axis], 1) ** -0.5 * gain
    return Weight(shape, lambda rng: Param(rng.uniform(-bound, bound, shape).astype(np.float32)))


def glorot(inputs: int, *outputs: int) -> Weight:
    """Random values that keep the variance of what passes through them."""
    gain = (6 * inputs / (inputs + (sum(outputs) or 1))) ** 0.5
    return uniform(inputs, *outputs, axis=0, gain=gain)


def constant(value: float, *shape: int) -> Weight:
    return Weight(shape, lambda _: Param(np.full(shape, value, np.float32)))


def normal(*shape: int, deviation: float, kind: type[Param] = Param) -> Weight:
    scale = np.float32(deviation)
    return Weight(
        shape, lambda rng: kind(rng.standard_normal(shape, np.float32) * scale), kind is Table
    )


def embeddings(rows: int, width: int, deviation: float) -> Weight:
    return normal(rows, width, deviation=deviation, kind=Table)


def started(weights: dict[str, Weight], rng: np.random.Generator, old: Params) -> dict[str, Param]:
    """New Params, with the old values in a corner of each."""
    params = {name: weight.start(rng) for name, weight in weights.items()}
    for name in old.keys() & params.keys():
        params[name].value[tuple(map(slice, old[name].value.shape))] = old[name].value
    return params


def widened(old: Param, shape: tuple[int, ...]) -> Param:
    """The old values in a corner of zeros."""
    new = _like(old, np.zeros(shape, np.float32))
    new.inherited_scales = old.inherited_scales if old.scales is None else old.scales
    new.value[tuple(map(slice, old.value.shape))] = old.value
    return new
