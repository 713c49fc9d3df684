"""The columns of a table with a row for each word, as CSV, Parquet and pandas have it."""

from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.formats.documents import Part
from nmst.formats.jsonl.fields import as_text
from nmst.formats.outputs import OutputFields
from nmst.formats.word_columns import Column, comment_column, word_columns

HEAD_FIELDS = ("form", "lemma", "upos")  # a row has these of the word's head too
_NUMBER_TYPES = {
    "id": np.int32, "head": np.int32, "start": np.int64, "end": np.int64,
    "head_prob": np.float32, "label_prob": np.float32,
}  # fmt: skip


def column_types(fields: OutputFields) -> dict[str, type]:
    """By name, in order. A type is str, or one that numpy takes."""
    types: dict[str, type] = {name: _NUMBER_TYPES.get(name, str) for name in _own_names(fields)}
    types["doc_id"] = fields.id_type
    return types | {name: fields.document_fields[key] for key, name in _field_names(fields).items()}


def table_columns(part: Part, predictions: Predictions, fields: OutputFields) -> list[Column]:
    """In the order of `column_types`."""
    sentences = predictions.sentences
    columns = word_columns(predictions, fields.confidence, fields.deps)
    sentence_of_word = np.arange(len(sentences)).repeat(sentences.lengths)
    columns["sent_id"] = _taken(comment_column(sentences, "sent_id"), sentence_of_word)

    heads = np.asarray(columns["head"].values)
    has_head = (heads > 0) & ~columns["head"].missing
    head_rows = (sentences.offsets[sentence_of_word] + heads - 1) * has_head
    for name in HEAD_FIELDS:
        values, missing = _taken(columns[name], head_rows)
        columns[f"head_{name}"] = Column(values, missing | ~has_head)

    document_of_word = part.piece_of_sentence[sentence_of_word]
    for name, column in _document_columns(part, fields).items():
        columns[name] = _taken(column, document_of_word)
    return [columns[name] for name in column_types(fields)]


def _own_names(fields: OutputFields) -> list[str]:
    names = ["doc_id", "sent_id", "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel"]
    names += ["deps"] if fields.deps else []
    names += ["start", "end"]
    names += ["head_prob", "label_prob"] if fields.confidence else []
    return [*names, *(f"head_{name}" for name in HEAD_FIELDS), "lang"]


def _field_names(fields: OutputFields) -> dict[str, str]:
    """The column of each key. SQL ignores case, so `Form` clashes with `form` too."""
    taken, names = set(_own_names(fields)), {}
    for key in fields.document_fields:
        if key == "lang":  # which takes the place of ours
            continue
        name = as_text(key)
        while name.lower() in taken or not name:
            name = f"meta_{name}"
        taken.add(name.lower())
        names[key] = name
    return names


def _document_columns(part: Part, fields: OutputFields) -> dict[str, Column]:
    """With a row for each piece of the part."""
    records = [piece.record for piece in part.pieces]
    columns = {
        "doc_id": _column([record.id for record in records], fields.id_type),
        "lang": _column([record.fields.get("lang") or record.language for record in records], str),
    }
    for key, name in _field_names(fields).items():
        values = [record.fields.get(key) for record in records]
        columns[name] = _column(values, fields.document_fields[key])
    return columns


def _column(values: list[Any], kind: type) -> Column:
    missing = np.array([value is None for value in values], bool)
    if kind is str:
        return Column(Strings.from_list("" if v is None else as_text(v) for v in values), missing)
    return Column(np.array([kind(value or 0) for value in values], kind), missing)


def _taken(column: Column, rows: Array) -> Column:
    return Column(column.values[rows], column.missing[rows])
