"""Counts of a treebank's annotated word types. Their size depends on its vocabulary alone."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, distinct
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings

_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "deprel")


def head_sides(heads: Array, offsets: Array) -> Array:
    """For each word -1 if it has no head, 0 for ROOT, 1 for a word before and 2 for one after."""
    positions = np.arange(1, len(heads) + 1) - np.repeat(offsets[:-1], np.diff(offsets))
    return heads.clip(-1, 1) + (heads > positions)


@dataclass(frozen=True, eq=False)
class TypeCounts(Columns):
    """Each distinct annotated word once, in order of first use."""

    sides: Array  # see `head_sides`
    counts: Array
    single_root: bool

    @classmethod
    def of(cls, parts: Iterable[Sentences]) -> "TypeCounts":
        keys, sides = np.zeros(0, np.uint64), np.zeros(0, int)
        counts: Array = np.zeros(0)
        lines, single_root = dict.fromkeys(_COLUMNS, b""), True
        for part in parts:
            part_sides = head_sides(part.column("head").numbers(), part.offsets)
            single_root &= bool(np.add.reduceat(part_sides == 0, part.offsets[:-1]).max() <= 1)
            part_keys = part_sides.astype(np.uint64)
            for name in _COLUMNS:
                part_keys = (part_keys + part.column(name).hashes()) * HASH_MULTIPLIER
            both = np.append(keys, part_keys)
            firsts, ids = distinct(both)
            new = firsts[len(keys) :] - len(keys)
            keys, sides = both[firsts], np.append(sides, part_sides[new])
            counts = np.bincount(ids, np.append(counts, np.ones(part.word_count)))
            lines = {name: lines[name] + part.column(name)[new].lines() for name in _COLUMNS}
        columns = {name: Strings.from_lines(lines[name]) for name in _COLUMNS}
        return cls(columns, sides, counts, single_root)
