"""A treebank's likely errors, found with small models that are trained by cross-validation."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from nmst.checking.opinions import Opinions
from nmst.checking.suspects import Suspect, ranked_suspects
from nmst.checking.words import Words
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Sentences
from nmst.formats.conll.corpus import Corpus
from nmst.training.data import Treebank, sentence_keys
from nmst.training.folds import split_folds
from nmst.training.runs import Runs
from nmst.training.start import Plan
from nmst.words.cleaning import cleaned_columns

_FOLDS = 4
_MIN_WORDS = 500  # with heads. A model that has learned from fewer is sure of nothing
# A small, quick model. Reading tags makes it a better judge of arcs, and tag dropout lets it judge
# the tags too.
_FOLD_SETTINGS = {
    "size": "small", "density": 1.0, "use_tags": True, "tag_dropout": 0.3, "smoothing": 0.0,
    "variation": 0.0,
}  # fmt: skip

log = logging.getLogger(__name__)


def suspects_by_folds(chunks: Iterable[Sentences], threads: int = 1) -> list[Suspect]:
    """Like `find_suspects`, but trains the models that it needs."""
    words = Words(list(chunks))
    if not len(words):
        return []
    opinions = Opinions(words)
    _ask_fold_models(opinions, words, threads)
    return ranked_suspects(words, opinions)


def _ask_fold_models(opinions: Opinions, words: Words, threads: int) -> None:
    """Each sentence is judged by a model that has seen neither it nor a copy of it."""
    sentences = words.sentences
    arc_counts = np.add.reduceat(words.heads >= 0, sentences.offsets[:-1])
    root_counts = np.add.reduceat(words.heads == 0, sentences.offsets[:-1])
    (annotated,) = np.nonzero((arc_counts > 0) & (sentences.lengths <= MAX_MATRIX_WORDS))
    if arc_counts[annotated].sum() < _MIN_WORDS or len(annotated) < _FOLDS:
        log.info(f"under {_MIN_WORDS} words are too few to train models on; -m can name one")
        return
    corpus = Corpus(c.with_columns(cleaned_columns(c, "form")) for c in words.chunks)
    # One slip must not teach the models that a tree may have several roots.
    max_roots = max(np.quantile(root_counts[annotated], 0.95), 1)
    usable = annotated[root_counts[annotated] <= max_roots]
    keys = sentence_keys(sentences)
    plan = Plan("joint", _fold_settings(corpus.word_count), threads=threads)
    runs = Runs(plan, checkpoint=None, resume=False)
    for number, fold in enumerate(split_folds(len(annotated), _FOLDS), 1):
        held_out = annotated[fold]
        train = usable[~np.isin(keys[usable], keys[held_out])]
        if len(train):
            log.info(f"training model {number} of {_FOLDS}, on {len(train):,} sentences")
            data = Treebank(
                corpus.subset(train), dev=None, files=[], annotated=np.arange(len(train))
            )
            with _quiet("nmst.training"):
                opinions.ask(runs.fold_model(data, corpus.read(held_out)), held_out)


def _fold_settings(word_count: int) -> dict[str, Any]:
    """15 epochs at 10,000 words, and 4 at 200,000."""
    epochs = round(15 * (10_000 / word_count) ** 0.45)
    return _FOLD_SETTINGS | {"epochs": min(max(epochs, 2), 40)}


@contextmanager
def _quiet(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
