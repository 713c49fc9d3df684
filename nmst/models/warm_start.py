"""Initial output weights for the labels and tags that fine-tuning adds.

Zeros would be a bad start, since a trained model may score every old class below zero. So a new
class starts as a copy of the old class that the model most often predicts for its words. The rarer
the new class is, compared with that old one, the more the copy is scaled down.
"""

from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings
from nmst.decoding.labels import Labels
from nmst.formats.conll.corpus import Corpus

_SAMPLE_WORDS = 20_000
_PRIOR_USES = 5  # added to the old class's count, so that a few examples cannot displace it
_USUAL_MARGIN = 8  # nats by which the best class usually outscores the mean class
_MAX_BOOST = 0.1  # a copy is at most this much stronger than the old class


def predict(model: Any, sentences: Sentences) -> Columns:
    predictor = model.predictor()
    parts: list[dict[str, Strings]] = [
        predictor.predict(model.encode(minibatch, gold=False))
        for minibatch in minibatches(sentences, model.word_cost)
    ]
    columns = {name: Strings.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Columns(columns | {"form": sentences.column("form")})


def sample_and_predictions(model: Any, train: Corpus) -> tuple[Sentences, Columns]:
    sample = train.sample(_SAMPLE_WORDS // model.word_cost)
    return sample, predict(model, sample)


def new_class_weights(weights: Array, count: int, gold: Array, predicted: Array) -> Array:
    """Gives a row of weights for each of `count` new classes.

    `weights` has a row for each old class, and the new classes are numbered after those. `gold`
    and `predicted` are the classes of some sample words. A new class that is not in the sample
    gets the mean of the old rows, so it is never the best.
    """
    mean, old_count = weights.mean(axis=0), len(weights)
    rows = np.tile(mean, (count, 1))
    for new in np.unique(gold[gold >= old_count]):
        confusions = np.bincount(predicted[gold == new])
        old = confusions.argmax()
        still_right = np.count_nonzero((predicted == old) & (gold == old))
        log_odds = np.log(confusions[old] / (still_right + _PRIOR_USES))
        scale = 1 + np.clip(log_odds / _USUAL_MARGIN, -1, _MAX_BOOST)
        rows[new - old_count] += scale * (weights[old] - mean)
    return rows


def start_new_labels(
    matrix: Array, bias: Array, labels: Labels, old_count: int, gold: Columns, predicted: Columns
) -> None:
    """Fills in the output layer, (D, L) and (L,), for the `labels` after the first `old_count`."""
    weights = np.vstack([matrix, bias]).T[:old_count]
    gold_ids = labels.vocab.ids(gold.column("deprel"))
    predicted_ids = labels.vocab.ids(predicted.column("deprel"))
    rows = new_class_weights(weights, len(labels) - old_count, gold_ids, predicted_ids)
    matrix[:, old_count:], bias[old_count:] = rows[:, :-1].T, rows[:, -1]
