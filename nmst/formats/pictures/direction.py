"""Which way a sentence runs, and its words within it: Unicode's bidi rules, for whole words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

_LEFT, _RIGHT, _NUMBER, _NEUTRAL = "L", "R", "N", "-"
_KINDS = {"L": _LEFT, "R": _RIGHT, "AL": _RIGHT}


@dataclass(frozen=True)
class Directions:
    rtl: bool
    places: Sequence[int]  # of each word, from 1, counted from the side where the sentence starts
    words_rtl: Sequence[bool]


def directions(forms: Sequence[str], spaces: Sequence[bool]) -> Directions:
    """`spaces` says which words have one after them.

    A sentence runs right to left if its first word with letters does, or most of them.
    """
    count = len(forms)
    kinds = [] if "".join(forms).isascii() else [_kind(form) for form in forms]
    if _RIGHT not in kinds:
        return Directions(False, range(1, count + 1), [False] * count)
    lettered = [kind for kind in kinds if kind in (_LEFT, _RIGHT)]
    rtl = lettered[0] == _RIGHT or 2 * lettered.count(_RIGHT) >= len(lettered)
    _join_numbers(kinds, forms, spaces)
    # Words are at even indices, and what parts them at odd ones.
    item_kinds, item_texts = [], []
    for kind, form, has_space in zip(kinds, forms, spaces, strict=True):
        item_kinds += [kind, _NEUTRAL if has_space else kind]
        item_texts += [form, ""]
    levels = _levels(item_kinds, item_texts, _RIGHT if rtl else _LEFT)
    words_in_order = [item // 2 for item in _display_order(levels, rtl) if item % 2 == 0]
    places = [0] * count
    for place, word in enumerate(words_in_order, 1):
        places[word] = place
    return Directions(rtl, places, [level == 1 for level in levels[::2]])


def _display_order(levels: list[int], rtl: bool) -> list[int]:
    """From the side where the sentence starts. Each run of a level or above is reversed."""
    order = list(range(len(levels)))
    for level in [2] if rtl else [2, 1]:
        is_in_run = [each >= level for each in levels]
        runs = [(is_in, list(run)) for is_in, run in groupby(order, is_in_run.__getitem__)]
        order = [item for is_in, run in runs for item in (reversed(run) if is_in else run)]
    return order


def _kind(form: str) -> str:
    classes = [unicodedata.bidirectional(character) for character in form]
    if letters := {_KINDS[name] for name in classes if name in _KINDS}:
        return _RIGHT if _RIGHT in letters else _LEFT
    return _NUMBER if "EN" in classes or "AN" in classes else _NEUTRAL


def _join_numbers(kinds: list[str], forms: Sequence[str], spaces: Sequence[bool]) -> None:
    """The signs in 10:30 and 50% are parts of the numbers, even if they are tokens."""
    for i, form in enumerate(forms):
        before = i > 0 and kinds[i - 1] == _NUMBER and not spaces[i - 1]
        after = i + 1 < len(forms) and kinds[i + 1] == _NUMBER and not spaces[i]
        sign = unicodedata.bidirectional(form) if len(form) == 1 else ""
        is_separator, is_unit = sign in ("CS", "ES"), sign == "ET"  # as : and % are
        if (is_separator and before and after) or (is_unit and (before or after)):
            kinds[i] = _NUMBER


def _levels(kinds: list[str], forms: Sequence[str], base: str) -> list[int]:
    """1 for words that run right to left, 2 for those within them that do not, and else 0."""
    sides, last = [], base
    for kind in kinds:  # a number sides with the letters before it
        last = kind if kind in (_LEFT, _RIGHT) else last
        sides.append(_NEUTRAL if kind == _NEUTRAL else last)
    # A neutral item sides with its neighbours if they agree, and brackets go in pairs.
    opened = []
    for i, form in enumerate(forms):
        if sides[i] != _NEUTRAL:
            continue
        before = sides[i - 1] if i else base
        after = next((sides[j] for j in range(i, len(sides)) if sides[j] != _NEUTRAL), base)
        sides[i] = before if before == after else base
        if form in ("(", "[", "{"):
            opened.append(i)
        elif form in (")", "]", "}") and opened:
            start = opened.pop()
            sides[start] = sides[i] = base if base in sides[start:i] else sides[start]
    return [_level(kind, side, base) for kind, side in zip(kinds, sides, strict=True)]


def _level(kind: str, side: str, base: str) -> int:
    if side == _LEFT:
        return 2 if base == _RIGHT else 0
    return 2 if kind == _NUMBER else 1
