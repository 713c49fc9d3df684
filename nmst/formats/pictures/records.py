"""Trees as the JSON that `browser/records.js` reads."""

from operator import attrgetter
from typing import Any

from nmst.formats.pictures.trees import Tree

_OWN_FIELDS = (
    "line", "form", "lemma", "upos", "xpos", "feats", "deps", "misc", "others", "head", "label",
    "head_prob", "label_prob", "probability", "doubtful", "gold_head", "gold_label", "wrong_head",
    "wrong", "changed", "kept", "translit", "gloss",
)  # fmt: skip
WORD_FIELDS = (*_OWN_FIELDS, "place", "rtl")
_own_values = attrgetter(*_OWN_FIELDS)


def record(tree: Tree) -> dict[str, Any]:
    """Each word is a list of its WORD_FIELDS."""
    directions = tree.directions()
    return {
        "number": tree.number,
        "alternative": tree.is_alternative,
        "notes": tree.notes,
        "rank": tree.rank,
        "probability": tree.probability,
        "rtl": directions.rtl,
        "comments": tree.comments,
        "multiwords": tree.multiwords,
        "words": [
            [_short(value) for value in (*_own_values(word), place, rtl)]
            for word, place, rtl in zip(
                tree.words, directions.places, directions.words_rtl, strict=True
            )
        ],
    }


def _short(value: Any) -> Any:
    if isinstance(value, bool):
        return int(value)
    return round(value, 8) if isinstance(value, float) else value
