"""Which sentences make up each document, in a stream that holds only some of either."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    """The sentences of a part from `first` up to `stop` are of this document."""

    record: Record
    first: int
    stop: int
    opens: bool
    closes: bool


@dataclass(frozen=True, eq=False)
class Part:
    sentences: Sentences | None  # None if the pieces are all empty
    pieces: list[Piece]

    @classmethod
    def joined(cls, parts: Sequence["Part"]) -> "Part":
        """Several small parts as one, to be annotated in one call. They must share a layout."""
        pieces, before = [], 0
        for part in parts:
            for record, first, stop, opens, closes in part.pieces:
                pieces.append(Piece(record, before + first, before + stop, opens, closes))
            before += 0 if part.sentences is None else len(part.sentences)
        chunks = [part.sentences for part in parts if part.sentences is not None]
        return cls(Sentences.concatenate(chunks) if chunks else None, pieces)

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
        pieces = [
            piece._replace(first=int(first), stop=int(stop))
            for piece in self.pieces
            for first, stop in [kept.searchsorted([piece.first, piece.stop])]
        ]
        return Part(self.sentences.select(kept) if len(kept) else None, pieces)

    def before(self, sentence: int) -> "Part":
        """Cut off at this sentence. The document that it is of stays open, if it has begun."""
        pieces = [
            piece._replace(stop=min(piece.stop, sentence), closes=piece.stop <= sentence)
            for piece in self.pieces
            if piece.first < sentence or piece.stop <= sentence
        ]
        return Part(self.sentences, pieces).select(np.arange(sentence))

    def runs(self, word_cost: int, copies: int) -> Iterator["Part"]:
        """Cut as by `minibatches`, but larger if several models will each get a share."""
        if self.sentences is None or len(self.sentences) == 1:
            yield self
            return
        start, end = 0, len(self.sentences)
        for run in minibatches(self.sentences, word_cost, copies, scale=len(self.by_model())):
            stop = start + len(run)
            if len(run) == end:
                yield self
                return
            pieces = [
                Piece(
                    record, max(first - start, 0), min(last, stop) - start,
                    opens and first >= start, closes and last <= stop,
                )
                for record, first, last, opens, closes in self.pieces
                if (first < stop or stop == end) and (last > start or first >= start)
            ]  # fmt: skip
            yield Part(run, pieces)
            start = stop


def one_document(record: Record, chunks: Iterable[Sentences]) -> Iterator[Part]:
    opens = True
    for chunk in chunks:
        yield Part(chunk, [Piece(record, 0, len(chunk), opens, False)])
        opens = False
    yield Part(None, [Piece(record, 0, 0, opens, True)])


def marked_documents(name: str, chunks: Iterable[Sentences]) -> Iterator[Part]:
    """A column file's, by `# newdoc`. One without an id is named by the file and its line."""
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
    """Why a string is no text, if it is none."""
    if text.isascii() or not (found := _SURROGATE.search(text)):
        return None
    return (
        f"holds a lone surrogate, U+{ord(found.group()):04X}, at character {found.start():,}: "
        "half of an emoji, or a byte that was not decoded"
    )


def id_fault(id: str) -> str | None:
    """Why a string cannot stand in `# newdoc id`, if it cannot."""
    if not id.strip():
        return "is empty"
    if len(id) > MAX_ID_CHARACTERS:
        return f"is longer than the limit of {MAX_ID_CHARACTERS:,} characters"
    if id.splitlines() != [id]:
        return f"{id[:60]!r} holds a line break"
    return text_fault(id)
