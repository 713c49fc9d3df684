"""Documents in memory, as from JSON lines: short ones are tokenised many at a time."""

import math
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from nmst.core.sentences import Sentences
from nmst.core.warnings import InputWarning, Warn
from nmst.errors import InputError
from nmst.formats.conll.reader import ErrorHandler
from nmst.formats.documents import Part, Piece, Record, one_document
from nmst.formats.text.windows import WINDOW_CHARACTERS
from nmst.pipeline.language import ModelChooser
from nmst.pipeline.ordered import Pool
from nmst.pipeline.text import read_records
from nmst.pipeline.tokenizing import DOCUMENT_SEPARATOR, TextOptions

_FULL, _LONG_DOCUMENT = WINDOW_CHARACTERS, WINDOW_CHARACTERS // 2
# A call of a model has a fixed cost, so documents for several models are batched more widely.
_MOST_WINDOWS = 4
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


class _ReadBatch(NamedTuple):
    parts: Iterable[Part]
    warnings: list[InputWarning]
    errors: list[InputError]
    model_count: int


@dataclass(frozen=True, eq=False)
class DocumentReader:
    """Reads many documents at once, yet each as if it were alone."""

    chooser: ModelChooser
    text_options: Callable[[int], TextOptions]  # for each model
    on_error: ErrorHandler
    warn: Warn
    pool: Pool

    def read(self, records: Iterable[Record | None]) -> Iterator[Part]:
        """None says that the input has paused. The records' lines must increase."""
        windows = 1
        batches = _with_is_first(_batches(records, lambda: windows))
        for batch in filter(None, self.pool.map(self._read_batch, batches)):
            windows = min(max(batch.model_count, 1), _MOST_WINDOWS)
            for warning in batch.warnings:
                self.warn(warning)
            for error in batch.errors:
                if self.on_error is None:
                    raise error
                self.on_error(error)
            yield from batch.parts

    def _read_batch(self, marked: tuple[list[Record], bool]) -> _ReadBatch:
        """Runs on a worker, so it returns its warnings and errors, to be reported in order."""
        batch, is_start = marked
        warnings: list[InputWarning] = []
        errors: list[InputError] = []
        texts = [record.text for record in batch]
        batch = self.chooser.assign(batch, texts, warnings.append, is_start=is_start)
        by_model: dict[int, list[Record]] = {}
        for record in batch:
            if _NOT_BLANK.search(record.text):
                by_model.setdefault(record.model, []).append(record)
        if by_model and len(batch[0].text) > _LONG_DOCUMENT:  # read only as its parts are taken
            options = self.text_options(batch[0].model)
            long = read_records(batch, options, self.on_error, self.warn, self.pool)
            return _ReadBatch(one_document(batch[0], long), warnings, errors, 1)
        chunks: list[Sentences] = []
        on_error = errors.append if self.on_error else None
        for model, records in by_model.items():
            for window in filter(None, _batches(records, lambda: 1)):
                chunks += read_records(window, self.text_options(model), on_error, warnings.append)
        errors.sort(key=lambda error: error.line or 0)
        part = _with_pieces(_in_input_order(chunks), batch)
        return _ReadBatch([part], warnings, errors, len(by_model))


def _in_input_order(chunks: list[Sentences]) -> Sentences | None:
    if len(chunks) < 2:
        return chunks[0] if chunks else None
    joined = Sentences.concatenate(chunks)
    return joined.select(joined.lines[joined.offsets[:-1]].argsort(kind="stable"))


def _with_is_first(
    batches: Iterable[list[Record] | None],
) -> Iterator[tuple[list[Record], bool] | None]:
    """Each batch, and whether it is the first."""
    is_first = True
    for batch in batches:
        yield None if batch is None else (batch, is_first)
        is_first = is_first and batch is None


def _with_pieces(chunk: Sentences | None, batch: list[Record]) -> Part:
    lines = [] if chunk is None else chunk.lines[chunk.offsets[:-1]].tolist()
    bounds = pairwise([0, *(bisect(lines, record.line) for record in batch)])
    return Part(chunk, [Piece(r, *span, True, True) for r, span in zip(batch, bounds, strict=True)])


def _batches(
    records: Iterable[Record | None], windows: Callable[[], int]
) -> Iterator[list[Record] | None]:
    """A batch fills at most `windows()` windows, or is one long document. A pause stays None."""
    batch: list[Record] = []
    size = 0.0
    try:
        for record in records:
            cost = math.inf if record is None else _cost(record)
            if batch and size + cost > windows() * _FULL:
                yield batch
                batch, size = [], 0.0
            if record is None:
                yield None
            else:
                batch.append(record)
                size += cost
    except Exception:
        if batch:  # what came before the error is not lost
            yield batch
        raise
    if batch:
        yield batch


def _cost(record: Record) -> float:
    """The fields beside a text wait in memory too, and even an empty document takes some."""
    if len(record.text) > _LONG_DOCUMENT:
        return math.inf
    others = len(record.json or b"")
    others += sum(len(value) if isinstance(value, str) else 32 for value in record.fields.values())
    return max(len(record.text) + len(DOCUMENT_SEPARATOR), others // 64, 32)
