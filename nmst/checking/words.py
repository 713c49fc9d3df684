"""The words of a treebank, as the checks see them, and what a check says of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.formats.conll.heads import head_faults

ARC, TAG, LEMMA = "arc", "tag", "lemma"  # what a doubt is about
TAG_NAMES = {"upos": "UPOS", "xpos": "XPOS", "feats": "FEATS"}
CERTAIN = 20.0  # the weight of a doubt that outranks those which rest on statistics


@dataclass(frozen=True, eq=False)
class Doubts:
    """One check's evidence that each word's arc, tag or lemma is wrong."""

    subject: str  # ARC, TAG or LEMMA
    weights: Array  # (W,) how far it raises the log-odds of an error; 0 if it has no doubt
    reportable: Array  # bool (W,): strong enough to be listed by itself
    reason: Callable[[int], str]  # for a word: what would be expected, and why


class Words:
    """The words of some files, as one sequence. Sentences with invalid heads are left out."""

    def __init__(self, chunks: Sequence[Sentences]):
        self.chunks = [valid for chunk in chunks if len(valid := _valid_sentences(chunk))]

    def __len__(self) -> int:
        return sum(chunk.word_count for chunk in self.chunks)

    @cached_property
    def sentences(self) -> Sentences:
        return Sentences.concatenate(self.chunks)

    @cached_property
    def first_words(self) -> Array:
        """For each word, the first of its sentence."""
        return self.sentences.offsets[:-1].repeat(self.sentences.lengths)

    @cached_property
    def ids(self) -> Array:
        return np.arange(len(self)) - self.first_words + 1

    @cached_property
    def heads(self) -> Array:
        """As in the HEAD column; negative if not annotated."""
        return self.sentences.column("head").numbers()

    @cached_property
    def head_words(self) -> Array:
        """Each word's head as an index. A root, or a word with no head, has its own index."""
        return np.where(self.heads > 0, self.first_words + self.heads - 1, np.arange(len(self)))

    @cached_property
    def spellings(self) -> Array:
        """A hash of each form, whatever its case."""
        return self.sentences.column("form").composed().lower().hashes()

    def hashes(self, column: str) -> Array:
        return self.sentences.column(column).hashes()

    def has(self, column: str) -> Array:
        return ~self.sentences.column(column).is_blank()

    def value(self, column: str, word: int) -> str:
        return self.sentences.column(column).text(word)

    def source(self, word: int) -> str:
        return self.chunks[self._chunk_ends.searchsorted(word, "right")].source

    def line(self, word: int) -> int:
        return int(self.sentences.lines[word])

    def name(self, word: int) -> str:
        """`"dog" (3)`"""
        return f'"{self.value("form", word)}" ({self.ids[word]})'

    def arc(self, word: int, head: int, label: str) -> str:
        """`nsubj of "barks" (4)`, for this word with any head and label."""
        if head < 0:
            return "without a head"
        if head == 0:
            return "the root" if label == "root" else f"the root, as {label}"
        return f"{label} of {self.name(self.first_words[word] + head - 1)}"

    @cached_property
    def _chunk_ends(self) -> Array:
        return np.cumsum([chunk.word_count for chunk in self.chunks])


def _valid_sentences(chunk: Sentences) -> Sentences:
    faults = head_faults(chunk, chunk.column("head").numbers(), partial=True)
    return chunk.select(np.setdiff1d(np.arange(len(chunk)), list(faults))) if faults else chunk
