"""Labels, tags and features that are rare, and one slip of the keys away from a common one."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nmst.checking import universal
from nmst.core.arrays import Array
from nmst.core.sentences import Columns

COLUMNS = ("deprel", "upos", "xpos", "feats")
KINDS = {"deprel": "label", "upos": "UPOS", "xpos": "XPOS", "feats": "feature"}

_TIMES_AS_COMMON = 4
# A value is rare with this many uses, or with this share of the uses of the common value.
_RARE_USES, _RARE_SHARE = 3, 0.01
_MAX_XPOS_TAGS = 100  # a larger tagset is positional: each letter, and its case, has a meaning
_MAX_VALUES = 1000  # only so many of the commonest are compared with

_STANDARD = {
    "deprel": {*universal.RELATIONS.split(), *universal.SUBTYPES.split()},
    "upos": set(universal.UPOS.split()),
    "xpos": set(),
    "feats": {*universal.FEATURES, *" ".join(universal.FEATURES.values()).split()},
}


class Typo(NamedTuple):
    column: str
    value: str  # in FEATS, one `Name=Value`
    uses: int
    meant: str
    meant_uses: int

    def __str__(self) -> str:
        return (
            f"the {KINDS[self.column]} {self.value} is used {_times(self.uses)}; "
            f"expected {self.meant}, which is used {_times(self.meant_uses)}"
        )


def find_typos(words: Columns, uses: Array | None = None) -> list[Typo]:
    """`uses` says how often each of the words occurs, as `TypeCounts.counts` does."""
    typos = []
    for column in COLUMNS:
        counts = value_counts(words, column, uses)
        for value, count in counts.items():
            if meant := likely_meant(column, value, counts):
                typos.append(Typo(column, value, count, meant, counts[meant]))
    return typos


def value_counts(words: Columns, column: str, uses: Array | None = None) -> Counter[str]:
    """How often each value occurs, `_` aside. FEATS is counted by single features."""
    fields, indices = words.column(column).distinct()
    counts: Counter[str] = Counter()
    for field, count in zip(fields.to_list(), np.bincount(indices, uses).tolist(), strict=True):
        for value in values_of(column, field):
            counts[value] += int(count)
    return counts


def values_of(column: str, field: str) -> list[str]:
    if field == "_":
        return []
    return field.split("|") if column == "feats" else [field]


def likely_meant(column: str, value: str, counts: Mapping[str, int]) -> str | None:
    """The common value that `value` is likely a mistyping of. `counts` need not hold `value`."""
    if column == "xpos" and len(counts) > _MAX_XPOS_TAGS:
        return None
    uses = counts.get(value, 0)
    for common, common_uses in Counter(counts).most_common(_MAX_VALUES):
        is_rare = uses <= max(_RARE_USES, _RARE_SHARE * common_uses)
        if not is_rare or common_uses < _TIMES_AS_COMMON * uses:
            return None
        if common != value and _is_mistyping(column, value, common):
            return common
    return None


def _is_mistyping(column: str, value: str, common: str) -> bool:
    if value.casefold() == common.casefold():
        return True
    if column == "xpos":  # tagsets tell tags apart by one letter: NN, NNS, NNP
        return _is_swap(value, common)
    # The parts are a relation and its subtype, or a feature's name, layer and value.
    parts, common_parts = (re.split(r"[:=\[\],]", text) for text in (value, common))
    if len(parts) != len(common_parts):  # a separator was mistyped: `nsubj;pass`
        return "," not in value + common and _is_one_edit(value, common)
    changed = [pair for pair in zip(parts, common_parts, strict=True) if pair[0] != pair[1]]
    if len(changed) != 1:
        return not changed
    ((part, common_part),) = changed
    is_code = len(common_part) < 3 or any(map(str.isdigit, common_part))  # Person=1, Class=Bantu7
    if part in _STANDARD[column] or (is_code and common_part not in _STANDARD[column]):
        return False
    return _is_one_edit(part.casefold(), common_part.casefold())


def _is_one_edit(a: str, b: str) -> bool:
    """Whether a letter was added, dropped, replaced or swapped with the next."""
    a, b = _from_first_difference(a, b)
    return a[1:] in (b, b[1:]) or a == b[1:] or _is_swap(a, b)


def _is_swap(a: str, b: str) -> bool:
    a, b = _from_first_difference(a, b)
    return len(a) > 1 and a[1] + a[0] + a[2:] == b


def _from_first_difference(a: str, b: str) -> tuple[str, str]:
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    return a, b


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
