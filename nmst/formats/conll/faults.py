"""Words for what the scanner found wrong with a line."""

import re

from nmst.core.sentences import CONLLU_COLUMNS, MAX_WORDS, Layout
from nmst.formats.conll import scanner

_FIXED_CAUSES = {
    scanner.LONG_LINE: "the line is longer than the limit of 1 MB",
    scanner.LONG_SENTENCE: "the sentence is longer than the limit of 32 MB",
    scanner.MANY_WORDS: f"the sentence is longer than the limit of {MAX_WORDS:,} words",
    scanner.CARRIAGE_RETURN: "a carriage return inside the line; lines must end in LF or CRLF",
    scanner.LATE_COMMENT: "a comment inside a sentence (blank line missing?)",
    scanner.OTHER_HEADER: "global.columns must be line 1, and cannot change within a file",
    scanner.NO_WORDS: "a sentence with no words",
}
_TEXT_HINT = "for running text, use `nmst parse --from text`"


def describe(fault: int, detail: int, line: bytes, layout: Layout, is_first: bool) -> str:
    """`is_first` tells that no sentence has been read, so the whole format may be wrong."""
    if fault == scanner.NOT_UTF8:
        return f"not UTF-8 (byte 0x{detail:02X}); convert the file, for example with iconv"
    if is_first and b"\0" in line:
        return "not UTF-8 text: it holds NUL bytes, as UTF-16 and binary files do"
    if fault == scanner.LONG_LINE and is_first and b"\t" not in line:
        return f"{_FIXED_CAUSES[fault]}; {_TEXT_HINT}"
    if fault in _FIXED_CAUSES:
        return _FIXED_CAUSES[fault]
    fields = line.decode().strip("\ufeff").rstrip(" \t\r").split("\t")
    if re.fullmatch(r'"(#.*|[0-9.-]+)"', fields[0]):
        return "fields in quotes, as spreadsheets save them; save the file with tabs and no quoting"
    if fault == scanner.COLUMN_COUNT:
        return _column_count(fields, detail, layout, is_first)
    if fault == scanner.EMPTY_FIELD:
        name = layout.names[detail].upper() if detail < len(layout.names) else detail + 1
        return f"column {name} is empty; `_` stands for no value"
    given = fields[layout.names.index("id")].strip(" ")[:40]
    if fault == scanner.WRONG_ID:
        hint = " (blank line missing?)" if given == "1" else ""
        if detail == 1 and given != "0":
            hint = " (blank line inside a sentence?)"
        return f"ID {given}, {detail} expected{hint}"
    if fault == scanner.WRONG_RANGE:
        return f"range {given} must run upwards from the next word, {detail}, and overlap no other"
    if fault == scanner.RANGE_PAST_END:
        return f"range {given} passes the end of the sentence, which has {detail} words"
    if fault == scanner.WRONG_EMPTY_NODE:
        return f"empty node {given} stands after word {detail}"
    return f"ID {given!r} is not a whole number, a range like 3-4 or an empty node like 5.1"


def _column_count(fields: list[str], expected: int, layout: Layout, is_first: bool) -> str:
    wanted = f"{expected} declared" if layout.header else f"{expected} expected"
    if len(fields) == 1:
        like_a_word_line = re.match(r"\s*1[\s,;]", fields[0]) and "_" in fields[0]
        if is_first and not like_a_word_line:
            return f"not a CoNLL file: the line has no tabs; {_TEXT_HINT}"
        return f"no tabs between the columns, {wanted}"
    found = f"{len(fields)} columns, {wanted}"
    if not is_first or layout.header:
        return found
    if not fields[0][:1].isdigit():
        return f"{found}, and no ID: not a CoNLL file (Malt-TAB and MSTParser files are not read)"
    if layout.open_ended:
        is_conllu = len(fields) == len(CONLLU_COLUMNS) and expected == len(layout.names)
        return f"{found}; for CoNLL-U or CoNLL-X, use --from conllu" if is_conllu else found
    if len(fields) >= 12:
        return f"{found}; for CoNLL-2009, use --from conll09"
    if len(fields) == 8:
        return f"{found}; if this is CoNLL-X without PHEAD and PDEPREL, add two columns of `_`"
    return found
