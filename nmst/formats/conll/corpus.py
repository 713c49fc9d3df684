"""Training sentences in a temporary file, so that memory does not grow with their number."""

import copy
import math
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.sentences import Layout, Sentences
from nmst.core.type_counts import TypeCounts
from nmst.formats.conll.reader import read_stream
from nmst.formats.conll.writer import write, written_sizes

WINDOW_WORDS = 250_000  # about as many as are in memory at once
_PASSAGE = 50  # sentences that a sample keeps together, for a tokenizer to learn their boundaries


class Corpus:
    """Threads may share it. The sentences that it gives have lost their line numbers."""

    def __init__(self, chunks: Iterable[Sentences]):
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self._file, self._file.raw.close)
        self._layouts: dict[Layout, int] = {}
        rows = [np.zeros((4, 0), np.int64)]
        for chunk in chunks:
            data, sizes = write(chunk), written_sizes(chunk)
            starts = self._file.tell() + offsets_of(sizes)[:-1]
            layout = self._layouts.setdefault(chunk.layout, len(self._layouts))
            rows.append(np.stack([starts, sizes, np.full(len(chunk), layout), chunk.lengths]))
            self._file.write(data)
        self._index = np.hstack(rows)  # for each sentence: start, size, layout and length

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def lengths(self) -> Array:
        return self._index[-1]

    @property
    def word_count(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def type_counts(self) -> TypeCounts:
        return TypeCounts.of(self.windows())

    def subset(self, chosen: Array) -> "Corpus":
        subset = copy.copy(self)
        subset._index = self._index[:, chosen]
        vars(subset).pop("type_counts", None)
        return subset

    def read(self, chosen: Array | slice = slice(None)) -> Sentences:
        """These sentences, in this order."""
        starts, sizes, layouts, _ = self._index[:, chosen]
        parts: list[Sentences] = []
        for layout, number in self._layouts.items():
            blocks = []
            with self._lock:
                for start, size in np.column_stack([starts, sizes])[layouts == number].tolist():
                    self._file.seek(start)
                    blocks.append(self._file.read(size))
            parts += read_stream([b"".join(blocks)], "", layout)
        if len(self._layouts) == 1:
            return parts[0]
        return Sentences.concatenate(parts).select(layouts.argsort(kind="stable").argsort())

    def windows(self) -> Iterator[Sentences]:
        """All the sentences, in equal parts that fit in memory."""
        count = min(math.ceil(self.word_count / WINDOW_WORDS), len(self))
        return map(self.read, np.array_split(np.arange(len(self)), count))

    def thinned(self, words: int) -> "Corpus":
        """Evenly spaced passages of about this many words, or else all."""
        passages, share = np.arange(len(self)) // _PASSAGE, words / self.word_count
        is_kept = (passages * share) % 1 < share  # true once in every 1 / share passages
        return self.subset(np.flatnonzero(is_kept))

    def sample(self, words: int = WINDOW_WORDS) -> Sentences:
        return self.thinned(words).read()
