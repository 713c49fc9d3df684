"""Zhang and Nivre's (2011) feature templates, for arc-standard, where arcs join s1 and s0.

After a place come its word `w`, tag `t`, label `l` or cluster `c0`, `c1`..., its number of left or
right children `vl`, `vr`, or the set of their labels `sl`, `sr`. A template gives no feature
if its first atom is the word or cluster of an empty place.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.strings import Strings
from nmst.models.transition.machine import LABELS, MEASURES, PLACES

_ATOMS_PER_TEMPLATE = 4
_TOP = ("s0", "s1")

_SINGLE_WORDS = [
    template
    for place in PLACES[:-LABELS]
    for template in (f"{place}.w", f"{place}.t", f"{place}.w {place}.t")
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
_CHILDREN = [f"{place}.{kind}" for place in PLACES[-LABELS:] for kind in "wtl"]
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
        names += [f"{place}.{c}" for place in PLACES]
        names += [f"s0.{c} s1.t", f"s1.{c} s0.t", f"s0.{c} s1.{c}"]
    return names


def compile_templates(clusterings: int) -> Array:
    """uint64 (F, 5): a seed, then the numbers of four atoms as the machine lays them out."""
    atoms = ["bias", *(f"{place}.l" for place in PLACES[-LABELS:]), *MEASURES]
    atoms += [f"{p}.{kind}" for kind in ("t", "w", *_cluster_kinds(clusterings)) for p in PLACES]
    names = template_names(clusterings)
    templates = np.zeros((len(names), 1 + _ATOMS_PER_TEMPLATE), np.uint64)
    templates[:, 0] = Strings.from_list(names).hashes()
    for template, name in zip(templates, names, strict=True):
        for i, atom in enumerate(name.split(), 1):
            template[i] = atoms.index(atom)
    return templates


def _cluster_kinds(clusterings: int) -> list[str]:
    return [f"c{i}" for i in range(clusterings)]
