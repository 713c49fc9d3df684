"""CSV that a spreadsheet opens rightly: UTF-8 with a byte-order mark, and no cell a formula."""

import codecs
import re
from collections.abc import Iterable, Sequence
from io import BufferedIOBase

import numpy as np

from nmst.core.hashing import distinct
from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.formats.conll.predictions import four_digits
from nmst.formats.documents import Part
from nmst.formats.outputs import OutputFields, Writer
from nmst.formats.tables import column_types, table_columns
from nmst.formats.word_columns import Column

# A sign alone and a negative number are no formulas. A cell that would look guarded is guarded
# too, so that a reader can always take the apostrophe off again.
_FORMULA = re.compile(r"(?![=+@-]\Z|-\d+(\.\d+)?(e[+-]\d+)?\Z)['\s]*[=+@-]")
# Where a comma is the decimal mark, spreadsheets split at semicolons. Some split at tabs as well.
_SEPARATORS = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_SEPARATORS}]")
_IS_SEPARATOR = np.isin(np.arange(256), list(_SEPARATORS.encode()))
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"=+@-' "))


def csv_header(names: Iterable[str]) -> bytes:
    """The start of a file. Without the byte-order mark, Excel would not read it as UTF-8."""
    return codecs.BOM_UTF8 + ",".join(map(_cell, names)).encode() + b"\n"


def csv_rows(columns: Sequence[Strings]) -> bytes:
    """A line for each row of the columns. A value may hold any character."""
    count = len(columns[0])
    comma, pieces = Strings.repeated(",", count), []
    for column in columns:
        pieces += [_cells(column), comma]
    pieces[-1] = Strings.repeated("\n", count)
    return Strings.joined(*pieces).data.tobytes()


class CsvWriter(Writer):
    def __init__(self, stream: BufferedIOBase, fields: OutputFields):
        super().__init__(stream, fields)
        stream.write(csv_header(column_types(fields)))

    @staticmethod
    def render(part: Part, predictions: Predictions, fields: OutputFields) -> bytes:
        columns, types = table_columns(part, predictions, fields), column_types(fields).values()
        return csv_rows([_as_strings(*pair) for pair in zip(columns, types, strict=True)])

    def write(self, part: Part, rendered: bytes | None) -> None:
        self.stream.write(rendered or b"")


def _as_strings(column: Column, kind: type) -> Strings:
    """A missing value is an empty string."""
    values, missing = column
    if isinstance(values, Strings):
        strings = values
    elif kind is np.float32:
        strings = four_digits(values)
    else:
        bits = values.view(np.uint64) if kind is float else values.astype(np.uint64)
        firsts, rows = distinct(bits)
        strings = Strings.from_list(str(value).lower() for value in values[firsts].tolist())[rows]
    return strings.trimmed(0, strings.sizes * missing)


def _cells(values: Strings) -> Strings:
    """Only the distinct values that may need a change become Python objects."""
    packed = Strings.joined(values)
    if not len(packed.data):
        return packed
    is_suspect = _MAY_START_FORMULA[packed.data.take(packed.starts, mode="clip")]
    is_suspect[packed.ends.searchsorted(_IS_SEPARATOR[packed.data].nonzero()[0], "right")] = True
    if not is_suspect.any():
        return packed
    suspects, indices = packed[is_suspect].distinct()
    cells = Strings.from_list(_cell(suspects.text(i)) for i in range(len(suspects)))
    rows = np.arange(len(packed))
    rows[is_suspect] = len(packed) + indices
    return Strings.concatenate([packed, cells])[rows]


def _cell(value: str) -> str:
    if _FORMULA.match(value):
        value = f"'{value}"
    if _NEEDS_QUOTES.search(value):
        value = '"' + value.replace('"', '""') + '"'
    return value
