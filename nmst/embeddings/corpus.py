"""A corpus read once, counted, and kept on disk as token ids for the passes over it."""

from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from nmst.core.arrays import Array
from nmst.core.spelling import fold
from nmst.core.strings import Strings
from nmst.embeddings.normalising import Normalisation
from nmst.embeddings.vectors import RARE_WORD, SENTENCE_END
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName

_END_ID, _RARE_ID = 0, 1


def treebank_tokens(path: PathName, encoding: str | None = None) -> Iterator[Strings]:
    """The FORMs of a column file, with SENTENCE_END after each sentence."""
    for sentences in read_file(path, encoding=encoding, choices=("text", "conllu")):
        count = sentences.word_count
        forms = Strings.concatenate([sentences.column("form"), Strings.from_list([SENTENCE_END])])
        yield forms[np.insert(np.arange(count), sentences.offsets[1:], count)]


class TokenIds:
    """Memory grows with the number of distinct words alone; `spool` takes 4 bytes a token."""

    def __init__(self, blocks: Iterable[Strings], spelling: Normalisation, spool: IO[bytes]):
        self._spelling = spelling
        self._spool = spool
        self._ids = {SENTENCE_END: _END_ID, RARE_WORD: _RARE_ID}
        self._counts = np.zeros(len(self._ids), np.int64)
        previous = _END_ID
        for tokens in blocks:
            types, indices = tokens.distinct()
            ids = self._type_ids(types)[indices]
            if len(ids):
                is_blank_line = (ids == _END_ID) & (np.diff(ids, prepend=previous) == 0)
                ids, previous = ids[~is_blank_line], ids[-1]
            np.add.at(self._counts, ids, 1)
            spool.write(ids.tobytes())

    def __len__(self) -> int:
        return int(self._counts.sum())

    @property
    def word_count(self) -> int:
        """Tokens other than sentence ends."""
        return len(self) - int(self._counts[_END_ID])

    def chunks(self, size: int) -> Iterator[Array]:
        """One pass over the token ids."""
        self._spool.seek(0)
        while data := self._spool.read(4 * size):
            yield np.frombuffer(data, np.int32).copy()

    def vocabulary(self, min_count: int, max_words: int | None) -> tuple[Strings, Array, Array]:
        """The two symbols and then the kept words; their counts; and each token id's row."""
        counts = self._counts[: len(self._ids)]
        common = _RARE_ID + 1 + np.flatnonzero(counts[_RARE_ID + 1 :] >= min_count)
        common = common[np.argsort(-counts[common], kind="stable")][:max_words]
        kept = np.concatenate([[_END_ID, _RARE_ID], common])
        rows = np.full(len(counts), _RARE_ID, np.int32)
        rows[kept] = np.arange(len(kept))
        words = list(self._ids)
        return Strings.from_list(words[i] for i in kept), np.bincount(rows, counts), rows

    def _type_ids(self, types: Strings) -> Array:
        known, words = self._ids, self._spelling(types.map(fold)).to_list()
        ids = [known.setdefault(word, len(known)) for word in words]
        if len(known) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(known)))
        return np.array(ids, np.int32)
