"""The first layer for chosen edges, as a sum of terms for their words and their length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.batch import Batch
from nmst.machine.jit import kernel
from nmst.nn.activations import tanh
from nmst.nn.embed import scatter_rows
from nmst.nn.pairs import Buckets
from nmst.trees.arcs import row_widths

_BLOCK = 2048  # edges whose hidden layers are held at once


class Edges(NamedTuple):
    """E edges: the rows of their words, and their classes of distance."""

    dependents: Array
    heads: Array
    distances: Array

    @classmethod
    def of(cls, batch: Batch, buckets: Buckets, rows: Array, heads: Array) -> "Edges":
        """From the rows of dependents, and their heads' positions within the sentence."""
        roots = batch.roots[rows]
        return cls(rows, roots + heads, buckets.of(rows - roots, heads))


def edge_blocks(
    batch: Batch, buckets: Buckets, chosen: Array | None = None
) -> Iterator[tuple[Array, Edges]]:
    """All edges, or those at the chosen indices in the flat scores, a few at a time."""
    starts = offsets_of(row_widths(batch.offsets))
    count = starts[-1] if chosen is None else len(chosen)
    for first in range(0, count, _BLOCK):
        last = min(first + _BLOCK, count)
        indices = np.arange(first, last) if chosen is None else chosen[first:last]
        rows = np.searchsorted(starts, indices, side="right") - 1
        yield indices, Edges.of(batch, buckets, rows, indices - starts[rows])


class LayerTerms(NamedTuple):
    """What the first layer adds up: (R, H), (R, H) and (classes, H). Or their gradients."""

    dependents: Array
    heads: Array
    distances: Array

    def sums(self, edges: Edges) -> Array:
        """The first layer before its activation (E, H)."""
        Z = np.empty((len(edges.heads), self.heads.shape[1]), self.heads.dtype)
        _sum_terms(*self, *edges, Z)
        return Z

    def add(self, edges: Edges, dZ: Array) -> None:
        """The backward pass of `sums`."""
        for grad, rows in zip(self, edges, strict=True):
            scatter_rows(dZ, rows[:, None], grad)


def tanh_in_place(Z: Array) -> Array:
    """tanh in place, the same as in `nn.pairs`."""
    _tanh_in_place(Z.reshape(-1))
    return Z


@kernel
def _tanh_in_place(values: Array) -> None:
    for i in range(len(values)):
        values[i] = tanh(values[i])


@kernel
def _sum_terms(
    by_dependent: Array, by_head: Array, by_distance: Array,
    dependents: Array, heads: Array, distances: Array, Z: Array,
) -> None:  # fmt: skip
    for edge in range(len(Z)):
        dependent, head, distance = dependents[edge], heads[edge], distances[edge]
        for k in range(Z.shape[1]):
            Z[edge, k] = by_dependent[dependent, k] + by_head[head, k] + by_distance[distance, k]
