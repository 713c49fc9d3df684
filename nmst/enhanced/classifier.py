"""A linear model of hashed features, which picks an outcome for each candidate arc."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.enhanced.forest import NO_NODE, Forest
from nmst.enhanced.labels import IMPOSSIBLE, MAX_OUTCOMES, NO_ARC
from nmst.enhanced.paths import Candidates
from nmst.machine.jit import inlined, int64, kernel

_ROW_BITS = 14
WEIGHTS_SHAPE = (1 << _ROW_BITS, MAX_OUTCOMES)  # a feature's row has a weight for each outcome
_SHARED_FEATURES = 6  # these come first, and weigh only whether there is an arc
_MAX_CHILDREN, _MAX_FEATURES = 10, 64
_EPOCHS, _LEARNING_RATE, _INITIAL_SQUARED_GRADIENT = 8, 0.3, 0.5
_NEGLIGIBLE_ERROR = 0.01
_WEIGHT_SCALE = 12  # weights are saved as int8 multiples of 1 / this


class _Learning(NamedTuple):
    """What only training needs. Its arrays are empty otherwise."""

    is_right: Array  # (C, MAX_OUTCOMES)
    squared_gradients: Array  # AdaGrad's sum for each weight


_NOT_LEARNING = _Learning(np.empty((0, 0), bool), np.empty((0, 0), np.float32))


def choose_labels(
    forest: Forest, candidates: Candidates, labels: Array, end_steps: Array, weights: Array
) -> Array:
    """For each candidate, the best of its `labels`: a label, NO_ARC or, failing all, IMPOSSIBLE.

    `end_steps` has the first and last step of each path, and `weights` are float32.
    """
    order = np.arange(len(labels))
    return _run(forest, candidates, labels, end_steps, weights, order, _NOT_LEARNING)


def train_weights(
    forest: Forest, candidates: Candidates, labels: Array, end_steps: Array, is_right: Array
) -> Array:
    """int8 weights. Several outcomes of a candidate may be right, since they may make one label."""
    weights = np.zeros(WEIGHTS_SHAPE, np.float32)
    learning = _Learning(is_right, np.full_like(weights, _INITIAL_SQUARED_GRADIENT))
    rng, examples = np.random.default_rng(0), np.flatnonzero(is_right.any(axis=1))
    for _ in range(_EPOCHS):
        _run(forest, candidates, labels, end_steps, weights, rng.permutation(examples), learning)
    return np.rint(weights * _WEIGHT_SCALE).clip(-127, 127).astype(np.int8)


def _run(
    forest: Forest, candidates: Candidates, labels: Array, end_steps: Array, weights: Array,
    order: Array, learning: _Learning,
) -> Array:  # fmt: skip
    chosen = np.empty(len(labels), np.int32)
    scratch = np.empty(_MAX_FEATURES, np.uint32), np.empty(MAX_OUTCOMES, np.float32)
    _choose_or_learn(
        forest, candidates, labels, end_steps, weights, order, learning, chosen, *scratch
    )
    return chosen


@kernel
def _choose_or_learn(
    forest: Forest, candidates: Candidates, labels: Array, end_steps: Array, weights: Array,
    order: Array, learning: _Learning, chosen: Array, rows: Array, scores: Array,
) -> None:  # fmt: skip
    for i in order:
        possible, chosen[i] = 0, IMPOSSIBLE
        for outcome in range(MAX_OUTCOMES):
            possible += labels[i, outcome] != IMPOSSIBLE
            chosen[i] = max(chosen[i], labels[i, outcome])
        if possible < 2:
            continue

        count = _describe(forest, candidates, i, end_steps, rows)
        arc_score = np.float32(0)
        for feature in range(_SHARED_FEATURES):
            arc_score += weights[rows[feature], 0]
        for outcome in range(MAX_OUTCOMES):
            scores[outcome] = 0 if labels[i, outcome] == NO_ARC else arc_score
        for feature in range(_SHARED_FEATURES, count):
            for outcome in range(MAX_OUTCOMES):
                scores[outcome] += weights[rows[feature], outcome]
        best = 0
        for outcome in range(MAX_OUTCOMES):
            if labels[i, outcome] == IMPOSSIBLE:
                scores[outcome] = -np.inf
            best = outcome if scores[outcome] > scores[best] else best
        chosen[i] = labels[i, best]
        if len(learning.is_right):
            _to_gradient(scores, best, learning.is_right[i])
            _update(weights, learning.squared_gradients, rows, count, scores, labels[i])


@inlined
def _describe(forest: Forest, candidates: Candidates, i: int, end_steps: Array, rows: Array) -> int:
    """Fills `rows` with the row of weights for each feature of candidate i. Gives their count."""
    dependent, head, via = candidates.dependents[i], candidates.heads[i], candidates.vias[i]
    path, tags, feats, lemmas = int64(candidates.paths[i]), forest.tags, forest.feats, forest.lemmas
    order = np.uint64((dependent < head) + 2 * (dependent < via) + 4 * (via < head))

    count, is_taken, child = _SHARED_FEATURES, False, forest.first_children[head]
    for _ in range(_MAX_CHILDREN):
        if child == NO_NODE:
            break
        if head != forest.parents[dependent]:
            is_taken |= forest.labels[child] == forest.labels[dependent]
            role = np.uint64(2 * forest.labels[child] + (child < head))
            rows[count] = _row(path, 20, role)
            rows[count + 1] = _row(path, 21, role + feats[child])
            count += 2
        child = forest.next_siblings[child]
    child = forest.first_children[dependent]
    for _ in range(_MAX_CHILDREN):
        if child == NO_NODE:
            break
        rows[count] = _row(path, 22, np.uint64(2 * forest.labels[child] + (child < dependent)))
        count += 1
        child = forest.next_siblings[child]

    # Paths that end alike share these, which helps where a treebank is small.
    first_step, last_step = end_steps[path, 0], end_steps[path, 1]
    likeness = np.uint64((tags[via] == tags[head]) + 2 * (feats[via] == feats[head]))
    situation = order + np.uint64(8 * is_taken)
    distance = np.uint64(min(abs(forest.ids[head] - forest.ids[via]), 12) // 2)
    rows[0] = _row(first_step, 0, situation)
    rows[1] = _row(last_step, 1, situation)
    rows[2] = _row(last_step, 2, np.uint64(16) * likeness + situation)
    rows[3] = _row(last_step, 3, np.uint64(16) * distance + order)
    rows[4] = _row(last_step, 4, feats[dependent])
    rows[5] = _row(last_step, 5, feats[head] + order)

    values = (
        np.uint64(0),
        situation + np.uint64(16) * likeness,
        tags[dependent] + tags[head] * HASH_MULTIPLIER,
        feats[dependent],
        feats[head],
        feats[via],
        lemmas[dependent],
        lemmas[via],
        np.uint64(forest.labels[head]),
        np.uint64(forest.labels[head]) + feats[dependent],
    )
    for template, value in enumerate(values):
        rows[count + template] = _row(path, 6 + template, value)
    return count + len(values)


@inlined
def _row(path_or_step: int, template: int, value: np.uint64) -> np.uint64:
    key = (np.uint64(32 * path_or_step + template) * HASH_MULTIPLIER) ^ value
    return (key * HASH_MULTIPLIER) >> np.uint64(64 - _ROW_BITS)


@inlined
def _to_gradient(scores: Array, best: int, is_right: Array) -> None:
    """Of the cross-entropy of the best right outcome, against the wrong ones."""
    gold, peak, total = -1, scores[best], 0.0
    for outcome in range(MAX_OUTCOMES):
        if is_right[outcome] and (gold < 0 or scores[outcome] > scores[gold]):
            gold = outcome
    for outcome in range(MAX_OUTCOMES):
        competes = outcome == gold or not is_right[outcome]
        scores[outcome] = np.exp(scores[outcome] - peak) if competes else 0
        total += scores[outcome]
    for outcome in range(MAX_OUTCOMES):
        scores[outcome] = scores[outcome] / total - (outcome == gold)


@inlined
def _update(
    weights: Array, squares: Array, rows: Array, count: int, gradient: Array, labels: Array
) -> None:
    """One AdaGrad step."""
    for outcome in range(MAX_OUTCOMES):
        if abs(gradient[outcome]) > _NEGLIGIBLE_ERROR:
            # What lowers the score of no arc raises the shared score of every arc.
            first = 0 if labels[outcome] == NO_ARC else _SHARED_FEATURES
            for feature in range(first, count):
                is_shared = feature < _SHARED_FEATURES
                row, column = rows[feature], 0 if is_shared else outcome
                error = -gradient[outcome] if is_shared else gradient[outcome]
                squares[row, column] += error * error
                weights[row, column] -= _LEARNING_RATE * error / np.sqrt(squares[row, column])
