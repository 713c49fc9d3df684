"""From inputs of any format to checked runs of sentences, with the documents that they are of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nmst.core.sentences import Layout, Sentences
from nmst.core.warnings import InputWarning, Problem
from nmst.decoding.kept_arcs import KeptArcs
from nmst.errors import InputError
from nmst.formats import INPUT_FORMATS, TEXT_FORMATS
from nmst.formats.conll.predictions import without_alternatives
from nmst.formats.conll.reader import BLOCK_BYTES, ErrorHandler, layout_of, read_stream
from nmst.formats.documents import Part, Record, id_fault, marked_documents, one_document
from nmst.formats.hints import WrongFormat
from nmst.formats.jsonl.reader import RecordReader, SeenIds
from nmst.formats.text.windows import text_blocks
from nmst.machine.files import read_blocks, source_name
from nmst.pipeline.checks import check_layout, input_warnings
from nmst.pipeline.documents import read_documents
from nmst.pipeline.drafts import TextOptions
from nmst.pipeline.language import LanguageCheck
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options, format_by_suffix
from nmst.pipeline.ordered import NO_POOL, Pool
from nmst.pipeline.paths import Input
from nmst.pipeline.report import Report
from nmst.pipeline.text import read_text


@dataclass(frozen=True)
class Source:
    name: str
    blocks: Iterable[bytes]
    format: str | None
    layout: Layout = field(default_factory=Layout)  # unless it is text, or declares another
    id: str = ""  # as a document, or as what sets its line numbers apart from other files'

    @classmethod
    def in_memory(cls, name: str, data: bytes, format: str | None = None) -> "Source":
        """`format` is a value of --from. By default the data is CoNLL-U."""
        starts = range(0, len(data), BLOCK_BYTES)
        return cls(name, (data[start : start + BLOCK_BYTES] for start in starts), format)


@dataclass(frozen=True, eq=False)
class Reader:
    """The one way in, for the command, the API, the server and the editor."""

    models: Models
    options: Options
    report: Report
    pool: Pool = NO_POOL  # for tokenising

    def open(self, entry: Input, shares_output: bool) -> Source:
        def advance(size: int) -> None:
            self.report.advance(input_bytes=size)

        options, path = self.options, entry.path
        name, format = source_name(path), options.format or format_by_suffix(path)
        if format == "parquet":
            raise WrongFormat("Parquet is not read; save its documents as JSON lines", name)
        if format in TEXT_FORMATS and format_by_suffix(path) == "jsonl":
            self.report.warn(InputWarning(Problem.JSON_AS_TEXT, f"{name} is read as plain text"))
        needs_id = options.ids or (shares_output if format == "jsonl" else options.to != "conllu")
        if needs_id and (fault := id_fault(entry.id)):
            raise InputError(f"its name cannot be an id: it {fault}", name)
        if format in (*TEXT_FORMATS, "jsonl"):
            blocks = text_blocks(path, advance, options.encoding)
        else:
            blocks = read_blocks(path, BLOCK_BYTES, advance, options.encoding)
        return Source(name, blocks, format, layout_of(path, format), entry.id * needs_id)

    def runs(self, sources: Iterable[Source]) -> Iterator[Part]:
        """For one output. Checked, and of a size to annotate."""
        layout, count, seen = None, 0, SeenIds()
        for source in sources:
            for part in self._read(source, count + 1, seen):
                if (chunk := part.sentences) is not None:
                    check_layout(chunk, layout, self.options)
                    layout, count = chunk.layout, count + len(chunk)
                yield from self._cut(part)

    def document_runs(self, records: Iterable[Record], source: str) -> Iterator[Part]:
        """For documents in memory."""
        options, tokenizer = self.options, self.models.first.bundle.tokenizer
        text_options = TextOptions(source, str(options.format), tokenizer, options.offsets)
        for part in read_documents(records, text_options, None, self.report.warn, self.pool):
            yield from self._cut(part)

    @cached_property
    def _language(self) -> LanguageCheck:
        return LanguageCheck(self.models.first.bundle)

    def _cut(self, part: Part) -> Iterator[Part]:
        if part.sentences is not None:
            for warning in input_warnings(part.sentences, self.models.first.bundle, self.options):
                self.report.warn(warning)
            if doubt := self._language.warning(part.sentences):
                self.report.warn(doubt)
        return part.runs(self.models.first.bundle.model.word_cost, self.options.kbest or 1)

    def _read(self, source: Source, first_id: int, seen: SeenIds) -> Iterator[Part]:
        has_read, skipped = False, 0

        def skip(error: InputError) -> None:
            nonlocal skipped
            if isinstance(error, WrongFormat):
                raise error
            skipped += 1
            self.report.skip(error)

        on_error = skip if self.options.on_error == "skip" else None
        unit = "line" if source.format == "jsonl" else "sentence"
        for part in self._parts(source, first_id, seen, on_error):
            has_read |= part.sentences is not None or unit == "line"
            if has_read or not skipped:
                yield part
        if skipped and not has_read:
            raise InputError(f"every {unit} is bad, so nothing is left to parse", source.name)

    def _parts(
        self, source: Source, first_id: int, seen: SeenIds, on_error: ErrorHandler
    ) -> Iterator[Part]:
        options, name, tokenizer = self.options, source.name, self.models.first.bundle.tokenizer
        if source.format == "jsonl":
            lines = RecordReader(
                name, options.text_field or "text", options.id_field, source.id and f"{source.id}:",
                options.to == "jsonl", self.report.warn, seen,
            )  # fmt: skip
            records = lines.read(source.blocks, on_error)
            text_options = TextOptions(name, "text", tokenizer, options.offsets)
            return read_documents(records, text_options, on_error, self.report.warn, self.pool)
        if source.format in TEXT_FORMATS:
            chunks = read_text(
                source.blocks, name, str(source.format), tokenizer, offsets=options.offsets,
                first_id=first_id, id=source.id if options.ids else None, on_error=on_error,
                warn=self.report.warn, pool=self.pool,
            )  # fmt: skip
            return one_document(Record(source.id), chunks)
        chunks = read_stream(source.blocks, name, source.layout, on_error, INPUT_FORMATS)
        if options.kbest:
            chunks = without_alternatives(chunks)
        if options.keep_arcs:
            chunks = (sound for chunk in chunks for sound in self._with_sound_arcs(chunk, on_error))
        return marked_documents(source.id, chunks)

    def _with_sound_arcs(self, chunk: Sentences, on_error: ErrorHandler) -> Iterator[Sentences]:
        labels = self.models.first.bundle.model.labels
        faults = KeptArcs.of(chunk, labels).faults(chunk, labels)
        for sentence, error in faults.items():
            if on_error is None:
                if sentence:
                    yield chunk.select(np.arange(sentence))
                raise error
            on_error(error)
        if len(faults) < len(chunk):
            yield chunk.select(np.delete(np.arange(len(chunk)), list(faults))) if faults else chunk
