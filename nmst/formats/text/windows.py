"""Cuts a stream of text into windows of whole passages: paragraphs, or lines."""

import codecs
import re
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import CharacterClasses, code_points
from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.errors import InputError
from nmst.machine.encodings import not_utf8
from nmst.machine.files import PathName, is_pipe, read_blocks

# Even if all of it is escaped white space, a window makes no line of over 1 MB.
WINDOW_CHARACTERS = 1 << 17
PAUSE = b""  # a block that says that no more input has arrived yet

_HEAD_CHARACTERS = 1 << 14  # what tells the kind of file
_PAUSE_SECONDS = 0.02
_BYTE_ORDER_MARK = "\ufeff"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the decoder gives surrogates for bad bytes
_WORD_LINE = re.compile(r"^1(?=.*\t_)(?:\t[^\t\n]+){9,}", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")


def is_space(character: str) -> bool:
    """Files joined by `cat` leave their byte-order marks in the text."""
    return character.isspace() or character == _BYTE_ORDER_MARK


_SPACES = CharacterClasses(lambda character: 1 + is_space(character))


def text_blocks(
    path: PathName, advance: Callable[[int], None] | None = None, encoding: str | None = None
) -> Iterator[bytes]:
    """A file's bytes, with a PAUSE whenever a pipe falls silent."""
    may_pause = is_pipe(path)
    can_ask = path == "-" and sys.platform != "win32"
    for block in read_blocks(path, WINDOW_CHARACTERS, advance, encoding):
        yield block
        if may_pause and not (can_ask and select.select([sys.stdin], [], [], _PAUSE_SECONDS)[0]):
            yield PAUSE


@dataclass(frozen=True, eq=False)
class Window:
    """Passages end to end. Each holds the blank lines before it, and the break after it."""

    text: str
    offset: int  # characters of the input before it
    first_line: int
    line_ends: Array
    passage_ends: Array
    run_starts: Array  # of the runs of characters between white space
    run_ends: Array
    is_cut: bool  # it is the start of one passage that is too long
    faults: list[tuple[int, str]]  # where a byte was no text, and why; U+FFFD stands there

    def lines(self, positions: Array | int) -> Array:
        return np.asarray(self.first_line + self.line_ends.searchsorted(positions))


class TextBuffer:
    """Where a window starts and ends depends on the text and its pauses, never on the blocks."""

    def __init__(self, source: str, warn: Warn, *, by_line: bool):
        self._source, self._warn, self._by_line = source, warn, by_line
        self._text, self._start = "", 0
        self.offset, self._line = 0, 1
        self._dropping_line = self._has_warned = self._is_decoded = False

    def windows(self, blocks: Iterable[bytes]) -> Iterator[Window | None]:
        """The caller must `consume` some of each window. What is left starts the next.

        None follows the windows that came before a PAUSE.
        """
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        marks, is_start = 0, True
        for block in chain(blocks, [None]):
            self._text = self._text[self._start :] + decoder.decode(block or b"", block is None)
            self._start = 0
            if is_start:  # one mark belongs to the encoding; any more count as characters
                text = self._text.lstrip(_BYTE_ORDER_MARK)
                marks += len(self._text) - len(text)
                self._text, self.offset, is_start = text, max(marks - 1, 0), not text
            yield from self._windows(WINDOW_CHARACTERS if block else 0, is_last=block is None)
            if block == PAUSE:
                yield None

    def string_windows(self, text: str) -> Iterator[Window]:
        """As `windows`, for all of a text that is known to be one, whatever it holds."""
        self._text, self._is_decoded = text, True
        return self._windows(0, is_last=True)

    def _windows(self, held_back: int, *, is_last: bool) -> Iterator[Window]:
        while len(self._text) - self._start > held_back:
            before = self.offset
            if self._dropping_line:
                self._drop_to_line_end()
            elif window := self._next_window(is_last=is_last):
                yield window
            if self.offset == before:
                break

    def consume(self, window: Window, characters: int) -> None:
        self._line = int(window.lines(characters))
        self._advance(characters)

    def drop_line(self, window: Window) -> None:
        """Pass over the line that this window cuts."""
        self.consume(window, int(window.run_ends[-1]))
        self._dropping_line = True

    def _advance(self, characters: int) -> None:
        self._start += characters
        self.offset += characters

    def _drop_to_line_end(self) -> None:
        found = _LINE_END.search(self._text, self._start)
        if found and (found.group() != "\r" or found.end() < len(self._text)):
            self._line += 1
            self._dropping_line = False
            self._advance(found.end() - self._start)
        else:  # an LF may yet follow a CR
            self._advance((found.start() if found else len(self._text)) - self._start)

    def _next_window(self, *, is_last: bool) -> Window | None:
        text = self._text[self._start : self._start + WINDOW_CHARACTERS + 1]
        is_full = len(text) > WINDOW_CHARACTERS
        bad = [] if self._is_decoded else list(_NOT_TEXT.finditer(text))
        if bad:
            text = _NOT_TEXT.sub("\ufffd", text)
        codes = code_points(text)
        is_line_end = codes == ord("\n")
        is_line_end[:-1] |= (codes[:-1] == ord("\r")) & ~is_line_end[1:]
        line_ends = is_line_end.nonzero()[0]
        if not self._is_decoded:
            self._check_kind(text, bad, line_ends)
        solid = np.concatenate([[False], _SPACES.of(text) == 1, [False]])
        starts, ends = (solid[1:] != solid[:-1]).nonzero()[0].reshape(-1, 2).T.copy()

        lead = int(starts[0]) if len(starts) else len(text)
        if lead > WINDOW_CHARACTERS // 2:
            self._drop_space(WINDOW_CHARACTERS // 2, line_ends)
            return None
        if not len(starts):
            return None
        breaks = line_ends
        if len(line_ends):
            is_filled = np.diff(starts.searchsorted(line_ends), prepend=0) > 0
            breaks = 1 + line_ends[is_filled if self._by_line else 1 + _falls(is_filled)]
        if is_last and not is_full:
            breaks = np.concatenate([breaks[breaks <= starts[-1]], [len(text)]])
        elif is_full and len(breaks) > 1:  # the end of the input may follow the last
            breaks = breaks[breaks <= starts[-1]]
        is_cut = not len(breaks)
        if is_cut and not is_full:
            return None
        if is_cut:  # a token that ends at the cut keeps the space after it
            ends_in_space = ends[-1] == WINDOW_CHARACTERS
            breaks = np.array([WINDOW_CHARACTERS + ends_in_space])
        size = int(breaks[-1])
        runs = starts.searchsorted(size)
        return Window(
            text[:size], self.offset, self._line, line_ends, breaks,
            starts[:runs], np.minimum(ends[:runs], size), is_cut,
            [(match.start(), _describe(match.group())) for match in bad if match.start() < size],
        )  # fmt: skip

    def _drop_space(self, characters: int, line_ends: Array) -> None:
        if not self._has_warned:
            self._has_warned = True
            cause = "shortened a very long run of white space"
            self._warn(InputWarning(Problem.OTHER, cause, self._source, self._line))
        self._line += int(np.searchsorted(line_ends, characters))
        self._advance(characters)

    def _check_kind(self, text: str, bad: list[re.Match[str]], line_ends: Array) -> None:
        head = max(_HEAD_CHARACTERS - self.offset, 0)
        if nuls := [match for match in bad[:head] if match.group() == "\0" and match.end() <= head]:
            is_marked = bad[0].start() == 0 and bad[0].group() in "\udcfe\udcff"
            first = bad[0] if is_marked else nuls[0]  # UTF-16's byte-order mark tells more
            position, cause = first.start(), _describe(first.group())
        elif word_line := _WORD_LINE.search(text, 0, head):
            name = "conll09" if word_line.group().count("\t") >= 11 else "conllu"
            position, cause = word_line.start(), f"a CoNLL file, not text; use --from {name}"
        else:
            return
        raise InputError(cause, self._source, self._line + int((line_ends < position).sum()))


def _falls(flags: Array) -> Array:
    """Where a true value has a false one after it."""
    return (flags[:-1] & ~flags[1:]).nonzero()[0]


def _describe(character: str) -> str:
    return not_utf8(ord(character) & 0xFF)
