"""From texts in memory to Documents, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nmst.api.documents import Document
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.documents import Part, Piece, Record, text_fault
from nmst.formats.outputs import with_document_comments
from nmst.formats.word_columns import Column, word_columns
from nmst.pipeline.advice import PYTHON_ADVICE
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.ordered import Pool
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import LogReport

_SOURCE = "<texts>"
_FEW_WORDS = 300
_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "start", "end")
_PROBABILITIES = ("head_prob", "label_prob")


class _Parsed(NamedTuple):
    pieces: list[Piece]
    columns: dict[str, list[Any]]
    offsets: list[int]
    blocks: list[bytes]  # each sentence as CoNLL-U, less the line breaks that end it


def documents(
    models: Models, options: Options, texts: Iterable[str], threads: int
) -> Iterator[Document]:
    if isinstance(texts, str | bytes):
        raise InputError("pipe takes many texts; for one, call the parser itself")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # which would give their keys
        raise InputError(f"pipe takes texts, not a {type(texts).__name__}; give its text column")
    return _documents(models, options, texts, Pool(threads))


def _documents(
    models: Models, options: Options, texts: Iterable[str], pool: Pool
) -> Iterator[Document]:
    with LogReport(PYTHON_ADVICE) as report:
        parts = Reader(models, options, report, pool).read_documents(_records(texts), _SOURCE)
        yield from _assemble(pool.map(partial(_parse, models, options), parts))


def _records(texts: Iterable[str]) -> Iterator[Record]:
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            cause = f"text {number} is {repr(text)[:60]}, not a string"
            raise InputError(cause, _SOURCE, number)
        if fault := text_fault(text):
            raise InputError(f"text {number} {fault}", _SOURCE, number)
        yield Record(None, text, number)


def _parse(models: Models, options: Options, part: Part) -> _Parsed:
    names = _COLUMNS + _PROBABILITIES * options.confidence + ("deps",) * options.enhanced
    if part.sentences is None:
        return _Parsed(part.pieces, {name: [] for name in names}, [0], [])
    predictions = with_document_comments(part, models.annotate(part, options))
    columns = word_columns(predictions, options.confidence, options.enhanced)
    is_large = part.sentences.word_count > _FEW_WORDS
    lists = {name: _to_list(columns[name], is_large and name != "form") for name in names}
    blocks = to_bytes(predictions).split(b"\n\n")
    return _Parsed(part.pieces, lists, part.sentences.offsets.tolist(), blocks)


def _to_list(column: Column, repeats: bool) -> list[Any]:
    values, missing = column
    if repeats and isinstance(values, Strings):  # one object for each distinct value
        types, indices = values.distinct()
        indices[missing] = -1
        return np.array([*types.to_list(), None], object).take(indices).tolist()
    listed: list[Any] = values.to_list() if isinstance(values, Strings) else values.tolist()
    for row in missing.nonzero()[0].tolist():
        listed[row] = None
    return listed


def _assemble(parts: Iterable[_Parsed]) -> Iterator[Document]:
    for part in parts:
        for record, first, stop, opens, closes in part.pieces:
            start, end = part.offsets[first], part.offsets[stop]
            if opens:
                columns = {name: column[start:end] for name, column in part.columns.items()}
                offsets, blocks = [0], []
            else:
                for name, column in part.columns.items():
                    columns[name] += column[start:end]
            shift = offsets[-1] - start
            offsets += [offset + shift for offset in part.offsets[first + 1 : stop + 1]]
            blocks += part.blocks[first:stop]
            if closes:
                conllu = b"\n\n".join([*blocks, b""])
                yield Document(record.text, columns, offsets, conllu, record.language)
