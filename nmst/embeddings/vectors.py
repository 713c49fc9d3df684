"""Fixed word vectors, and how a FORM finds its own."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array, lengths_of
from nmst.core.spelling import fold
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.embeddings.normalising import Normalisation, zero_numerals
from nmst.embeddings.word_pieces import PieceRules, PieceSplitter
from nmst.machine.jit import kernel
from nmst.nn.storage import int8_rows

RARE_WORD = "<unk>"
SENTENCE_END = "</s>"
NO_ROW = -1
_TYPICAL_WORDS = 10_000


@kernel
def _average_rows(table: Array, scales: Array, rows: Array, offsets: Array, means: Array) -> None:
    for i in range(len(means)):
        mean = means[i]
        for position in range(offsets[i], offsets[i + 1]):
            row = rows[position]
            if row != NO_ROW:
                values = table[row]
                weight = scales[row] / np.float32(offsets[i + 1] - offsets[i])
                for d in range(len(mean)):
                    mean[d] += weight * np.float32(values[d])


@dataclass(frozen=True, eq=False)
class Vectors:
    """A row for each word, commonest first, or for each word piece."""

    vocab: Vocab
    table: Array  # float32, or int8 with `scales`, as model files hold it
    source: str = ""  # where the vectors came from, for credit
    spelling: Normalisation | PieceRules = Normalisation()  # noqa: RUF009 (both are frozen)
    unknown_row: int = NO_ROW
    end_row: int = NO_ROW
    scales: Array | None = None

    @classmethod
    def of_words(
        cls, words: Strings, matrix: Array, source: str = "", spelling: Normalisation | None = None
    ) -> "Vectors":
        """Finds the rare-word and end-of-sentence symbols by their usual names."""
        vocab = Vocab(words)
        end, *rare = vocab.ids(Strings.from_list([SENTENCE_END, RARE_WORD, "<UNK>"])).tolist()
        unknown = next((row for row in rare if row != NO_ROW), NO_ROW)
        return cls(vocab, matrix, source, spelling or Normalisation(), unknown, end)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def dim(self) -> int:
        return self.table.shape[1]

    @property
    def has_pieces(self) -> bool:
        return isinstance(self.spelling, PieceRules)

    @property
    def matrix(self) -> Array:
        """float32 (len, dim). From an int8 table it is computed at each use."""
        return self.table if self.scales is None else self.table * self.scales[:, None]

    @cached_property
    def sentence_end(self) -> Array:
        """(dim,); zeros if there is no such symbol."""
        return self._means(np.array([self.end_row], np.int32), np.arange(2))[0]

    def embed(self, forms: Strings) -> Array:
        """float32 (N, dim), from FORMs as they are written."""
        return self._means(*self.rows(forms))

    def recased(self, forms: Strings) -> Strings:
        """Each in the case that has the fewest pieces, so that `TRAIN` is not `T RA IN`."""
        lower = forms.lower()
        (chosen,) = (lower.hashes() != forms.hashes()).nonzero()
        if not self.has_pieces or not len(chosen):
            return forms
        cases = Strings.concatenate([forms, lower, lower[chosen].map(str.title)])
        places = np.array([chosen, len(forms) + chosen, 2 * len(forms) + np.arange(len(chosen))])
        pieces = lengths_of(self.rows(cases[places.ravel()])[1]).reshape(places.shape)
        best = np.arange(len(forms))
        best[chosen] = places[pieces.argmin(axis=0), np.arange(len(chosen))]
        return cases[best]

    def knows(self, forms: Strings) -> Array:
        """Which forms need no help from the unknown-word symbol."""
        rows, offsets = self.rows(forms)
        unknown_before = np.append(0, np.cumsum(rows == self.unknown_row))
        return np.diff(unknown_before[offsets]) == 0

    def rows(self, forms: Strings) -> tuple[Array, Array]:
        """`rows, offsets`: form i is the mean of rows[offsets[i]:offsets[i + 1]], one or more."""
        if isinstance(self.spelling, Normalisation):
            return self._word_rows(self.spelling(forms)), np.arange(len(forms) + 1)
        rows, offsets = self._splitter.split(forms)
        invisible = offsets[:-1] == offsets[1:]
        if np.count_nonzero(invisible):
            rows = np.insert(rows, offsets[:-1][invisible], self.unknown_row)
            offsets[1:] += np.cumsum(invisible)
        return rows, offsets

    def standardised(self) -> "Vectors":
        """With each component at mean 0 and variance 1 over the commonest words, or all pieces."""
        matrix = self.matrix
        typical = matrix if self.has_pieces else matrix[:_TYPICAL_WORDS]
        mean, deviation = typical.mean(axis=0, dtype=float), typical.std(axis=0, dtype=float)
        table = matrix - mean.astype(np.float32)
        # The floor keeps a component that barely varies from being blown up into noise.
        table /= np.maximum(deviation, deviation.mean() / 10 or 1).astype(np.float32)
        return replace(self, table=table, scales=None)

    def state(self, compact: bool = False) -> State:
        """`compact` stores each row as int8 with a scale."""
        state = State(
            {
                "source": self.source,
                "pieces" if self.has_pieces else "words": asdict(self.spelling),
                "unknown_row": self.unknown_row,
                "end_row": self.end_row,
            }
        )
        state.put_strings("vocab", self.vocab.strings)
        if not compact:
            state.arrays["table"] = self.matrix
        elif self.scales is None:
            state.arrays["table"], state.arrays["scales"] = int8_rows(self.table)
        else:
            state.arrays["table"], state.arrays["scales"] = self.table, self.scales
        return state

    @classmethod
    def from_state(cls, state: State) -> "Vectors":
        meta, vocab = state.meta, state.vocab("vocab")
        compact, pieces = "scales" in state.arrays, "pieces" in meta
        table = state.array("table", np.int8 if compact else np.float32, (len(vocab), None))
        if not table.size:
            raise ValueError("the table of vectors is empty")
        for name in ("unknown_row", "end_row"):
            lowest = 0 if pieces and name == "unknown_row" else NO_ROW
            if type(meta[name]) is not int or not lowest <= meta[name] < len(vocab):
                raise ValueError(f"{name} is out of range")
        return cls(
            vocab,
            table,
            str(meta["source"]),
            PieceRules(**meta["pieces"]) if pieces else Normalisation(**meta["words"]),
            meta["unknown_row"],
            meta["end_row"],
            state.array("scales", np.float32, (len(vocab),)) if compact else None,
        )

    @cached_property
    def _splitter(self) -> PieceSplitter:
        assert isinstance(self.spelling, PieceRules)
        return PieceSplitter(self.vocab, self.unknown_row, self.spelling)

    @cached_property
    def _row_scales(self) -> Array:
        return np.ones(len(self), np.float32) if self.scales is None else self.scales

    def _word_rows(self, words: Strings) -> Array:
        """Other tools' files do not say how they were normalised, so misses are respelled."""
        rows = self.vocab.ids(words)
        missed = np.flatnonzero(rows < 0)
        plain = words[missed].map(fold)
        lower = plain.lower()
        for spelling in (plain, lower, plain.map(zero_numerals), lower.map(zero_numerals)):
            rows[missed] = np.where(rows[missed] < 0, self.vocab.ids(spelling), rows[missed])
        rows[rows < 0] = self.unknown_row
        return rows

    def _means(self, rows: Array, offsets: Array) -> Array:
        means = np.zeros((len(offsets) - 1, self.dim), np.float32)
        _average_rows(self.table, self._row_scales, rows, offsets, means)
        return means
