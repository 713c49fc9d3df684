"""Zhang and Nivre's (2011) feature templates, for arc-standard, where arcs join s1 and s0.

After a position come its word `w`, tag `t`, label `l` or cluster `c0`, `c1`..., its number of left
or right children `vl`, `vr`, or the set of their labels `sl`, `sr`. A template gives no feature
if its first atom is the word or cluster of an empty position.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.strings import Strings
from nmst.models.transition.arc_standard import LABELS, MEASURES, POSITIONS

_ATOMS_PER_TEMPLATE = 4
_TOP = ("s0", "s1")

_SINGLE_WORDS = [
    template
    for position in POSITIONS[:-LABELS]
    for template in (f"{position}.w", f"{position}.t", f"{position}.w {position}.t")
]
_PAIRS = [
    *("s0.w s0.t s1.w s1.t", "s0.w s0.t s1.w", "s0.w s1.w s1.t", "s0.w s0.t s1.t"),
    *("s1.w s1.t s0.t", "s0.w s1.w", "s0.t s1.t"),
    *("s0.t b0.t", "b0.w s0.w", "s0.w s0.t b0.t", "b0.w b0.t s0.t", "b0.t b1.t"),
]
_TRIPLES = [
    *("b0.t b1.t b2.t", "s0.t b0.t b1.t", "s1.t s0.t b0.t", "s2.t s1.t s0.t"),
    *("s0.w s1.t b0.t", "b0.w s1.t s0.t", "s0.w b0.t b1.t", "s1.t s0.t b0.t b1.t"),
    *(f"s1.t s0.t {top}{side}.t" for top in _TOP for side in "lr"),
    # Where function words are leaves, as in UD, these stand for the words of a head's head.
    *("s0l.w s1.w", "s0l.w s0.w", "s0l.w s1.t s0.t", "s1l.w s1.t s0.t"),
]
_DISTANCE = [
    f"{atoms} distance" for atoms in ("s0.w", "s0.t", "s1.w", "s1.t", "s0.w s1.w", "s0.t s1.t")
]
_VALENCY_AND_LABEL_SETS = [
    f"{top}.{kind} {top}.{measure}"
    for top in _TOP
    for kind in "wt"
    for measure in ("vl", "vr", "sl", "sr")
]
_CHILDREN = [f"{position}.{kind}" for position in POSITIONS[-LABELS:] for kind in "wtl"]
_THIRD_ORDER = [
    f"{top}.t {top}{side}.t {top}{side}{further}.t"
    for top in _TOP
    for side in "lr"
    for further in ("2", side)
]
_RICH = [
    *("bias", *_SINGLE_WORDS, *_PAIRS, *_TRIPLES, *_DISTANCE),
    *(*_VALENCY_AND_LABEL_SETS, *_CHILDREN, *_THIRD_ORDER),
]


def template_names(clusterings: int) -> list[str]:
    names = list(_RICH)
    for c in _cluster_kinds(clusterings):
        names += [f"{position}.{c}" for position in POSITIONS]
        names += [f"s0.{c} s1.t", f"s1.{c} s0.t", f"s0.{c} s1.{c}"]
    return names


def compile_templates(clusterings: int) -> Array:
    """uint64 (F, 5): a seed, then four indices into the atoms of `state_feature_keys`."""
    atoms = ["bias", *(f"{position}.l" for position in POSITIONS[-LABELS:]), *MEASURES]
    atoms += [f"{p}.{kind}" for kind in ("t", "w", *_cluster_kinds(clusterings)) for p in POSITIONS]
    names = template_names(clusterings)
    templates = np.zeros((len(names), 1 + _ATOMS_PER_TEMPLATE), np.uint64)
    templates[:, 0] = Strings.from_list(names).hashes()
    for template, name in zip(templates, names, strict=True):
        for i, atom in enumerate(name.split(), 1):
            template[i] = atoms.index(atom)
    return templates


def _cluster_kinds(clusterings: int) -> list[str]:
    return [f"c{i}" for i in range(clusterings)]
