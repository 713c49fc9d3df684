"""What `nmst search` writes: a concordance, a frequency list, a table, or the sentences."""

import os
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from io import BufferedIOBase
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Layout
from nmst.core.strings import Strings
from nmst.errors import InputError, UsageError
from nmst.formats.csv import csv_header, csv_rows
from nmst.query.chunk import ROOT, Chunk
from nmst.query.features import DOCUMENT_ID, comment_values, or_else, word_values
from nmst.query.grammar import feature_key
from nmst.query.matcher import Matches
from nmst.query.text import Texts

_WORD_FIELDS = ("id", "form", "lemma", "phrase")
_COLOUR, _PLAIN = "\x1b[1;31m", "\x1b[0m"


class Output(ABC):
    meta_keys: frozenset[str] = frozenset()  # that `render` reads in `Chunk.meta`
    word_keys: frozenset[str] = frozenset()  # the features that the user has named

    @abstractmethod
    def render(self, chunk: Chunk, texts: Texts, matches: Matches) -> Any:
        """Called on any thread."""

    def begin(self, stream: BufferedIOBase) -> None:  # noqa: B027
        pass

    def write(self, stream: BufferedIOBase, rendered: Any) -> None:
        """Called in input order."""
        stream.write(rendered)

    def end(self, stream: BufferedIOBase) -> None:  # noqa: B027
        pass


class Concordance(Output):
    def __init__(self, names: list[str], colour: bool):
        start, end = (_COLOUR, _PLAIN) if colour else ("", "")
        self._marks = Strings.from_list(
            mark for name in names for mark in (f"{start}[{name} ", f"]{end}")
        )

    def render(self, chunk: Chunk, texts: Texts, matches: Matches) -> bytes:
        marked = texts.marked(matches.sentences, matches.words, self._marks)
        return _separated([_files(chunk, matches), _sent_ids(chunk, matches), marked]).lines()


class Table(Output):
    meta_keys = frozenset([DOCUMENT_ID])

    def __init__(self, names: list[str]):
        self._header = ["file", DOCUMENT_ID, "sent_id", "text"]
        self._header += [f"{name}.{field}" for name in names for field in _WORD_FIELDS]

    def begin(self, stream: BufferedIOBase) -> None:
        stream.write(csv_header(self._header))

    def render(self, chunk: Chunk, texts: Texts, matches: Matches) -> bytes:
        sentences = matches.sentences
        text = comment_values(chunk.sentences.comments[sentences], "text")
        if not text.sizes.all():
            text = or_else(text, texts.sentences(sentences))
        documents = chunk.meta[DOCUMENT_ID][sentences]
        columns = [_files(chunk, matches), documents, _sent_ids(chunk, matches), text]
        for words in matches.words.T:
            columns += [_field(chunk, texts, sentences, words, field) for field in _WORD_FIELDS]
        return csv_rows(columns)


class SentenceCopies(Output):
    def __init__(self) -> None:
        self._layout: Layout | None = None
        self._last: tuple[Chunk, int] | None = None  # a sentence's matches may span two batches

    def render(self, chunk: Chunk, texts: Texts, matches: Matches) -> tuple[Chunk, Array]:
        return chunk, np.unique(matches.sentences)

    def write(self, stream: BufferedIOBase, rendered: tuple[Chunk, Array]) -> None:
        chunk, chosen = rendered
        sentences = chunk.sentences
        if self._layout is None:
            self._layout = sentences.layout
            stream.write(sentences.layout.header)
        if sentences.layout.names != self._layout.names:
            cause = "its columns differ from those of the files before it; search it by itself"
            raise InputError(cause, sentences.source)
        is_repeat, self._last = self._last == (chunk, chosen[0]), (chunk, chosen[-1])
        stream.write(Strings.joined(sentences.blocks[chosen[int(is_repeat) :]]).data.tobytes())


class Frequencies(Output):
    def __init__(self, names: list[str], keys: Sequence[str], as_csv: bool):
        self._header, self._as_csv = ["count", *keys], as_csv
        self._keys = [_count_key(key, names) for key in keys]
        self.meta_keys = frozenset(key for name, key in self._keys if name is None)
        self.word_keys = frozenset(
            key for name, key in self._keys if name is not None and key not in ("id", "phrase")
        )
        self._counts: Counter[str] = Counter()

    def render(self, chunk: Chunk, texts: Texts, matches: Matches) -> list[str]:
        """Each match's values, parted by carriage returns, which no value can hold."""
        sentences = matches.sentences
        columns = [
            chunk.meta[key][sentences]
            if name is None
            else _field(chunk, texts, sentences, matches.words[:, name], key)
            for name, key in self._keys
        ]
        return _separated(columns, "\r").to_list()

    def write(self, stream: BufferedIOBase, rendered: list[str]) -> None:
        self._counts.update(rendered)

    def end(self, stream: BufferedIOBase) -> None:
        counts = self._counts
        for values in [key for key in counts if not unicodedata.is_normalized("NFC", key)]:
            counts[unicodedata.normalize("NFC", values)] += counts.pop(values)
        ranked = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        lines = "".join(f"{counts[values]}\r{values}\n" for values in ranked)
        cells = Strings.from_lines(lines.replace("\r", "\n").encode())
        width = len(self._header)
        columns = [cells[np.arange(place, len(cells), width)] for place in range(width)]
        if self._as_csv:
            stream.write(csv_header(self._header) + csv_rows(columns))
        else:
            blanks = Strings.repeated("_", len(ranked))
            stream.write(_separated([or_else(column, blanks) for column in columns]).lines())


def _count_key(text: str, names: list[str]) -> tuple[int | None, str]:
    """The index of the name, or None for `meta`, and the key after the dot."""
    name, _, key = unicodedata.normalize("NFC", text).partition(".")
    if name == "meta" and key:
        return None, key
    if name in names and key:
        return names.index(name), feature_key(key)
    raise UsageError(
        f"--count {text}: a KEY is NAME.FEATURE, NAME.phrase or meta.KEY, "
        f"and the pattern's names are: {', '.join(names) or 'none'}"
    )


def _field(chunk: Chunk, texts: Texts, sentences: Array, words: Array, key: str) -> Strings:
    """ROOT has the id 0, and nothing else."""
    is_word = words != ROOT
    if key == "id":
        return _numerals((words - chunk.sentences.offsets[sentences] + 1) * is_word)
    if key == "phrase":
        return texts.phrases(sentences, words)
    values = word_values(chunk.sentences, key, words)
    return values.trimmed(values.sizes * ~is_word)


def _files(chunk: Chunk, matches: Matches) -> Strings:
    name = os.fsencode(chunk.sentences.source).decode(errors="replace")
    return Strings.repeated(name, len(matches.sentences))


def _sent_ids(chunk: Chunk, matches: Matches) -> Strings:
    """A sentence that has none gets its number in the file."""
    ids = comment_values(chunk.sentences.comments[matches.sentences], "sent_id")
    if ids.sizes.all():
        return ids
    return or_else(ids, _numerals(chunk.sentences_before + matches.sentences + 1))


def _numerals(numbers: Array) -> Strings:
    values, indices = np.unique(numbers, return_inverse=True)
    return Strings.from_list(map(str, values.tolist()))[indices]


def _separated(columns: list[Strings], separator: str = "\t") -> Strings:
    separators = Strings.repeated(separator, len(columns[0]))
    return Strings.joined(*[part for column in columns for part in (separators, column)][1:])
