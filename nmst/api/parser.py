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
from nmst.core.predictions import Predictions
from nmst.core.warnings import InputWarning
from nmst.errors import InputError, UsageError, missing_extra
from nmst.formats import TEXT_FORMATS
from nmst.formats.documents import Part
from nmst.formats.outputs import with_document_comments, writer_for
from nmst.machine.files import PathName, path_list
from nmst.machine.threads import thread_count
from nmst.pipeline.advice import COMMAND_ADVICE, PYTHON_ADVICE
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options, format_by_suffix, output_format
from nmst.pipeline.ordered import Pool
from nmst.pipeline.paths import Input, find_inputs, outputs_in, safe_options
from nmst.pipeline.reader import Reader, Source
from nmst.pipeline.report import LogReport, ProgressReport
from nmst.pipeline.survey import surveyed
from nmst.pipeline.workers import Threads, Workers

if TYPE_CHECKING:
    from conllu import TokenList

_SMALL_BYTES = 1 << 15  # too few to gain from threads

log = logging.getLogger(__name__)


def load(path: PathName | Sequence[PathName] | None = None) -> "Parser":
    """Open a model by its file or name, or several to choose among by each document's language.

    By default the choice is among all the built-in and installed languages.
    """
    if path is None:
        return Parser(Models())
    models = Models([path] if isinstance(path, str | os.PathLike) else list(path))
    for model, language in enumerate(models.languages):
        if model and (language is None or models.index_of(language) != model):
            reason = "has the language of an earlier one" if language else "is of no known language"
            raise UsageError(
                f"the model {models.paths[model]} {reason}, so it would never be chosen"
            )
    return Parser(models)


class Parser:
    """A loaded model, made by `nmst.load`. Threads may share it, and it can be pickled.

    Keywords are the options of `nmst parse`; `format` is `--from`.
    """

    def __init__(self, models: Models):
        self._models = models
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
        report = LogReport(PYTHON_ADVICE)
        reader = Reader(self._models, options, report, Pool(thread_count(threads)))
        parts = reader.runs([Source.in_memory(SOURCE, data, format)])
        runs = (part for part in parts if part.sentences is not None)
        annotate = partial(self._annotate, options)
        predictions = reader.pool.map(annotate, runs)
        with report:
            return [tree for run in predictions for tree in to_token_lists(run, names, given)]

    def _annotate(self, options: Options, part: Part) -> Predictions:
        return with_document_comments(part, self._models.annotate(part, options))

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
        lang_field: str | None = None,
    ) -> None:
        """Parse files or folders, streaming, into one file or into an existing folder."""
        inputs = find_inputs(path_list(files), output, format)
        if format is None and {format_by_suffix(entry.path) for entry in inputs} == {"jsonl"}:
            format = "jsonl"
        options = Options(
            format, retag, tag_only, offsets, keep_arcs, confidence, kbest, on_error, encoding,
            output_format(to, output), ids, text_field, id_field, trust_tags, lang_field,
        )  # fmt: skip
        self._models.first.check(options)
        writer_for(options.to)  # a missing extra shows before any work
        if not _is_folder(output):
            paths = [entry.path for entry in inputs]
            options = safe_options(options, paths, output, self._models.paths)
        with surveyed(inputs, options) as (inputs, options, warnings):
            self._parse_inputs(inputs, output, options, warnings, threads, cluster)

    def _parse_inputs(
        self,
        inputs: list[Input],
        output: PathName,
        options: Options,
        warnings: list[InputWarning],
        threads: int | None,
        cluster: str | None,
    ) -> None:
        outputs = None
        if _is_folder(output):
            outputs = _still_missing(outputs_in(output, inputs, options))
            inputs = list(outputs.values())
        if not (paths := [entry.path for entry in inputs]):
            return
        is_small = cluster is None and _size(paths) < self._small_bytes
        threads, failures = thread_count(threads) * (not is_small), 0
        with (
            _report(paths, output) as report,
            self._workers(cluster, options, report, threads) as workers,
        ):
            for warning in warnings:
                report.warn(warning)
            if outputs is None:
                workers.run.parse_files(inputs, output)
            else:
                for error in filter(None, workers.parse_each(outputs)):
                    log.error(str(error))
                    failures += 1
        report.log_languages()
        if failures:
            raise InputError(
                f"{failures:,} of {len(paths):,} files failed; a rerun tries them again"
            )

    def _workers(
        self, cluster: str | None, options: Options, report: LogReport, threads: int
    ) -> AbstractContextManager[Workers]:
        if cluster is None:
            return Threads(self._models, options, report, threads)
        try:
            from nmst.pipeline.cluster import connect
        except ImportError:
            raise missing_extra("--cluster", "cluster") from None
        return connect(cluster, self._models, options, report, threads)


def _is_folder(output: PathName) -> bool:
    return output != "-" and os.path.isdir(output)


def _report(paths: list[PathName], output: PathName) -> LogReport:
    """With a progress bar, if someone is watching and the output does not go to the screen."""
    is_watched = _is_terminal(sys.stderr) and not (output == "-" and _is_terminal(sys.stdout))
    return ProgressReport(COMMAND_ADVICE, paths) if is_watched else LogReport(COMMAND_ADVICE)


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
