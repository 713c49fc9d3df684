"""`nmst.load`, and the parser that it gives."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from nmst.api.documents import Document
from nmst.api.parse_files import parse_files, small_size
from nmst.api.pipe import documents
from nmst.core.predictions import Predictions
from nmst.errors import InputError, UsageError
from nmst.formats import TEXT_FORMATS
from nmst.formats.documents import Part
from nmst.formats.outputs import with_document_comments
from nmst.machine.files import PathName, path_list
from nmst.machine.threads import thread_count
from nmst.pipeline.advice import PYTHON_ADVICE
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options, format_by_suffix, output_format
from nmst.pipeline.ordered import Pool
from nmst.pipeline.paths import find_inputs
from nmst.pipeline.reader import Reader, Source
from nmst.pipeline.report import LogReport

if TYPE_CHECKING:
    from conllu import TokenList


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
        self._small_size = small_size(models)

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
        enhanced: bool = False,
        kbest: int | None = None,
    ) -> "list[TokenList]":
        """Parse running text, or sentences that are lists of words or TokenList objects."""
        from nmst.formats.token_lists import SOURCE, read_objects, to_token_lists

        format = format or ("text" if isinstance(sentences, str) else None)
        data, names, given = read_objects(sentences)
        options = Options(
            format, retag=retag, trust_tags=trust_tags, tag_only=tag_only, offsets=offsets,
            keep_arcs=keep_arcs, confidence=confidence, enhanced=enhanced, kbest=kbest,
        )  # fmt: skip
        if format == "jsonl" or options.reads_text != isinstance(sentences, str):
            raise UsageError("format is for a string, and may be text, lines or tokens")
        self._models.first.check(options)
        report = LogReport(PYTHON_ADVICE)
        reader = Reader(self._models, options, report, Pool(thread_count(threads)))
        parts = reader.read([Source.in_memory(SOURCE, data, format)])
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
        enhanced: bool = False,
    ) -> Document:
        """Parse one text. For many, `pipe` is several times as fast."""
        if not isinstance(text, str):
            raise InputError(f"the text is a {type(text).__name__}; for many texts, use pipe")
        if threads is None and len(text) < self._small_size:
            threads = 1
        (document,) = self.pipe(
            [text], format=format, threads=threads, confidence=confidence, enhanced=enhanced
        )
        return document

    def pipe(
        self,
        texts: Iterable[str],
        *,
        format: str = "text",
        threads: int | None = None,
        confidence: bool = False,
        enhanced: bool = False,
    ) -> Iterator[Document]:
        """A Document for each text, in order. They are read and parsed in batches, as needed."""
        if format not in TEXT_FORMATS:
            raise UsageError(f"format may be text, lines or tokens, not {format!r}")
        options = Options(format, confidence=confidence, enhanced=enhanced)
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
        enhanced: bool = False,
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
            format, retag=retag, trust_tags=trust_tags, tag_only=tag_only, offsets=offsets,
            keep_arcs=keep_arcs, confidence=confidence, enhanced=enhanced, kbest=kbest,
            on_error=on_error, encoding=encoding, to=output_format(to, output), ids=ids,
            text_field=text_field, id_field=id_field, lang_field=lang_field,
        )  # fmt: skip
        self._models.first.check(options)
        parse_files(self._models, inputs, output, options, threads, cluster)
