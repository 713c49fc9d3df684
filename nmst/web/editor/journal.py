"""Unsaved edits, in a file beside the treebank. Each is on disk before the page hears of it."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nmst.errors import InputError
from nmst.machine.files import open_output
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.treebank import ChangedOnDisk, file_stamp


class Entry(NamedTuple):
    """A line of the journal: adjacent sentences of the file, and those that take their place.

    Both are CoNLL-U, with a blank line between sentences.
    """

    position: int  # of the first, in the file
    saved: str  # as in the file, so that they are found if they move
    edited: str

    @classmethod
    def of(cls, position: int, saved: list[Sentence], edited: list[Sentence]) -> "Entry":
        def text(sentences: list[Sentence]) -> str:
            return "\n".join(sentence.conllu() for sentence in sentences)

        return cls(position, text(saved), text(edited))


def sentence_texts(text: str) -> list[str]:
    """The sentences in an entry's `saved` or `edited`."""
    return [f"{block}\n" for block in text.removesuffix("\n").split("\n\n")]


def latest(entries: Iterable[Entry]) -> list[Entry]:
    """An entry replaces the earlier ones about any of its sentences."""
    newest: list[Entry] = []
    covered: set[tuple[int, str]] = set()
    for entry in reversed(list(entries)):
        sentences = set(enumerate(sentence_texts(entry.saved), entry.position))
        if not sentences & covered and entry.edited != entry.saved:
            newest.append(entry)
        covered |= sentences
    return sorted(newest)


class Journal:
    def __init__(self, treebank_path: str):
        self._treebank = Path(os.path.realpath(treebank_path))
        self.path = self._treebank.with_name(f".{self._treebank.name}.nmst-edits")
        self._stamp = file_stamp(self.path)
        data = self.path.read_bytes() if self._stamp else b""
        # A line that a crash cut short was never confirmed.
        self._size = data.rfind(b"\n") + 1
        lines = data[: self._size].splitlines()
        self.found = [self._entry(line, number) for number, line in enumerate(lines, 1)]

    def append(self, entry: Entry) -> None:
        self.check()
        line = _line(entry)
        try:
            with open(self.path, "ab") as file:
                if self._stamp is None:
                    with suppress(OSError):  # as private as the treebank, where there are modes
                        os.chmod(self.path, self._treebank.stat().st_mode & 0o666 | 0o600)
                file.truncate(self._size)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            self._size += len(line)
        finally:
            self._stamp = file_stamp(self.path)

    def replace(self, entries: list[Entry]) -> None:
        data = b"".join(map(_line, entries))
        if entries:
            with open_output(self.path) as file:
                file.write(data)
        else:
            self.path.unlink(missing_ok=True)
        self._size, self._stamp = len(data), file_stamp(self.path)

    def has_changed_on_disk(self) -> bool:
        return file_stamp(self.path) != self._stamp

    def check(self) -> None:
        if self.has_changed_on_disk():
            raise ChangedOnDisk("another editor has worked on this file, so nothing was changed")

    def _entry(self, line: bytes, number: int) -> Entry:
        try:
            entry = Entry(**json.loads(line))
            if list(map(type, entry)) == [int, str, str] and entry.position >= 0:
                return entry
        except (ValueError, TypeError):
            pass
        cause = "this line of the unsaved edits is damaged; remove it to get the others back"
        raise InputError(cause, str(self.path), number)


def _line(entry: Entry) -> bytes:
    return json.dumps(entry._asdict(), ensure_ascii=False).encode() + b"\n"
