"""What `nmst search` does."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from nmst.api.column_files import column_files
from nmst.errors import UsageError
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName, open_output, plain_suffix
from nmst.machine.identity import protect_inputs
from nmst.machine.memory import release_freed_memory
from nmst.machine.threads import thread_count
from nmst.pipeline.ordered import Done, drain_in_order
from nmst.query.chunk import Chunk
from nmst.query.grammar import parse_request
from nmst.query.outputs import Concordance, Frequencies, Output, SentenceCopies, Table
from nmst.query.searcher import Batch, Searcher

_BLOCK_BYTES = 1 << 21  # a word takes so little work that smaller blocks would be mostly overhead
_CHUNKS_BETWEEN_RELEASES = 16
_OUTPUTS_BY_SUFFIX = {".csv": "csv", ".conllu": "conllu"}
_FOREIGN_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".html", ".xls", ".xlsx")

log = logging.getLogger(__name__)


def search_files(
    request: str,
    files: Sequence[PathName],
    output: PathName = "-",
    *,
    count: Sequence[str] = (),
    to: str | None = None,
    enhanced: bool = False,
    threads: int | None = None,
    encoding: str | None = None,
) -> None:
    parsed, threads = parse_request(request), thread_count(threads)
    kind = _output(parsed.pattern.names, count, to, output)
    searcher, match_count = Searcher(parsed, kind, enhanced), 0
    paths = column_files(files)
    protect_inputs(output, paths)
    read = partial(read_file, encoding=encoding, choices=(), block_bytes=_BLOCK_BYTES)
    chunks = _releasing_memory(chunk for path in paths for chunk in searcher.chunks(read(path)))
    with open_output(output) as stream, ThreadPoolExecutor(threads) as workers:

        def write(batches: Iterator[Batch]) -> None:
            nonlocal match_count
            for batch in batches:
                match_count += batch.match_count
                kind.write(stream, batch.rendered)
            if output == "-":
                stream.flush()

        kind.begin(stream)
        if threads == 1:
            drain_in_order((Done(searcher.search(chunk)) for chunk in chunks), write, 0)
        else:
            jobs = (workers.submit(searcher.search, chunk) for chunk in chunks)
            drain_in_order(jobs, write, threads)
        kind.end(stream)
    for warning in searcher.warnings():
        log.warning(warning)
    matches = "1 match" if match_count == 1 else f"{match_count:,} matches"
    log.info(f"{matches} in {searcher.sentence_count:,} sentence(s) searched")


def _releasing_memory(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for number, chunk in enumerate(chunks, 1):
        if number % _CHUNKS_BETWEEN_RELEASES == 0:
            release_freed_memory()
        yield chunk


def _output(names: list[str], count: Sequence[str], to: str | None, path: PathName) -> Output:
    if to is None and plain_suffix(path) in _FOREIGN_SUFFIXES:
        raise UsageError(
            f"search cannot write {plain_suffix(path)}; it writes text, .csv or .conllu"
        )
    to = to or _OUTPUTS_BY_SUFFIX.get(plain_suffix(path))
    if count and to == "conllu":
        raise UsageError("--count gives a frequency list, which cannot be written as CoNLL-U")
    if count:
        return Frequencies(names, count, as_csv=to == "csv")
    if to is not None:
        return Table(names) if to == "csv" else SentenceCopies()
    is_watched = path == "-" and sys.stdout.isatty()
    wants_colour = not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    return Concordance(names, colour=is_watched and wants_colour)
