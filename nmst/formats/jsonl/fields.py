"""A JSON line's other fields, such as `year` or `author`, as columns of a table and as comments."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from nmst.formats.jsonl.ids import given_id
from nmst.formats.jsonl.lines import good_objects, split_lines

# A table repeats a field for every word, so these limits keep it to a sane size.
MAX_FIELD_CHARACTERS = 4096
MAX_FIELDS = 100
_NOT_IN_KEY = re.compile(r"[\s=]+")


def short_fields(fields: Mapping[str, Any], used_keys: Collection[str]) -> dict[str, Any]:
    """All but the `used_keys`. An array or an object becomes its JSON, and a missing value None.

    A value that is too long is left out.
    """
    found = {}
    for key, value in fields.items():
        if key in used_keys:
            continue
        if isinstance(value, list | dict):
            value = as_text(value)
        elif isinstance(value, float) and math.isnan(value):
            value = None
        if not isinstance(value, str) or len(value) <= MAX_FIELD_CHARACTERS:
            found[key] = value
    return found


def as_text(value: Any) -> str:
    """A string as it is, and any other value as JSON. A lone surrogate gets its escape."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def meta_comments(fields: Mapping[str, Any]) -> str:
    """A line `# meta::KEY = value` for each field that has a value."""
    lines = []
    for key, value in fields.items():
        if value is not None and (words := as_text(value).split()):
            lines.append(f"# meta::{_NOT_IN_KEY.sub('_', as_text(key))} = {' '.join(words)}\n")
    return "".join(lines)


class FieldSurvey:
    """Finds which fields the lines have, and of what type, since a table declares its columns."""

    def __init__(self, used_keys: Collection[str], id_key: str):
        self._used_keys, self._id_key = used_keys, id_key
        self._id_kinds: set[str] = set()
        self._kinds: dict[str, set[str]] = {}
        self.too_long: dict[str, None] = {}  # the keys of such fields, in order
        self.has_too_many = False

    def add(self, blocks: Iterable[bytes]) -> None:
        for lines in split_lines(blocks):
            for fields in good_objects(lines or []):
                self._add_line(fields)

    def add_other_input(self) -> None:
        """For an input that is not JSON lines. Its documents are named by strings."""
        self._id_kinds.add("string")

    def _add_line(self, fields: dict[str, Any]) -> None:
        self._id_kinds.add(_kind(given_id(fields, self._id_key)))
        short = short_fields(fields, self._used_keys)
        for key in fields:
            if key in self._used_keys:
                continue
            if key not in self._kinds and len(self._kinds) == MAX_FIELDS:
                self.has_too_many = True
                continue
            kinds = self._kinds.setdefault(key, set())
            if key not in short:
                self.too_long[key] = None
            elif short[key] is not None:
                kinds.add(_kind(short[key]))

    @property
    def id_type(self) -> type:
        return int if _common_type(self._id_kinds) is int else str

    @property
    def types(self) -> dict[str, type]:
        """For each field, in the order of first use: bool, int, float or str."""
        kept = {key: kinds for key, kinds in self._kinds.items() if key not in self.too_long}
        return {key: _common_type(kinds) for key, kinds in kept.items()}


def _kind(value: Any) -> str:
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return "int" if abs(value) <= 2**53 else "int that no float holds"
    return "float" if isinstance(value, float) else "string"


def _common_type(kinds: set[str]) -> type:
    """The narrowest that holds all the values exactly."""
    if kinds == {"bool"}:
        return bool
    if kinds and kinds <= {"int", "int that no float holds"}:
        return int
    return float if kinds and kinds <= {"int", "float"} else str
