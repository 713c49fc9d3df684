"""Whether the HeadProb and LabelProb in a system's MISC can be trusted."""

import math
import re
from functools import partial
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.errors import InputError
from nmst.evaluation.breakdown import Analysis, percent
from nmst.evaluation.metrics import Matches

_KEYS = ("HeadProb", "LabelProb")
_BINS = 10
# Words are counted by probability to five decimals, so memory does not grow with the file.
_STEPS = 100_000
_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Calibration(Analysis):
    def __init__(self) -> None:
        self.system_extras = {key: partial(_probabilities, key=key) for key in _KEYS}
        # At each step of probability, the words that are wrong and those that are right.
        self._counts = {key: np.zeros((_STEPS + 1, 2), np.int64) for key in _KEYS}
        self._without = 0
        self._source = ""

    def add(self, matches: Matches) -> None:
        system, partners = matches.system, matches.partners
        self._source = system.source
        heads, labels = (system.extras[key][partners] for key in _KEYS)
        judged = matches.aligned & matches.scored
        self._without += int((judged & np.isnan(heads)).sum())
        self._count("HeadProb", heads, matches.uas, judged)
        # LabelProb is that of the whole label, given the head.
        self._count("LabelProb", labels, matches.whole_label_las, matches.uas)

    def _count(self, key: str, probabilities: Array, right: Array, judged: Array) -> None:
        judged = judged & ~np.isnan(probabilities)
        steps = np.rint(probabilities[judged] * _STEPS).astype(np.int64)
        np.add.at(self._counts[key], (steps, right[judged].astype(np.int64)), 1)

    def result(self) -> dict[str, Any]:
        if not self._counts["HeadProb"].any():
            cause = "no scored word has HeadProb in MISC: parse with --confidence"
            raise InputError(cause, self._source)
        summaries = {key: _summary(counts) for key, counts in self._counts.items()}
        return summaries | {"words_without": self._without}


def _summary(counts: Array) -> dict[str, Any]:
    words = counts.sum(axis=1)
    edges = np.arange(_BINS) * (_STEPS // _BINS)
    columns = (words, counts[:, 1], words * np.arange(_STEPS + 1) / _STEPS)
    sizes, right, expected = (np.add.reduceat(column, edges) for column in columns)
    total = int(words.sum())
    return {
        "words": total,
        "ECE": percent(float(abs(right - expected).sum()), total),
        "errors_in_lowest_tenth": percent(
            _lowest_tenth(words, counts[:, 0]), counts[:, 0].sum().item()
        ),
        "bins": {
            f"{i / _BINS:.1f}-{(i + 1) / _BINS:.1f}": {
                "words": int(sizes[i]),
                "confidence": percent(float(expected[i]), int(sizes[i])),
                "accuracy": percent(int(right[i]), int(sizes[i])),
            }
            for i in range(_BINS)
        },
    }


def _lowest_tenth(words: Array, errors: Array) -> float:
    """Errors in the least confident tenth. Words tied at its edge count in proportion."""
    room = words.sum() / 10 - (np.cumsum(words) - words)
    return float((errors * np.clip(room / np.maximum(words, 1), 0, 1)).sum())


def _probabilities(sentences: Sentences, key: str) -> Array:
    """Each word's value for a key of MISC, or NaN."""
    misc, indices = sentences.column("misc").distinct()
    values, marker = np.full(len(misc), math.nan), f"|{key}="
    for i, text in enumerate(misc.to_list()):
        _, found, rest = f"|{text}".partition(marker)
        if found:
            value = rest.partition("|")[0]
            if not _NUMBER.fullmatch(value) or float(value) > 1:
                line = int(sentences.lines[np.argmax(indices == i)])
                cause = f"{key} {value[:40]!r} is not a number from 0 to 1"
                raise InputError(cause, sentences.source, line)
            values[i] = float(value)
    return values[indices]
