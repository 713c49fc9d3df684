"""Documents in memory, as from JSON lines: short ones are tokenised many at a time."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import pairwise

from nmst.core.sentences import Sentences
from nmst.core.warnings import Warn
from nmst.errors import InputError
from nmst.formats.conll.reader import ErrorHandler
from nmst.formats.documents import Part, Piece, Record, one_document
from nmst.formats.text.windows import WINDOW_CHARACTERS
from nmst.pipeline.drafts import BETWEEN, TextOptions
from nmst.pipeline.ordered import NO_POOL, Pool
from nmst.pipeline.text import read_records

_FULL, _LONG_DOCUMENT = WINDOW_CHARACTERS, WINDOW_CHARACTERS // 2
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


def read_documents(
    records: Iterable[Record | None],
    options: TextOptions,
    on_error: ErrorHandler,
    warn: Warn,
    pool: Pool = NO_POOL,
) -> Iterator[Part]:
    """Many at once, yet each as if it were alone. None says that the input has paused."""

    def read(batch: list[Record]) -> tuple[Iterable[Part], list[InputError]]:
        filled, errors = [r for r in batch if _NOT_BLANK.search(r.text)], list[InputError]()
        if len(batch[0].text) > _LONG_DOCUMENT:  # it is read only as its parts are asked for
            return one_document(
                batch[0], read_records(filled, options, on_error, warn, pool)
            ), errors
        chunks = list(read_records(filled, options, errors.append if on_error else None, warn))
        return [_with_pieces(chunks[0] if chunks else None, batch)], errors

    for parts, errors in filter(None, pool.map(read, _batches(records))):
        for error in errors:
            assert on_error is not None
            on_error(error)
        yield from parts


def _with_pieces(chunk: Sentences | None, batch: list[Record]) -> Part:
    lines = [] if chunk is None else chunk.lines[chunk.offsets[:-1]].tolist()
    bounds = pairwise([0, *(bisect(lines, record.line) for record in batch)])
    return Part(chunk, [Piece(r, *span, True, True) for r, span in zip(batch, bounds, strict=True)])


def _batches(records: Iterable[Record | None]) -> Iterator[list[Record] | None]:
    """Each fills one window at most, or is one long document. A pause stays None."""
    batch: list[Record] = []
    size = 0
    try:
        for record in records:
            cost = _FULL if record is None else _cost(record)
            if batch and size + cost > _FULL:
                yield batch
                batch, size = [], 0
            if record is None:
                yield None
            else:
                batch.append(record)
                size += cost
    except Exception:
        yield from [batch] if batch else []  # what came before a fault is not lost
        raise
    yield from [batch] if batch else []


def _cost(record: Record) -> int:
    """The fields beside a text wait in memory too, and even an empty document takes some."""
    if len(record.text) > _LONG_DOCUMENT:
        return _FULL
    return max(len(record.text) + len(BETWEEN), len(record.json or b"") // 64, 32)
