"""Finds HTML tags and Markdown markers in text.

The network never sees them, so they change no decision. They come back as tokens of their own,
in the sentence that they open or close.
"""

import html
import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.words.markup import ENTITY, HTML_TAG
from nmst.words.tokenizer.characters import (
    DIGIT,
    LOWER,
    MARKUP,
    SPACE,
    Characters,
    properties,
)

# What markup does to the text on either side of it.
JOINS, SPACES, BREAKS_LINE, ENDS_SENTENCE = range(4)

_TAG = re.compile(HTML_TAG)
_TAG_PARTS = re.compile(r"</?([^\s/>]*)([^>]*?)\s*/?>")
_BLOCK_ELEMENTS = re.compile(
    "p|div|h[1-6r]|li|[oud]l|d[td]|t[dhr]|table|thead|tbody|tfoot|caption|blockquote|pre|title"
    "|html|head|body|header|footer|section|article|aside|nav|main|figure|figcaption|option"
)
_ENTITY = re.compile(ENTITY)
_EMPHASIS = re.compile(r"\*+|_+|~+|`+")
_PAIRED_MARKERS = ("*", "_", "`")  # alone, these are ordinary signs
_LONG_MARKERS = ("**", "***", "__", "___", "~~", "```")
_LINK_TARGET = re.compile(r"\]\(((?:[^\s()\[\]]|\([^\s()\[\]]*+\))++)\)")
_LINE_REST = re.compile(r"[^\r\n]*")
_HEADING = re.compile(r"#{1,6}(?=[ \t]+\S)|#{2,6}(?=\w)")
_RULE_OR_FENCE = re.compile(
    r"(?:[-=*_]{3,}+|(?:```|~~~)[\w+-]*+|\|[-:| ]{3,}\|)(?=[ \t]*(?:[\r\n]|\Z))"
)
_MAX_CHARACTERS = 2000  # of a tag, of a link's text, or between paired markers
_MAX_INDENT = 12


class Marker(NamedTuple):
    start: int
    end: int
    opens: bool  # it goes with the text after it, and not with the text before it
    effect: int = JOINS


class Markup(NamedTuple):
    """The fields of some Markers, in order."""

    starts: Array
    ends: Array
    opens: Array
    effects: Array
    heading_ends: list[int]  # where the lines of headings end

    def outside_links(self, characters: Characters) -> "Markup":
        """Less the markers that turned out to be part of a link."""
        kept = characters.kinds[self.starts] == MARKUP
        starts, ends, opens, effects = (array[kept] for array in self[:4])
        return Markup(starts, ends, opens, effects, self.heading_ends)


def hide_markup(characters: Characters, passage_ends: Array) -> Markup | None:
    """Gives markup the kind MARKUP, and makes an entity read as its character."""
    if not characters.cues:
        return None
    finder = _Finder(characters, passage_ends.tolist())
    for cue in characters.cues:
        if cue >= finder.done:
            finder.read(cue)
    if not finder.markers:
        return None
    markers = list(_without_overlaps(sorted(finder.markers)))
    for marker in markers:
        characters.kinds[marker.start : marker.end] = MARKUP
    starts, ends, opens, effects = np.array(markers, np.int64).T
    return Markup(starts, ends, opens.astype(bool), effects, finder.heading_ends)


def _without_overlaps(markers: list[Marker]) -> Iterator[Marker]:
    end = 0
    for marker in markers:
        if marker.start >= end:
            end = marker.end
            yield marker


class _Finder:
    def __init__(self, characters: Characters, passage_ends: list[int]):
        self._characters, self._text = characters, characters.text
        self._passage_ends = passage_ends
        self._unclosed: dict[str, Marker] = {}  # by spelling
        self._table_row_end = 0
        self.markers: list[Marker] = []
        self.heading_ends: list[int] = []
        self.done = 0

    def read(self, cue: int) -> None:
        sign = self._text[cue]
        if sign in "#>|-=*_`~" and self._starts_line(cue) and self._read_line_start(cue):
            return
        if sign == "<":
            self._read_tag(cue)
        elif sign == "&":
            self._read_entity(cue)
        elif sign == "]":
            self._read_link(cue)
        elif sign in "*_~`":
            self._read_emphasis(cue)
        elif sign == "|" and cue < self._table_row_end:
            self._add(Marker(cue, cue + 1, False, ENDS_SENTENCE))

    def _add(self, marker: Marker) -> None:
        self.markers.append(marker)
        self.done = marker.end

    def _passage(self, position: int) -> int:
        return bisect(self._passage_ends, position)

    def _starts_line(self, position: int) -> bool:
        """The markers of block quotations may come first."""
        start = max(position - _MAX_INDENT, 0)
        before = self._text[start:position].rstrip(" \t>")
        return before[-1] in "\r\n" if before else start == 0

    def _line_end(self, position: int) -> int:
        rest = _LINE_REST.match(self._text, position)
        return rest.end() if rest else position

    def _read_line_start(self, cue: int) -> bool:
        text = self._text
        if rule := _RULE_OR_FENCE.match(text, cue):
            self._add(Marker(cue, rule.end(), False, ENDS_SENTENCE))
        elif heading := _HEADING.match(text, cue):
            self._add(Marker(cue, heading.end(), True, ENDS_SENTENCE))
            self.heading_ends.append(self._line_end(cue))
        elif text[cue] == "|":
            self._table_row_end = self._line_end(cue)
            self._add(Marker(cue, cue + 1, True, ENDS_SENTENCE))
        elif text[cue] == ">" and not text.startswith((">=", ">>>>"), cue):
            self._add(Marker(cue, cue + 1, True))
        return self.done > cue

    def _read_tag(self, cue: int) -> None:
        tag = _TAG.match(self._text, cue, cue + _MAX_CHARACTERS)
        parts = tag and _TAG_PARTS.fullmatch(tag[0])
        if not tag or not parts or self._passage(cue) != self._passage(tag.end() - 1):
            return
        name, attributes = parts[1].lower(), parts[2]
        is_comparison = attributes and "=" not in attributes and name[0] not in "!?"  # a<b or c>d
        if is_comparison or self._text[cue - 1 : cue] == "<":
            return
        opens = not tag[0].startswith("</") and name != "br"
        effect = ENDS_SENTENCE if _BLOCK_ELEMENTS.fullmatch(name) else JOINS
        self._add(Marker(cue, tag.end(), opens, BREAKS_LINE if name == "br" else effect))

    def _read_entity(self, cue: int) -> None:
        entity = _ENTITY.match(self._text, cue)
        if entity is None or len(character := html.unescape(entity[0])) != 1:
            return
        kind, key, mark = properties(character)
        if kind == SPACE:
            self._add(Marker(cue, entity.end(), False, SPACES))
        else:
            self._characters.merge(cue, entity.end(), kind, key, mark)
            self.done = entity.end()

    def _read_link(self, cue: int) -> None:
        """`[text](address)`, at its closing bracket."""
        target = _LINK_TARGET.match(self._text, cue)
        opening = self._text.rfind("[", max(cue - _MAX_CHARACTERS, 0), cue)
        if target is None or opening < 0 or self._passage(opening) != self._passage(cue):
            return
        is_image = self._text[opening - 1 : opening] == "!"
        self._add(Marker(opening - is_image, opening + 1, True))
        start, end = target.span(1)
        for span in (cue, cue + 1), (cue + 1, start), (start, end), (end, end + 1):
            self._add(Marker(*span, False))

    def _read_emphasis(self, cue: int) -> None:
        run = _EMPHASIS.match(self._text, cue)
        assert run is not None
        spelling, self.done = run[0], run.end()
        before, after = self._characters.kinds[[cue - 1, run.end()]].tolist()
        is_in_word = DIGIT <= before <= LOWER and DIGIT <= after <= LOWER
        if spelling[0] == "_":
            is_in_word = before >= DIGIT and after >= DIGIT
        if spelling not in _PAIRED_MARKERS + _LONG_MARKERS or is_in_word:
            return
        opening = self._unclosed.pop(spelling, None)
        if opening and before != SPACE and self._can_pair(opening.start, cue):
            self.markers += [opening, Marker(cue, run.end(), False)]
        elif after != SPACE and not DIGIT <= before <= LOWER:
            self._unclosed[spelling] = Marker(cue, run.end(), True)
            if spelling in _LONG_MARKERS and after >= DIGIT:
                self.markers.append(self._unclosed[spelling])
        elif spelling in _LONG_MARKERS and before >= DIGIT:
            self.markers.append(Marker(cue, run.end(), False))

    def _can_pair(self, opening: int, closing: int) -> bool:
        is_near = closing - opening < _MAX_CHARACTERS
        return is_near and self._passage(opening) == self._passage(closing)


def with_markup(
    starts: Array, ends: Array, odds: Array, markup: Markup, passage_ends: Array
) -> tuple[Array, Array, Array]:
    """Adds the markers to the tokens, whose `odds` are the log odds of ending a sentence."""
    token_count = len(starts)
    token_passages = np.append(passage_ends.searchsorted(starts, "right"), -1)
    next_tokens = starts.searchsorted(markup.starts)
    has_text_after = token_passages[next_tokens] == passage_ends.searchsorted(
        markup.starts, "right"
    )
    closes = ~(markup.opens & has_text_after)

    starts, ends = np.append(starts, markup.starts), np.append(ends, markup.ends)
    order = np.argsort(starts)
    odds = np.append(odds, np.full(len(closes), -np.inf))[order]
    closes = np.append(np.zeros(token_count, bool), closes)[order]
    starts, ends = starts[order], ends[order]

    # A sentence that ends at a token ends after the closing markers that follow it.
    passages = passage_ends.searchsorted(starts, "right")
    opens_passage = np.diff(passages, prepend=-1) > 0
    group_firsts = np.flatnonzero(~closes | opens_passage)
    group_lasts = np.append(group_firsts[1:], len(starts)) - 1
    moved_odds = np.full(len(starts), -np.inf)
    moved_odds[group_lasts] = odds[group_firsts]
    moved_odds[np.roll(opens_passage, -1)] = np.inf
    return starts, ends, moved_odds
