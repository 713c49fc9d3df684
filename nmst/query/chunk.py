"""A chunk of a file, ready to be searched."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.deps import read_deps
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats.conll.heads import checked_heads
from nmst.query.features import word_values

ROOT = -1  # in place of a word: the node that heads a sentence's root

_NO_DEPS = "the sentence has no DEPS; parse with --enhanced, or search without it"
_BAD_DEPS = "DEPS must be pairs of a head in the sentence and a label, as in 2:nsubj|4:obj"


class Arcs(NamedTuple):
    """In the order of their dependents."""

    dependents: Array  # words, counted through the chunk
    heads: Array  # as in the HEAD column
    labels: Strings
    offsets: Array  # (W + 1,) each word's first arc


@dataclass(eq=False)
class Chunk:
    """B sentences of W words. What is worked out from them is kept, since clauses share it."""

    sentences: Sentences
    meta: dict[str, Strings]  # (B,) for each key that is asked for
    enhanced: bool
    sentences_before: int = 0  # in the file
    _values: dict[str, Strings] = field(default_factory=dict)

    def values(self, key: str) -> Strings:
        if key not in self._values:
            self._values[key] = word_values(self.sentences, key)
        return self._values[key]

    @cached_property
    def heads(self) -> Array:
        """Of the basic tree. A word that has none has a negative number."""
        return checked_heads(self.sentences, partial=True)

    @cached_property
    def sentence_of(self) -> Array:
        return np.arange(len(self.sentences), dtype=np.int32).repeat(self.sentences.lengths)

    @cached_property
    def arcs(self) -> Arcs:
        if self.enhanced:
            return self._enhanced_arcs()
        has_head = self.heads >= 0
        (words,) = has_head.nonzero()
        labels = self.sentences.column("deprel")
        if len(words) < len(has_head):
            labels = labels[words]
        return Arcs(words, self.heads[words], labels, offsets_of(has_head))

    def _enhanced_arcs(self) -> Arcs:
        sentences, found = self.sentences, read_deps(self.sentences)
        lacks_deps = np.logical_and.reduceat(
            sentences.column("deps").is_blank(), sentences.offsets[:-1]
        )
        faults = {_NO_DEPS: lacks_deps.repeat(sentences.lengths), _BAD_DEPS: found.is_malformed}
        for cause, words in faults.items():
            if words.any():
                raise InputError(cause, sentences.source, int(sentences.lines[words.argmax()]))
        counts = np.bincount(found.dependents, minlength=sentences.word_count)
        return Arcs(found.dependents, found.heads, found.labels, offsets_of(counts))
