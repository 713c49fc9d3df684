"""Guo et al.'s (2014) discrete form of word vectors: k-means clusters of several sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.embeddings.vectors import Vectors
from nmst.models.transition.config import GuoConfig
from nmst.nn.simd.floats import Linear

OUTSIDE = -1  # the cluster of words that have no vector
_WORDS_PER_CLUSTER = 5  # with fewer in the finest clustering, all are scaled down
_COMMON_WORDS = 20_000  # of the treebank, and of the vectors, are clustered
_ROWS_AT_ONCE = 192


@dataclass(frozen=True, eq=False)
class Clusters:
    """Words that are not listed go to the nearest centres, by cosine, when they are met."""

    vectors: Vectors
    centres: list[Array]  # float16 (K, D) for each clustering
    listed: Vocab
    members: Array  # int32 (listed, clusterings)

    @classmethod
    def learn(
        cls, config: GuoConfig, vectors: Vectors, words: Vocab, rng: np.random.Generator
    ) -> "Clusters":
        listed = Vocab(words.strings[:_COMMON_WORDS])
        if not vectors.has_pieces:
            listed = listed.extended(Vocab(vectors.vocab.strings[:_COMMON_WORDS]))
        points = _distinct_rows(_unit(vectors.embed(listed.strings)), rng)
        finest = min(config.clusters, len(points) // _WORDS_PER_CLUSTER)
        steps = config.granularities
        sizes = [max(1, finest * step // steps) for step in range(1, steps + 1)]
        centres = [k_means(points, size, config.cluster_iterations, rng) for size in sizes]
        centres = [matrix.astype(np.float16) for matrix in centres]
        unlisted = cls(vectors, centres, Vocab.empty(), np.zeros((0, steps), np.int32))
        return cls(vectors, centres, listed, unlisted.of(listed.strings))

    def of(self, forms: Strings) -> Array:
        """int32 (N, clusterings)."""
        ids = self.listed.ids(forms)
        clusters = np.full((len(forms), len(self.centres)), OUTSIDE, np.int32)
        clusters[ids >= 0] = self.members[ids[ids >= 0]]
        others = np.flatnonzero(ids < 0)
        others = others[self.vectors.knows(forms[others])]
        points = self.vectors.embed(forms[others])
        for column, similarity in enumerate(self._similarities):
            clusters[others, column] = _nearest(similarity, points)
        return clusters

    @cached_property
    def _similarities(self) -> list[Linear]:
        return [Linear(matrix.astype(np.float32).T) for matrix in self.centres]

    def state(self) -> State:
        state = State({}, {f"centres{i}": matrix for i, matrix in enumerate(self.centres)})
        state.arrays["members"] = self.members
        state.put_strings("listed", self.listed.strings)
        return state

    @classmethod
    def from_state(cls, config: GuoConfig, vectors: Vectors, state: State) -> "Clusters":
        steps, listed = config.granularities, state.vocab("listed")
        centres = [
            state.array(f"centres{i}", np.float16, (None, vectors.dim)) for i in range(steps)
        ]
        if not all(map(len, centres)):
            raise ValueError("a clustering is empty")
        members = state.indices("members", (len(listed), steps), OUTSIDE, max(map(len, centres)))
        if (members >= [len(matrix) for matrix in centres]).any():
            raise ValueError("a word's cluster has no centre")
        return cls(vectors, centres, listed, members)


def k_means(points: Array, size: int, iterations: int, rng: np.random.Generator) -> Array:
    """Unit centres (size, D) of unit points. A cluster that loses all its points stays put."""
    centres = points[rng.choice(len(points), size, replace=False)]
    for _ in range(iterations):
        nearest = _nearest(Linear(centres.T), points)
        order = np.argsort(nearest, kind="stable")
        used, firsts = np.unique(nearest[order], return_index=True)
        centres[used] = _unit(np.add.reduceat(points[order], firsts))
    return centres


def _nearest(similarity: Linear, points: Array) -> Array:
    nearest = np.empty(len(points), np.int32)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        nearest[rows] = similarity(points[rows]).argmax(axis=1)
    return nearest


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))


def _distinct_rows(rows: Array, rng: np.random.Generator) -> Array:
    """Spellings that share a vector count once."""
    hashes = rows.view(np.uint32) @ rng.integers(2**63, size=rows.shape[1], dtype=np.uint64)
    return rows[distinct(hashes)[0]]
