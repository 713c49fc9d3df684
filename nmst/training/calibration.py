"""Temperature scaling, which calibrates the probabilities of a model's heads and labels."""

from collections.abc import Callable
from typing import cast

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.minibatches import MAX_MATRIX_WORDS, minibatches
from nmst.core.sentences import Sentences
from nmst.decoding.graph import GraphPredictor
from nmst.decoding.probabilities import COLDEST, HOTTEST, Temperatures, label_probabilities
from nmst.models.base import Can, Model
from nmst.trees.arcs import arc_scores
from nmst.trees.chu_liu_edmonds import best_trees
from nmst.trees.matrix_tree import marginals

_CALIBRATION_WORDS = 30_000
_SEARCH_STEPS = 12


def calibrate(model: Model, dev: Sentences) -> Temperatures:
    """Fit the probabilities of the predicted heads and labels to how often those are right."""
    usable = np.flatnonzero(dev.lengths <= MAX_MATRIX_WORDS)
    if Can.GIVE_MARGINALS not in model.can or not len(usable):
        return Temperatures()
    predictor, labels = cast(GraphPredictor, model.predictor()), model.labels
    stride = dev.word_count // _CALIBRATION_WORDS + 1
    parses: list[tuple[Batch, Array, Array, Array]] = []
    heads_right, label_scores, gold_labels = [], [], []
    for minibatch in minibatches(dev.select(usable[::stride]), model.word_cost):
        batch, gold = model.encode(minibatch, gold=False), labels.gold(minibatch)
        scores = predictor.score(batch)
        heads = best_trees(scores.arcs, batch.offsets, labels.single_root)
        annotated, right = gold["head"] >= 0, heads[batch.words] == gold["head"]
        parses.append((batch, scores.arcs, heads, batch.words[annotated]))
        heads_right.append(right[annotated])
        labelled = right & ~minibatch.column("deprel").is_blank()
        label_scores.append(
            predictor.label_scores(scores, batch.words, heads[batch.words])[labelled]
        )
        gold_labels.append(gold["label"][labelled])

    def head_probabilities(temperature: float) -> Array:
        found = []
        for batch, arcs, heads, rows in parses:
            scaled = arcs / np.float32(temperature)
            _, probabilities = marginals(scaled, batch.offsets, labels.single_root)
            found.append(arc_scores(probabilities, batch.offsets, heads)[rows])
        return np.concatenate(found)

    by_label = np.concatenate(label_scores)
    best = by_label.argmax(axis=1)
    return Temperatures(
        _fit(head_probabilities, np.concatenate(heads_right)),
        _fit(lambda t: label_probabilities(by_label, best, t), best == np.concatenate(gold_labels)),
    )


def _fit(probabilities: Callable[[float], Array], right: Array) -> float:
    """Golden-section search for the least squared error, over the temperature's logarithm."""
    if not len(right):
        return 1.0
    # Smoothed, so that a tiny dev set with no error does not make the model certain.
    targets = np.where(right, 1 - 1 / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def error(log_temperature: float) -> float:
        return float(np.square(probabilities(np.exp(log_temperature)) - targets).sum())

    ratio = (5**0.5 - 1) / 2
    near, far = np.log(COLDEST), np.log(HOTTEST)
    best = far + ratio * (near - far)
    least = error(best)
    for _ in range(_SEARCH_STEPS):
        trial = near + ratio * (far - near)
        if (trial_error := error(trial)) < least:
            near, best, least = best, trial, trial_error
        else:
            near, far = trial, near
    return round(float(np.exp(best)), 3)
