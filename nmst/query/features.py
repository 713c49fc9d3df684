"""The values that a request can name, of words and of comments. A missing value is empty."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings, byte_array
from nmst.machine.jit import inlined, kernel
from nmst.query.request import ANY, Values

DOCUMENT_ID = "doc_id"

_COLUMNS = ("form", "lemma", "upos", "xpos", "deprel")
_SPACE, _TAB, _HASH, _EQUALS, _BAR, _NEWLINE = b" \t#=|\n"
_BLANK = frozenset("_")
_NO_ITEM = -1


def word_values(sentences: Sentences, key: str, words: Array | slice = slice(None)) -> Strings:
    """For these words, the column `key`, or else that feature of FEATS or MISC."""
    if key not in _COLUMNS:
        feats, misc = (
            item_values(sentences.column(name)[words], key) for name in ("feats", "misc")
        )
        return or_else(feats, misc)
    column = sentences.column(key)[words]
    if key == "form":
        return column
    missing = is_among(column, _BLANK)
    if key == "lemma" and missing.any():  # the word `_` has the lemma `_`
        missing &= ~sentences.column("form")[words].is_blank()
    return column.trimmed(missing) if missing.any() else column


def item_values(fields: Strings, key: str) -> Strings:
    """From each field of the form `a=1|b=2`, the first value of `key`."""
    return _find(fields, key, _BAR)[0]


def comment_values(comments: Strings, key: str) -> Strings:
    """From each sentence's comments, the value in the first line `# key = value`."""
    return _find(comments, key, _NEWLINE)[0]


def or_else(values: Strings, others: Strings) -> Strings:
    return values.replaced(values.sizes == 0, others)


def accepted(strings: Strings, values: Values) -> Array:
    """Which of the strings are present, and pass the test."""
    present: Array = strings.ends > strings.starts
    if values == ANY:
        return present
    if values.patterns or values.ignores_subtype:
        types, indices = strings.distinct()
        return present & np.fromiter(map(values.accepts, types.composed().to_list()), bool)[indices]
    return present & (is_among(strings, values.literals) != values.negated)


def is_among(strings: Strings, literals: frozenset[str]) -> Array:
    """In either of Unicode's spellings of an accent."""
    found = np.zeros(len(strings), bool)
    for spelling in _spellings(literals):
        _mark_equal(spans_of(strings), spelling, found)
    return found


def spans_of(strings: Strings) -> Arrays:
    """As a kernel takes them."""
    return strings.data, strings.starts, strings.ends


@lru_cache(1024)
def _spellings(literals: frozenset[str]) -> list[Array]:
    decomposed = {unicodedata.normalize("NFD", literal) for literal in literals}
    return [byte_array(spelling.encode()) for spelling in literals | decomposed]


@kernel
def _mark_equal(strings: Arrays, wanted: Array, found: Array) -> None:
    data, starts, ends = strings
    for i in range(len(starts)):
        if ends[i] - starts[i] == len(wanted):
            differences = 0
            for step in range(len(wanted)):
                differences |= data[np.uint64(starts[i] + step)] ^ wanted[step]
            found[i] |= differences == 0


class MetaReader:
    """Reads `meta.KEY` from the chunks of one file, which must come in order.

    `meta.year` is a sentence's own `# year = ...`, or else its document's `# meta::year = ...`
    or `# newdoc year = ...`. A document's value holds until the next `# newdoc`.
    """

    def __init__(self, keys: Iterable[str]):
        # For each key, the value of the document that the last chunk ended in.
        self._carried = dict.fromkeys(keys, "")

    def read(self, sentences: Sentences) -> dict[str, Strings]:
        """For each key, a value for each sentence."""
        if not self._carried:
            return {}
        comments = sentences.comments
        opens_document = _find(comments, "newdoc", _NEWLINE)[1]
        values = {}
        for key in self._carried:
            inherited = self._of_documents(comments, key, opens_document)
            values[key] = or_else(Strings.joined(comment_values(comments, key)), inherited)
        return values

    def _of_documents(self, comments: Strings, key: str, opens_document: Array) -> Strings:
        given = comment_values(comments, "newdoc id" if key == DOCUMENT_ID else f"newdoc {key}")
        given = or_else(given, comment_values(comments, f"meta::{key}"))
        # Row 0 is the value carried over, and row i that which the i-th sentence gives.
        values = Strings.concatenate(
            [Strings.from_list([self._carried[key]]), Strings.joined(given)]
        )
        sets_value = opens_document | (given.sizes > 0)
        rows = np.maximum.accumulate(np.arange(1, len(values)) * sets_value)
        self._carried[key] = values.text(rows[-1])
        return values[rows]


def _find(lists: Strings, key: str, separator: int) -> tuple[Strings, Array]:
    """Each list's value of `key`, and whether any of its items so much as starts with `key`."""
    starts, ends = np.zeros((2, len(lists)), np.int64)
    mentions = np.zeros(len(lists), bool)
    _find_values(spans_of(lists), separator, byte_array(key.encode()), starts, ends, mentions)
    return Strings(lists.data, starts, ends), mentions


@kernel
def _find_values(
    lists: Arrays, separator: int, key: Array, starts: Array, ends: Array, mentions: Array
) -> None:
    data, list_starts, list_ends = lists
    for i in range(len(list_starts)):
        start = end = list_starts[i]
        while start + len(key) <= list_ends[i] and not ends[i]:
            while end < list_ends[i] and data[np.uint64(end)] != separator:
                end += 1
            key_end = _key_end(data, start, end, key)
            if key_end != _NO_ITEM:
                mentions[i] = True
                sign = _after_blanks(data, key_end, end)
                if sign < end and data[sign] == _EQUALS:
                    starts[i], ends[i] = _after_blanks(data, sign + 1, end), end
            start = end = end + 1


@inlined
def _key_end(data: Array, start: int, end: int, key: Array) -> int:
    """Where `key` ends, if the item or the comment at `start` opens with it."""
    position = _after_blanks(data, start + (data[np.uint64(start)] == _HASH), end)
    if end - position < len(key):
        return _NO_ITEM
    for step in range(len(key)):
        if data[np.uint64(position + step)] != key[step]:
            return _NO_ITEM
    return position + len(key)


@inlined
def _after_blanks(data: Array, position: int, end: int) -> int:
    while position < end and data[np.uint64(position)] in (_SPACE, _TAB):
        position += 1
    return position
