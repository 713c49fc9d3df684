"""The markers of lists, such as `2.`, `(b)` or a bullet. Each item is a sentence."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.words.tokenizer.characters import (
    BULLETS,
    COLON,
    ELLIPSIS,
    LOWER,
    MARKUP,
    STOP,
    Characters,
)

_NUMBERED = re.compile(
    rf"(?<![^\s{BULLETS}])(\(?)(\d{{1,2}}(?:\.\d{{1,2}})*|[A-Za-z]|[ivx]{{2,5}}|[IVX]{{2,5}})"
    r"(\.?\)|\.)\Z"
)
_LONGEST_MARKER = 16
_MAX_ITEM_CHARACTERS = 1000
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN_NUMERALS = [tens + units for tens in ("", "x", "xx", "xxx") for units in _ROMAN_UNITS]
_NEXT_ROMAN = dict(pairwise(_ROMAN_NUMERALS[1:]))


class ListMarker(NamedTuple):
    """What may be one. Only its place and its neighbours can tell."""

    start: int
    end: int
    prefix: str
    name: str  # empty for a bullet
    suffix: str

    @property
    def may_be_initial(self) -> bool:
        return len(self.name) == 1 and self.name.isupper() and self.suffix == "."

    def successors(self) -> list[tuple[str, str, str]]:
        """The prefix, name and suffix of each marker that can come next."""
        name = self.name
        if name[-1:].isdigit():
            section, stop, number = name.rpartition(".")
            names = [f"{section}{stop}{int(number) + 1}"]
        elif name:
            roman = _NEXT_ROMAN.get(name.lower(), "")
            names = [roman.upper() if name.isupper() else roman] if roman else []
            names += [chr(ord(name) + 1)] if len(name) == 1 else []
        else:
            names = [name]
        return [(self.prefix, name, self.suffix) for name in names]


def find_list_markers(characters: Characters) -> list[ListMarker]:
    text, markers = characters.text, []
    for cue in characters.cues:
        sign, is_spaced = text[cue], text[cue + 1 : cue + 2].isspace()
        if sign in ".)" and is_spaced:
            if found := _NUMBERED.search(text, max(cue - _LONGEST_MARKER, 0), cue + 1):
                markers.append(ListMarker(found.start(), cue + 1, found[1], found[2], found[3]))
        elif (sign in BULLETS or (sign == "*" and is_spaced)) and not text[cue - 1 : cue].strip():
            markers.append(ListMarker(cue, cue + 1, sign, "", ""))
    return [marker for marker in markers if characters.kinds[marker.start] != MARKUP]


def separate_items(
    markers: list[ListMarker], characters: Characters, starts: Array, ends: Array, odds: Array
) -> None:
    """Changes the tokens' log odds of ending a sentence, which are infinite where that is sure.

    A list opens where a sentence does, or after a colon. It goes on at the next marker in turn.
    """
    spans = np.array([marker[:2] for marker in markers])
    firsts, stops = starts.searchsorted(spans).T.tolist()
    # For each marker that an open list waits for: the list's last marker, its first token, and
    # the token after it.
    awaited: dict[tuple[str, str, str], tuple[ListMarker, int, int]] = {}
    previous_stop = -1
    for marker, first, stop in zip(markers, firsts, stops, strict=True):
        if first == stop or stop == len(starts):
            continue
        mark_before = characters.marks[ends[first - 1] - 1]
        starts_sentence = odds[first - 1] > 0 or first == previous_stop
        last = awaited.pop(marker[2:], None)
        if last and _continues(
            marker, last[0], first - last[2], mark_before, odds[last[1] : first]
        ):
            if odds[last[1] - 1] > -np.inf:
                odds[last[1] - 1] = np.inf
            _join(odds[last[1] : last[2]])
            if first != previous_stop:
                odds[first - 1] = np.inf
            _join(odds[first:stop])
        elif starts_sentence:
            if odds[first - 1] == np.inf or not marker.name.isdigit() or first == previous_stop:
                _join(odds[first:stop])  # elsewhere, a number may be a sentence
        elif mark_before != COLON or characters.kinds[starts[stop]] == LOWER:
            continue
        awaited |= dict.fromkeys(marker.successors(), (marker, first, stop))
        previous_stop = stop


def _continues(
    marker: ListMarker, last: ListMarker, item_tokens: int, mark_before: int, item_odds: Array
) -> bool:
    if not item_tokens or marker.start - last.end > _MAX_ITEM_CHARACTERS:
        return False
    if marker.may_be_initial and not STOP <= mark_before <= ELLIPSIS:
        return False
    return not np.isposinf(item_odds).any()  # the end of a paragraph closes the list


def _join(odds: Array) -> None:
    """Ends no sentence at these tokens, unless it must."""
    odds[odds < np.inf] = -np.inf
