"""Discrete features, with weights for only the feature-action pairs that are worth keeping."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.hashing import HashIndex, distinct
from nmst.core.state import State
from nmst.machine.jit import kernel
from nmst.models.transition.config import SparseConfig
from nmst.models.transition.feature_table import NO_KEY, SparseWeights, feature_keys, fill_table
from nmst.models.transition.oracle import Derivations
from nmst.nn.param import Param
from nmst.nn.simd.memory import prefetch

# Weights lie end to end in rows of one cache line, the unit in which the optimiser visits them.
LINE = 16
_INT16_MAX = 32767
_STATES_AT_ONCE = 4096
_TEMPLATES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class SparseFeatures:
    """Feature f has a weight for each of actions[starts[f]:starts[f + 1]], which ascend."""

    templates: Array
    keys: Array  # uint64
    starts: Array  # int32
    actions: Array  # uint16

    @classmethod
    def empty(cls, templates: Array) -> "SparseFeatures":
        return cls(templates, np.zeros(0, np.uint64), np.zeros(1, np.int32), np.zeros(0, np.uint16))

    @cached_property
    def index(self) -> HashIndex:
        return HashIndex(self.keys)

    @property
    def lines(self) -> int:
        return len(self.actions) // LINE + 1

    def grown(
        self, config: SparseConfig, gold: Derivations, attributes: Array, legal: Array
    ) -> tuple["SparseFeatures", Array]:
        """With the features and pairs that `gold` adds; and where the old pairs now lie."""
        width, targets = legal.shape[1], gold.targets(legal)
        states = np.flatnonzero(targets >= 0)
        contexts, roots, targets = gold.contexts[states], gold.roots[states], targets[states]
        old_pairs = np.repeat(np.arange(len(self.keys)), np.diff(self.starts)) * width
        old_pairs += self.actions
        keys, pairs, count = [self.keys], [old_pairs], len(self.keys)
        for first in range(0, len(self.templates), _TEMPLATES_AT_ONCE):
            templates = self.templates[first : first + _TEMPLATES_AT_ONCE]
            for column in _keys(contexts, attributes, roots, templates).T:
                kept, features, actions = _frequent_pairs(config, column, targets, width)
                numbers = self.index.find(kept).astype(np.int64)
                new = np.flatnonzero(numbers < 0)
                numbers[new] = count + np.arange(len(new))
                count += len(new)
                keys.append(kept[new])
                pairs.append(numbers[features] * width + actions)
        merged = np.sort(np.concatenate(pairs))
        merged = merged[np.diff(merged, prepend=-1) > 0]
        starts = offsets_of(np.bincount(merged // width, minlength=count)).astype(np.int32)
        actions = (merged % width).astype(np.uint16)
        grown = SparseFeatures(self.templates, np.concatenate(keys), starts, actions)
        return grown, merged.searchsorted(old_pairs)

    def find(self, gold: Derivations, attributes: Array) -> Array:
        """The features (2R, F) of the oracle's states; -1 for those not kept."""
        features = np.empty((len(gold.contexts), len(self.templates)), np.int32)
        for first in range(0, len(features), _STATES_AT_ONCE):
            part = slice(first, first + _STATES_AT_ONCE)
            keys = _keys(gold.contexts[part], attributes, gold.roots[part], self.templates)
            features[part] = self.index.find(keys)
        return features

    def scores(
        self, weights: Param, features: Array, width: int, dropout: float, rng: np.random.Generator
    ) -> tuple[Array, Callable[[Array], None]]:
        """Features (N, F) -> scores (N, width), and the backward pass."""
        threshold = int(dropout * 256)
        scale = 256 / (256 - threshold)
        if threshold:
            # One random byte for each feature. OR with -1 turns a dropped one into "not kept".
            draws = rng.bit_generator.random_raw(features.size // 8 + 1).view(np.int8)
            dropped = draws[: features.size].reshape(features.shape) < threshold - 128
            features = features | -dropped.view(np.int8)
        Y = np.zeros((len(features), width), weights.value.dtype)
        _add_weights(features, self.starts, self.actions, weights.value.ravel(), Y)

        def backprop(dY: Array) -> None:
            grad = weights.grad.ravel()
            _add_gradients(features, self.starts, self.actions, dY * scale, grad, weights.touched)

        return Y * scale, backprop

    def for_parsing(self, weights: Array, width: int) -> SparseWeights:
        counts = np.diff(self.starts)
        starts = offsets_of(np.where(counts == width, counts, 2 * counts))
        scale = np.float32(np.abs(weights).max(initial=1e-6) / _INT16_MAX)
        packed = np.empty(starts[-1], np.int16)
        _pack(self.starts, self.actions, np.rint(weights / scale).astype(np.int16), width, packed)
        slots = 2 << (len(counts) * 3 // 4).bit_length()  # so at most two thirds are filled
        table = np.zeros((slots, 2), np.uint64)
        spans = (starts[:-1] << 32 | counts).view(np.uint64)
        fill_table(table, self.keys, spans)
        return SparseWeights(self.templates, table, packed, scale)

    def state(self) -> State:
        counts = np.diff(self.starts).astype(np.uint16)
        return State({}, {"keys": self.keys, "counts": counts, "actions": self.actions})

    @classmethod
    def from_state(cls, state: State, templates: Array, width: int) -> "SparseFeatures":
        keys = state.array("keys", np.uint64, (None,))
        counts = state.array("counts", np.uint16, keys.shape)
        starts = offsets_of(counts)
        actions = state.array("actions", np.uint16, (int(starts[-1]),))
        if not counts.all() or (keys == NO_KEY).any():
            raise ValueError("a feature is empty")
        ascends = actions[1:] > actions[:-1]
        ascends[starts[1:-1] - 1] = True
        if actions.max(initial=0) >= width or not ascends.all():
            raise ValueError("actions holds an index out of range or out of order")
        return cls(templates, keys, starts.astype(np.int32), actions)


def _keys(contexts: Array, attributes: Array, roots: Array, templates: Array) -> Array:
    keys = np.empty((len(contexts), len(templates)), np.uint64)
    feature_keys(contexts, attributes, roots, templates, keys)
    return keys


def _frequent_pairs(
    config: SparseConfig, keys: Array, targets: Array, width: int
) -> tuple[Array, Array, Array]:
    """From one template's key in each state: the keys to keep, and their pairs in two columns.

    A feature is paired with the actions that it was seen with. If those are many, it is paired
    with all, which lets it speak against an action, and is faster to add.
    """
    present = np.flatnonzero(keys != NO_KEY)
    keys, targets = keys[present], targets[present]
    firsts, features = distinct(keys)
    counts = np.bincount(features, minlength=len(firsts))
    # Commonest first, so that the weights in most use share cache lines.
    frequent_count = np.count_nonzero(counts >= config.min_count)
    kept = np.argsort(-counts, kind="stable")[:frequent_count]
    rows = np.full(len(firsts), len(kept))
    rows[kept] = np.arange(len(kept))
    seen = np.zeros((len(kept) + 1, width), bool)
    seen[rows[features], targets] = True
    seen[seen.sum(axis=1) >= config.full_row_share * width] = True
    pair_features, pair_actions = np.divmod(np.flatnonzero(seen[:-1]), width)
    return keys[firsts[kept]], pair_features, pair_actions


@kernel
def _pack(starts: Array, actions: Array, weights: Array, width: int, packed: Array) -> None:
    size = 0
    for feature in range(len(starts) - 1):
        for pair in range(starts[feature], starts[feature + 1]):
            if starts[feature + 1] - starts[feature] != width:
                packed[size] = actions[pair]
                size += 1
            packed[size] = weights[pair]
            size += 1


@kernel
def _fetch_ahead(features: Array, i: int, starts: Array, actions: Array, values: Array) -> None:
    """The pairs of the next state's features, and the starts of those of the one after."""
    if i + 2 < len(features):
        for k in range(features.shape[1]):
            prefetch(starts, features[i + 2, k])
            feature = features[i + 1, k]
            if feature >= 0:
                prefetch(actions, starts[feature])
                for pair in range(starts[feature], starts[feature + 1], LINE):
                    prefetch(values, pair)


@kernel
def _add_weights(features: Array, starts: Array, actions: Array, weights: Array, Y: Array) -> None:
    width = Y.shape[1]
    for i in range(len(features)):
        _fetch_ahead(features, i, starts, actions, weights)
        for k in range(features.shape[1]):
            feature = features[i, k]
            if feature < 0:
                continue
            start, stop = np.uintp(starts[feature]), np.uintp(starts[feature + 1])
            if stop - start == width:
                for action in range(width):
                    Y[i, action] += weights[start + np.uintp(action)]
            else:
                for pair in range(start, stop):
                    Y[i, actions[pair]] += weights[pair]


@kernel
def _add_gradients(
    features: Array, starts: Array, actions: Array, dY: Array, grad: Array, touched: Array
) -> None:
    width, line = dY.shape[1], np.uintp(LINE)
    for i in range(len(features)):
        _fetch_ahead(features, i, starts, actions, grad)
        for k in range(features.shape[1]):
            feature = features[i, k]
            if feature < 0:
                continue
            start, stop = np.uintp(starts[feature]), np.uintp(starts[feature + 1])
            if stop - start == width:
                for action in range(width):
                    grad[start + np.uintp(action)] += dY[i, action]
                for row in range(start // line, (stop + line - np.uintp(1)) // line):
                    touched[row] = True
            else:
                for pair in range(start, stop):
                    grad[pair] += dY[i, actions[pair]]
                    touched[pair // line] = True
