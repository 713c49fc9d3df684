"""Reads treebanks, and checks all of them before any training."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Sentences
from nmst.core.type_counts import TypeCounts
from nmst.errors import InputError
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.heads import head_faults
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName, source_name
from nmst.training.folds import split_folds
from nmst.training.roots import RootCount
from nmst.words.cleaning import cleaned_columns

_LISTED_FAULTS = 20
_TINY_WORDS = 10_000  # a treebank with fewer has no sentence to spare, and is quickly trained twice
_TRIAL_FOLDS = 5  # of which a tiny treebank sets one aside
_MIN_TRIAL_SENTENCES = 10
_HELD_OUT_STRIDE, _MAX_HELD_OUT = 20, 1000  # in sentences, for a larger treebank
_MAX_OVERLAP = 0.3  # of the dev words. Some is normal: greetings and headings recur

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Treebank:
    train: Corpus
    dev: Sentences | None  # without one, the last epoch is kept
    files: list[dict[str, Any]]  # name and size of each training file
    annotated: Array  # the indices of the sentences of `train` that have arcs
    silver: Corpus | None = None
    # Train and dev together, if `dev` is only for a trial run and the final run learns from both.
    whole: Corpus | None = None

    @property
    def silver_words(self) -> int:
        return 0 if self.silver is None else self.silver.word_count


class _Faults:
    """Counts the bad sentences, and keeps the errors of the first ones."""

    def __init__(self) -> None:
        self.first: list[InputError] = []
        self.count = 0

    def add(self, error: InputError) -> None:
        self.count += 1
        # Errors do not arrive in the order of their lines, so keep more than will be listed.
        if len(self.first) < 100 * _LISTED_FAULTS:
            self.first.append(error)

    def raise_if_any(self) -> None:
        if not self.count:
            return
        sources = list(dict.fromkeys(error.source for error in self.first))
        self.first.sort(key=lambda error: (sources.index(error.source), error.line or 0))
        first, *others = self.first[:_LISTED_FAULTS]
        lines = [first.cause, *map(str, others)]
        if self.count > _LISTED_FAULTS:
            lines.append(f"{self.count:,} bad sentences; the first {_LISTED_FAULTS} are listed")
        elif others:
            lines.append(f"{self.count:,} bad sentences")
        raise InputError("\n".join(lines), first.source, first.line)


def read_treebank(
    paths: Sequence[PathName],
    dev: PathName | None,
    format: str | None,
    *,
    partial: bool,
    encoding: str | None = None,
    holds_out: bool = True,
) -> Treebank:
    """Reads the training and dev files. Raises one error that lists their bad sentences.

    With `partial`, words may lack HEAD or DEPREL. With `holds_out` and no `dev`, some training
    sentences are set aside as the dev set.
    """
    faults, roots = _Faults(), RootCount()
    sizes, has_arcs = [], []

    def chunks() -> Iterator[Sentences]:
        for path in paths:
            size: Counter[str] = Counter()
            for chunk in _read(path, format, encoding, partial, faults):
                size.update(sentences=len(chunk), words=chunk.word_count)
                blank = chunk.column("head").is_blank()
                has_arcs.append(~np.logical_and.reduceat(blank, chunk.offsets[:-1]))
                roots.add(chunk)
                yield chunk
            sizes.append({"name": os.path.basename(source_name(path)), **size})

    train = Corpus(chunks())
    dev_chunks = [] if dev is None else list(_read(dev, format, encoding, partial, faults))
    faults.raise_if_any()
    kept = _short_enough(train, source_name(paths[0]))
    kept = np.setdiff1d(kept, roots.sentences_to_drop())
    train = train.subset(kept)
    annotated = np.flatnonzero(np.concatenate(has_arcs)[kept])
    _report_partial_trees(train.type_counts)
    data = Treebank(train, None, sizes, annotated)
    if dev is None:
        return _with_held_out(data) if holds_out else data
    dev_sentences = Sentences.concatenate(dev_chunks)
    _refuse_overlap(train, dev_sentences, source_name(dev))
    return replace(data, dev=dev_sentences)


def _read(
    path: PathName, format: str | None, encoding: str | None, partial: bool, faults: _Faults
) -> Iterator[Sentences]:
    faults_before, has_arcs, first_line = faults.count, False, None
    # Kept apart, so that a file with no heads at all gets one error, not one for each sentence.
    head_errors = _Faults()
    for chunk in read_file(path, format, faults.add, encoding=encoding):
        first_line = first_line or int(chunk.lines[0])
        heads = chunk.column("head")
        has_arcs = has_arcs or not heads.is_blank().all()
        for fault in head_faults(chunk, heads.numbers(), partial=partial).values():
            head_errors.add(fault)
        yield chunk.with_columns(cleaned_columns(chunk, "form", "lemma"))
    if has_arcs:
        faults.first += head_errors.first
        faults.count += head_errors.count
    elif first_line:
        faults.add(InputError("no HEAD, here or on any other word", source_name(path), first_line))
    elif faults.count == faults_before:
        faults.add(InputError("no sentences", source_name(path)))


def _short_enough(train: Corpus, source: str) -> Array:
    """The indices of the sentences that are not too long to train on."""
    kept = np.flatnonzero(train.lengths <= MAX_MATRIX_WORDS)
    if not len(kept):
        cause = f"every sentence has over {MAX_MATRIX_WORDS:,} words, the limit for training"
        raise InputError(cause, source)
    if huge := len(train) - len(kept):
        log.warning(f"left out {huge:,} sentence(s) of over {MAX_MATRIX_WORDS:,} words")
    return kept


def _report_partial_trees(train: TypeCounts) -> None:
    without_head = train.counts @ (train.sides < 0)
    without_label = train.counts @ train.column("deprel").is_blank()
    if without_head or without_label:
        log.info(
            f"partial trees: of {train.counts.sum():,.0f} words, {without_head:,.0f} have no HEAD "
            f"and {without_label:,.0f} no DEPREL; training leaves those open"
        )


def _with_held_out(data: Treebank) -> Treebank:
    whole, annotated = data.train, data.annotated
    if len(annotated) < _MIN_TRIAL_SENTENCES:
        log.info("no --dev, and too few sentences to set any aside: dev scores are on TRAIN itself")
        return data
    is_tiny = whole.lengths[annotated].sum() < _TINY_WORDS
    if is_tiny:
        held = annotated[split_folds(len(annotated), _TRIAL_FOLDS)[-1]]
    else:
        stride = min(max(_HELD_OUT_STRIDE, len(annotated) // _MAX_HELD_OUT), len(annotated))
        held = annotated[stride - 1 :: stride]
    purpose = "for a trial run" if is_tiny else "to pick an epoch"
    log.info(f"no --dev: set aside {len(held):,} of {len(whole):,} sentences {purpose}")
    rest = np.delete(np.arange(len(whole)), held)
    return replace(
        data,
        train=whole.subset(rest),
        dev=whole.read(held),
        annotated=np.flatnonzero(np.isin(rest, annotated)),
        whole=whole if is_tiny else None,
    )


def _refuse_overlap(train: Corpus, dev: Sentences, source: str) -> None:
    train_keys = np.concatenate([sentence_keys(window) for window in train.windows()])
    is_repeat = np.isin(sentence_keys(dev), train_keys)
    if dev.lengths[is_repeat].sum() > _MAX_OVERLAP * dev.word_count:
        raise InputError(
            f"{is_repeat.sum():,} of its {len(dev):,} sentences are in the training data too, "
            "which would make the scores and the probabilities too high; give other sentences, "
            "or leave out --dev",
            source,
            int(dev.lines[dev.offsets[is_repeat.argmax()]]),
        )


def sentence_keys(sentences: Sentences) -> Array:
    """A hash of each sentence's forms, in their order."""
    starts = sentences.offsets[:-1]
    positions = np.arange(sentences.word_count) - starts.repeat(sentences.lengths)
    weights = HASH_MULTIPLIER ** positions.astype(np.uint64)
    return np.add.reduceat(sentences.column("form").hashes() * weights, starts)
