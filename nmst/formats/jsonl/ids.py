"""The ids of JSON lines: those that are given, and those that are made from line numbers."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.errors import InputError
from nmst.formats.documents import id_fault
from nmst.formats.jsonl.lines import good_objects, kind_of, split_lines

_BUCKETS = 1 << 14


def given_id(fields: dict[str, Any], key: str) -> Any:
    """None if the line has none. An empty `key` names no field."""
    value = fields.get(key) if key else None
    if not isinstance(value, float):
        return value
    # pandas writes floats for a column of whole numbers that has gaps.
    if value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return None if math.isnan(value) else value


class SeenIds:
    """Takes eight bytes for each id, where a set would take a hundred."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def __contains__(self, id: str) -> bool:
        bucket, fingerprint = self._place(id)
        return fingerprint in bucket

    def add(self, id: str) -> bool:
        """Whether it is new."""
        bucket, fingerprint = self._place(id)
        if is_new := fingerprint not in bucket:
            bucket += fingerprint
        return is_new

    def _place(self, id: str) -> tuple[bytearray, bytes]:
        return self._buckets[hash(id) % _BUCKETS], hash(f"{id}\n").to_bytes(8, signed=True)


class LineIds:
    """Gives each line of one input its id.

    A line without one gets its number. That becomes `NAME:NUMBER` where a bare number could be
    another document's id: if `needs_name`, or if other lines have numbers as their ids.
    """

    def __init__(
        self,
        field: str | None,
        name: str,
        needs_name: bool,
        seen: SeenIds,
        warn: Warn,
        read_again: Callable[[], Iterable[bytes]] | None,
    ):
        """`field` is --id-field. `read_again` gives the input's blocks, unless it is a pipe."""
        self.key = "id" if field is None else field
        self._field, self._name, self._seen, self._warn = field, name, seen, warn
        self._needs_name, self._read_again = needs_name, read_again
        self._bare_numbers, self._lines_ahead = SeenIds(), list[bytes]()

    def look_ahead(self, lines: list[bytes]) -> None:
        """These are about to be read. They are searched only if one of them lacks an id."""
        self._lines_ahead = lines

    def id_of(self, fields: dict[str, Any], source: str, line: int) -> str:
        """Raises ValueError with the reason if the line's own id will not do."""
        given = given_id(fields, self.key)
        if given is not None and type(given) not in (str, int, float):
            raise ValueError(f"{self.key!r} is {kind_of(given)}, not a string or a number")
        id = self._made_up(source, line) if given is None else str(given)
        if fault := id_fault(id):
            raise ValueError(f"the id {fault}")
        if given is None:
            return id
        if not self._seen.add(id.strip()):
            raise ValueError(
                f"the id {id[:60]!r} is repeated; name another field with --id-field, "
                "or number the lines with --id-field ''"
            )
        if not id.strip().isdecimal():
            return id
        self._needs_name = True
        if id.strip() in self._bare_numbers:
            cause = "an earlier line with no id was given a number that a later line has as its id"
            self._warn(InputWarning(Problem.SHARED_ID, cause, source))
        return id

    def _made_up(self, source: str, line: int) -> str:
        if self._field:
            cause = f"where a line has no {self.key!r}, its number is its id"
            self._warn(InputWarning(Problem.OTHER, cause, source))
        if self.key and not self._needs_name:
            self._needs_name = any(map(self._has_number_ids, self._unsearched_lines()))
        if self._needs_name:
            return f"{self._name}:{line}"
        self._bare_numbers.add(str(line))
        return str(line)

    def _unsearched_lines(self) -> Iterator[list[bytes]]:
        """All of a file, once. Of a pipe, only what has arrived can be known."""
        ahead, read_again = self._lines_ahead, self._read_again
        self._lines_ahead, self._read_again = [], None
        yield ahead
        if read_again is not None:
            with suppress(InputError):  # the reader will come to the damage, and report it
                yield from filter(None, split_lines(read_again()))

    def _has_number_ids(self, lines: list[bytes]) -> bool:
        if lines and self.key.isascii():  # any other key has several spellings in JSON
            quoted = json.dumps(self.key).encode()
            lines = [line for line in lines if quoted in line]
        ids = (given_id(fields, self.key) for fields in good_objects(lines))
        return any(str(id).strip().isdecimal() for id in ids)
