"""The input of the scorer: what it knows of the two words of an edge, and of their neighbours.

Apart from an edge's length and direction, each input belongs to its dependent or to its head.
So the inputs are listed once for each word in each role, and never for a pair.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Columns, Sentences
from nmst.core.spelling import fold
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.core.vocab import Vocab
from nmst.embeddings.vectors import Vectors
from nmst.models.edge_mlp.config import EdgeConfig
from nmst.nn.pairs import Buckets

ROLES = ("dependent", "head")
SLOTS = 3  # the word before, the word itself, the word after
# The smallest value of each class.
_EDGE_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 25)
_SENTENCE_LENGTHS = (1, 6, 11, 21, 41)
# A tag and a word type of its own, for ROOT and for the neighbours beyond a sentence's ends.
_BOUNDARY = 0


@dataclass(frozen=True, eq=False)
class Inputs:
    """For the R rows of a batch."""

    one_hots: dict[str, Array]  # by role, (R, K): the one-hot inputs that are on, padded with -1
    vectors: Array  # (T, D), for the word types in the batch
    windows: Array  # (R, SLOTS): type * SLOTS + slot


@dataclass(frozen=True, eq=False)
class Features:
    """A group that is switched off has an empty vocabulary."""

    position: bool
    tags: Vocab
    lemmas: Vocab
    vectors: Vectors | None

    @classmethod
    def count(cls, config: EdgeConfig, train: TypeCounts, vectors: Vectors | None) -> "Features":
        tags = _given_tags(train) if config.use_tags else Vocab.empty()
        lemma_limit = config.lemmas if config.use_lemmas else 0
        lemmas = Vocab.count(_lemmas(train), train.counts, lemma_limit)
        return cls(config.use_position, tags, lemmas, vectors)

    def with_tags_of(self, train: TypeCounts) -> "Features":
        """Tags come last among the one-hot inputs, so the old inputs keep their numbers."""
        return replace(self, tags=self.tags.extended(_given_tags(train)))

    @cached_property
    def buckets(self) -> Buckets:
        """Edge length and word order. Without them, a single class is left as the bias."""
        return Buckets(_EDGE_LENGTHS if self.position else ())

    @property
    def dim(self) -> int:
        return 0 if self.vectors is None else self.vectors.dim

    def one_hot_size(self, role: str) -> int:
        positional = 2  # whether the word is the sentence's first, and whether its last
        if role == "dependent":
            positional += len(_SENTENCE_LENGTHS)
        tags = len(self.tags) + 1 if len(self.tags) else 0
        return (positional if self.position else 0) + SLOTS * (len(self.lemmas) + tags)

    @property
    def size(self) -> int:
        """The length of an edge's whole input vector."""
        words = sum(self.one_hot_size(role) + SLOTS * self.dim for role in ROLES)
        return words + (self.buckets.count if self.position else 0)

    def encode(self, sentences: Sentences, gold: dict[str, Array]) -> Batch:
        columns, tables = dict(gold), {}
        if len(self.tags):
            tags = self.tags.ids(sentences.tags())
            columns["tag"] = tags + (tags >= 0)  # known tags move up, past _BOUNDARY
        if len(self.lemmas):
            columns["lemma"] = self.lemmas.ids(_lemmas(sentences))
        if self.vectors is not None:
            forms, types = sentences.column("form").distinct()
            columns["type"] = types.astype(np.int32) + 1
            words = self.vectors.embed(forms.map(fold))
            # Standardised vectors then have a length of about 1, as a one-hot input has.
            tables["vectors"] = np.vstack([self.vectors.sentence_end, words]) / self.dim**0.5
        batch = Batch.from_words(sentences.offsets, columns, tables)
        for name in columns.keys() & {"tag", "type"}:
            batch[name][batch.offsets[:-1]] = _BOUNDARY
        return batch

    def inputs(self, batch: Batch, hidden_lemmas: Array | None = None) -> Inputs:
        """`hidden_lemmas` (R,) marks words to be treated as if their lemma were rare."""
        one_hots = {role: [np.empty((batch.rows, 0), np.int32)] for role in ROLES}
        used = dict.fromkeys(ROLES, 0)

        def add(ids: Array, size: int, roles: tuple[str, ...] = ROLES) -> None:
            for role in roles:
                one_hots[role].append(np.where(ids < 0, -1, ids + used[role]))
                used[role] += size

        if self.position:
            ends = np.full((batch.rows, 2), -1)
            first_words, last_words = batch.offsets[:-1] + 1, batch.offsets[1:] - 1
            ends[first_words, 0], ends[last_words, 1] = 0, 1
            add(ends, 2)
            rows = np.diff(batch.offsets)
            lengths = np.searchsorted(_SENTENCE_LENGTHS, rows - 1, side="right") - 1
            add(np.repeat(lengths, rows)[:, None], len(_SENTENCE_LENGTHS), ("dependent",))
        if len(self.lemmas):
            lemmas = batch["lemma"]
            if hidden_lemmas is not None:
                lemmas = np.where(hidden_lemmas, -1, lemmas)
            add(_windows(lemmas, batch), SLOTS * len(self.lemmas))
        if len(self.tags):
            add(_windows(batch["tag"], batch), SLOTS * (len(self.tags) + 1))
        joined = {role: np.hstack(one_hots[role], dtype=np.int32) for role in ROLES}
        if self.vectors is None:
            return Inputs(joined, np.empty((0, 0), np.float32), np.empty((batch.rows, 0), np.int32))
        types, indices = np.unique(batch["type"], return_inverse=True)
        return Inputs(joined, batch.tables["vectors"][types], _windows(indices, batch))

    def state(self) -> State:
        state = State()
        state.put_strings("tags", self.tags.strings)
        state.put_strings("lemmas", self.lemmas.strings)
        return state

    @classmethod
    def from_state(cls, config: EdgeConfig, vectors: Vectors | None, state: State) -> "Features":
        return cls(config.use_position, state.vocab("tags"), state.vocab("lemmas"), vectors)


def _windows(ids: Array, batch: Batch) -> Array:
    """(R,) -> (R, SLOTS) of id * SLOTS + slot, or -1. Beyond a sentence lies ROOT's id."""
    windows = np.empty((len(ids), SLOTS), np.int32)
    windows[1:, 0], windows[:, 1], windows[:-1, 2] = ids[:-1], ids, ids[1:]
    windows[batch.offsets[:-1], 0] = windows[-1, 2] = ids[0]
    return np.maximum(windows * SLOTS + np.arange(SLOTS, dtype=np.int32), -1)


def _given_tags(train: TypeCounts) -> Vocab:
    return Vocab.count(train.tags(), train.counts * ~train.tags().is_blank())


def _lemmas(words: Columns) -> Strings:
    """LEMMA, or the lower-cased FORM on words that have none."""
    lemmas = words.column("lemma")
    missing = lemmas.is_blank()
    if missing.any():
        lemmas = lemmas.replaced(missing, words.column("form").lower())
    return lemmas.map(fold)
