"""Carries the output layers of `joint` over to other sets of tags and labels."""

import numpy as np

from nmst.core.arrays import Array
from nmst.decoding.labels import Labels
from nmst.models.joint.heads import Heads
from nmst.models.joint.tagset import Tagset
from nmst.models.warm_start import label_weights, near_relatives
from nmst.nn.embed import sum_rows
from nmst.nn.param import Param


def inherited_outputs(old: Heads, tagset: Tagset, labels: Labels) -> dict[str, Param]:
    """Labels and the atoms of tags keep their weights, by name. New atoms have zeros."""
    matrix, bias = old.params["labels"].value, old.params["labels_bias"].value
    matrix, bias = label_weights(matrix, bias, old.labels, labels)
    atoms = np.pad(old.params["tag_atoms"].value, [(0, 1), (0, 0)])  # a row for the id -1
    atoms = atoms[old.tagset.atom_ids(tagset)]
    return {"labels": Param(matrix), "labels_bias": Param(bias), "tag_atoms": Param(atoms)}


def start_new_tags(atom_weights: Array, old: Tagset, grown: Tagset) -> None:
    """Sets each new tag's own atom, so that the tag starts near those with its UPOS."""
    by_tag, count = sum_rows(atom_weights, grown.atoms), len(old)
    upos = grown.columns["upos"]
    wanted = near_relatives(by_tag[:count], upos[:count], upos[count:])
    atom_weights[grown.atoms[count:, 0]] += wanted - by_tag[count:]
