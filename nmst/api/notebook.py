"""The trees of a document's columns, as HTML for a notebook."""

from itertools import pairwise
from typing import Any

from nmst.formats.pictures.svg import trees_svg
from nmst.formats.pictures.text import visible
from nmst.formats.pictures.trees import Tree, Word

_SHOWN_TREES = 30


def trees_html(columns: dict[str, list[Any]], offsets: list[int]) -> str:
    """A wide tree scrolls, since it would shrink until it could not be read."""
    figures = ""
    for first, stop in pairwise(offsets[: _SHOWN_TREES + 1]):
        words = [_word(columns, row) for row in range(first, stop)]
        tree = Tree("", comments=[], words=words, multiwords=[], rank=None, probability=None)
        picture = f'<div style="width:max-content">{trees_svg([tree])}</div>'
        figures += f'<div style="overflow-x:auto">{picture}</div>'
    rest = len(offsets) - 1 - _SHOWN_TREES
    return figures + (f"<p>and {rest:,} more sentence(s)</p>" if rest > 0 else "")


def _word(columns: dict[str, list[Any]], row: int) -> Word:
    values = {name: column[row] for name, column in columns.items()}

    def text(name: str) -> str:
        return visible(values.get(name) or "_")

    touches_next = columns["start"][row + 1 : row + 2] in ([values["start"]], [values["end"]])
    return Word(
        line=0, form=text("form"), lemma=text("lemma"), upos=text("upos"), xpos=text("xpos"),
        feats=text("feats"), label=text("deprel"), deps=text("deps"),
        misc="SpaceAfter=No" if touches_next else "_", others=[], kept=False, head=values["head"],
        head_prob=values.get("head_prob"), label_prob=values.get("label_prob"),
    )  # fmt: skip
