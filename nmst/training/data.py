"""Reads treebanks, and checks all of them before any training."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Sentences
from nmst.core.type_counts import TypeCounts
from nmst.errors import InputError
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.heads import head_faults
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName, source_name
from nmst.training.roots import RootCount
from nmst.words.cleaning import cleaned_columns

_LISTED_FAULTS = 20
_HELD_OUT_SHARE = 20  # one sentence in this many
_MAX_HELD_OUT = 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Treebank:
    train: Corpus
    dev: Sentences
    files: list[dict[str, Any]]  # name and size of each training file
    silver: Corpus | None = None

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
) -> Treebank:
    """With `partial`, words may lack HEAD or DEPREL. Raises one error that lists all faults."""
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
    if dev_chunks:
        dev_sentences = Sentences.concatenate(dev_chunks)
    else:
        held = _held_out(kept[np.concatenate(has_arcs)[kept]], len(kept))
        dev_sentences, kept = train.read(held if len(held) else kept), np.setdiff1d(kept, held)
    train = train.subset(kept)
    _report_gaps(train.type_counts)
    return Treebank(train, dev_sentences, sizes)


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


def _held_out(annotated: Array, total: int) -> Array:
    stride = max(_HELD_OUT_SHARE, len(annotated) // _MAX_HELD_OUT)
    if len(held := annotated[stride - 1 :: stride]):
        log.info(f"no --dev: set aside {len(held):,} of {total:,} sentences to pick an epoch")
    else:
        log.info("no --dev, and too few sentences to set any aside: dev scores are on TRAIN itself")
    return held
