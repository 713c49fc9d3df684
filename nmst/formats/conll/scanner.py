"""The kernel that checks the lines of a column file and finds their fields."""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import MAX_WORDS, Layout
from nmst.core.strings import byte_array
from nmst.formats.conll.byte_search import matches, note_bits
from nmst.machine.jit import inlined, int64, kernel
from nmst.nn.simd.memory import BLOCK, copy_block

MAX_LINE_BYTES = 1 << 20
MAX_SENTENCE_BYTES = 32 << 20
HEADER_START = b"# global.columns"

# What can be wrong with a line.
(
    NOT_UTF8,
    LONG_LINE,
    LONG_SENTENCE,
    MANY_WORDS,
    CARRIAGE_RETURN,
    LATE_COMMENT,
    OTHER_HEADER,
    COLUMN_COUNT,
    EMPTY_FIELD,
    BAD_ID,
    WRONG_ID,
    WRONG_RANGE,
    RANGE_PAST_END,
    WRONG_EMPTY_NODE,
    NO_WORDS,
) = range(1, 16)

_TAB, _CR, _SPACE, _HASH, _DASH, _DOT, _ZERO, _NEWLINE = b"\t\r #-.0\n"
_HEADER_START_BYTES = len(HEADER_START)


@dataclass(frozen=True)
class Scan:
    """The good sentences of some lines, and what was wrong with the others."""

    data: Array  # the good sentences' lines, tidied
    word_fields: Array  # (columns, 2, W): start and end in `data`
    word_lines: Array  # (W,)
    token_fields: Array  # (columns, 2, T), for the multiword tokens
    token_words: Array  # (T, 2): the first and the last word that each covers
    sentences: Array  # (B, 3): where in `data` its comments end and it ends; its last word + 1
    faults: Array  # (faults, 4): kind, line index, a number for the message, sentences before
    lines_done: int  # the lines after these begin a sentence that has not ended yet
    skipping: bool  # the last line is part of a bad sentence


def scan(raw: Array, line_ends: Array, undecodable: Array, layout: Layout, skipping: bool) -> Scan:
    """Scan the lines that end at `line_ends`. With `skipping`, a bad sentence is under way."""
    names, lines = layout.names, len(line_ends)
    longest_line = (line_ends[1:] - line_ends[:-1]).max(initial=line_ends[0] if lines else 0)
    data, tabs = np.empty(len(raw) + 1, np.uint8), np.empty(longest_line + 1, np.int32)
    # Words fill `fields` from the front and multiword tokens from the back, so that a column
    # of words needs no copying.
    fields, word_lines = np.empty((len(names), 2, lines), np.int64), np.empty(lines, np.int64)
    tokens, sentences, faults = (np.empty((lines, width), np.int64) for width in (2, 3, 4))
    header = layout.header.rstrip() or HEADER_START + b" = " + " ".join(names).upper().encode()
    id_column = names.index("id") if "id" in names else -1
    count, token_count, fault_count, lines_done, skipping = _scan(
        raw, line_ends, undecodable, byte_array(header), id_column, layout.open_ended, skipping,
        tabs, data, fields, word_lines, tokens, sentences, faults,
    )  # fmt: skip
    size, word_count = sentences[count - 1, 1:] if count else (0, 0)
    return Scan(
        data[:size],
        fields[:, :, :word_count],
        word_lines[:word_count],
        fields[:, :, ::-1][:, :, :token_count].copy(),
        tokens[:token_count],
        sentences[:count],
        faults[:fault_count],
        lines_done,
        skipping,
    )


@inlined
def _read_id(data: Array, start: int, end: int) -> tuple[int, int, int]:
    """(3, "-", 4) for 3-4, (3, ".", 1) for 3.1, (3, 0, -1) for 3; else a first value of -1."""
    first, mark, number = -1, 0, -1
    for position in range(start, end):
        byte = int64(data[np.uint64(position)])
        if _ZERO <= byte <= _ZERO + 9:
            number = min(10 * max(number, 0) + byte - _ZERO, 10**9)
        elif (byte == _DASH or byte == _DOT) and mark == 0:  # noqa: SIM109
            first, mark, number = number, byte, -1
        else:
            return -1, 0, -1
    if mark == 0:
        return number, 0, -1
    return (first if number > 0 else -1), mark, number


@inlined
def _copy_line(
    raw: Array, start: int, end: int, data: Array, begin: int, tabs: Array
) -> tuple[int, int]:
    """Notes where each field ends. Gives the number of fields, and whether there was a CR.

    It goes a BLOCK at a time where `raw` has one left, and may then copy more than the line.
    Unsigned indices spare numba its check for negative ones.
    """
    count = returns = done = int64(0)
    while start + done < end and start + done + BLOCK <= len(raw):
        copy_block(data, begin + done, raw, start + done)
        in_line = (1 << min(end - start - done, BLOCK)) - 1
        count = note_bits(matches(raw, start + done, _TAB) & in_line, done, tabs, count)
        returns |= matches(raw, start + done, _CR) & in_line
        done += BLOCK
    for step in range(done, end - start):
        data[np.uint64(begin + step)] = byte = raw[np.uint64(start + step)]
        tabs[np.uint64(count)] = step
        count += byte == _TAB
        returns |= byte == _CR
    data[begin + end - start], tabs[count] = _NEWLINE, end - start
    return count + 1, returns


@inlined
def _split(data: Array, begin: int, tabs: Array, count: int, fields: Array, row: int) -> int:
    """Record fields less the spaces round them. Gives an empty one, or -1."""
    empty, start = -1, begin
    for column in range(count):
        end = tab = begin + tabs[column]
        while start < end and data[np.uint64(start)] == _SPACE:
            start += 1
        while start < end and data[np.uint64(end - 1)] == _SPACE:
            end -= 1
        if start == end:
            empty = column
        if column < len(fields):
            fields[column, 0, np.uint64(row)] = start
            fields[column, 1, np.uint64(row)] = end
        start = tab + 1
    return empty


@inlined
def _is_other_header(data: Array, start: int, end: int, header: Array) -> bool:
    same = 0
    while same < min(end - start, len(header)) and data[start + same] == header[same]:
        same += 1
    return same >= _HEADER_START_BYTES and not same == len(header) == end - start


@kernel
def _scan(
    raw: Array,
    line_ends: Array,
    undecodable: Array,
    header: Array,
    id_column: int,
    open_ended: bool,
    skipping: bool,
    tabs: Array,
    data: Array,
    fields: Array,
    word_lines: Array,
    tokens: Array,
    sentences: Array,
    faults: Array,
) -> tuple[int, int, int, int, bool]:
    zero = int64(0)
    count = fault_count = lines_done = zero
    size = row = token = good_size = good_rows = good_tokens = zero
    words = width = comments_end = range_end = range_line = zero
    for line in range(len(line_ends)):
        start, end = (line_ends[line - 1] + 1 if line else 0), line_ends[line]
        length = end - start
        # Files joined by `cat` each bring their byte-order mark.
        if length >= 3 and raw[start] == 0xEF and raw[start + 1] == 0xBB and raw[start + 2] == 0xBF:
            start += 3
        while start < end and (raw[end - 1] == _SPACE or _TAB <= raw[end - 1] <= _CR):
            end -= 1
        if skipping:
            skipping, lines_done = start < end, line + 1
            continue

        fault, fault_line, detail, begin = 0, line, 0, size
        columns, returns = _copy_line(raw, start, end, data, begin, tabs)
        if start < end or width:
            size += end - start + 1

        if undecodable[line]:
            fault, detail = NOT_UTF8, undecodable[line]
        elif returns:
            fault = CARRIAGE_RETURN
        elif length > MAX_LINE_BYTES:
            fault = LONG_LINE
        elif size - good_size > MAX_SENTENCE_BYTES:
            fault = LONG_SENTENCE
        elif start == end:
            if width and not words:
                fault, fault_line = NO_WORDS, line - 1
            elif range_end > words:
                fault, fault_line, detail = RANGE_PAST_END, range_line, words
            elif words:
                sentences[count, 0] = comments_end
                sentences[count, 1] = good_size = size
                sentences[count, 2] = good_rows = row
                count, good_tokens = count + 1, token
                words = width = range_end = 0
            if size == good_size:  # else comments wait for the sentence that follows them
                lines_done = line + 1
        else:
            empty = _split(data, begin, tabs, columns, fields, row)
            expected = width or (max(columns, len(fields)) if open_ended else len(fields))
            first, mark, second = words + 1, 0, -1
            if id_column >= 0 and columns == expected:
                first, mark, second = _read_id(
                    data, fields[id_column, 0, row], fields[id_column, 1, row]
                )
            # Where ID is not the first column, a word's line too may start with "#".
            if data[begin] == _HASH and (id_column == 0 or columns != expected):
                if width:
                    fault = LATE_COMMENT
                elif _is_other_header(data, begin, size - 1, header):
                    fault = OTHER_HEADER
            elif columns != expected:
                fault, detail = COLUMN_COUNT, expected
            elif empty >= 0:
                fault, detail = EMPTY_FIELD, empty
            elif first < 0:
                fault = BAD_ID
            elif mark == _DOT and first != words:
                fault, detail = WRONG_EMPTY_NODE, words
            elif mark == _DASH and not range_end < first == words + 1 <= second:
                fault, detail = WRONG_RANGE, words + 1
            elif mark == 0 and first != words + 1:
                fault, detail = WRONG_ID, words + 1
            elif mark == 0 and first > MAX_WORDS:
                fault = MANY_WORDS
            else:
                if not width:
                    width, comments_end = columns, begin
                if mark == 0:
                    word_lines[row] = line
                    row, words = row + 1, words + 1
                elif mark == _DASH:
                    tokens[token, 0], tokens[token, 1] = row, row + second - first
                    token, range_end, range_line = token + 1, second, line
                    for column in range(len(fields)):
                        fields[column, 0, -token] = fields[column, 0, row]
                        fields[column, 1, -token] = fields[column, 1, row]

        if fault:
            faults[fault_count, 0], faults[fault_count, 1] = fault, fault_line
            faults[fault_count, 2], faults[fault_count, 3] = detail, count
            fault_count += 1
            size, row, token = good_size, good_rows, good_tokens
            skipping, lines_done = start < end, line + 1
            words = width = range_end = 0
    return count, good_tokens, fault_count, lines_done, skipping
