"""Scores on the dev set, after each epoch."""

import re
from collections import Counter

from nmst.core.batch import Batch
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.machine.team import Team
from nmst.models.base import Model

_TAG_SCORES = {"UPOS": "upos", "XPOS": "xpos", "FEATS": "feats"}


class DevSet:
    def __init__(self, model: Model, sentences: Sentences):
        self._model = model
        runs = minibatches(sentences, model.word_cost)
        self._runs = [(run, model.encode(run, gold=False)) for run in runs]

    def scores(self, team: Team) -> dict[str, float]:
        """Accuracies in per cent, over annotated words, with label subtypes cut."""
        predictor = self._model.reference_predictor()  # so that the cost of rounding can be seen

        def count(run: tuple[Sentences, Batch]) -> dict[str, tuple[int, int]]:
            return _count(run[0], predictor.predict(run[1]))

        right: Counter[str] = Counter()
        total: Counter[str] = Counter()
        for counts in team.map(count, self._runs):
            for name, (run_right, run_total) in counts.items():
                right[name] += run_right
                total[name] += run_total
        return {name: round(100 * right[name] / total[name], 2) for name in total if total[name]}


def _count(gold: Sentences, predicted: dict[str, Strings]) -> dict[str, tuple[int, int]]:
    heads, labels = gold.column("head"), gold.column("deprel")
    annotated = int((~heads.is_blank()).sum())
    attached = predicted["head"].numbers() == heads.numbers()
    same_label = _types(predicted["deprel"]).hashes() == _types(labels).hashes()
    counts = {
        "UAS": (int(attached.sum()), annotated),
        "LAS": (int((attached & (same_label | labels.is_blank())).sum()), annotated),
    }
    for score, name in _TAG_SCORES.items():
        if name in predicted:
            same = predicted[name].hashes() == gold.column(name).hashes()
            counts[score] = int(same.sum()), len(same)
    return counts


def _types(labels: Strings) -> Strings:
    return labels.map(lambda text: re.sub(":.*", "", text))
