"""Carries the output layers of `joint` over to other sets of tags and labels."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Columns
from nmst.decoding.labels import Labels
from nmst.models.joint.heads import Heads
from nmst.models.joint.tagset import Tagset
from nmst.models.warm_start import new_class_weights
from nmst.nn.embed import sum_rows
from nmst.nn.param import Param


def inherited_outputs(old: Heads, tagset: Tagset, labels: Labels) -> dict[str, Param]:
    """Labels and the atoms of tags keep their weights, by name.

    A new label has the mean of the old ones' weights, and a new atom zeros.
    """
    label_ids, found = old.labels.vocab.ids(labels.vocab.strings), {}
    for name in ("labels", "labels_bias"):
        weights = old.params[name].value
        with_mean = np.concatenate([weights, weights.mean(axis=-1, keepdims=True)], axis=-1)
        found[name] = Param(with_mean[..., label_ids])  # the id -1 finds the mean
    with_zeros = np.pad(old.params["tag_atoms"].value, [(0, 1), (0, 0)])
    return found | {"tag_atoms": Param(with_zeros[old.tagset.atom_ids(tagset)])}


def start_new_tags(
    atom_weights: Array, grown: Tagset, old_count: int, gold: Columns, predicted: Columns
) -> None:
    """Sets the atom that each new tag has to itself, so that its atoms add up as they should."""
    by_tag = sum_rows(atom_weights, grown.atoms)
    wanted = new_class_weights(
        by_tag[:old_count], len(grown) - old_count, grown.ids(gold), grown.ids(predicted)
    )
    atom_weights[grown.atoms[old_count:, 0]] += wanted - by_tag[old_count:]
