"""Words as a reader sees them: without invisible characters, ligatures or HTML entities."""

import html
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.words.markup import ENTITY

# Soft hyphen, zero-width space, word joiner and marks of direction. Joiners are part of spelling.
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069"
_LIGATURES = "\u0132\u0133\ufb00-\ufb06\ufb13-\ufb17"
_UNCLEAN = re.compile(f"[{_INVISIBLE}]+|[{_LIGATURES}]")
_ANY_UNCLEAN = re.compile(f"[{_INVISIBLE}{_LIGATURES}]")
_ENTITY = re.compile(ENTITY)
_UNCLEAN_FIRST_BYTES = b"&\xc2\xc4\xe2\xef"  # of all those, in UTF-8


def _replacement(match: re.Match[str]) -> str:
    """Invisible characters that stand alone are a word, and stay."""
    text, (start, end) = match.string, match.span()
    if unicodedata.category(match[0][0]) != "Cf":
        return unicodedata.normalize("NFKC", match[0])
    beside = text[max(start - 1, 0) : start] + text[end : end + 1]
    return "" if beside.replace("\ufeff", "").strip() else match[0]


def _is_clean(text: str) -> bool:
    return text.isascii() or not _ANY_UNCLEAN.search(text)


def clean(text: str) -> str:
    return text if _is_clean(text) else _UNCLEAN.sub(_replacement, text)


def _unescaped(entity: re.Match[str]) -> str:
    text = html.unescape(entity[0])
    return text if text.strip() else entity[0]


def _may_be_unclean(words: Strings, lines: bytes) -> Array:
    """Spares most words the regular expressions, which hold the GIL."""
    data = np.frombuffer(lines, np.uint8)
    positions = np.flatnonzero(
        np.logical_or.reduce([data == byte for byte in _UNCLEAN_FIRST_BYTES])
    )
    is_suspect = np.zeros(len(words), bool)
    is_suspect[np.cumsum(words.sizes + 1).searchsorted(positions, "right")] = True
    return is_suspect


def cleaned_columns(sentences: Sentences, *names: str) -> dict[str, Strings]:
    """Those of the named columns that cleaning changes."""
    changed = {}
    for name in sentences.columns.keys() & names:
        column = sentences.columns[name]
        written = column.lines()
        if written.isascii() and b"&" not in written:
            continue
        is_suspect = _may_be_unclean(column, written)
        lines = column[is_suspect].lines().decode()
        if (cleaned := clean(_ENTITY.sub(_unescaped, lines))) != lines:
            rows = np.maximum(np.cumsum(is_suspect) - 1, 0)
            changed[name] = column.replaced(is_suspect, Strings.from_lines(cleaned.encode())[rows])
    return changed


@dataclass(frozen=True, eq=False)
class CleanText:
    """Character i of `text` stands for source[starts[i]:ends[i]]. None, where they are the same."""

    text: str
    starts: Array | None = None
    ends: Array | None = None

    @classmethod
    def of(cls, source: str) -> "CleanText":
        """An invisible character goes with the one before it, or after a space with the next."""
        if _is_clean(source):
            return cls(source)
        copies, starts = np.ones(len(source), np.int64), np.arange(len(source))
        ends = starts + 1
        for match in _UNCLEAN.finditer(source):
            (start, end), new = match.span(), _replacement(match)
            if not new:
                copies[start:end] = 0
                if source[max(start - 1, 0) : start].replace("\ufeff", "").strip():
                    ends[start - 1] = end
                else:
                    starts[end] = start
            elif new != match[0]:
                copies[start] = len(new)
        return cls(clean(source), starts.repeat(copies), ends.repeat(copies))

    def places(self, positions: Array) -> Array:
        """Where these positions of the source are in `text`."""
        return positions if self.starts is None else self.starts.searchsorted(positions)

    def spans(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Where these spans of `text` are in the source."""
        if self.starts is None or self.ends is None:
            return starts, ends
        return self.starts[starts], self.ends[ends - 1]
