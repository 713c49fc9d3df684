"""Tells the line breaks that a writer meant from those that only wrap the text."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, kernel
from nmst.words.tokenizer.characters import (
    BULLET,
    COMMA,
    DASH,
    OTHER_PUNCTUATION,
    SPACE,
    Characters,
)

_NEARBY = 3  # lines on either side, the longest of which gives the width
_NARROWEST, _WIDEST = 40, 250  # characters that text is wrapped to
_FULL = 0.8  # of the width, since type may be proportional
_LF, _CR, _ASTERISK, _PLUS = b"\n\r*+"


class LineBreaks(NamedTuple):
    """The runs of white space that hold a line break, within passages."""

    starts: Array
    ends: Array
    is_meant: Array  # the next word would have fitted on the line
    precedes_item: Array  # of a list


def find_line_breaks(
    characters: Characters, passage_ends: Array, marker_starts: list[int], *, has_spaces: bool
) -> LineBreaks | None:
    """`marker_starts` are where the numbers and letters of a list may stand."""
    table = np.empty((4, len(characters.text) // 2 + 1), np.int64)
    count = _find_lines(characters.codes, characters.kinds, len(characters.text), table)
    if count <= len(passage_ends):
        return None
    margins, starts, first_word_ends, ends = table[:, :count]
    passages = passage_ends.searchsorted(starts, "right")
    lengths = ends - margins
    first_word_lengths = first_word_ends - starts if has_spaces else np.ones_like(starts)
    has_several_words = first_word_ends < ends

    # A list of single words has no width to go by.
    widths = _longest_nearby(lengths * (has_several_words | (not has_spaces)), passages)
    narrowest = _NARROWEST if has_spaces else _NARROWEST // 4
    room = _FULL * np.maximum(widths, narrowest) * (widths > 0)
    is_meant = lengths[:-1] + 1 + first_word_lengths[1:] <= room[:-1]
    is_meant |= lengths[:-1] > _WIDEST
    is_within_passage = passages[:-1] == passages[1:]

    first_marks, first_codes = characters.marks[starts], characters.codes[starts]
    has_bullet = (first_marks >= DASH) & (first_marks <= BULLET)
    has_bullet |= (first_codes == _ASTERISK) | (first_codes == _PLUS)
    has_bullet &= first_word_ends == starts + 1
    is_item = (has_bullet | np.isin(starts, marker_starts)) & has_several_words
    ends_clause = characters.kinds[ends - 1] == OTHER_PUNCTUATION
    ends_clause &= characters.marks[ends - 1] != COMMA
    # Wrapping too may put a dash or a number first on a line.
    is_item[1:] &= ~is_within_passage | is_meant | is_item[:-1] | ends_clause[:-1]
    columns = ends[:-1], starts[1:], is_meant | is_item[1:], is_item[1:]
    return LineBreaks(*(column[is_within_passage] for column in columns))


def _longest_nearby(lengths: Array, passages: Array) -> Array:
    longest = lengths.copy()
    for step in range(1, _NEARBY + 1):
        together = passages[step:] == passages[:-step]
        longest[step:] = np.maximum(longest[step:], lengths[:-step] * together)
        longest[:-step] = np.maximum(longest[:-step], lengths[step:] * together)
    return longest


@inlined
def _is_line_end(code: int) -> bool:
    return (code == _LF) | (code == _CR)


@kernel
def _find_lines(codes: Array, kinds: Array, size: int, table: Array) -> int:
    """For each line that is not blank: its margin, its text's start, and two ends.

    The ends are those of its first word and of its text. Gives the number of lines.
    """
    count = margin = 0
    while margin < size:
        line_end = margin
        while line_end < size and not _is_line_end(codes[np.uint64(line_end)]):
            line_end += 1
        start, end = margin, line_end
        while start < end and kinds[start] == SPACE:
            start += 1
        if start < end:
            while kinds[end - 1] == SPACE:
                end -= 1
            word_end = start
            while word_end < end and kinds[word_end] != SPACE:
                word_end += 1
            table[0, count], table[1, count] = margin, start
            table[2, count], table[3, count] = word_end, end
            count += 1
        margin = line_end + 1
    return count
