"""Cuts a stream of text into windows, which are tokenised one by one.

A window holds whole passages. A passage is text that no sentence reaches out of: a paragraph, or
a line if each line is a sentence.
"""

import codecs
import re
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.errors import InputError
from nmst.formats.text.spaces import BYTE_ORDER_MARK, IS_SPACE, WHITE_SPACE, is_space_code
from nmst.machine.encodings import not_utf8
from nmst.machine.files import PathName, is_pipe, read_blocks
from nmst.machine.jit import kernel

# Even if all of it is escaped white space, a window makes no line of over 1 MB.
WINDOW_CHARACTERS = 1 << 17
PAUSE = b""  # a block that says that no more input has arrived yet

_HEAD_CHARACTERS = 1 << 14  # what tells the kind of file
_PAUSE_SECONDS = 0.02
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the decoder gives surrogates for bad bytes
_WORD_LINE = re.compile(r"^1(?=.*\t_)(?:\t[^\t\n]+){9,}", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")
# A paragraph of nothing but HTML tags, or a rule or a fence of Markdown.
_ONLY_MARKUP = re.compile(
    r"(?:\s*+(?:</?[A-Za-z!?][^<>@]*+>|(?:---|\*\*\*|___|```\w*+)(?!\S)))++\s*+"
)
_CAN_START_MARKUP = np.zeros(128, bool)
_CAN_START_MARKUP[list(b"<-*_`")] = True
_LF, _CR = b"\n\r"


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
    codes: Array  # its code points
    offset: int  # characters of the input before it
    first_line: int
    line_ends: Array
    passage_ends: Array
    markup_passages: list[int]  # the indices of those that hold nothing else
    is_cut: bool  # it is the start of one passage that is too long
    faults: list[tuple[int, str]]  # where a byte was no text, and why; U+FFFD stands there

    @property
    def text_start(self) -> int:
        """Where the white space at its start ends."""
        return len(self.text) - len(self.text.lstrip(WHITE_SPACE))

    @property
    def text_end(self) -> int:
        return len(self.text.rstrip(WHITE_SPACE))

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
                text = self._text.lstrip(BYTE_ORDER_MARK)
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
        self.consume(window, window.text_end)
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
        text, codes, bad = self._checked(text)
        table = np.empty((2, len(codes) + 1), np.int64)
        line_count = _find_lines(codes, IS_SPACE, table)
        line_ends, text_starts = table[0, : line_count - 1].copy(), table[1, :line_count]
        if not self._is_decoded:
            self._check_kind(text, bad, line_ends)

        is_filled = text_starts >= 0
        text_starts = text_starts[is_filled]
        if (text_starts[0] if len(text_starts) else len(text)) > WINDOW_CHARACTERS // 2:
            self._drop_space(WINDOW_CHARACTERS // 2, line_ends)
            return None
        if not len(text_starts):
            return None
        is_filled = is_filled[:-1]  # of the lines that have ended
        if self._by_line:
            ends = 1 + line_ends[is_filled]
        else:
            ends = 1 + line_ends[1:][is_filled[:-1] & ~is_filled[1:]]
        ends_before_text = ends[ends <= text_starts[-1]]
        has_all = is_last and not is_full
        if has_all:
            ends = np.append(ends_before_text, len(text))
        elif is_full and len(ends) > 1:  # the end of the input may follow the last
            ends = ends_before_text

        markup = [] if self._by_line else _markup_passages(text, codes, text_starts, ends)
        # Markup goes with the text after it, and so waits for that.
        while (
            not has_all and markup and markup[-1] == len(ends) - 1 and (markup[-1] or not is_full)
        ):
            ends, markup = ends[:-1], markup[:-1]
        is_cut = not len(ends)
        if is_cut and not is_full:
            return None
        if is_cut:  # a token that ends at the cut keeps the space after it
            ends_token = text[-1] in WHITE_SPACE and text[-2] not in WHITE_SPACE
            ends = np.array([WINDOW_CHARACTERS + ends_token])
        size = int(ends[-1])
        faults = [(match.start(), _describe(match[0])) for match in bad if match.start() < size]
        return Window(
            text[:size],
            codes[:size],
            self.offset,
            self._line,
            line_ends,
            ends,
            markup,
            is_cut,
            faults,
        )

    def _checked(self, text: str) -> tuple[str, Array, list[re.Match[str]]]:
        """With U+FFFD for each byte that was no text. Also its code points, and those bytes."""
        if self._is_decoded:
            return text, code_points(text), []
        if "\0" not in text:
            with suppress(UnicodeEncodeError):  # much faster than a search for surrogates
                return text, code_points(text), []
        mended = _NOT_TEXT.sub("\ufffd", text)
        return mended, code_points(mended), list(_NOT_TEXT.finditer(text))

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


@kernel
def _find_lines(codes: Array, is_space: Array, table: Array) -> int:
    """Fills in where each line ends, and where its text starts, or -1. Gives their number.

    The last line has no end, and may be empty.
    """
    count, text_start = 0, -1
    for position in range(len(codes)):
        code = codes[position]
        if code > _CR and text_start >= 0:
            continue
        lf_may_follow = position + 1 == len(codes) or codes[position + 1] == _LF
        if code == _LF or (code == _CR and not lf_may_follow):
            table[0, count], table[1, count] = position, text_start
            count, text_start = count + 1, -1
        elif text_start < 0 and not is_space_code(is_space, code):
            text_start = position
    table[1, count] = text_start
    return count + 1


def _markup_passages(text: str, codes: Array, text_starts: Array, ends: Array) -> list[int]:
    if not _CAN_START_MARKUP.take(codes[text_starts], mode="clip").any():
        return []
    starts = text_starts[text_starts.searchsorted(np.append(0, ends)[:-1])]
    suspects = np.flatnonzero(_CAN_START_MARKUP.take(codes[starts], mode="clip")).tolist()
    return [i for i in suspects if _ONLY_MARKUP.fullmatch(text, starts[i], ends[i])]


def _describe(character: str) -> str:
    return not_utf8(ord(character) & 0xFF)
