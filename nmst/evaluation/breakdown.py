"""Scores for groups of words, and the commonest label confusions."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.evaluation.metrics import Matches
from nmst.evaluation.words import ROOT, ExtraColumn, Words, names_of

# The lowest length of each group, and its name.
_ARC_LENGTHS = {0: "root", 1: "1", 2: "2", 3: "3-6", 7: "7+"}
_SENTENCE_LENGTHS = {1: "1-10", 11: "11-20", 21: "21-30", 31: "31-40", 41: "41-50", 51: "51+"}
_GENRE = re.compile(r"[^\W\d_]+")
_NO_GENRE = "(none)"
_CONFUSIONS_SHOWN = 20

# Says which forms a model has seen, or has vectors for.
IsKnown = Callable[[Strings], Array]


class Analysis(Protocol):
    gold_extras: Mapping[str, ExtraColumn] = {}
    system_extras: Mapping[str, ExtraColumn] = {}

    def add(self, matches: Matches) -> None: ...

    def result(self) -> Any: ...


class _Groups(Analysis):
    """UAS and LAS of each group of gold words: in `order`, or else the largest first."""

    def __init__(self, order: Sequence[str] = ()):
        self._order = order
        self._words: Counter[str] = Counter()
        self._uas: Counter[str] = Counter()
        self._las: Counter[str] = Counter()

    def _count(self, groups: Array, matches: Matches) -> None:
        self._words.update(groups[matches.scored].tolist())
        self._uas.update(groups[matches.uas].tolist())
        self._las.update(groups[matches.las].tolist())

    def result(self) -> dict[str, dict[str, Any]]:
        names = self._order or sorted(self._words, key=lambda name: (-self._words[name], name))
        return {name: self._row(name) for name in names}

    def _row(self, name: str) -> dict[str, Any]:
        words = self._words[name]
        uas, las = percent(self._uas[name], words), percent(self._las[name], words)
        return {"words": words, "UAS": uas, "LAS": las}


class WordGroups(_Groups):
    """Groups that the gold file alone decides."""

    def __init__(self, name: str, extra: ExtraColumn, order: Sequence[str] = ()):
        super().__init__(order)
        self._name = name
        self.gold_extras = {name: extra}

    def add(self, matches: Matches) -> None:
        self._count(matches.gold.extras[self._name], matches)


class ArcGroups(_Groups):
    """Groups that the system's own arcs fall into as well, so that each has a precision."""

    def __init__(self, groups: Callable[[Matches], tuple[Array, Array]], order: Sequence[str] = ()):
        super().__init__(order)
        self._groups = groups
        self._predicted: Counter[str] = Counter()
        self._predicted_right: Counter[str] = Counter()

    def add(self, matches: Matches) -> None:
        gold, system = self._groups(matches)
        self._count(gold, matches)
        self._predicted.update(system[matches.system_scored].tolist())
        self._predicted_right.update(system[matches.partners[matches.las]].tolist())
        self._words.update(dict.fromkeys(self._predicted, 0))  # so that each gets a row

    def _row(self, name: str) -> dict[str, Any]:
        predicted, right = self._predicted[name], self._predicted_right[name]
        row = super()._row(name) | {"predicted": predicted, "precision": percent(right, predicted)}
        precision, recall = row["precision"] or 0.0, row["LAS"] or 0.0
        harmonic_mean = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return row | {"F1": harmonic_mean if predicted or row["words"] else None}


class Confusions(Analysis):
    """Pairs of different labels given to the same word."""

    def __init__(self) -> None:
        self._words: Counter[tuple[str, str]] = Counter()
        self._right_head: Counter[tuple[str, str]] = Counter()

    def add(self, matches: Matches) -> None:
        gold, system = matches.gold.relation, matches.system.relation[matches.partners]
        confused = matches.aligned & matches.scored & (gold != system)
        for counter, mask in (self._words, confused), (self._right_head, confused & matches.uas):
            counter.update(zip(gold[mask].tolist(), system[mask].tolist(), strict=True))

    def result(self) -> list[dict[str, Any]]:
        pairs = sorted(self._words, key=lambda pair: (-self._words[pair], pair))
        return [
            {
                "gold": gold,
                "system": system,
                "words": self._words[gold, system],
                "right_head": self._right_head[gold, system],
            }
            for gold, system in pairs[:_CONFUSIONS_SHOWN]
        ]


def breakdown(name: str, vocabularies: Mapping[str, IsKnown]) -> Analysis:
    match name:
        case "label":
            return ArcGroups(lambda matches: (matches.gold.relation, matches.system.relation))
        case "arc-length":
            return ArcGroups(
                lambda matches: (_arc_lengths(matches.gold), _arc_lengths(matches.system)),
                list(_ARC_LENGTHS.values()),
            )
        case "tag":
            return WordGroups(name, lambda sentences: names_of(sentences.tags()))
        case "sentence-length":
            return WordGroups(name, _sentence_lengths, list(_SENTENCE_LENGTHS.values()))
        case "genre":
            return WordGroups(name, _genres)
        case "confusion":
            return Confusions()
    knows, groups = vocabularies[name], ["known", "unknown"]
    return WordGroups(
        name, lambda sentences: np.where(knows(sentences.column("form")), *groups), groups
    )


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def _grouped(lengths: Array, groups: dict[int, str]) -> Array:
    names = np.array(list(groups.values()), object)
    return names[np.searchsorted(list(groups), lengths, "right") - 1]


def _arc_lengths(words: Words) -> Array:
    return _grouped(np.where(words.head == ROOT, 0, abs(words.head - words.index)), _ARC_LENGTHS)


def _sentence_lengths(sentences: Sentences) -> Array:
    return np.repeat(_grouped(sentences.lengths, _SENTENCE_LENGTHS), sentences.lengths)


def _genres(sentences: Sentences) -> Array:
    ids = Strings.from_list(sentences.comment(i, "sent_id") or "" for i in range(len(sentences)))
    found = (_GENRE.match(sent_id) for sent_id in ids.composed().to_list())
    genres = np.array([match[0] if match else _NO_GENRE for match in found], object)
    return np.repeat(genres, sentences.lengths)
