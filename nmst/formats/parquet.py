"""A table as Parquet. Importing this needs the `tables` extra."""

from io import BufferedIOBase

import numpy as np

from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.errors import UsageError, missing_extra
from nmst.formats.documents import Part
from nmst.formats.outputs import OutputFields, Writer
from nmst.formats.tables import column_types, table_columns
from nmst.formats.word_columns import Column

try:
    import pyarrow as pa
    from pyarrow import parquet
except ImportError:
    raise missing_extra("Parquet", "tables") from None

_GROUP_ROWS = 1 << 17  # about the size that DuckDB scans best
_GROUP_BYTES = 1 << 26  # reached first only if the documents have long fields


def schema(fields: OutputFields) -> pa.Schema:
    return pa.schema((name, _arrow_type(kind)) for name, kind in column_types(fields).items())


class ParquetWriter(Writer):
    def __init__(self, stream: BufferedIOBase, fields: OutputFields):
        if stream.isatty():
            raise UsageError("Parquet is not for a terminal; give -o FILE.parquet")
        super().__init__(stream, fields)
        self._held: list[pa.RecordBatch] = []
        # Without Arrow's own schema, readers get their usual type for strings. Only ids may be
        # in order, so the ranges of other columns would let no reader skip a group.
        self._file = parquet.ParquetWriter(
            stream,
            schema(fields),
            compression="zstd",
            store_schema=False,
            write_statistics=["doc_id"],
        )

    @staticmethod
    def render(part: Part, predictions: Predictions, fields: OutputFields) -> pa.RecordBatch:
        columns, types = table_columns(part, predictions, fields), column_types(fields).values()
        arrays = [_array(column, kind) for column, kind in zip(columns, types, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=schema(fields))

    def write(self, part: Part, rendered: pa.RecordBatch | None) -> None:
        if rendered is None:
            return
        self._held.append(rendered)
        rows, size = sum(map(len, self._held)), sum(batch.nbytes for batch in self._held)
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            self._write_group()

    def close(self) -> None:
        try:
            self._write_group()
        finally:
            self._file.close()

    def _write_group(self) -> None:
        held, self._held = self._held, []
        if held:
            self._file.write_table(pa.Table.from_batches(held))


def _arrow_type(kind: type) -> pa.DataType:
    return pa.large_string() if kind is str else pa.from_numpy_dtype(np.dtype(kind))


def _array(column: Column, kind: type) -> pa.Array:
    """From buffers, since `pa.array` would import pandas, which takes a second."""
    values, missing = column
    buffers = [np.packbits(~missing, bitorder="little")]
    if isinstance(values, Strings):
        packed = Strings.joined(values)
        buffers += [np.append(0, packed.ends), packed.data]
    elif kind is bool:
        buffers.append(np.packbits(values, bitorder="little"))
    else:
        buffers.append(np.ascontiguousarray(values, kind))
    return pa.Array.from_buffers(_arrow_type(kind), len(missing), list(map(pa.py_buffer, buffers)))
