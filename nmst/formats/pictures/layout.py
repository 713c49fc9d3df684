"""Where words, arcs and labels go, for pictures that are made with no browser.

`browser/layout.js` does the same and explains the method. A test holds both to the same numbers.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

WORD_GAP = 12
_LEG_GAP = 8
_LABEL_MARGIN = 8
_LABEL_REACH = 130


@dataclass(eq=False)
class Arc:
    """Words are numbered by place, from 1. `lay_out` fills in the level and the positions."""

    word: int
    head: int
    label_width: float
    level: int = 0
    word_x: float = 0
    head_x: float = 0
    label_x: float = 0


@dataclass
class _Leg:
    """The upright line at one end of an arc."""

    arc: Arc
    other: int  # the word at the arc's other end
    offset: float = 0  # from the centre of its word
    x: float = 0


def lay_out(widths: list[float], sides: list[list[Arc]]) -> tuple[list[int], int]:
    """The centre of each word, and the width of all."""
    for arcs in sides:
        _assign_levels(arcs, len(widths))
    legs_by_side = [_spread_legs(arcs, len(widths)) for arcs in sides]
    centres = []
    right_edge = 0.0
    for word, width in enumerate(widths, 1):
        own_legs = [leg for legs in legs_by_side for leg in legs[word]]
        width_of_legs = max(len(legs[word]) for legs in legs_by_side) * _LEG_GAP
        half_width = max(width, width_of_legs) / 2
        least_centre = 0.0  # that leaves room for the labels of the arcs that end here
        for leg in own_legs:
            arc = leg.arc
            if not arc.head:
                half_width = max(half_width, arc.label_width / 2 + abs(leg.offset))
            elif leg.other < word:
                start = arc.head_x if leg.other == arc.head else arc.word_x
                end = start + arc.label_width + 2 * _LABEL_MARGIN
                least_centre = max(least_centre, end - leg.offset)
        centre = math.ceil(max(least_centre, right_edge + WORD_GAP / 2 + half_width))
        centres.append(centre)
        right_edge = centre + half_width + WORD_GAP / 2
        for leg in own_legs:
            leg.x = centre + leg.offset
            if leg.arc.word == word:
                leg.arc.word_x = leg.x
            else:
                leg.arc.head_x = leg.x
    for arcs, legs in zip(sides, legs_by_side, strict=True):
        for arc in arcs:
            arc.label_x = _label_x(arc, legs) if arc.head else arc.word_x
    return centres, math.ceil(right_edge)


def _assign_levels(arcs: list[Arc], word_count: int) -> None:
    """Each arc goes just over the shorter ones that it overlaps, and roots go over all."""
    highest = [0] * (word_count + 1)  # over the gap after each word
    for arc in sorted(arcs, key=lambda arc: abs(arc.word - arc.head)):
        if arc.head:
            first, last = sorted((arc.word, arc.head))
            arc.level = max(highest[first:last]) + 1
            highest[first:last] = [arc.level] * (last - first)
    for arc in arcs:
        if not arc.head:
            arc.level = max(highest) + 1


def _spread_legs(arcs: list[Arc], word_count: int) -> list[list[_Leg]]:
    """For each word, the legs that stand on it, with the tallest in the middle so none cross."""
    legs: list[list[_Leg]] = [[] for _ in range(word_count + 1)]
    for arc in arcs:
        legs[arc.word].append(_Leg(arc, arc.head or arc.word))
        if arc.head:
            legs[arc.head].append(_Leg(arc, arc.word))
    for word, own_legs in enumerate(legs):
        own_legs.sort(key=lambda leg: _sign(leg.other - word) / leg.arc.level)
        middle = (len(own_legs) - 1) / 2
        for index, leg in enumerate(own_legs):
            leg.offset = (index - middle) * _LEG_GAP
    return legs


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _label_x(arc: Arc, legs: list[list[_Leg]]) -> float:
    """Near the middle or the word, and if there is room, clear of the legs that cross the arc."""
    half_width = (arc.label_width + _LABEL_MARGIN) / 2
    span = arc.head_x - arc.word_x
    reach = min(abs(span) / 2, _LABEL_REACH + half_width)
    wanted = arc.word_x + math.copysign(reach, span)
    first, last = sorted((arc.word, arc.head))
    crossing = [leg.x for own in legs[first + 1 : last] for leg in own if leg.arc.level > arc.level]
    left, right = sorted((arc.word_x, arc.head_x))
    shifts = []
    for before, after in pairwise([left, *crossing, right]):
        low, high = before + half_width, after - half_width
        if low <= high:
            shifts.append(min(max(wanted, low), high) - wanted)
    shift = min(shifts, key=abs, default=0)
    return wanted + shift if abs(shift) < 3 * _LABEL_REACH else wanted
