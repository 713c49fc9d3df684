"""Adds up the evidence of all checks, and lists a treebank's likely errors, likeliest first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.checking.inconsistencies import inconsistencies
from nmst.checking.opinions import Opinions
from nmst.checking.rules import broken_rules
from nmst.checking.typos import find_typos, values_of
from nmst.checking.words import ARC, CERTAIN, LEMMA, TAG, TAG_NAMES, Doubts, Words
from nmst.core.sentences import Sentences
from nmst.models.base import Can

# A word is listed if one check reports it, or if the weights from all checks add up to this.
_LISTED_WEIGHT = 6.0
_NAMED_WEIGHT = 1.0  # a check with less weight is not given as a reason in the message
_MAX_REASONS = 2


class Suspect(NamedTuple):
    source: str
    line: int  # of the word
    message: str  # what is there, and what would be expected

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.message}"


def find_suspects(chunks: Iterable[Sentences], bundle: Bundle | None = None) -> list[Suspect]:
    """Also asks `bundle`, if it is an MST model. Sentences with invalid heads are skipped."""
    words = Words(list(chunks))
    if not len(words):
        return []
    opinions = Opinions(words)
    if bundle is not None and Can.GIVE_MARGINALS in bundle.model.can:
        opinions.ask(bundle, np.arange(len(words.sentences)))
    return ranked_suspects(words, opinions)


def ranked_suspects(words: Words, opinions: Opinions) -> list[Suspect]:
    """A word may be listed three times: for its arc, for its tags and for its lemma."""
    doubts = [*_typos(words), *opinions.doubts(), *broken_rules(words), *inconsistencies(words)]
    found = []
    for subject in (ARC, TAG, LEMMA):
        relevant = [doubt for doubt in doubts if doubt.subject == subject]
        totals = sum((doubt.weights for doubt in relevant), np.zeros(len(words)))
        is_reported = np.logical_or.reduce([doubt.reportable for doubt in relevant])
        for word in np.flatnonzero(is_reported | (totals >= _LISTED_WEIGHT)).tolist():
            parts = [_annotation(words, word, subject), *_reasons(relevant, word)]
            suspect = Suspect(words.source(word), words.line(word), "; ".join(parts))
            found.append((-totals[word], word, suspect))
    return [suspect for _, _, suspect in sorted(found)]


def _typos(words: Words) -> Iterator[Doubts]:
    typos = find_typos(words.sentences)
    for column in dict.fromkeys(typo.column for typo in typos):
        messages = {typo.value: str(typo) for typo in typos if typo.column == column}
        fields, field_of_word = words.sentences.column(column).distinct()
        by_field = []
        for field in fields.to_list():
            mistyped = [value for value in values_of(column, field) if value in messages]
            by_field.append("; ".join(messages[value] for value in mistyped))
        reasons = np.array(by_field, object)[field_of_word]
        has_typo = reasons != ""
        subject = ARC if column == "deprel" else TAG
        yield Doubts(subject, CERTAIN * has_typo, has_typo, reasons.__getitem__)


def _annotation(words: Words, word: int, subject: str) -> str:
    if subject == ARC:
        arc = words.arc(word, words.heads[word], words.value("deprel", word))
        return f"{words.name(word)} is {arc}"
    if subject == LEMMA:
        return f"{words.name(word)} has the lemma {words.value('lemma', word)}"
    tags = [words.value(column, word) for column in TAG_NAMES]
    return f"{words.name(word)} is {' '.join(tag for tag in tags if tag != '_') or 'untagged'}"


def _reasons(doubts: list[Doubts], word: int) -> list[str]:
    """The reasons of the checks that are certain, or else of those with the most weight."""
    ranked = sorted(doubts, key=lambda doubt: -doubt.weights[word])
    if certain := [doubt for doubt in ranked if doubt.weights[word] >= CERTAIN]:
        return [doubt.reason(word) for doubt in certain]
    named = [d for d in ranked if d.reportable[word] or d.weights[word] >= _NAMED_WEIGHT]
    chosen = (named or ranked[:1])[:_MAX_REASONS]
    # In the order of `doubts`, so that a model's reason comes before those from counts.
    return [doubt.reason(word) for doubt in doubts if doubt in chosen]
