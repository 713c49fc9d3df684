"""Plain text to teach with, as paragraphs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from nmst.errors import InputError
from nmst.machine.encodings import not_utf8
from nmst.machine.files import PathName, read_blocks, source_name

_BLOCK_BYTES = 1 << 20
_LINES_AT_ONCE = 200
_WIDEST_WRAP = 250  # characters
_FULL_LINE = 0.7  # a line is full if it has this share of the longest line's length
_MIN_FULL_LINES = 0.7  # text is wrapped if this share of its lines are full
_NOT_TEXT = re.compile(r'\d+(\t[^\t]+){7,}$|\{".*\}$')  # a word of a treebank, or a JSON line


def read_paragraphs(paths: Sequence[PathName], encoding: str | None) -> Iterator[str]:
    """A line is a paragraph, unless it is wrapped. Then a blank line ends the paragraph."""
    for path in paths:
        for has_text, block in groupby(_lines(path, encoding), bool):
            while has_text and (lines := list(islice(block, _LINES_AT_ONCE))):
                if _is_wrapped(lines):
                    yield "\n".join(lines)
                else:
                    yield from lines


def grouped(paragraphs: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Consecutive paragraphs, about this many characters at a time."""
    group, size = [], 0
    for paragraph in paragraphs:
        group.append(paragraph)
        size += len(paragraph)
        if size >= characters:
            yield group
            group, size = [], 0
    if group:
        yield group


def _is_wrapped(lines: list[str]) -> bool:
    width = max(map(len, lines))
    full_lines = sum(len(line) >= _FULL_LINE * width for line in lines[:-1])
    return width <= _WIDEST_WRAP and full_lines >= _MIN_FULL_LINES * (len(lines) - 1)


def _lines(path: PathName, encoding: str | None) -> Iterator[str]:
    for number, raw in enumerate(_raw_lines(path, encoding), 1):
        try:
            line = raw.decode("utf-8-sig").strip()
        except UnicodeDecodeError as error:
            raise InputError(
                not_utf8(error.object[error.start]), source_name(path), number
            ) from None
        if "\0" in line:
            raise InputError(not_utf8(0), source_name(path), number)
        if number <= _LINES_AT_ONCE and _NOT_TEXT.match(line):
            cause = "--teach needs plain text, not columns or JSON lines; for trees, use --silver"
            raise InputError(cause, source_name(path), number)
        yield line


def _raw_lines(path: PathName, encoding: str | None) -> Iterator[bytes]:
    rest = b""
    for block in read_blocks(path, _BLOCK_BYTES, encoding=encoding):
        *lines, rest = (rest + block).splitlines(keepends=True)
        yield from lines
    yield rest
