"""What the page is told of a sentence, and of the file round it."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.decoding.choices import Choices
from nmst.formats.conll.reader import read_bytes
from nmst.formats.pictures.records import WORD_FIELDS, record
from nmst.formats.pictures.text import visible
from nmst.formats.pictures.trees import to_trees
from nmst.web.editor.fields import NAMES
from nmst.web.editor.sentence import Sentence, arc, drop_probabilities, is_kept
from nmst.web.editor.session import Session

_LISTED_BEFORE, _LISTED = 3, 30
_LISTED_WORDS = 16
_LABELS = 5
_WORTH_OFFERING = 1e-4

Json = dict[str, Any]


def version(sentence: Sentence) -> int:
    """The page sends it back, so that it changes no sentence but the one that it shows."""
    return zlib.crc32(sentence.text().encode())


def sentence_view(session: Session, position: int, earlier: Sentence | None = None) -> Json:
    """Arcs that differ from `earlier` are marked as changed."""
    stored = session.stored(position)
    shown, problem = session.corrector.completed(stored)
    is_guess = shown != stored
    words = shown.words
    for word in words:
        drop_probabilities(word)
    shown.comments = [line for line in shown.comments if "tree_prob" not in line]
    sentences = read_bytes(shown.conllu())
    tree = next(to_trees([sentences]))
    tree.number = position + 1
    for drawn, word, old in zip(tree.words, words, (earlier or shown).words, strict=True):
        drawn.changed = arc(word) != arc(old) and not drawn.kept
    offers: list[Json] = [{"heads": [], "labels": []}] * len(words)
    if len(words) <= MAX_MATRIX_WORDS:
        kept = np.array([is_kept(word) for word in words])
        choices = session.corrector.annotator.choices(sentences, kept)
        names = session.corrector.labels.vocab.strings.to_list()
        offers = [_offers(choices, i, names, word["deprel"]) for i, word in enumerate(words)]
        for drawn, offer in zip(tree.words, offers, strict=True):
            if not (drawn.kept or shown.is_checked):
                drawn.head_prob, drawn.label_prob = offer["heads"][0][2], offer["labels"][0][1]
    return {
        "position": position,
        "version": version(stored),
        "fields": WORD_FIELDS,
        "tree": record(tree),
        "values": [{name: word[name] for name in ("head", *NAMES)} for word in words],
        "offers": offers,
        "checked": shown.is_checked,
        "unsaved": position in session.unsaved,
        "guess": is_guess,
        "problem": problem and visible(problem),
    }


def _offers(choices: Choices, word: int, names: list[str], label: str) -> Json:
    """Heads as [head, its likeliest label, probability], and labels; the word's own come first."""
    by_label = choices.label_probabilities[word]
    labels = [label, *(names[best] for best in by_label[1:].argmax(axis=1))]
    shares = choices.head_probabilities[word].clip(0, 1).tolist()
    heads = list(zip(choices.heads[word].tolist(), labels, shares, strict=True))
    known = dict(zip(names, by_label[0].tolist(), strict=True))
    own = label, known.pop(label, 0)
    others = sorted(known.items(), key=lambda item: -item[1])[: _LABELS - 1]
    return {
        "heads": heads[:1] + [each for each in heads[1:] if each[2] >= _WORTH_OFFERING],
        "labels": [own, *(each for each in others if each[1] >= _WORTH_OFFERING)],
    }


def file_view(session: Session, position: int, order: Array) -> Json:
    rank = int(np.flatnonzero(order == position)[0])
    first = max(min(rank - _LISTED_BEFORE, len(order) - _LISTED), 0)
    return {
        "total": len(order),
        "rank": rank,
        "checked": int(session.checked.sum()),
        "unsaved": len(session.unsaved),
        "weighed": session.expected_errors.done,
        "undos": len(session.undos),
        "redos": len(session.redos),
        "listed": [_listed(session, each) for each in order[first : first + _LISTED].tolist()],
    }


def _listed(session: Session, position: int) -> Json:
    return {
        "position": position,
        "text": _opening(session.treebank.spans[position], session.treebank.layout.names),
        "doubt": float(session.expected_errors.values[position]),
        "checked": bool(session.checked[position]),
    }


@lru_cache(4 * _LISTED)
def _opening(span: str, names: tuple[str, ...]) -> str:
    words = Sentence.read(span, names).words[:_LISTED_WORDS]
    return visible(" ".join(word["form"] for word in words)[:200])
