"""What a writer of `parse` does, and the one for column files."""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from io import BufferedIOBase
from typing import Any

from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.formats import OUTPUTS
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.documents import Part
from nmst.formats.jsonl.fields import meta_comments


@dataclass(frozen=True)
class OutputFields:
    """The fields that not every output has. They are settled before the first is written."""

    confidence: bool = False
    deps: bool = False
    id_type: type = str  # of a table's `doc_id`
    document_fields: dict[str, type] = field(default_factory=dict)  # a table's, from JSON lines


class Writer(ABC):
    def __init__(self, stream: BufferedIOBase, fields: OutputFields):
        self.stream, self.fields = stream, fields

    @staticmethod
    @abstractmethod
    def render(part: Part, predictions: Predictions, fields: OutputFields) -> Any:
        """All the work that needs no other part. Workers do it, so the result must pickle."""

    @abstractmethod
    def write(self, part: Part, rendered: Any) -> None:
        """Called in input order. A part with no sentences has None for `rendered`."""

    def close(self) -> None:  # noqa: B027
        """Write what is held back. The stream stays open."""


class ColumnWriter(Writer):
    _has_begun = False

    @staticmethod
    def render(part: Part, predictions: Predictions, fields: OutputFields) -> bytes:
        return to_bytes(with_document_comments(part, predictions))

    def write(self, part: Part, rendered: bytes) -> None:
        if part.sentences is not None:
            self.stream.write(b"" if self._has_begun else part.sentences.layout.header)
            self.stream.write(rendered)
            self._has_begun = True


def with_document_comments(part: Part, predictions: Predictions) -> Predictions:
    """For CoNLL-U made from text: adds `# lang`, and a JSON line's fields as `# meta::KEY`."""
    sentences = part.sentences
    if sentences is None or sentences.spans is None:
        return predictions
    if not any(piece.record.model or piece.record.fields for piece in part.pieces):
        return predictions
    comments: list[str] = []
    for record, first, stop, opens, _ in part.pieces:
        comments += [f"# lang = {record.language}\n" if record.model else ""] * (stop - first)
        if opens and record.fields and first < stop:
            comments[first] += meta_comments(record.fields)
    added = Strings.from_list(comments)[predictions.sentence_of_tree]
    return replace(predictions, added_comments=added)


def writer_for(output: str) -> type[Writer]:
    module, _, name = OUTPUTS[output].rpartition(".")
    return getattr(importlib.import_module(f"nmst.formats.{module}"), name)
