"""What the picture of a tree holds, and where, in pixels. SVG and TikZ both draw from this."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from nmst.formats.pictures.layout import Arc, lay_out
from nmst.formats.pictures.text import cell_width, percent
from nmst.formats.pictures.trees import Tree, Word

FONT_SIZES = {"form": 16, "translit": 13, "gloss": 13, "tag": 11, "label": 12}
_WORD_PADDING = 8
# The reader's font is unknown, so widths, in ems, are guessed on the wide side.
_NARROW, _WIDE = " !'(),.:;I[]fijlrt|", "%@MWmwЖШЩЮжшщю…—"
_EMS = dict.fromkeys(_NARROW, 0.38) | dict.fromkeys(_WIDE, 1.0)


class LabelPart(NamedTuple):
    text: str
    style: str = ""  # "struck" for a wrong label, and "gold" for the right one beside it


@dataclass(eq=False)
class LabelledArc:
    shape: Arc
    label: list[LabelPart]
    state: str | None
    is_dashed: bool = False


@dataclass
class WordBox:
    id: int
    lines: dict[str, str]  # by their keys in FONT_SIZES, from the top down
    state: str | None
    rtl: bool
    width: float
    centre: int = 0


@dataclass
class Figure:
    """Everything is laid out from left to right, to be mirrored if `rtl`."""

    words: list[WordBox]  # by place
    above: list[LabelledArc]
    below: list[LabelledArc]  # the gold arcs that the tree has missed
    width: int
    rtl: bool


def plan_figure(tree: Tree, shorten: Callable[[str], str] = str) -> Figure:
    """`shorten` is applied to each of the user's fields."""
    directions = tree.directions()
    places = [0, *directions.places]  # by word ID
    boxes, above, below = [], [], []
    tiers = tree.tiers()
    for word_id, word in enumerate(tree.words, 1):
        lines = {name: shorten(getattr(word, name)) for name in ("form", *tiers)}
        lines["tag"] = " ".join(map(shorten, _under_word(word)))
        widths = [_text_width(text, name) for name, text in lines.items()]
        widths.append(_text_width(f"{word_id} {lines['tag']}", "tag"))
        is_rtl = directions.words_rtl[word_id - 1]
        boxes.append(WordBox(word_id, lines, word.state, is_rtl, max(widths) + _WORD_PADDING))
        if word.head is not None:
            label = _label(word, shorten)
            arc = _arc(places[word_id], places[word.head], label, word.state)
            arc.is_dashed = word.doubtful
            above.append(arc)
        if word.wrong_head:
            label = [LabelPart(shorten(word.gold_label))]
            below.append(_arc(places[word_id], places[word.gold_head or 0], label, "gold"))
    boxes.sort(key=lambda box: places[box.id])
    sides = [[arc.shape for arc in side] for side in (above, below)]
    centres, width = lay_out([box.width for box in boxes], sides)
    for box, centre in zip(boxes, centres, strict=True):
        box.centre = centre
    return Figure(boxes, above, below, width, directions.rtl)


def _under_word(word: Word) -> list[str]:
    """The tag, and a label that has no arc to stand on."""
    fields = [word.tag, word.label] if word.head is None else [word.tag]
    return [field for field in fields if field != "_"]


def _label(word: Word, shorten: Callable[[str], str]) -> list[LabelPart]:
    only_label_is_wrong = word.wrong and not word.wrong_head
    parts = [LabelPart(shorten(word.label), "struck" if only_label_is_wrong else "")]
    if word.wrong_head:
        parts.insert(0, LabelPart("×"))
    elif word.kept:
        parts.insert(0, LabelPart("•"))
    if word.doubtful:
        parts.append(LabelPart(percent(word.probability or 0)))
    if only_label_is_wrong:
        parts.append(LabelPart(shorten(word.gold_label), "gold"))
    return parts


def _arc(place: int, head_place: int, label: list[LabelPart], state: str | None) -> LabelledArc:
    label = [part for part in label if part.text != "_"]
    padding = 12 if state else 6  # a marked label has a border
    width = _text_width(" ".join(part.text for part in label), "label") + padding
    return LabelledArc(Arc(place, head_place, math.ceil(width) if label else 0), label, state)


def _text_width(text: str, kind: str) -> float:
    return FONT_SIZES[kind] * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    per_cell = 0.76 if character.isupper() else 0.62
    return min(cell_width(character) * per_cell, 1.1)
