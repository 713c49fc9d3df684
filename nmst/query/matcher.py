"""Finds the matches of a Grew request in a chunk of sentences.

A condition on a single word or arc is computed for the whole chunk, as a boolean mask. The kernel
in `backtracking.py` then binds the request's variables, which the code calls names, to the words
that the masks allow.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.errors import InputError
from nmst.query import backtracking
from nmst.query.chunk import ROOT, Chunk
from nmst.query.features import accepted
from nmst.query.plan import ANCESTOR, Plan, WordFilter
from nmst.query.request import Edge, Feature, Node, Request, Values

MAX_MATCHES = 100_000  # in one sentence
_BATCH_WORDS = 1 << 19  # the total length of the sentences of one batch of matches


class Matches(NamedTuple):
    """M matches of K names, in the order of the text."""

    sentences: Array  # (M,) indices into the chunk's sentences
    words: Array  # (M, K) indices into the chunk's words, or ROOT


class Matcher:
    """A compiled request. Threads may share it."""

    def __init__(self, request: Request):
        self._plan = Plan.of(request)
        self._tables = self._plan.tables()
        self.names = self._plan.names
        self.uses_arcs = any(isinstance(clause, Edge) for clause in request.clauses)
        self.uses_tree = any(test[0] == ANCESTOR for test in self._plan.tests)

    def find(self, chunk: Chunk) -> Iterator[Matches]:
        """Gives the matches in batches of bounded size, none of them empty."""
        sentences = chunk.sentences
        graph, masks = self._graph(chunk), _Masks(chunk).for_plan(self._plan)
        # The kernel returns when fewer than MAX_MATCHES rows are free, so it needs some extra.
        found = np.empty((MAX_MATCHES + MAX_MATCHES // 10, 1 + len(self.names)), np.int32)
        scratch = np.zeros(self._plan.slot_count + 1, np.int64)
        sentence = 0
        while sentence < len(sentences):
            count, sentence, gave_up = backtracking.find_matches(
                self._tables, graph, masks, sentence, MAX_MATCHES, scratch, found
            )
            yield from self._batches(found[:count], chunk)
            if gave_up:
                line = int(sentences.lines[sentences.offsets[sentence]])
                cause = (
                    "the request binds too many combinations of this sentence's words; "
                    "give its names features, or join them by edges"
                )
                raise InputError(cause, sentences.source, line)

    def _graph(self, chunk: Chunk) -> tuple[Array, ...]:
        """Trees are read, and so checked, only if the request needs them."""
        heads = arc_heads = np.zeros(0, np.int32)
        arc_offsets = np.zeros(0, np.int64)
        if self.uses_tree:
            heads = chunk.heads
        if self.uses_arcs:
            arc_offsets, arc_heads = chunk.arcs.offsets, chunk.arcs.heads
        return chunk.sentences.offsets, heads, arc_offsets, arc_heads

    def _batches(self, found: Array, chunk: Chunk) -> Iterator[Matches]:
        """A row of `found` has a sentence's index, and then the words' IDs in binding order."""
        if not len(found):
            return
        # Put the columns in the order of the names, and sort the matches by that order.
        columns = [0, *(1 + slot for slot in self._plan.slots)]
        found = found[:, columns].astype(np.int64)
        if self._plan.slots != sorted(self._plan.slots):
            found = found[np.lexsort(found.T[::-1])]
        sentences, ids = found[:, 0], found[:, 1:]
        words = np.where(ids, chunk.sentences.offsets[sentences, None] + ids - 1, ROOT)
        batch_of = chunk.sentences.lengths[sentences].cumsum() // _BATCH_WORDS
        cuts = np.flatnonzero(np.diff(batch_of)) + 1
        yield from map(Matches, np.split(sentences, cuts), np.split(words, cuts))


class _Masks:
    """A word mask has an entry for each word of the chunk, and then one for each ROOT."""

    def __init__(self, chunk: Chunk):
        self._chunk, self._word_count = chunk, chunk.sentences.word_count
        self._size = self._word_count + len(chunk.sentences)
        self._arcs: dict[Values, Array] = {}

    def for_plan(self, plan: Plan) -> tuple[Array, ...]:
        chunk = self._chunk
        words = [self._words(word_filter) for word_filter in plan.word_filters]
        arcs = [self._labelled(edge.labels) for edge in plan.edges]
        sentences = [accepted(chunk.meta[meta.key], meta.values) for meta in plan.metas]
        values = [self._hashes(key) for key in plan.compared_keys]
        return (
            _table(words, bool),
            _table(arcs, bool),
            _table(sentences, bool),
            _table(values, np.uint64),
        )

    def _words(self, word_filter: WordFilter) -> Array:
        mask = np.ones(self._size, bool)
        mask[self._word_count :] = word_filter.may_be_root
        for clause in word_filter.clauses:
            if isinstance(clause, Node):
                mask &= np.logical_or.reduce(
                    [self._with_features(each) for each in clause.alternatives]
                )
            else:
                mask &= self._arc_ends(clause, is_head=clause.head == word_filter.name)
        return mask

    def _with_features(self, features: tuple[Feature, ...]) -> Array:
        mask = np.ones(self._size, bool)
        for feature in features:
            strings = self._chunk.values(feature.key)
            if feature.values is None:  # `!Person`: the word must lack the feature
                mask[: self._word_count] &= strings.sizes == 0
            else:
                mask[: self._word_count] &= accepted(strings, feature.values)
                mask[self._word_count :] = False
        return mask

    def _arc_ends(self, edge: Edge, is_head: bool) -> Array:
        """A mask of the heads, or of the dependents, of the arcs whose label fits the edge."""
        arcs = self._chunk.arcs
        chosen = np.flatnonzero(self._labelled(edge.labels))
        words = arcs.dependents[chosen]
        if is_head:
            heads, sentences = arcs.heads[chosen], self._chunk.sentence_of[words]
            head_words = self._chunk.sentences.offsets[sentences] + heads - 1
            words = np.where(heads, head_words, self._word_count + sentences)
        mask = np.zeros(self._size, bool)
        mask[words] = True
        return mask

    def _labelled(self, labels: Values) -> Array:
        if labels not in self._arcs:
            self._arcs[labels] = accepted(self._chunk.arcs.labels, labels)
        return self._arcs[labels]

    def _hashes(self, key: str) -> Array:
        """The hash of each word's value. It is 0 for a missing value, and for ROOT."""
        strings = self._chunk.values(key)
        hashes = strings.hashes() * (strings.sizes > 0)
        return np.pad(hashes, (0, len(self._chunk.sentences)))


def _table(rows: list[Array], dtype: type) -> Array:
    return np.array(rows, dtype) if rows else np.zeros((0, 0), dtype)
