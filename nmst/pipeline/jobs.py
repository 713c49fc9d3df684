"""What a worker does with a part, on a thread, in another process or on a cluster."""

from dataclasses import dataclass, replace
from typing import Any

from nmst.core.arrays import Array
from nmst.core.sentences import Layout
from nmst.formats.conll.reader import read_stream
from nmst.formats.conll.writer import write
from nmst.formats.documents import Part, Piece
from nmst.formats.outputs import writer_for
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options


def output_of(models: Models, options: Options, part: Part) -> Any:
    predictions = models.annotate(part, options)
    return writer_for(options.to).render(part, predictions, options.output_fields)


@dataclass(frozen=True, eq=False)
class PackedPart:
    """A part, to be sent. Its lines are a third the size of their arrays, and quick to scan."""

    lines: bytes
    layout: Layout
    spans: Array | None
    pieces: list[Piece]

    @classmethod
    def of(cls, part: Part) -> "PackedPart":
        sentences = part.sentences
        assert sentences is not None
        pieces = [p._replace(record=p.record._replace(text="", json=None)) for p in part.pieces]
        return cls(write(sentences), sentences.layout, sentences.spans, pieces)

    def unpacked(self) -> Part:
        (sentences,) = read_stream([self.lines], "", self.layout)
        return Part(replace(sentences, spans=self.spans), self.pieces)
