"""JSON lines as a stream of documents."""

import codecs
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.formats.conll.reader import ErrorHandler
from nmst.formats.documents import BadDocument, Record, id_fault, text_fault
from nmst.formats.hints import WrongFormat
from nmst.machine.encodings import not_utf8

MAX_LINE_BYTES = 100_000_000
_BUCKETS = 1 << 14
_KINDS = {
    type(None): "null", bool: "true or false", int: "a number", float: "a number",
    str: "a string", list: "an array", dict: "an object",
}  # fmt: skip


class SeenIds:
    """Eight bytes for each, where a set would take a hundred."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def add(self, id: str) -> bool:
        """Whether it is new."""
        bucket, key = self._buckets[hash(id) % _BUCKETS], hash(f"{id}\n").to_bytes(8, signed=True)
        if is_new := key not in bucket:
            bucket += key
        return is_new


@dataclass(frozen=True, eq=False)
class RecordReader:
    source: str
    text_field: str
    id_field: str | None  # None stands for "id", which a line may lack without a warning
    id_prefix: str  # before a line number that serves as an id
    keeps_fields: bool  # the output is JSON lines too
    warn: Warn
    seen: SeenIds = field(default_factory=SeenIds)

    def read(self, blocks: Iterable[bytes], on_error: ErrorHandler) -> Iterator[Record | None]:
        """An empty block says that the input has paused, and gives None."""
        number, is_first = 0, True
        for line in _lines(blocks):
            if line is None:
                yield None
                continue
            number += 1
            is_long = len(line) > MAX_LINE_BYTES
            line = line.removeprefix(codecs.BOM_UTF8).strip()  # `cat` leaves marks amid a file
            if is_first and line:
                self._check_kind(line, number)
                is_first = False
            try:
                if is_long:
                    raise ValueError("the line is longer than the limit of 100 MB")
                if not line:
                    continue
                record = self._record(line, number)
            except ValueError as fault:
                error = BadDocument(str(fault), self.source, number)
                if on_error is None:
                    raise error from None
                on_error(error)
            else:
                yield record

    def _check_kind(self, line: bytes, number: int) -> None:
        if b"\0" in line[:4]:
            cause = not_utf8(line[0] if line[0] in codecs.BOM_UTF16 else 0)
        elif line.startswith(b"["):
            cause = "a JSON array, not JSON lines; convert it with jq -c '.[]'"
        elif line == b"{":
            cause = "JSON that spreads over lines, not JSON lines; convert it with jq -c ."
        else:
            return
        raise WrongFormat(cause, self.source, number)

    def _record(self, line: bytes, number: int) -> Record:
        fields = _decoded(line)
        if self.text_field not in fields:
            keys = ", ".join(map(repr, list(fields)[:12]))[:200] or "none"
            raise ValueError(
                f"no field {self.text_field!r}; name the text's with --text-field (it has {keys})"
            )
        if not isinstance(text := fields[self.text_field], str):
            raise ValueError(f"{self.text_field!r} is {_KINDS[type(text)]}, not a string")
        if fault := text_fault(text):
            raise ValueError(f"the text {fault}")
        if self.keeps_fields and "sentences" in fields:
            line = _without_sentences(fields)
        return Record(self._id(fields, number), text, number, line if self.keeps_fields else None)

    def _id(self, fields: dict[str, Any], number: int) -> str:
        key = "id" if self.id_field is None else self.id_field
        value = fields.get(key) if key else None
        if isinstance(value, float):  # pandas has only those for a column of numbers with gaps
            is_whole = value.is_integer() and abs(value) <= 2**53
            value = None if math.isnan(value) else int(value) if is_whole else value
        if value is None:
            value = f"{self.id_prefix}{number}"
            if self.id_field:
                cause = f"where a line has no {key!r}, its number is its id"
                self.warn(InputWarning(Problem.OTHER, cause, self.source))
        if type(value) not in (str, int, float):
            raise ValueError(f"{key!r} is {_KINDS[type(value)]}, not a string or a number")
        if fault := id_fault(id := str(value)):
            raise ValueError(f"the id {fault}")
        if not self.seen.add(id.strip()):
            raise ValueError(
                f"the id {id[:60]!r} is repeated; name another field with --id-field, "
                "or number the lines with --id-field ''"
            )
        return id


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes | None]:
    """A line that is too long comes as soon as that is known, and its end is dropped."""
    pending, dropping = bytearray(), False
    for block in blocks:
        *whole, rest = block.split(b"\n")
        if whole:
            whole[:1] = [] if dropping else [bytes(pending) + whole[0]]
            pending, dropping = bytearray(), False
        yield from whole if block else [None]
        if not dropping:
            pending += rest
            if dropping := len(pending) > MAX_LINE_BYTES:
                yield bytes(pending)
    if not dropping:
        yield bytes(pending)


def _decoded(line: bytes) -> dict[str, Any]:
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
        raise ValueError(f"the line is {_KINDS[type(value)]}, not an object")
    return value


def _without_sentences(fields: dict[str, Any]) -> bytes:
    """Those of an earlier run give way to the new ones. The user's own must not be lost."""
    old = fields["sentences"]
    if not isinstance(old, list) or not all(isinstance(s, dict) and "words" in s for s in old):
        raise ValueError("the output would overwrite its field 'sentences'; rename that")
    others = {key: value for key, value in fields.items() if key != "sentences"}
    return json.dumps(others, ensure_ascii=False).encode(errors="backslashreplace")
