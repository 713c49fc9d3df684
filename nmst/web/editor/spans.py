"""Sentences as the file spells them, so that an edit changes no byte that it need not.

A span is the text of one sentence: the blank lines before it, and then its own lines.
"""

import re

from nmst.web.editor.sentence import Sentence

_MARGIN = " \t\r\ufeff"
# What stands before the sentence's own lines: blank ones, byte-order marks, the file's header.
_LEAD = re.compile(r"(?:[ \t\r\ufeff]*(?:#[ \t]*global\.columns[ \t]*=.*)?\n)*\ufeff*")


def read_span(span: str, names: tuple[str, ...]) -> Sentence:
    return Sentence.from_lines([_plain(line) for line in _split(span)[1]], names)


def write_spans(sentences: list[Sentence], old_spans: list[str]) -> list[str]:
    """The spans of `sentences`, which take the place of `old_spans` and keep their spacing."""
    line_end = "\r\n" if any("\r\n" in span for span in old_spans) else "\n"
    lacking = ""  # the last line of a file may have no end
    if not old_spans[-1].endswith("\n"):
        lacking = "\n" if old_spans[-1].endswith("\r") else line_end
    old = [_split(span) for span in [*old_spans[:-1], old_spans[-1] + lacking]]
    spans = []
    for index, sentence in enumerate(sentences):
        lead, old_lines = old[index] if index < len(old) else (line_end, [])
        spans.append(lead + "".join(_written_lines(sentence, old_lines, line_end)))
    spans[-1] = spans[-1].removesuffix(lacking)
    return spans


def _written_lines(sentence: Sentence, old_lines: list[str], line_end: str) -> list[str]:
    as_written = {_plain(line): line for line in old_lines}
    lines = [as_written.get(line, line + line_end) for line in sentence.lines()]
    old_rows = [line for line in old_lines if not _plain(line).startswith("#")]
    if len(old_rows) == len(sentence.rows):
        pairs = zip(old_rows, sentence.rows, strict=True)
        lines[len(sentence.comments) :] = [
            _with_fields(line, list(row.fields.values())) for line, row in pairs
        ]
    return lines


def _with_fields(line: str, values: list[str]) -> str:
    fields, old_values = line.split("\t"), _plain(line).split("\t")
    for column, (old, new) in enumerate(zip(old_values, values, strict=True)):
        fields[column] = fields[column].replace(old, new, 1)
    return "\t".join(fields)


def _plain(line: str) -> str:
    line = line.strip(_MARGIN + "\n")
    if line.startswith("#") or " " not in line:
        return line
    return "\t".join(field.strip(" ") for field in line.split("\t"))


def _split(span: str) -> tuple[str, list[str]]:
    """What leads the sentence, and its lines with their ends."""
    lead = _LEAD.match(span)
    assert lead is not None
    return lead[0], re.findall(r"[^\n]+\n?", span[lead.end() :])
