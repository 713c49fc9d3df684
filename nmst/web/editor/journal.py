"""Unsaved edits, in a file beside the treebank. Each is on disk before the page hears of it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nmst.errors import InputError
from nmst.machine.files import open_output
from nmst.web.editor.treebank import ChangedOnDisk, Treebank


class Entry(NamedTuple):
    """A line of the journal. Of several for one sentence, the last counts."""

    position: int
    saved: str  # the sentence in the file, by which it is found if it moves
    edited: str


class Journal:
    def __init__(self, treebank_path: str):
        self._treebank = Path(os.path.realpath(treebank_path))
        self.path = self._treebank.with_name(f".{self._treebank.name}.nmst-edits")
        self._stamp = self._current_stamp()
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
            self._stamp = self._current_stamp()

    def replace(self, entries: list[Entry]) -> None:
        data = b"".join(map(_line, entries))
        if entries:
            with open_output(self.path) as file:
                file.write(data)
        else:
            self.path.unlink(missing_ok=True)
        self._size, self._stamp = len(data), self._current_stamp()

    def check(self) -> None:
        if self._current_stamp() != self._stamp:
            raise ChangedOnDisk("another editor has worked on this file, so nothing was changed")

    def _current_stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns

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


def latest(entries: Iterable[Entry]) -> list[Entry]:
    last = {(entry.position, entry.saved): entry for entry in entries}
    return [entry for entry in last.values() if entry.edited != entry.saved]


def placed(entries: list[Entry], treebank: Treebank) -> tuple[list[Entry], list[Entry]]:
    """The entries at their sentences' present positions, and those whose sentence is gone.

    An entry that the file already holds is in neither.
    """
    taken: dict[int, Entry] = {}
    moved, unplaced = [], []
    for entry in entries:
        there = entry.position < len(treebank) and treebank.sentence(entry.position).text()
        if there == entry.saved:
            taken[entry.position] = entry
        elif there != entry.edited:
            moved.append(entry)
    positions = defaultdict(list)
    for position in range(len(treebank) if moved else 0):
        positions[treebank.sentence(position).text()].append(position)
    for entry in moved:
        if free := [position for position in positions[entry.saved] if position not in taken]:
            nearest = min(free, key=lambda position: abs(position - entry.position))
            taken[nearest] = entry._replace(position=nearest)
        elif not positions[entry.edited]:
            unplaced.append(entry)
    return list(taken.values()), unplaced
