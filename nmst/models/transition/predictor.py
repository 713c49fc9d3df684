"""Runs the greedy loop over a batch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.strings import Strings
from nmst.decoding.labels import Labels
from nmst.models.transition.dense import NO_PRODUCTS, PrecomputedProducts
from nmst.models.transition.feature_table import SparseWeights
from nmst.models.transition.greedy import DenseWeights, parse_greedily

_GROUP_ROWS = 600  # so few that the products of their rare words stay in the cache
_NO_DENSE = DenseWeights(
    NO_PRODUCTS, NO_PRODUCTS, NO_PRODUCTS, np.zeros(0, np.float32), NO_PRODUCTS
)


@dataclass(frozen=True, eq=False)
class GreedyPredictor:
    labels: Labels
    legal: Array
    sparse: SparseWeights
    products: PrecomputedProducts | None

    def predict(self, batch: Batch) -> dict[str, Strings]:
        arcs, symbols = np.empty((batch.rows, 2), np.int32), batch["symbols"].copy()
        dense = _NO_DENSE if self.products is None else self.products.dense
        cuts = np.flatnonzero(np.diff(batch.offsets[:-1] // _GROUP_ROWS)) + 1
        for first, last in pairwise([0, *cuts, len(batch)]):
            offsets = batch.offsets[first : last + 1]
            rare_words = self._renumber(batch.tables, symbols[offsets[0] : offsets[-1], 0])
            words = offsets, batch["attributes"], symbols, rare_words
            parse_greedily(words, self.sparse, dense, self.legal, self.labels.single_root, arcs)
        return self.labels.columns(*arcs[batch.words].T)

    def _renumber(self, tables: dict[str, Array], types: Array) -> Array:
        """Turn word types, in place, into rows of products. Gives those not made ahead."""
        if self.products is None:
            return NO_PRODUCTS
        words = np.flatnonzero(types >= 0)
        rows = tables["common"][types[words]]
        rare, numbers = np.unique(types[words[rows < 0]], return_inverse=True)
        rows[rows < 0] = len(self.products.dense.words) + numbers
        types[words] = rows
        return self.products.of_words(tables, rare)
