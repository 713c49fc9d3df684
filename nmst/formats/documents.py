"""Which sentences make up each document, in a stream that holds only some of either."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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
    model: int = 0  # which of a run's models parses it


class Piece(NamedTuple):
    """The sentences of a part from `first` up to `stop` are of this document."""

    record: Record
    first: int
    stop: int
    opens: bool
    closes: bool  # one that opens with no sentence also closes


@dataclass(frozen=True, eq=False)
class Part:
    sentences: Sentences | None  # None if the pieces are all empty
    pieces: list[Piece]

    def runs(self, word_cost: int, copies: int) -> Iterator["Part"]:
        """Cut as by `minibatches`."""
        if self.sentences is None or len(self.sentences) == 1:
            yield self
            return
        start, end = 0, len(self.sentences)
        for run in minibatches(self.sentences, word_cost, copies):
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
                id = id or f"{name}:{chunk.lines[chunk.offsets[sentence]]}"
            record, first, opens = Record(id or name), sentence, True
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
