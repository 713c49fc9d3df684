"""Readers and writers. This file stays light, since the command line lists its names."""

COLUMN_FORMATS = ("conllu", "conll09")
TEXT_FORMATS = ("text", "lines", "tokens")
INPUT_FORMATS = (*COLUMN_FORMATS, *TEXT_FORMATS, "jsonl")
# The values of --to, and each one's `Writer`, which is imported on use.
OUTPUTS = {
    "conllu": "outputs.ColumnWriter",
    "jsonl": "jsonl.writer.JsonLinesWriter",
    "csv": "csv.CsvWriter",
    "parquet": "parquet.ParquetWriter",
}
TABLE_FORMATS = ("csv", "parquet")
SUFFIXES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    ".csv": "csv",
}
