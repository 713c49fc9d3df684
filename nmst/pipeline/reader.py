"""From inputs of any format to checked batches of sentences, each document with its model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain

import numpy as np

from nmst.core.sentences import Layout, Sentences
from nmst.core.warnings import InputWarning, Problem
from nmst.decoding.kept_arcs import KeptArcs
from nmst.errors import InputError, UsageError
from nmst.formats import INPUT_FORMATS, TABLE_FORMATS, TEXT_FORMATS
from nmst.formats.conll.predictions import without_alternatives
from nmst.formats.conll.reader import BLOCK_BYTES, ErrorHandler, layout_of, read_stream
from nmst.formats.documents import Part, Record, id_fault, marked_documents, one_document
from nmst.formats.hints import WrongFormat
from nmst.formats.jsonl.ids import LineIds, SeenIds
from nmst.formats.jsonl.reader import RecordReader
from nmst.languages.codes import language_name
from nmst.languages.detection import can_detect
from nmst.machine.files import can_reread, has_more, read_blocks, source_name
from nmst.machine.forks import delays_forks
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.checks import check_layout, input_warnings
from nmst.pipeline.documents import DocumentReader
from nmst.pipeline.language import ModelChooser
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options, format_by_suffix
from nmst.pipeline.ordered import NO_POOL, Pool
from nmst.pipeline.paths import Input
from nmst.pipeline.report import Report
from nmst.pipeline.samples import HasMore, text_sample, with_models
from nmst.pipeline.text import read_text
from nmst.pipeline.tokenizing import TextOptions
from nmst.pipeline.vocabulary_check import VocabularyCheck


@dataclass(frozen=True)
class Source:
    """An input, ready to be read."""

    name: str
    blocks: Iterable[bytes]
    format: str | None
    layout: Layout = field(default_factory=Layout)  # unless it is text, or declares another
    id: str = ""  # its document id, and the prefix of any ids that are made up for its parts
    prefixes_ids: bool = False  # whether made-up ids always get it, to differ from other inputs'
    has_more: HasMore = lambda _: True
    read_again: Callable[[], Iterable[bytes]] | None = None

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

    def open(self, entry: Input, shares_output: bool, in_folder: bool = False) -> Source:
        """`shares_output`: other inputs go to the same output. `in_folder`: -o is a folder."""

        def advance(size: int) -> None:
            self.report.advance(input_bytes=size)

        options, path = self.options, entry.path
        name, format = source_name(path), options.format_of(path)
        if format in TABLE_FORMATS:
            kind = "CSV" if format == "csv" else "Parquet"
            raise WrongFormat(f"{kind} is not read; save its documents as JSON lines", name)
        if format in TEXT_FORMATS and format_by_suffix(path) == "jsonl":
            self.report.warn(InputWarning(Problem.JSON_AS_TEXT, f"{name} is read as plain text"))
        if format == "jsonl":
            prefixes_ids = options.ids or shares_output or in_folder
        else:  # the sentences of one output are numbered consecutively
            prefixes_ids = options.ids or (in_folder and options.to in TABLE_FORMATS)
        is_written = prefixes_ids or (format != "jsonl" and options.to != "conllu")
        if is_written and (fault := id_fault(entry.id)):
            raise InputError(f"its name cannot be an id: it {fault}", name)
        if format in (*TEXT_FORMATS, "jsonl"):
            blocks = entry.text_blocks(options.encoding, advance)
        else:
            blocks = read_blocks(path, BLOCK_BYTES, advance, options.encoding)
        read_again = partial(entry.text_blocks, options.encoding)
        return Source(
            name, blocks, format, layout_of(path, format), entry.id, prefixes_ids,
            partial(has_more, path), read_again if can_reread(entry.copy or path) else None,
        )  # fmt: skip

    def read(self, sources: Iterable[Source]) -> Iterator[Part]:
        """Reads all the inputs of one output. Gives checked parts, each of one minibatch."""
        layout, count, seen = None, 0, SeenIds()
        for source in sources:
            for part in self._read_source(source, count + 1, seen):
                if (chunk := part.sentences) is not None:
                    check_layout(chunk, layout, self.options)
                    layout, count = chunk.layout, count + len(chunk)
                yield from self._minibatches(part)

    def read_documents(self, records: Iterable[Record], source: str) -> Iterator[Part]:
        """As `read`, for documents in memory."""
        for part in self._documents(records, source, str(self.options.format), None):
            yield from self._minibatches(part)

    def annotator_for(self, sentences: Sentences) -> Annotator:
        """The model for a document that starts with these sentences. Reports their warnings."""
        parts = one_document(Record(None), [sentences])
        part = next(self._with_models(parts, Source(sentences.source, (), None)))
        self._check(part)
        return self._annotator(part.pieces[0].record.model)

    def _annotator(self, model: int) -> Annotator:
        annotator = self.models.annotator(model)
        try:
            annotator.check(self.options)
        except UsageError as error:
            if model == 0:
                raise
            # The user may not even know that this model is in play.
            language = language_name(str(self.models.languages[model]))
            raise UsageError(f"for {language}: {error}") from None
        return annotator

    def _minibatches(self, part: Part) -> Iterator[Part]:
        self._check(part)
        costs = (self.models.annotator(model).bundle.model.word_cost for model in part.by_model())
        return part.minibatches(max(costs, default=1), self.options.kbest or 1)

    @delays_forks
    def _check(self, part: Part) -> None:
        if (sentences := part.sentences) is None:
            return
        if self.models.chooses:
            opened = [p.record for p in part.pieces if p.opens and p.first < p.stop]
            self.report.count_languages(Counter(record.language for record in opened))
        elif self._vocabulary_check and (warning := self._vocabulary_check.warning(sentences)):
            self.report.warn(warning)
        for model, chosen in part.by_model().items():
            bundle = self._annotator(model).bundle
            for warning in input_warnings(sentences, chosen, bundle, self.options):
                self.report.warn(warning)

    @cached_property
    def _vocabulary_check(self) -> VocabularyCheck | None:
        language = self.models.languages[0]
        if language is not None and can_detect(language):
            return None
        return VocabularyCheck(self.models.first.bundle)

    def _read_source(self, source: Source, first_id: int, seen: SeenIds) -> Iterator[Part]:
        has_read, skipped = False, 0

        def skip(error: InputError) -> None:
            nonlocal skipped
            if isinstance(error, WrongFormat):
                raise error
            skipped += 1
            self.report.skip(error)

        on_error = skip if self.options.on_error == "skip" else None
        if source.format == "jsonl":
            unit, parts = "line", self._json_lines(source, seen, on_error)
        elif source.format in TEXT_FORMATS:
            unit, parts = "sentence", self._text(source, first_id, on_error)
        else:
            unit, parts = "sentence", self._columns(source, on_error)
        held: list[Part] = []  # empty parts wait here, so that a wholly bad input writes nothing
        for part in parts:
            has_read |= part.sentences is not None or unit == "line"
            held.append(part)
            if has_read or not skipped:
                yield from held
                held = []
        if skipped and not has_read:
            raise InputError(f"every {unit} is bad, so nothing is left to parse", source.name)

    def _json_lines(self, source: Source, seen: SeenIds, on_error: ErrorHandler) -> Iterator[Part]:
        options, keeps_json = self.options, self.options.to == "jsonl"
        # JSON lines go out as they came. So made-up ids are not written, and need no looking ahead.
        ids = LineIds(
            options.id_field, source.id, source.prefixes_ids or keeps_json, seen, self.report.warn,
            source.read_again,
        )  # fmt: skip
        lines = RecordReader(source.name, options.text_key, options.used_keys, ids, keeps_json)
        return self._documents(lines.read(source.blocks, on_error), source.name, "text", on_error)

    def _documents(
        self, records: Iterable[Record | None], name: str, format: str, on_error: ErrorHandler
    ) -> Iterator[Part]:
        def text_options(model: int) -> TextOptions:
            tokenizer = self._annotator(model).bundle.tokenizer
            return TextOptions(name, format, tokenizer, self.options.offsets)

        text_options(0)  # a model with no tokenizer is refused before any input is awaited
        chooser = ModelChooser(self.models, name, self.options.lang_field)
        reader = DocumentReader(chooser, text_options, on_error, self.report.warn, self.pool)
        return reader.read(records)

    def _text(self, source: Source, first_id: int, on_error: ErrorHandler) -> Iterator[Part]:
        format, warn = str(source.format), self.report.warn
        may_wait = source.has_more if self.models.chooses else lambda _: False
        sample, blocks = text_sample(source.blocks, may_wait, by_line=format != "text")
        chooser = ModelChooser(self.models, source.name)
        (record,) = chooser.assign([Record(source.id)], [sample], warn, is_start=True)
        chunks = read_text(
            blocks, source.name, format, self._annotator(record.model).bundle.tokenizer,
            offsets=self.options.offsets, warn=warn, first_id=first_id,
            id=source.id if source.prefixes_ids else None, on_error=on_error, pool=self.pool,
        )  # fmt: skip
        return one_document(record, chunks)

    def _columns(self, source: Source, on_error: ErrorHandler) -> Iterator[Part]:
        chunks = read_stream(source.blocks, source.name, source.layout, on_error, INPUT_FORMATS)
        if self.options.kbest:
            chunks = without_alternatives(chunks)
        parts = self._with_models(marked_documents(source.id, chunks), source)
        if not self.options.keep_arcs:
            return parts
        return chain.from_iterable(self._with_valid_arcs(part, on_error) for part in parts)

    def _with_models(self, parts: Iterable[Part], source: Source) -> Iterator[Part]:
        chooser = ModelChooser(self.models, source.name)

        def assign(records: list[Record], samples: list[str], is_start: bool) -> list[Record]:
            return chooser.assign(records, samples, self.report.warn, is_start=is_start)

        return with_models(parts, assign, source.has_more, samples_all=self.models.chooses)

    def _with_valid_arcs(self, part: Part, on_error: ErrorHandler) -> Iterator[Part]:
        """Skips, or raises at, each sentence whose kept arcs fit no tree."""
        faults: dict[int, InputError] = {}
        for model, chosen in part.by_model().items():
            assert part.sentences is not None
            labels, sentences = self._annotator(model).bundle.model.labels, part.sentences
            own = sentences if len(chosen) == len(sentences) else sentences.select(chosen)
            for sentence, error in KeptArcs.of(own, labels).faults(own, labels).items():
                faults[int(chosen[sentence])] = error
        if not faults:
            yield part
        elif on_error is None:
            yield part.before(min(faults))
            raise faults[min(faults)]
        else:
            for sentence in sorted(faults):
                on_error(faults[sentence])
            yield part.select(np.delete(np.arange(part.pieces[-1].stop), list(faults)))
