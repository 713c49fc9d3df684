"""Which sentences belong to which document, while both stream past in batches."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.errors import InputError

MAX_ID_CHARACTERS = 4096
_SURROGATE = re.compile("[\ud800-\udfff]")
_NEWDOC = re.compile(rb"#(?<![^\n]#)[ \t]*newdoc\b")


class BadDocument(InputError):
    """A fault for which `--on-error skip` leaves out a whole document."""


class Record(NamedTuple):
    """A document before it is parsed."""

    id: str | None
    text: str = ""  # unless it is a file, which is never all in memory
    line: int = 0
    json: bytes | None = None  # the object that held it
    fields: Mapping[str, Any] = {}  # the other fields of that object
    model: int = 0  # which of a run's models parses it
    language: str | None = None  # its code, if it is known


class Piece(NamedTuple):
    """What a part holds of one document: its sentences from `first` up to `stop`."""

    record: Record
    first: int
    stop: int
    opens: bool  # the document begins here
    closes: bool  # it ends here


@dataclass(frozen=True, eq=False)
class Part:
    """A batch of sentences with their documents: many short ones, or some of a long one."""

    sentences: Sentences | None  # None if the pieces are all empty
    pieces: list[Piece]

    @cached_property
    def piece_of_sentence(self) -> Array:
        counts = [piece.stop - piece.first for piece in self.pieces]
        return np.arange(len(counts)).repeat(counts)

    def by_model(self) -> dict[int, Array]:
        """For each model that some sentences go to, their indices."""
        used = dict.fromkeys(p.record.model for p in self.pieces if p.first < p.stop)
        if self.sentences is None or len(used) == 1:
            return {model: np.arange(self.pieces[-1].stop) for model in used}
        models = np.array([piece.record.model for piece in self.pieces])[self.piece_of_sentence]
        return {model: np.flatnonzero(models == model) for model in used}

    def select(self, kept: Array) -> "Part":
        """With only these sentences, whose indices are sorted."""
        assert self.sentences is not None
        pieces = []
        for piece in self.pieces:
            first, stop = kept.searchsorted([piece.first, piece.stop]).tolist()
            pieces.append(piece._replace(first=first, stop=stop))
        return Part(self.sentences.select(kept) if len(kept) else None, pieces)

    def before(self, sentence: int) -> "Part":
        """The part up to this sentence. Its document stays open, if it has begun."""
        pieces = [
            piece._replace(stop=min(piece.stop, sentence), closes=piece.stop <= sentence)
            for piece in self.pieces
            if piece.first < sentence or piece.stop <= sentence
        ]
        return Part(self.sentences, pieces).select(np.arange(sentence))

    def minibatches(self, word_cost: int, copies: int) -> Iterator["Part"]:
        """Cut as by `minibatches`, but larger if several models will each get a share."""
        if self.sentences is None or len(self.sentences) == 1:
            yield self
            return
        start = 0
        for batch in minibatches(self.sentences, word_cost, copies, scale=len(self.by_model())):
            stop = start + len(batch)
            yield self if batch is self.sentences else Part(batch, self._pieces_in(start, stop))
            start = stop

    def _pieces_in(self, start: int, stop: int) -> list[Piece]:
        """An empty piece goes with the sentences after it, or else with the last."""
        is_last = self.sentences is not None and stop == len(self.sentences)
        pieces = []
        for piece in self.pieces:
            lies_before = piece.stop <= start and piece.first < start
            lies_after = piece.first >= stop and not is_last
            if not (lies_before or lies_after):
                first, last = max(piece.first, start), min(piece.stop, stop)
                opens = piece.opens and first == piece.first
                closes = piece.closes and last == piece.stop
                pieces.append(Piece(piece.record, first - start, last - start, opens, closes))
        return pieces


def one_document(record: Record, chunks: Iterable[Sentences]) -> Iterator[Part]:
    opens = True
    for chunk in chunks:
        yield Part(chunk, [Piece(record, 0, len(chunk), opens, False)])
        opens = False
    yield Part(None, [Piece(record, 0, 0, opens, True)])


def marked_documents(name: str, chunks: Iterable[Sentences]) -> Iterator[Part]:
    """Splits a column file at `# newdoc`. A document with no id is named by the file and line."""
    record, opens = Record(name), True
    for chunk in chunks:
        pieces, first = [], 0
        for sentence in dict.fromkeys(chunk.comments.holding(_NEWDOC).tolist()):
            id = chunk.comment(sentence, "newdoc id") or chunk.comment(sentence, "newdoc_id")
            if sentence or not opens:
                pieces.append(Piece(record, first, sentence, opens, True))
                line = int(chunk.lines[chunk.offsets[sentence]])
                record = Record(id or f"{name}:{line}", line=line)
            else:
                record = Record(id or name)
            first, opens = sentence, True
        yield Part(chunk, [*pieces, Piece(record, first, len(chunk), opens, False)])
        opens = False
    yield Part(None, [Piece(record, 0, 0, opens, True)])


def text_fault(text: str) -> str | None:
    """The reason why a string cannot be written as UTF-8, if there is one."""
    if text.isascii() or not (found := _SURROGATE.search(text)):
        return None
    return (
        f"holds a lone surrogate, U+{ord(found.group()):04X}, at character {found.start():,}: "
        "half of an emoji, or a byte that was not decoded"
    )


def id_fault(id: str) -> str | None:
    """The reason why a string cannot be a `# newdoc id`, if there is one."""
    if not id.strip():
        return "is empty"
    if len(id) > MAX_ID_CHARACTERS:
        return f"is longer than the limit of {MAX_ID_CHARACTERS:,} characters"
    if id.splitlines() != [id]:
        return f"{id[:60]!r} holds a line break"
    return text_fault(id)
