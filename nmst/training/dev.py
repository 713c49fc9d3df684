"""Scores on held-out sentences, and how far to trust them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.machine.team import ALONE, Team
from nmst.models.base import Model

_TAG_SCORES = {"UPOS": "upos", "XPOS": "xpos", "FEATS": "feats"}
_Z = 1.96  # for 95% of a normal distribution


@dataclass(frozen=True)
class Tally:
    """For each metric, a row for each sentence: how many words are right, and how many scored."""

    counts: dict[str, Array]

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> "Tally":
        names = [name for name in tallies[0].counts if all(name in t.counts for t in tallies)]
        return cls({name: np.vstack([tally.counts[name] for tally in tallies]) for name in names})

    def scores(self) -> dict[str, float]:
        """Accuracies in per cent, over annotated words, ignoring label subtypes."""
        totals = {name: counts.sum(axis=0).tolist() for name, counts in self.counts.items()}
        return {
            name: round(100 * right / scored, 2)
            for name, (right, scored) in totals.items()
            if scored
        }

    def summary(self) -> dict[str, float]:
        """The size of the dev set, and half the width of a 95% interval for its LAS."""
        right, words = self.counts["LAS"][self.counts["LAS"][:, 1] > 0].T
        margin = round(100 * _margin(right, words), 2)
        return {"sentences": len(words), "words": int(words.sum()), "margin": margin}


class DevSet:
    def __init__(self, model: Model, sentences: Sentences):
        self._model = model
        self._minibatches = [
            (minibatch, model.encode(minibatch, gold=False))
            for minibatch in minibatches(sentences, model.word_cost)
        ]

    def tally(self, team: Team = ALONE) -> Tally:
        predictor = self._model.reference_predictor()  # in floats, not in int8

        def count(minibatch: tuple[Sentences, Batch]) -> Tally:
            sentences, batch = minibatch
            return _count(sentences, predictor.predict(batch))

        return Tally.joined(team.map(count, self._minibatches))


def _count(gold: Sentences, predicted: dict[str, Strings]) -> Tally:
    def by_sentence(is_right: Array, is_scored: Array) -> Array:
        return np.add.reduceat(np.column_stack([is_right, is_scored]), gold.offsets[:-1], dtype=int)

    heads, labels = gold.column("head"), gold.column("deprel")
    is_attached = predicted["head"].numbers() == heads.numbers()
    is_labelled = (
        without_subtypes(predicted["deprel"]).hashes() == without_subtypes(labels).hashes()
    )
    counts = {
        "UAS": by_sentence(is_attached, ~heads.is_blank()),
        "LAS": by_sentence(is_attached & (is_labelled | labels.is_blank()), ~heads.is_blank()),
    }
    for score, name in _TAG_SCORES.items():
        if name in predicted:
            is_same = predicted[name].hashes() == gold.column(name).hashes()
            counts[score] = by_sentence(is_same, np.ones_like(is_same))
    return Tally(counts)


def without_subtypes(labels: Strings) -> Strings:
    return labels.map(lambda text: re.sub(":.*", "", text))


def _margin(right: Array, words: Array) -> float:
    """Half the width of the 95% interval of a ratio estimator over sentences.

    The unit is the sentence and not the word, since errors cluster in sentences.
    """
    count, total = len(words), int(words.sum())
    if count < 2:
        return 1.0
    residuals = right - words * right.sum() / total
    clustered = math.sqrt(np.square(residuals).sum() * count / (count - 1)) / total
    # The Agresti-Coull interval is a floor, in case a few sentences happen to score alike.
    share = (right.sum() + 2) / (total + 4)
    binomial = math.sqrt(share * (1 - share) / (total + 4))
    student_t = _Z + 2.4 / (count - 1) + 3 / (count - 1) ** 2  # near enough, from 4 sentences on
    return float(max(student_t * clustered, _Z * binomial))
