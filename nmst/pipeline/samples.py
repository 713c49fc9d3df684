"""Reads ahead in a stream for the start of a document, by which its model is chosen."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from nmst.core.arrays import offsets_of
from nmst.formats.documents import Part, Piece, Record
from nmst.formats.text.windows import PAUSE
from nmst.languages.detection import SAMPLE_CHARACTERS

Item = TypeVar("Item")
# Whether more of the input arrives within so many seconds.
HasMore = Callable[[float], bool]

# A program at the other end of a silent pipe may be waiting for our answer, so what has arrived
# must then serve as the sample. Only the first wait is long, since each one delays that program.
_FIRST_WAIT_SECONDS, _LATER_WAIT_SECONDS = 0.5, 0.02
_PARAGRAPH_END = re.compile(r"\S[^\S\r\n]*(?:\r\n?+|\n)[^\S\r\n]*[\r\n]")
_LINE_END = re.compile(r"\S[^\S\r\n]*[\r\n]")
_SAMPLE_WORDS = SAMPLE_CHARACTERS // 2  # each has a character and a space, at the least


class _Lookahead(Generic[Item]):
    """An iterator whose next items can be seen early. An error still comes in its turn."""

    def __init__(self, items: Iterable[Item]):
        self._items, self._seen = iter(items), deque[Item]()
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[Item]:
        while self._seen or self._read():
            yield self._seen.popleft()
        if self._error is not None:
            raise self._error

    def peek(self, may_read: Callable[[], bool] = lambda: True) -> Iterator[Item]:
        yield from list(self._seen)
        while may_read() and self._read():
            yield self._seen[-1]

    def _read(self) -> bool:
        try:
            self._seen.append(next(self._items))
        except StopIteration:
            return False
        except Exception as error:
            self._items, self._error = iter(()), error
            return False
        return True


def text_sample(
    blocks: Iterable[bytes], has_more: HasMore, *, by_line: bool
) -> tuple[str, Iterable[bytes]]:
    """The start of a text, and all of its blocks."""
    stream, sample = _Lookahead(blocks), ""
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    passage_end = _LINE_END if by_line else _PARAGRAPH_END
    for block in stream.peek():
        if block == PAUSE and passage_end.search(sample) and not has_more(_FIRST_WAIT_SECONDS):
            break
        sample += decoder.decode(block[: 4 * SAMPLE_CHARACTERS + 4])
        if len(sample) >= SAMPLE_CHARACTERS:
            break
    # A file with NUL bytes is about to be refused, and has no language to warn of.
    return "" if "\0" in sample else sample, stream


def with_models(
    parts: Iterable[Part],
    assign: Callable[[list[Record], list[str], bool], list[Record]],
    has_more: HasMore,
    *,
    samples_all: bool,
) -> Iterator[Part]:
    """The parts of a column file, with a model chosen for each document.

    `assign` takes records, their samples of text, and whether they are the input's first. Unless
    `samples_all`, the samples are empty after the first part.
    """
    stream, is_start = _Lookahead(parts), True
    current = Record(None)
    for part in stream:
        opening = [piece for piece in part.pieces if piece.opens]
        samples = _first_words(part, opening) if samples_all or is_start else [""] * len(opening)
        if samples_all and opening and not opening[-1].closes:
            wait = _FIRST_WAIT_SECONDS if is_start else _LATER_WAIT_SECONDS
            samples[-1] = _completed(samples[-1], stream, has_more, wait)
        records = iter(assign([piece.record for piece in opening], samples, is_start))
        pieces, is_start = [], False
        for piece in part.pieces:
            current = next(records) if piece.opens else current
            pieces.append(piece._replace(record=current))
        yield Part(part.sentences, pieces)


def _completed(sample: str, stream: _Lookahead[Part], has_more: HasMore, wait: float) -> str:
    """The sample of a document that goes on in later parts."""
    if len(sample) >= SAMPLE_CHARACTERS:
        return sample
    for part in stream.peek(lambda: has_more(wait)):
        sample += _first_words(part, part.pieces[:1])[0]
        if part.pieces[0].closes or len(sample) >= SAMPLE_CHARACTERS:
            break
    return sample


def _first_words(part: Part, pieces: list[Piece]) -> list[str]:
    """Those of each piece, with a space after each word."""
    if part.sentences is None or not pieces:
        return [""] * len(pieces)
    starts, stops = part.sentences.offsets[np.array([(p.first, p.stop) for p in pieces]).T]
    stops = np.minimum(stops, starts + _SAMPLE_WORDS)
    forms = part.sentences.column("form")[: stops[-1]]
    text, places = forms.lines().replace(b"\n", b" "), offsets_of(forms.sizes + 1)
    spans = zip(places[starts].tolist(), places[stops].tolist(), strict=True)
    return [text[start:stop].decode() for start, stop in spans]
