"""Reads silver trees, which a parser made. Bad sentences are skipped and counted."""

import logging
import re
from collections.abc import Iterator, Sequence

import numpy as np

from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.errors import InputError
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.heads import head_faults
from nmst.formats.conll.predictions import without_alternatives
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName, source_name
from nmst.training.start import forms_of
from nmst.words.cleaning import cleaned_columns
from nmst.words.markup import Markup
from nmst.words.punctuation import StandIns

_NAMED_FAULTS = 5
_MAX_UNKNOWN_SHARE = 0.02  # of the words, whose label the treebank lacks
# Under 0.6, as `parse` writes it: 0.59, 3.2e-05 or 0.
_LOW_CONFIDENCE = re.compile(rb"HeadProb=(?:0\.[0-5]|[\d.]+e-|0(?![.\d]))")

log = logging.getLogger(__name__)


def read_silver(paths: Sequence[PathName], treebank: Corpus) -> Corpus:
    """The files are in UTF-8, as parsers write them, whatever the treebank's encoding."""
    skipped = unknown_labels = 0
    gold, stand_ins = treebank.type_counts, StandIns(forms_of(treebank))
    labels = Vocab.count(gold.column("deprel"))

    def skip(fault: InputError) -> None:
        nonlocal skipped
        skipped += 1
        if skipped <= _NAMED_FAULTS:
            log.warning(f"skipped: {fault}")

    def chunks(path: PathName) -> Iterator[Sentences]:
        nonlocal unknown_labels
        for chunk in without_alternatives(read_file(path, "conllu", skip, choices=())):
            faults = _faults(chunk, gold.single_root)
            for fault in faults.values():
                skip(fault)
            markup = Markup.find(chunk)  # which a parser never sees
            left_out = [*faults, *(markup.markers if markup else ())]
            if len(kept := np.delete(np.arange(len(chunk)), left_out)):
                chunk = chunk.select(kept)
                unknown_labels += int((labels.ids(chunk.column("deprel")) < 0).sum())
                cleaned = chunk.with_columns(cleaned_columns(chunk, "form", "lemma"))
                yield _stripped(stand_ins.applied(cleaned))

    silver = Corpus(chunk for path in paths for chunk in chunks(path))
    if not len(silver):
        cause = f"--silver gives no usable tree; {skipped:,} sentences were skipped"
        raise InputError(cause, source_name(paths[0]))
    log.log(
        logging.WARNING if skipped else logging.INFO,
        f"silver: {len(silver):,} sentences, {silver.word_count:,} words; {skipped:,} skipped",
    )
    if unknown_labels > _MAX_UNKNOWN_SHARE * silver.word_count:
        share = unknown_labels / silver.word_count
        log.warning(
            f"{share:.0%} of the silver words have a label that TRAIN lacks, "
            "so only their heads are learned; is the teacher's treebank of the same kind?"
        )
    return silver


def _faults(chunk: Sentences, single_root: bool) -> dict[int, InputError]:
    faults = head_faults(chunk, chunk.column("head").numbers(), single_root=single_root)
    for huge in np.flatnonzero(chunk.lengths > MAX_MATRIX_WORDS).tolist():
        cause = f"over {MAX_MATRIX_WORDS:,} words, the limit for training"
        faults[huge] = InputError(cause, chunk.source, int(chunk.lines[chunk.offsets[huge]]))
    return faults


def _stripped(chunk: Sentences) -> Sentences:
    """Blanks low-confidence arcs. Also drops MISC, DEPS and comments, which halves the size."""
    blanks = Strings.repeated("_", chunk.word_count)
    columns = {"misc": blanks, "deps": blanks}
    doubted = np.zeros(chunk.word_count, bool)
    doubted[chunk.column("misc").holding(_LOW_CONFIDENCE)] = True
    columns |= {name: chunk.column(name).replaced(doubted, blanks) for name in ("head", "deprel")}
    return chunk.with_columns(columns).without_comments()
