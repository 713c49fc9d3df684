"""From the first layer to scores: of arcs, at each depth, and of labels."""

from collections.abc import Callable

import numpy as np

from nmst.core.arrays import Array, square_offsets
from nmst.core.batch import Batch
from nmst.models.edge_mlp.edges import Edges, LayerTerms, edge_blocks, tanh_in_place
from nmst.nn.dense import affine
from nmst.nn.pairs import Buckets, Pairs, pair_mlp, score_pairs
from nmst.nn.param import Params
from nmst.nn.simd.floats import Linear

# Takes the gradient of the scores; gives those of the dependents' and the heads' terms.
PairBackprop = Callable[[Array], tuple[Array, Array]]

_FLOOR_IN_EPSILONS = 100_000  # 0.012 in float32; too small for finite differences in float64


class ArcScorer:
    """Scores every edge of a batch, adding in a fixed order. It copies the weights."""

    def __init__(self, params: Params, layers: int, buckets: Buckets):
        self._layers, self._buckets = layers, buckets
        self._distances = params["arc_distance"].value.copy()
        if layers:
            self._w = params["arc_output"].value.copy()
        if layers == 2:
            self._second = Linear(params["arc_second"].value, params["arc_second_bias"].value)
            self._output = Linear(self._w[:, None])

    def __call__(self, dependents: Array, heads: Array, batch: Batch) -> Array:
        if self._layers == 1:
            weights = self._distances, self._w, self._buckets.table
            return score_pairs(Pairs(dependents, heads, *weights, batch.offsets), use_tanh=True)
        terms = LayerTerms(dependents, heads, self._distances)
        scores = np.empty(square_offsets(batch.offsets)[-1], heads.dtype)
        for indices, edges in edge_blocks(batch, self._buckets):
            Z = terms.sums(edges)
            if self._layers:
                Z = self._output(tanh_in_place(self._second(tanh_in_place(Z))))
            scores[indices] = Z[:, 0]
        return scores


def score_arcs(
    params: Params, layers: int, buckets: Buckets, dependents: Array, heads: Array, batch: Batch
) -> tuple[Array, PairBackprop]:
    """`ArcScorer` with a backward pass, which computes again the hidden layers that it needs."""
    distances = params["arc_distance"]
    if layers == 1:
        w = params["arc_output"]
        return pair_mlp(distances, w, dependents, heads, buckets, batch.offsets, use_tanh=True)

    def backprop(d_scores: Array) -> tuple[Array, Array]:
        terms = LayerTerms(dependents, heads, distances.value)
        gradients = LayerTerms(np.zeros_like(dependents), np.zeros_like(heads), distances.grad)
        for indices, edges in edge_blocks(batch, buckets, np.flatnonzero(d_scores)):
            dZ = d_scores[indices, None]
            if layers:
                dZ = _backprop_two_layers(params, terms.sums(edges), dZ)
            gradients.add(edges, dZ)
        return gradients.dependents, gradients.heads

    return ArcScorer(params, layers, buckets)(dependents, heads, batch), backprop


def sparsified(d_scores: Array, rng: np.random.Generator) -> Array:
    """Mostly zeros, which the backward pass skips, but `d_scores` on average.

    Most arcs soon have next to no probability. Their gradients are rounded at random, to 0 or
    to a floor: all are positive, so just dropping them would leave a bias that Adam amplifies.
    """
    floor = _FLOOR_IN_EPSILONS * np.finfo(d_scores.dtype).eps
    sizes = np.abs(d_scores)
    kept = sizes > floor * rng.random(len(sizes), np.float32)
    return np.copysign(np.maximum(sizes, floor), d_scores) * kept


def _backprop_two_layers(params: Params, Z: Array, d_scores: Array) -> Array:
    w, first = params["arc_output"], tanh_in_place(Z)
    second, backprop_second = affine(params["arc_second"], params["arc_second_bias"], first)
    tanh_in_place(second)
    w.grad += d_scores[:, 0] @ second
    return backprop_second(d_scores * w.value * (1 - second * second)) * (1 - first * first)


class LabelScorer:
    """Scores the labels of chosen edges, adding in a fixed order. It copies the weights."""

    def __init__(self, params: Params):
        self._distances = params["label_distance"].value.copy()
        self._output = Linear(params["label_output"].value, params["label_bias"].value)

    def __call__(self, dependents: Array, heads: Array, edges: Edges) -> Array:
        return self._output(
            tanh_in_place(LayerTerms(dependents, heads, self._distances).sums(edges))
        )


def score_labels(
    params: Params, dependents: Array, heads: Array, edges: Edges
) -> tuple[Array, PairBackprop]:
    """`LabelScorer` with a backward pass."""
    distances = params["label_distance"]
    hidden = tanh_in_place(LayerTerms(dependents, heads, distances.value).sums(edges))
    scores, backprop_output = affine(params["label_output"], params["label_bias"], hidden)

    def backprop(d_scores: Array) -> tuple[Array, Array]:
        gradients = LayerTerms(np.zeros_like(dependents), np.zeros_like(heads), distances.grad)
        gradients.add(edges, backprop_output(d_scores) * (1 - hidden * hidden))
        return gradients.dependents, gradients.heads

    return scores, backprop
