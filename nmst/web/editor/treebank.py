"""The file as it lies on disk, cut into sentences, and saving over it."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nmst.checking import typos
from nmst.core.arrays import Array
from nmst.core.sentences import CONLLU_COLUMNS, Sentences
from nmst.errors import InputError, UsageError
from nmst.formats.conll.reader import BLOCK_BYTES, layout_of, read_bytes, read_stream
from nmst.machine.encodings import as_utf8, foreign_encoding
from nmst.machine.files import PathName, is_pipe, open_input, open_output
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.spans import read_span

_SENTENCE_END = re.compile(rb"\n(?=(?:[ \t\r]|\xef\xbb\xbf)*(?:\n|\Z))|\Z")


class ChangedOnDisk(InputError):
    """Something else has written to the file, or to its journal."""


class Treebank:
    """`spans` has each sentence's lines as they are written, after the blank ones before it."""

    def __init__(self, path: str, encoding: str | None):
        if path == "-" or is_pipe(path):
            raise UsageError("the editor needs a file that it can save to, not a pipe")
        self.path, self.encoding = path, foreign_encoding(encoding) or "utf-8"
        self._stamp, raw = file_stamp(path), self._on_disk()
        self._digest, self._differs = _digest(raw), False
        data = b"".join(as_utf8([raw], encoding, path))
        # How often each label, tag and feature occurs.
        self.value_counts = {column: Counter[str]() for column in typos.COLUMNS}
        last_lines, lengths = [], []
        for chunk in _chunks(data, path):
            self.layout = chunk.layout
            last_lines.append(chunk.lines[chunk.offsets[1:] - 1])
            lengths.append(chunk.lengths)
            for column, counts in self.value_counts.items():
                counts.update(typos.value_counts(chunk, column))
        if not lengths:
            raise InputError("no sentences", path)
        ends = _sentence_ends(data, np.concatenate(last_lines))
        self.spans = [data[start:end].decode() for start, end in pairwise([0, *ends])]
        self.opened = OpenedFile(path, self.spans, self.layout.header, np.concatenate(lengths))
        self._tail = data[ends[-1] :].decode()
        if self.encoding != "utf-8" and self._encoded(self.spans) != raw:
            cause = f"{encoding} would not write the same bytes back; convert the file to UTF-8"
            raise InputError(cause, path)

    def __len__(self) -> int:
        return len(self.spans)

    def sentence(self, index: int) -> Sentence:
        return read_span(self.spans[index], self.layout.names)

    def has_changed_on_disk(self) -> bool:
        """Cheap, since the file is read only if its size or its time is new."""
        if (stamp := file_stamp(self.path)) != self._stamp:
            self._stamp, self._differs = stamp, not self._is_as_read()
        return self._differs

    def save(self, spans: list[str]) -> None:
        raw = self._encoded(spans)
        with open_output(self.path) as file:
            file.write(raw)
            file.flush()
            os.fsync(file.fileno())  # first, so that little time lies between check and rename
            if not self._is_as_read():
                raise ChangedOnDisk("the file has changed on disk, so it was not overwritten")
        self.spans, self._digest = spans, _digest(raw)

    def _is_as_read(self) -> bool:
        try:
            return _digest(self._on_disk()) == self._digest
        except InputError:  # it is gone, or only half written
            return False

    def _on_disk(self) -> bytes:
        with open_input(self.path) as stream:
            return stream.read()

    def _encoded(self, spans: list[str]) -> bytes:
        return "".join([*spans, self._tail]).encode(self.encoding)


@dataclass(frozen=True, eq=False)
class OpenedFile:
    """The file as it was when it was opened. Models and orders are worked out from it."""

    path: str
    spans: list[str]
    header: bytes
    lengths: Array  # in words

    def __len__(self) -> int:
        return len(self.spans)

    def read(self, start: int, stop: int) -> Sentences:
        header = self.header if start else b""  # the first span has it
        return read_bytes(header + "".join(self.spans[start:stop]).encode(), self.path)


def file_stamp(path: PathName) -> tuple[int, int, int] | None:
    """Differs once the file has been written to."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _chunks(data: bytes, path: str) -> Iterator[Sentences]:
    blocks = (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    for chunk in read_stream(blocks, path, layout_of(path, None), choices=()):
        if missing := [name.upper() for name in CONLLU_COLUMNS if name not in chunk.layout.names]:
            cause = (
                f"the editor needs all columns of CoNLL-U, and the file lacks {', '.join(missing)}"
            )
            raise InputError(cause, path, 1)
        yield chunk


def _sentence_ends(data: bytes, last_word_lines: Array) -> list[int]:
    """For each sentence, the position after its last line, which may be an empty node's."""
    line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    last_word_starts = np.append(0, line_ends + 1)[last_word_lines - 1]
    matches = (_SENTENCE_END.search(data, start) for start in last_word_starts.tolist())
    return [match.end() for match in matches if match]
