"""Trees as one HTML page. They travel as JSON, and the page's scripts draw those in view."""

import html
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

from nmst.formats.pictures.browser import page_parts
from nmst.formats.pictures.records import WORD_FIELDS, record
from nmst.formats.pictures.text import visible
from nmst.formats.pictures.trees import DOUBTFUL_BELOW, Tree

_PAGE = Path(__file__).parent / "browser" / "show.html"


def page_pieces(
    trees: Iterable[Tree], sources: Sequence[str], gold_sources: Sequence[str] = ()
) -> Iterator[str]:
    """The text of the page, with one piece for each tree. `sources` name the trees' files."""
    parts = page_parts(_PAGE)
    opening, closing = map(Template, _PAGE.read_text("utf-8").split("$trees"))
    yield opening.substitute(
        parts,
        title=html.escape(visible(_title(sources))),
        against=html.escape(f"against {visible(_title(gold_sources))}") if gold_sources else "",
        threshold=f"{DOUBTFUL_BELOW:.0%}",
        fields=_json(WORD_FIELDS),
    )
    for index, tree in enumerate(trees):
        data = record(tree)
        if len(sources) > 1:
            data["file"] = visible(tree.source)
        yield (",\n" if index else "") + _json(data)
    yield closing.substitute(parts)


def _title(sources: Sequence[str]) -> str:
    if len(sources) <= 2:
        return " and ".join(sources)
    return f"{sources[0]} and {len(sources) - 1:,} more files"


def _json(value: Any) -> str:
    # With no `<`, nothing in the data can end its <script> element or open a comment there.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
