"""One pass over a gold file and one or two systems' files, giving all that was asked."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.errors import InputError
from nmst.evaluation.breakdown import Analysis, IsKnown, breakdown
from nmst.evaluation.calibration import Calibration
from nmst.evaluation.metrics import ENHANCED_METRICS, METRICS, Matches, f1
from nmst.evaluation.statistics import Comparison, part_scores
from nmst.evaluation.windows import windows
from nmst.evaluation.words import to_words

log = logging.getLogger(__name__)


def score(
    gold: Iterable[Sentences],
    system: Iterable[Sentences],
    *,
    compare: Iterable[Sentences] | None = None,
    punct: str = "all",
    by: Sequence[str] = (),
    parts: int | None = None,
    vocabularies: Mapping[str, IsKnown] | None = None,
) -> dict[str, Any]:
    """The result that `nmst.evaluate` returns.

    Each stream has at least one chunk, and heads that make trees. `vocabularies` serves the
    analyses `oov` and `ooe`, under those names.
    """
    systems = [system] if compare is None else [system, compare]
    totals = [_Totals(punct, by, parts, vocabularies or {}) for _ in systems]
    analyses = totals[0].analyses.values()
    gold_extras = {name: extra for each in analyses for name, extra in each.gold_extras.items()}
    system_extras = {name: extra for each in analyses for name, extra in each.system_extras.items()}
    streams = [to_words(gold, punct, gold_extras)]
    streams += [to_words(chunks, punct, system_extras) for chunks in systems]

    comparison = Comparison()
    sentences = 0
    for gold_words, *system_words in windows(streams):
        sentences += int(gold_words.opens_sentence.sum())
        matches = [Matches(gold_words, each) for each in system_words]
        for total, each in zip(totals, matches, strict=True):
            total.add(each)
        if compare is not None:
            comparison.add(*(each.sentence_counts() for each in matches))

    source = gold_words.source
    if parts and parts > sentences:
        raise InputError(f"too few sentences ({sentences}) for {parts} parts", source)
    if not totals[0].scored:
        raise InputError(f"the {punct} punctuation rule leaves no word to score", source)
    if punct == "ptb" and not totals[0].left_out:
        log.warning("%s has no Penn Treebank punctuation tags, so no word is left out", source)

    result = totals[0].result()
    if compare is not None:
        result["Compare"] = {"scores": totals[1].result()} | comparison.result()
    return result


class _Totals:
    """The running totals of one system."""

    def __init__(
        self, punct: str, by: Sequence[str], parts: int | None, vocabularies: Mapping[str, IsKnown]
    ):
        self.analyses: dict[str, Analysis] = {
            name: Calibration() if name == "confidence" else breakdown(name, vocabularies)
            for name in by
        }
        self.scored = self.left_out = self._whole_labels_right = 0
        self._punct = punct
        self._parts = parts
        self._counts = np.zeros((len(METRICS), 2), np.int64)
        self._enhanced_counts = np.zeros(4, np.int64)
        self._sentence_counts: list[Array] = []

    def add(self, matches: Matches) -> None:
        self._counts += matches.counts()
        self._enhanced_counts += matches.enhanced_counts()
        self.scored += int(matches.scored.sum())
        self.left_out += int(matches.gold.left_out.sum())
        self._whole_labels_right += int(matches.whole_label_las.sum())
        for analysis in self.analyses.values():
            analysis.add(matches)
        if self._parts:
            self._sentence_counts.append(matches.sentence_counts())

    def result(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            name: f1(*counts) for name, counts in zip(METRICS, self._counts.tolist(), strict=True)
        }
        *right, gold_arcs, system_arcs = self._enhanced_counts.tolist()
        if gold_arcs and system_arcs:
            for name, count in zip(ENHANCED_METRICS, right, strict=True):
                result[name] = f1(count, gold_arcs + system_arcs)
        if self._punct != "all":
            words = int(self._counts[METRICS.index("LAS"), 1])
            result["Punctuation"] = {
                "rule": self._punct,
                "scored": self.scored,
                "left_out": self.left_out,
                "whole_label_LAS": f1(self._whole_labels_right, words),
            }
        if self._parts:
            result["Parts"] = part_scores(np.concatenate(self._sentence_counts), self._parts)
        if self.analyses:
            result["By"] = {name: analysis.result() for name, analysis in self.analyses.items()}
        return result
