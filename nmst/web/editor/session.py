"""A file being edited: its unsaved sentences, and the steps to undo and redo."""

import os
from typing import NamedTuple

import numpy as np

from nmst.errors import InputError
from nmst.pipeline.annotator import Annotator
from nmst.web.editor.corrections import Corrector
from nmst.web.editor.expected_errors import ExpectedErrors
from nmst.web.editor.journal import Entry, Journal, latest, placed
from nmst.web.editor.sentence import CHECKED, Sentence
from nmst.web.editor.treebank import Treebank


class Step(NamedTuple):
    position: int
    before: Sentence
    after: Sentence


class Session:
    """A change that cannot be written to the journal raises, and is not made."""

    def __init__(self, path: str, annotator: Annotator, encoding: str | None = None):
        self.corrector = Corrector(annotator)
        self.unsaved: dict[int, Sentence] = {}
        self._path, self._encoding = path, encoding
        self.load()

    def load(self) -> None:
        """Read the file, and put the unsaved edits on it. `news` tells what became of them."""
        treebank, journal = Treebank(self._path, self._encoding), Journal(self._path)
        own = [self._entry(position, sentence) for position, sentence in self.unsaved.items()]
        entries, unplaced = placed(latest([*own, *journal.found]), treebank)
        self.news = [f"Brought back unsaved edits to {_sentences(len(entries))}."] * bool(entries)
        if unplaced:
            self.news.append(self._set_aside(unplaced))
        if entries != latest(journal.found):
            journal.replace(entries)
        self.treebank, self.journal = treebank, journal
        self.unsaved = {e.position: Sentence.read(e.edited, treebank.layout.names) for e in entries}
        self.undos = [Step(at, treebank.sentence(at), after) for at, after in self.unsaved.items()]
        self.redos: list[Step] = []
        self.expected_errors = ExpectedErrors(treebank, self.corrector.annotator)
        self.checked = np.zeros(len(treebank), bool)
        marked = [
            at
            for at, span in enumerate(treebank.spans)
            if "checked" in span and CHECKED.search(span)
        ]
        for position in [*marked, *self.unsaved]:
            self.checked[position] = self.stored(position).is_checked

    def stored(self, position: int) -> Sentence:
        """What a save would write. It may lack a tree."""
        return self.unsaved.get(position) or self.treebank.sentence(position)

    def shown(self, position: int) -> Sentence:
        return self.corrector.completed(self.stored(position))[0]

    def correct(self, position: int, word: int, column: str, typed: str, parse_again: bool) -> None:
        """A checked sentence is not parsed again, since a person has approved all its arcs."""
        parse_again = parse_again and not self.checked[position]
        shown = self.shown(position)
        self._do(
            position, self.corrector.corrected(shown, word, column, typed, parse_again=parse_again)
        )

    def check(self, position: int, checked: bool) -> None:
        sentence = self.shown(position)
        sentence.set_checked(checked)
        self._do(position, sentence)

    def undo(self) -> None:
        self._put(self.undos[-1].position, self.undos[-1].before)
        self.redos.append(self.undos.pop())

    def redo(self) -> None:
        self._put(self.redos[-1].position, self.redos[-1].after)
        self.undos.append(self.redos.pop())

    def save(self) -> None:
        self.journal.check()
        if self.unsaved:
            self.treebank.save(self.unsaved)
        self.unsaved = {}
        self.journal.replace([])

    def checked_text(self) -> bytes:
        sentences = map(self.stored, np.flatnonzero(self.checked).tolist())
        return self.treebank.layout.header + "".join(f"{s.text()}\n" for s in sentences).encode()

    def _do(self, position: int, after: Sentence) -> None:
        before = self.stored(position)
        if after != before:
            self._put(position, after)
            self.undos.append(Step(position, before, after))
            self.redos.clear()

    def _put(self, position: int, sentence: Sentence) -> None:
        entry = self._entry(position, sentence)
        try:
            entry.edited.encode(self.treebank.encoding)
        except UnicodeEncodeError as error:
            cause = f"the file is in {self._encoding}, which has no {error.object[error.start]!r}"
            raise InputError(cause) from None
        self.journal.append(entry)
        self.unsaved[position], self.checked[position] = sentence, sentence.is_checked
        if entry.edited == entry.saved:
            del self.unsaved[position]

    def _entry(self, position: int, sentence: Sentence) -> Entry:
        return Entry(position, self.treebank.sentence(position).text(), sentence.text())

    def _set_aside(self, entries: list[Entry]) -> str:
        path = f"{self._path}.unplaced"
        with open(path, "ab") as file:
            file.write("".join(f"{entry.edited}\n" for entry in entries).encode())
            file.flush()
            os.fsync(file.fileno())
        return (
            f"The file changed in {_sentences(len(entries))} that you edited. Yours are in {path}."
        )


def _sentences(count: int) -> str:
    return f"{count:,} sentence{'s' * (count != 1)}"
