"""Trees as a LaTeX document that draws them with tikz-dependency, one on each page."""

import logging
from collections.abc import Iterable
from itertools import pairwise

from nmst.errors import InputError
from nmst.formats.pictures import latex
from nmst.formats.pictures.figure import Figure, LabelledArc, WordBox, plan_figure
from nmst.formats.pictures.layout import WORD_GAP
from nmst.formats.pictures.trees import Tree

_POINTS_PER_PIXEL = 0.65
_MAX_WIDTH = 12_000  # points, as we guess them. No length in TeX may pass 16,383
_LEVEL_HEIGHT = 3  # ex
_COLOURS = {
    "doubtful": "orange!70!black",
    "changed": "blue",
    "kept": "violet",
    "wrong": "red!80!black",
    "gold": "green!50!black",
}
_FONTS = {"translit": r"\itshape", "gloss": r"\small", "tag": r"\scriptsize"}

log = logging.getLogger(__name__)


def trees_tikz(trees: Iterable[Tree]) -> str:
    body = "\n".join(map(_environment, trees))
    lines = [
        r"\documentclass[tikz, border=4pt]{standalone}",
        r"\usepackage{tikz-dependency}",
        *latex.font_preamble(body),
        r"\begin{document}",
        "",
        body,
        r"\end{document}",
    ]
    if beyond := latex.beyond_pdflatex(body):
        lines.insert(0, "% !TEX program = lualatex")
        log.warning(f"compile it with lualatex: pdflatex has no font for {beyond[0]!r}")
    return "\n".join(lines) + "\n"


def _environment(tree: Tree) -> str:
    figure = plan_figure(tree)
    if figure.width * _POINTS_PER_PIXEL > _MAX_WIDTH:
        cause = "the sentence is wider than TeX can draw, which is about four metres"
        raise InputError(cause, tree.source, tree.words[0].line)
    lines = [
        f"% Sentence {tree.number}",
        r"\begin{dependency}",
        r"  \begin{deptext}[column sep=8pt, row sep=1pt]",
        *(f"    {row}" for row in _rows(figure)),
        r"  \end{deptext}",
        *(f"  {_edge(figure, arc)}" for arc in figure.above + figure.below),
        r"\end{dependency}",
    ]
    return "\n".join(lines) + "\n"


def _rows(figure: Figure) -> list[str]:
    words = figure.words[::-1] if figure.rtl else figure.words
    kinds = [kind for kind in words[0].lines if any(word.lines[kind] for word in words)]
    rows: list[str] = []
    for kind in kinds:
        row = _cell(words[0], kind)
        for before, word in pairwise(words):
            # The first row sets the gaps for all.
            separator = r"\&" if rows else _separator(before, word)
            row += f" {separator} {_cell(word, kind)}"
        rows.append(rf"{row} \\")
    return rows


def _cell(word: WordBox, kind: str) -> str:
    text = latex.escape(word.lines[kind])
    if kind == "form":
        return rf"\rtl{{{text}}}" if word.rtl else text
    return f"{_FONTS[kind]} {text}" if text else ""


def _separator(before: WordBox, word: WordBox) -> str:
    """With more space where the label of a short arc needs it."""
    gap = abs(word.centre - before.centre) - (before.width + word.width) / 2
    extra = round((gap - WORD_GAP) * _POINTS_PER_PIXEL)
    return rf"\&[{extra}pt]" if extra > 1 else r"\&"


def _edge(figure: Figure, arc: LabelledArc) -> str:
    def column(place: int) -> int:
        return len(figure.words) + 1 - place if figure.rtl else place

    height, word = arc.shape.level * _LEVEL_HEIGHT, column(arc.shape.word)
    if arc.shape.head:
        options = [f"edge height={height}ex"]
        command, ends = "depedge", f"{{{column(arc.shape.head)}}}{{{word}}}"
    else:  # The root's label stands four units from the middle of its word.
        options = [f"edge unit distance={(height + 1) / 4:g}ex"]
        command, ends = "deproot", f"{{{word}}}"
    if arc in figure.below:
        options.append("edge below")
    if arc.state:
        colour = _COLOURS[arc.state]
        options.append(f"edge style={{{colour}{', dashed' if arc.is_dashed else ''}}}")
        options.append(f"label style={{draw={colour}, text={colour}}}")
    if not arc.label:
        options.append("label style={opacity=0}")
    return rf"\{command}[{', '.join(options)}]{ends}{{{_label(arc)}}}"


def _label(arc: LabelledArc) -> str:
    parts = []
    for text, style in arc.label:
        escaped = latex.escape(text)
        is_gold = style == "gold"
        parts.append(rf"\textcolor{{{_COLOURS['gold']}}}{{({escaped})}}" if is_gold else escaped)
    return " ".join(parts)
