"""Trees as one HTML page. They travel as JSON, and the page's scripts draw those in view."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator
from importlib import resources
from string import Template
from typing import Any

from nmst.formats.pictures.text import reads_right_to_left, visible
from nmst.formats.pictures.trees import DOUBTFUL_BELOW, Tree

_SCRIPTS = ("elements.js", "layout.js", "figure.js", "card.js", "search.js", "page.js")
_WORD_FIELDS = (
    "line", "form", "lemma", "tag", "feats", "misc", "head", "label", "head_prob", "label_prob",
    "probability", "doubtful", "gold_head", "gold_label", "wrong_head", "wrong", "changed",
)  # fmt: skip


def page_pieces(trees: Iterable[Tree], source: str, gold_source: str | None) -> Iterator[str]:
    """The text of the page, with one piece for each tree."""
    style, script = _asset("page.css"), "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    opening, closing = map(Template, _asset("page.html").split("$trees"))
    yield opening.substitute(
        title=html.escape(visible(source)),
        against=html.escape(f"against {visible(gold_source)}") if gold_source else "",
        threshold=f"{DOUBTFUL_BELOW:.0%}",
        style=style,
        style_hash=_hash(style),
        script_hash=_hash(script),
        fields=_json(_WORD_FIELDS),
    )
    for index, tree in enumerate(trees):
        yield (",\n" if index else "") + _json(_record(tree))
    yield closing.substitute(script=script)


def _record(tree: Tree) -> dict[str, Any]:
    return {
        "number": tree.number,
        "rank": tree.rank,
        "probability": tree.probability,
        "rtl": reads_right_to_left(word.form for word in tree.words),
        "comments": tree.comments,
        "multiwords": tree.multiwords,
        "words": [[_short(getattr(word, name)) for name in _WORD_FIELDS] for word in tree.words],
    }


def _short(value: Any) -> Any:
    if isinstance(value, bool):
        return int(value)
    return round(value, 8) if isinstance(value, float) else value


def _json(value: Any) -> str:
    # With no `<`, nothing in the data can end its <script> element or open a comment there.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return resources.files("nmst.formats.pictures").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
