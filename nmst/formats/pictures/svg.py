"""Trees as SVG with no script or style sheet, for papers, slides and notebooks."""

import math
from collections.abc import Iterable
from html import escape

from nmst.formats.pictures.figure import FONT_SIZES, Figure, LabelledArc, WordBox, plan_figure
from nmst.formats.pictures.text import clipped
from nmst.formats.pictures.trees import Tree

_LEVEL_HEIGHT = 22
_LABEL_HEIGHT = 17
_WORD_HEIGHT = 42  # of a form and its tag
_TIER_HEIGHT = 17  # of a line between those two
_CORNER_RADIUS = 7
_ARROW_LENGTH = 7
_TREE_GAP = 20
_UP, _DOWN = -1, 1

_TEXT, _FAINT, _LINE = "#1b2129", "#626c79", "#7d8896"
_COLOURS = {  # of the text, and of the ground behind it
    "doubtful": ("#a85d00", "#fff1d6"),
    "changed": ("#1d5fd0", "#e5eeff"),
    "kept": ("#7036c4", "#f1e9fd"),
    "wrong": ("#c62233", "#fde8ea"),
    "gold": ("#14773f", "#e3f5e9"),
}
_LABEL_STYLES = {
    "struck": 'text-decoration="line-through"',
    "gold": f'fill="{_COLOURS["gold"][0]}"',
}


def trees_svg(trees: Iterable[Tree]) -> str:
    """One picture, with the trees one below another."""
    groups: list[str] = []
    width = height = 0
    for tree in trees:
        figure = plan_figure(tree, clipped)
        body, own_height = _draw(figure)
        top = height + _TREE_GAP if groups else 0
        groups.append(f'<g transform="translate(0 {top})">\n{body}\n</g>\n')
        width, height = max(width, figure.width), top + own_height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'text-anchor="middle">\n<rect width="{width}" height="{height}" fill="white"/>\n'
        f"{''.join(groups)}</svg>\n"
    )


def _draw(figure: Figure) -> tuple[str, int]:
    """The elements, and their height."""
    if figure.rtl:
        _mirror(figure)
    tier_count = len(figure.words[0].lines) - 2
    top = _height_of_arcs(figure.above)
    bottom = top + _WORD_HEIGHT + tier_count * _TIER_HEIGHT
    arcs = [(arc, top, _UP) for arc in figure.above]
    arcs += [(arc, bottom, _DOWN) for arc in figure.below]
    elements = [_line(arc, base, way) for arc, base, way in arcs]
    elements += [_label(arc, base, way) for arc, base, way in arcs if arc.label]
    for word in sorted(figure.words, key=lambda word: word.id):
        elements += _word(word, top, bottom)
    return "\n".join(elements), bottom + _height_of_arcs(figure.below)


def _mirror(figure: Figure) -> None:
    for word in figure.words:
        word.centre = figure.width - word.centre
    for arc in figure.above + figure.below:
        shape = arc.shape
        shape.word_x = figure.width - shape.word_x
        shape.head_x = figure.width - shape.head_x
        shape.label_x = figure.width - shape.label_x


def _height_of_arcs(arcs: list[LabelledArc]) -> int:
    margin = 6
    if not arcs:
        return margin
    levels = max(arc.shape.level for arc in arcs)
    return margin + math.ceil(levels * _LEVEL_HEIGHT + _LABEL_HEIGHT / 2 + 2)


def _level_y(arc: LabelledArc, base: int, way: int) -> int:
    """Of the arc's flat part. It stands on the line `base`, and goes `_UP` or `_DOWN` from it."""
    return base + way * (arc.shape.level * _LEVEL_HEIGHT + 2)


def _colours(state: str | None, plain: str) -> tuple[str, str]:
    return _COLOURS[state] if state else (plain, "white")


def _word(word: WordBox, top: int, bottom: int) -> list[str]:
    x, lines = word.centre, dict(word.lines)
    form, tag = lines.pop("form"), lines.pop("tag")
    colour, _ = _colours(word.state, _TEXT)
    y = top + 19
    elements = [_text(x, y, "form", colour, escape(form), ' direction="rtl"' if word.rtl else "")]
    for tier, text in lines.items():
        y += _TIER_HEIGHT
        style = ' font-style="italic"' if tier == "translit" else ""
        elements.append(_text(x, y, tier, _TEXT, escape(text), style))
    caption = f"{word.id} {tag}".rstrip()
    return [*elements, _text(x, bottom - 7, "tag", _FAINT, escape(caption))]


def _line(arc: LabelledArc, base: int, way: int) -> str:
    x, y = arc.shape.word_x, _level_y(arc, base, way)
    if arc.shape.head:
        start = arc.shape.head_x
        turn, bend = math.copysign(_CORNER_RADIUS, x - start), y - way * _CORNER_RADIUS
        path = f"M{start} {base}V{bend}Q{start} {y} {start + turn} {y}"
        path += f"H{x - turn}Q{x} {y} {x} {bend}"
    else:
        path = f"M{x} {y}"
    path += f"V{base + way * _ARROW_LENGTH}"
    colour, _ = _colours(arc.state, _LINE)
    stroke = f'stroke="{colour}" stroke-width="{1.9 if arc.state else 1.2}"'
    if arc.is_dashed:
        stroke += ' stroke-dasharray="5 3"'
    return (
        # The white line leaves a gap in the arcs that this one crosses.
        f'<path d="{path}" fill="none" stroke="white" stroke-width="5"/>'
        f'<path d="{path}" fill="none" {stroke}/>'
        f'<path d="M{x} {base}l-3.5 {way * _ARROW_LENGTH}h7z" fill="{colour}"/>'
    )


def _label(arc: LabelledArc, base: int, way: int) -> str:
    x, y, width = arc.shape.label_x, _level_y(arc, base, way), arc.shape.label_width
    colour, ground = _colours(arc.state, _TEXT)
    box = (
        f'<rect x="{x - width / 2}" y="{y - _LABEL_HEIGHT / 2}" '
        f'width="{width}" height="{_LABEL_HEIGHT}" rx="{_LABEL_HEIGHT / 2}" '
        f'fill="{ground}" stroke="{colour if arc.state else "none"}" stroke-width="0.8"/>'
    )
    spans = [
        f"<tspan {_LABEL_STYLES[style]}>{escape(text)}</tspan>" if style else escape(text)
        for text, style in arc.label
    ]
    return box + _text(x, y + 4, "label", colour, " ".join(spans))


def _text(x: float, y: float, kind: str, colour: str, markup: str, attributes: str = "") -> str:
    size = FONT_SIZES[kind]
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{colour}"{attributes}>{markup}</text>'
