"""The first weights of a label or tag that fine-tuning adds.

Zeros will not do: a trained model may score every other class below zero. A new class starts as
a copy of the class that the model gives its words now, made as much weaker as it is rarer.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings
from nmst.decoding.labels import Labels
from nmst.formats.conll.corpus import Corpus

_SAMPLE_WORDS = 20_000
_PRIOR_USES = 5  # of the old class, so that a few examples cannot oust it
_USUAL_MARGIN = 8  # by which the best class outscores the mean, in nats


def predict(model: Any, sentences: Sentences) -> Columns:
    predictor, runs = model.predictor(), minibatches(sentences, model.word_cost)
    parts: Sequence[dict[str, Strings]] = [
        predictor.predict(model.encode(run, gold=False)) for run in runs
    ]
    columns = {name: Strings.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Columns(columns | {"form": sentences.column("form")})


def sample_and_predictions(model: Any, train: Corpus) -> tuple[Sentences, Columns]:
    sample = train.sample(_SAMPLE_WORDS // model.word_cost)
    return sample, predict(model, sample)


def new_class_weights(weights: Array, count: int, gold: Array, predicted: Array) -> Array:
    """Rows for `count` classes, numbered after those of `weights`, from the classes of some words.

    A class that none of these words has is the mean of all, which never wins.
    """
    mean, old_count = weights.mean(axis=0), len(weights)
    rows = np.tile(mean, (count, 1))
    for new in np.unique(gold[gold >= old_count]):
        guesses = np.bincount(predicted[gold == new])
        source = guesses.argmax()
        kept = np.count_nonzero((predicted == source) & (gold == source))
        log_odds = np.log(guesses[source] / (kept + _PRIOR_USES))
        strength = 1 + np.clip(log_odds / _USUAL_MARGIN, -1, 0.1)
        rows[new - old_count] += strength * (weights[source] - mean)
    return rows


def start_new_labels(
    matrix: Array, bias: Array, grown: Labels, old_count: int, gold: Columns, predicted: Columns
) -> None:
    """Fills the columns that an output layer, (D, L) and (L,), has gained."""
    weights = np.vstack([matrix, bias]).T[:old_count]
    ids = (grown.vocab.ids(words.column("deprel")) for words in (gold, predicted))
    rows = new_class_weights(weights, len(grown) - old_count, *ids)
    matrix[:, old_count:], bias[old_count:] = rows[:, :-1].T, rows[:, -1]
