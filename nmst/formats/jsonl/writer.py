"""Predictions as JSON lines: each document's own fields, then its sentences and their words."""

import json
import re

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.formats.conll.predictions import four_digits
from nmst.formats.documents import Part, Record
from nmst.formats.outputs import OutputFields, Writer
from nmst.formats.word_columns import Column, comment_column, word_columns

# Some readers end lines at the last three, as Python's `splitlines` does.
_NEEDS_ESCAPE = re.compile('["\\\\\0-\t\v-\x1f\x85\u2028\u2029]')


class JsonLinesWriter(Writer):
    _has_sentence = False  # whether the document that is being written has one yet

    @staticmethod
    def render(part: Part, predictions: Predictions, fields: OutputFields) -> Strings:
        """Each sentence, with a comma before it."""
        sentences = predictions.sentences
        count, offsets = sentences.word_count, sentences.offsets
        is_first, is_last = np.zeros((2, count), bool)
        is_first[offsets[:-1]] = is_last[offsets[1:] - 1] = True
        texts = _members(',{"text":', comment_column(sentences, "text"), repeats=False)
        openings = Strings.joined(texts, Strings.repeated(',"words":[', len(sentences)))
        # A sentence's opening stands before its first word, and a comma before each other word.
        separators = Strings.concatenate([Strings.from_list([","]), openings])
        parts = [separators[np.where(is_first, is_first.cumsum(), 0)]]
        for name, column in word_columns(predictions, fields.confidence, fields.deps).items():
            key = '{"id":' if name == "id" else f',"{name}":'
            parts.append(_members(key, column, repeats=name != "form"))
        words = Strings.joined(*parts, _either("}", "}]}", is_last))
        return Strings(words.data, words.starts[offsets[:-1]], words.ends[offsets[1:] - 1])

    def write(self, part: Part, rendered: Strings | None) -> None:
        output = []
        for record, first, stop, opens, closes in part.pieces:
            if opens:
                output.append(_opening(record))
                self._has_sentence = False
            if rendered is not None and first < stop:
                start = rendered.starts[first] + (not self._has_sentence)  # past the comma
                self._has_sentence = True
                output.append(rendered.data[start : rendered.ends[stop - 1]].tobytes())
            output.append(b"]}\n" * closes)
        self.stream.write(b"".join(output))


def _opening(record: Record) -> bytes:
    """A document's object, up to its first sentence."""
    own = record.json or json.dumps({"id": record.id}, ensure_ascii=False).encode()
    language = "" if "lang" in record.fields else f',"lang":{json.dumps(record.language)}'
    return own[:-1] + language.encode() + b',"sentences":['


def _either(usual: str, other: str, takes_other: Array) -> Strings:
    return Strings.from_list([usual, other])[takes_other.astype(np.intp)]


def _members(key: str, column: Column, *, repeats: bool) -> Strings:
    """Each value after its key. In a column that `repeats`, each is formatted only once."""
    values, missing = column
    rows = np.arange(len(missing))
    if isinstance(values, Strings):
        values, rows = values.distinct() if repeats else (values, rows)
        escaped = _NEEDS_ESCAPE.sub(_escape, values.lines().decode())
        lines = f'{key}"' + escaped[:-1].replace("\n", f'"\n{key}"') + '"\n'
    elif values.dtype.kind == "f":
        digits, rows = four_digits(values).distinct()
        lines = "".join(f"{key}{float(text)}\n" for text in digits.to_list())
    else:
        firsts, rows = distinct(values.astype(np.uint64))
        lines = f"{key}%d\n" * len(firsts) % tuple(values[firsts].tolist())
    return Strings.from_lines(f"{lines}{key}null\n".encode())[np.where(missing, -1, rows)]


def _escape(found: re.Match[str]) -> str:
    return json.dumps(found.group())[1:-1]
