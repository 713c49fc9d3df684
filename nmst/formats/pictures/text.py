"""Users' text, made safe to display, and measured."""

import math
import re
import unicodedata

# What a terminal or a browser would obey or hide. The joiners U+200C and U+200D stay, as they
# are part of spelling. Surrogates come from file names that are not UTF-8.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)
_LONGEST_FIELD = 40


def visible(text: str) -> str:
    """In NFC, with control and direction characters spelt out, as in `<U+001B>`."""
    composed = unicodedata.normalize("NFC", text)
    return _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", composed)


def cell_width(text: str) -> int:
    """How many cells of a terminal some `visible` text takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    joins_hangul_syllable = "\u1160" <= character <= "\u11ff"
    if joins_hangul_syllable or unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def percent(probability: float) -> str:
    """Rounded down, so that nothing doubtful reads as the threshold, or as 100%."""
    return f"{math.floor(100 * probability + 1e-9)}%"


def clipped(field: str) -> str:
    return field if len(field) <= _LONGEST_FIELD else field[: _LONGEST_FIELD - 1] + "…"
