"""`nmst.load`, and the parser that it gives."""

import logging
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from nmst.api.documents import Document
from nmst.api.pipe import documents
from nmst.errors import InputError, UsageError, missing_extra
from nmst.formats import TEXT_FORMATS
from nmst.formats.outputs import writer_for
from nmst.machine.files import PathName, path_list
from nmst.machine.threads import thread_count
from nmst.pipeline.advice import COMMAND_ADVICE, PYTHON_ADVICE
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options, format_by_suffix
from nmst.pipeline.ordered import Pool
from nmst.pipeline.paths import Input, find_inputs, outputs_in, safe_options
from nmst.pipeline.reader import Reader, Source
from nmst.pipeline.report import LogReport, ProgressReport, Report
from nmst.pipeline.workers import Threads, Workers

if TYPE_CHECKING:
    from conllu import TokenList

_SMALL_BYTES = 1 << 15  # too few to gain from threads

log = logging.getLogger(__name__)


def load(path: PathName | None = None) -> "Parser":
    """Open a model file, or by default the bundled English model."""
    return Parser(Models([] if path is None else [path]))


class Parser:
    """A loaded model, made by `nmst.load`. Threads may share it, and it can be pickled.

    Keywords are the options of `nmst parse`; `format` is `--from`.
    """

    def __init__(self, models: Models):
        self._models, self._paths = models, [os.path.abspath(path) for path in models.paths]
        self._small_bytes = _SMALL_BYTES // models.first.bundle.model.word_cost

    def parse(
        self,
        sentences: "str | TokenList | Iterable[Sequence[str] | Sequence[dict[str, Any]]]",
        *,
        format: str | None = None,
        threads: int | None = None,
        retag: bool = False,
        trust_tags: bool = False,
        tag_only: bool = False,
        offsets: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
        kbest: int | None = None,
    ) -> "list[TokenList]":
        """Parse running text, or sentences that are lists of words or TokenList objects."""
        from nmst.formats.token_lists import SOURCE, read_objects, to_token_lists

        format = format or ("text" if isinstance(sentences, str) else None)
        data, names, given = read_objects(sentences)
        options = Options(
            format, retag, tag_only, offsets, keep_arcs, confidence, kbest, trust_tags=trust_tags
        )
        if format == "jsonl" or options.reads_text != isinstance(sentences, str):
            raise UsageError("format is for a string, and may be text, lines or tokens")
        self._models.first.check(options)
        reader = Reader(
            self._models, options, LogReport(PYTHON_ADVICE), Pool(thread_count(threads))
        )
        parts = reader.runs([Source.in_memory(SOURCE, data, format)])
        runs = (part for part in parts if part.sentences is not None)
        annotate = partial(self._models.annotate, options=options)
        predictions = reader.pool.map(annotate, runs)
        return [tree for run in predictions for tree in to_token_lists(run, names, given)]

    def __call__(
        self,
        text: str,
        *,
        format: str = "text",
        threads: int | None = None,
        confidence: bool = False,
    ) -> Document:
        """Parse one text. For many, `pipe` is several times as fast."""
        if not isinstance(text, str):
            raise InputError(f"the text is a {type(text).__name__}; for many texts, use pipe")
        if threads is None and len(text) < self._small_bytes:
            threads = 1
        (document,) = self.pipe([text], format=format, threads=threads, confidence=confidence)
        return document

    def pipe(
        self,
        texts: Iterable[str],
        *,
        format: str = "text",
        threads: int | None = None,
        confidence: bool = False,
    ) -> Iterator[Document]:
        """A Document for each text, in order. They are read and parsed in batches, as needed."""
        if format not in TEXT_FORMATS:
            raise UsageError(f"format may be text, lines or tokens, not {format!r}")
        options = Options(format, confidence=confidence)
        self._models.first.check(options)
        return documents(self._models, options, texts, thread_count(threads))

    def parse_file(
        self,
        files: PathName | Sequence[PathName],
        output: PathName,
        *,
        format: str | None = None,
        threads: int | None = None,
        retag: bool = False,
        trust_tags: bool = False,
        tag_only: bool = False,
        offsets: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
        kbest: int | None = None,
        on_error: str = "stop",
        cluster: str | None = None,
        encoding: str | None = None,
        to: str | None = None,
        ids: bool = False,
        text_field: str | None = None,
        id_field: str | None = None,
    ) -> None:
        """Parse files or folders, streaming, into one file or into an existing folder."""
        inputs = find_inputs(path_list(files), output, format)
        paths, outputs = [entry.path for entry in inputs], None
        if format is None and set(map(format_by_suffix, paths)) == {"jsonl"}:
            format = "jsonl"
        options = Options(
            format, retag, tag_only, offsets, keep_arcs, confidence, kbest, on_error, encoding,
            to or format_by_suffix(output) or "conllu", ids, text_field, id_field, trust_tags,
        )  # fmt: skip
        self._models.first.check(options)
        writer_for(options.to)  # a missing extra shows before any work
        if output != "-" and os.path.isdir(output):
            outputs = _still_missing(outputs_in(output, inputs, options))
            paths = [entry.path for entry in outputs.values()]
        else:
            options = safe_options(options, paths, output, self._paths)
        if not paths:
            return
        is_small = cluster is None and _size(paths) < self._small_bytes
        threads = thread_count(threads) * (not is_small)
        watched = _is_terminal(sys.stderr) and not (output == "-" and _is_terminal(sys.stdout))
        with (
            ProgressReport(COMMAND_ADVICE, paths)
            if watched
            else LogReport(COMMAND_ADVICE) as report,
            self._workers(cluster, options, report, threads) as workers,
        ):
            if outputs is None:
                workers.run.parse_files(inputs, output)
                return
            failures = 0
            for error in filter(None, workers.parse_each(outputs)):
                log.error(str(error))
                failures += 1
        if failures:
            raise InputError(
                f"{failures:,} of {len(paths):,} files failed; a rerun tries them again"
            )

    def _workers(
        self, cluster: str | None, options: Options, report: Report, threads: int
    ) -> AbstractContextManager[Workers]:
        if cluster is None:
            return Threads(self._models, options, report, threads)
        try:
            from nmst.pipeline.cluster import connect
        except ImportError:
            raise missing_extra("--cluster", "cluster") from None
        return connect(cluster, self._models, options, report, threads)


def _size(paths: list[PathName]) -> float:
    are_files = all(path != "-" and os.path.isfile(path) for path in paths)
    return sum(map(os.path.getsize, paths)) if are_files else math.inf


def _still_missing(outputs: dict[Path, Input]) -> dict[Path, Input]:
    missing = {output: entry for output, entry in outputs.items() if not output.exists()}
    if done := len(outputs) - len(missing):
        log.info(f"skipped {done:,} of {len(outputs):,} files, whose outputs exist")
    return missing


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
