"""JSON lines as a stream of documents."""

import codecs
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from nmst.formats.conll.reader import ErrorHandler
from nmst.formats.documents import BadDocument, Record, text_fault
from nmst.formats.hints import WrongFormat
from nmst.formats.jsonl.fields import short_fields
from nmst.formats.jsonl.ids import LineIds
from nmst.formats.jsonl.lines import decode, kind_of, members, split_lines, stripped
from nmst.formats.word_columns import OPTIONAL_WORD_FIELDS, WORD_FIELDS
from nmst.machine.encodings import not_utf8

_ALWAYS_WRITTEN = frozenset(WORD_FIELDS)


@dataclass(frozen=True, eq=False)
class RecordReader:
    source: str
    text_field: str
    used_keys: Collection[str]  # not among a record's other fields
    ids: LineIds
    keeps_json: bool  # the output is JSON lines too

    def read(self, blocks: Iterable[bytes], on_error: ErrorHandler) -> Iterator[Record | None]:
        """An empty block says that the input has paused, and gives None."""
        number, is_first = 0, True
        for lines in split_lines(blocks):
            if lines is None:
                yield None
                continue
            self.ids.look_ahead(lines)
            for line in lines:
                number += 1
                if not stripped(line):
                    continue
                if is_first:
                    self._check_kind(stripped(line), number)
                    is_first = False
                try:
                    record = self._record(line, number)
                except ValueError as fault:
                    error = BadDocument(str(fault), self.source, number)
                    if on_error is None:
                        raise error from None
                    on_error(error)
                else:
                    yield record

    def _check_kind(self, line: bytes, number: int) -> None:
        if b"\0" in line[:4]:
            cause = not_utf8(line[0] if line[0] in codecs.BOM_UTF16 else 0)
        elif line.startswith(b"["):
            cause = "a JSON array, not JSON lines; convert it with jq -c '.[]'"
        elif line == b"{":
            cause = "JSON that spreads over lines, not JSON lines; convert it with jq -c ."
        else:
            return
        raise WrongFormat(cause, self.source, number)

    def _record(self, line: bytes, number: int) -> Record:
        fields = decode(line)
        if self.text_field not in fields:
            keys = ", ".join(map(repr, list(fields)[:12]))[:200] or "none"
            raise ValueError(
                f"no field {self.text_field!r}; name the text's with --text-field (it has {keys})"
            )
        if not isinstance(text := fields[self.text_field], str):
            raise ValueError(f"{self.text_field!r} is {kind_of(text)}, not a string")
        if fault := text_fault(text):
            raise ValueError(f"the text {fault}")
        written = None
        if self.keeps_json:
            written = stripped(line)
            if "sentences" in fields:
                written = _without_earlier_parse(written)
        id = self.ids.id_of(fields, self.source, number)
        return Record(id, text, number, written, short_fields(fields, self.used_keys))


def _without_earlier_parse(line: bytes) -> bytes:
    """The sentences of an earlier run give way to the new ones. All else stays as it is written."""
    kept = []
    for key, value, written in members(line.decode()):
        if key != "sentences":
            kept.append(written)
        elif not (isinstance(value, list) and all(map(_is_our_sentence, value))):
            raise ValueError("the output would overwrite its field 'sentences'; rename that")
    return ("{" + ",".join(kept) + "}").encode()


def _is_our_sentence(sentence: Any) -> bool:
    """Whether it has just what the writer gives it, so that nothing of the user's is in it."""
    if not isinstance(sentence, dict) or sentence.keys() != {"text", "words"}:
        return False
    words = sentence["words"]
    return isinstance(words, list) and all(
        isinstance(word, dict) and word.keys() - OPTIONAL_WORD_FIELDS == _ALWAYS_WRITTEN
        for word in words
    )
