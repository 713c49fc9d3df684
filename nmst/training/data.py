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
_LEAST_FOR_A_TRIAL = 10  # sentences
_HELD_OUT_STRIDE, _MAX_HELD_OUT = 20, 1000  # in sentences, for a larger treebank
_MOST_REPEATED = 0.3  # of the dev words. Greetings and headings recur in any treebank

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Treebank:
    train: Corpus
    dev: Sentences | None  # without one, the last epoch is kept
    files: list[dict[str, Any]]  # name and size of each training file
    annotated: Array  # the sentences of `train` that have arcs
    silver: Corpus | None = None
    whole: Corpus | None = None  # train and dev, if the final model is to learn from both

    @property
    def silver_words(self) -> int:
        return 0 if self.silver is None else self.silver.word_count


class _Faults:
    def __init__(self) -> None:
        self.first: list[InputError] = []
        self.count = 0

    def add(self, error: InputError) -> None:
        self.count += 1
        # A chunk's faults of layout come before its faults of heads, so keep spares to sort.
        if len(self.first) < 100 * _LISTED_FAULTS:
            self.first.append(error)

    def check(self) -> None:
        if not self.count:
            return
        sources = list(dict.fromkeys(error.source for error in self.first))
        self.first.sort(key=lambda error: (sources.index(error.source), error.line or 0))
        first, *others = self.first[:_LISTED_FAULTS]
        lines = [first.cause, *map(str, others)]
        if others:
            shown = f"; the first {_LISTED_FAULTS} are listed" * (self.count > _LISTED_FAULTS)
            lines.append(f"{self.count:,} bad sentences{shown}")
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
    """With `partial`, words may lack HEAD or DEPREL. Raises one error that lists all faults.

    With `holds_out`, some sentences stand in for a missing dev file.
    """
    faults, roots, sizes, has_arcs = _Faults(), RootCount(), [], []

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
    faults.check()
    kept = _without_huge(train, source_name(paths[0]))
    kept = np.setdiff1d(kept, roots.strays())
    train, annotated = train.subset(kept), np.flatnonzero(np.concatenate(has_arcs)[kept])
    _report_gaps(train.type_counts)
    data = Treebank(train, None, sizes, annotated)
    if dev is None:
        return _with_held_out(data) if holds_out else data
    dev_sentences = Sentences.concatenate(dev_chunks)
    _refuse_repeats(train, dev_sentences, source_name(dev))
    return replace(data, dev=dev_sentences)


def _read(
    path: PathName, format: str | None, encoding: str | None, partial: bool, faults: _Faults
) -> Iterator[Sentences]:
    faults_before, has_arcs, line, head_errors = faults.count, False, None, _Faults()
    for chunk in read_file(path, format, faults.add, encoding=encoding):
        heads, line = chunk.column("head"), line or int(chunk.lines[0])
        has_arcs = has_arcs or not heads.is_blank().all()
        for fault in head_faults(chunk, heads.numbers(), partial=partial).values():
            head_errors.add(fault)
        yield chunk.with_columns(cleaned_columns(chunk, "form", "lemma"))
    if has_arcs:
        faults.first += head_errors.first
        faults.count += head_errors.count
    elif line:
        faults.add(InputError("no HEAD, here or on any other word", source_name(path), line))
    elif faults.count == faults_before:
        faults.add(InputError("no sentences", source_name(path)))


def _without_huge(train: Corpus, source: str) -> Array:
    kept = np.flatnonzero(train.lengths <= MAX_MATRIX_WORDS)
    if not len(kept):
        cause = f"every sentence has over {MAX_MATRIX_WORDS:,} words, the limit for training"
        raise InputError(cause, source)
    if huge := len(train) - len(kept):
        log.warning(f"left out {huge:,} sentence(s) of over {MAX_MATRIX_WORDS:,} words")
    return kept


def _report_gaps(train: TypeCounts) -> None:
    heads, labels = (
        train.counts @ (train.sides < 0),
        train.counts @ train.column("deprel").is_blank(),
    )
    if heads or labels:
        log.info(
            f"partial trees: of {train.counts.sum():,.0f} words, {heads:,.0f} have no HEAD "
            f"and {labels:,.0f} no DEPREL; training leaves those open"
        )


def _with_held_out(data: Treebank) -> Treebank:
    whole, annotated = data.train, data.annotated
    if len(annotated) < _LEAST_FOR_A_TRIAL:
        log.info("no --dev, and too few sentences to set any aside: dev scores are on TRAIN itself")
        return data
    if is_tiny := whole.lengths[annotated].sum() < _TINY_WORDS:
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


def _refuse_repeats(train: Corpus, dev: Sentences, source: str) -> None:
    learned = np.concatenate([sentence_keys(window) for window in train.windows()])
    is_repeat = np.isin(sentence_keys(dev), learned)
    if dev.lengths[is_repeat].sum() > _MOST_REPEATED * dev.word_count:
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
