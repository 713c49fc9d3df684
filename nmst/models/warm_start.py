"""The first weights of a label or tag that fine-tuning adds.

Zeros will not do: a trained model may score every other class below zero. A new class starts as
a weighted mean of old ones, so its score lies below the best old one until training raises it.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.decoding.labels import Labels


def near_relatives(weights: Array, families: Strings, new_families: Strings) -> Array:
    """A row for each new class: halfway between its family's mean row and the mean of all."""
    overall = weights.mean(axis=0)
    rows = np.tile(overall, (len(new_families), 1))
    names = Vocab.count(families)
    old_ids, new_ids = names.ids(families), names.ids(new_families)
    for family in np.unique(new_ids[new_ids >= 0]):
        rows[new_ids == family] = (weights[old_ids == family].mean(axis=0) + overall) / 2
    return rows


def label_weights(matrix: Array, bias: Array, old: Labels, new: Labels) -> tuple[Array, Array]:
    """The output layer (D, L) and (L,) for the `new` labels. Subtypes form a family."""
    weights = np.vstack([matrix, bias]).T
    rows = near_relatives(weights, _relations(old), _relations(new))
    old_ids = old.vocab.ids(new.vocab.strings)
    rows[old_ids >= 0] = weights[old_ids[old_ids >= 0]]
    return np.ascontiguousarray(rows[:, :-1].T), rows[:, -1].copy()


def _relations(labels: Labels) -> Strings:
    return Strings.from_list(name.partition(":")[0] for name in labels.vocab.strings.to_list())
