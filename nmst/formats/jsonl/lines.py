"""From blocks of bytes to lines, and from a line to its JSON object."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from nmst.machine.encodings import not_utf8

MAX_LINE_BYTES = 100_000_000
_KINDS = {
    type(None): "null", bool: "true or false", int: "a number", float: "a number",
    str: "a string", list: "an array", dict: "an object",
}  # fmt: skip
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")


def split_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes] | None]:
    """The lines that each block completes. An empty block is a pause in the input, and gives None.

    A line that is too long comes as soon as that is known, and its end is dropped.
    """
    pending, dropping = bytearray(), False
    for block in blocks:
        *whole, rest = block.split(b"\n")
        if whole:
            whole[:1] = [] if dropping else [bytes(pending) + whole[0]]
            pending, dropping = bytearray(), False
        if not dropping:
            pending += rest
            if dropping := len(pending) > MAX_LINE_BYTES:
                whole.append(bytes(pending))
        yield whole if block else None
    if not dropping:
        yield [bytes(pending)]


def stripped(line: bytes) -> bytes:
    """Files joined by `cat` leave their byte-order marks at the start of a line."""
    return line.removeprefix(codecs.BOM_UTF8).strip()


def decode(line: bytes) -> dict[str, Any]:
    """A line's object. Raises ValueError with the reason if it has none."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("the line is longer than the limit of 100 MB")
    line = stripped(line)
    try:
        value = json.loads(line.decode())
    except UnicodeDecodeError as error:
        raise ValueError(not_utf8(line[error.start])) from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        hint = "" if line.startswith(b"{") else "; each line must be one object"
        hint = "; lines must end in LF or CRLF" if b"}\r" in line else hint
        raise ValueError(f"not JSON: {cause} at character {error.pos + 1:,}{hint}") from None
    except (RecursionError, ValueError):
        raise ValueError("JSON that is nested too deeply, or has too long a number") from None
    if not isinstance(value, dict):
        raise ValueError(f"the line is {kind_of(value)}, not an object")
    return value


def good_objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """For looking ahead. Bad lines are passed over, since the reader will report them."""
    for line in lines:
        with suppress(ValueError):
            yield decode(line)


def kind_of(value: Any) -> str:
    return _KINDS[type(value)]


def members(line: str) -> Iterator[tuple[str, Any, str]]:
    """For each member of a valid object: its key, its value, and its text as it was written."""
    decoder = json.JSONDecoder()
    start = _next_value(line, 1)
    while line[start] != "}":
        key, end = decoder.raw_decode(line, start)
        value, end = decoder.raw_decode(line, _next_value(line, end))
        yield key, value, line[start:end]
        start = _next_value(line, end)


def _next_value(line: str, position: int) -> int:
    between = _BETWEEN_VALUES.match(line, position)
    return between.end() if between else position
