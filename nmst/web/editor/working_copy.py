"""The file's sentences with the edits applied, and how they differ from what is saved."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.web.editor.journal import Entry
from nmst.web.editor.sentence import CHECKED, Sentence
from nmst.web.editor.spans import read_span, write_spans
from nmst.web.editor.treebank import Treebank

# For each sentence. Sentences that were split or joined share one range of saved sentences.
_COLUMNS = np.dtype(
    [("origin", int), ("checked", bool), ("unsaved", bool), ("start", int), ("stop", int)]
)


@dataclass(frozen=True, eq=False, slots=True)
class Version:
    """One state of a sentence. Undo puts the old one back, and with it the exact bytes."""

    span: str
    origin: int  # the sentence of the opened file that it stems from
    edited: Sentence | None = None  # which also knows who made each arc


class WorkingCopy:
    def __init__(self, treebank: Treebank):
        self._treebank, self._names = treebank, treebank.layout.names
        self.versions = [Version(span, origin) for origin, span in enumerate(treebank.spans)]
        self._table = np.zeros(len(treebank), _COLUMNS)
        self._table["origin"] = np.arange(len(treebank))
        self._mark_saved()
        for position, span in enumerate(treebank.spans):
            if "checked" in span and CHECKED.search(span):
                self._table["checked"][position] = self.sentence(position).is_checked

    def __len__(self) -> int:
        return len(self.versions)

    @property
    def origins(self) -> Array:
        return self._table["origin"]

    @property
    def checked(self) -> Array:
        return self._table["checked"]

    @property
    def unsaved(self) -> Array:
        return self._table["unsaved"]

    def sentence(self, position: int) -> Sentence:
        """What a save would write. It may lack a tree, and must not be changed."""
        return self._read(self.versions[position])

    def new_versions(self, position: int, count: int, sentences: list[Sentence]) -> list[Version]:
        """For `sentences` to take the place of `count` sentences."""
        old = self.versions[position : position + count]
        spans = write_spans(sentences, [version.span for version in old])
        pairs = zip(spans, sentences, strict=True)
        return [Version(span, old[0].origin, sentence) for span, sentence in pairs]

    def replace(
        self, position: int, count: int, new: list[Version], record: Callable[[Entry], None]
    ) -> None:
        """Nothing changes unless `record`, which is told of it first, succeeds."""
        table = self._table
        start, stop = int(table["start"][position]), int(table["stop"][position + count - 1])
        first, end = table["start"].searchsorted([start, stop]).tolist()
        group = [*self.versions[first:position], *new, *self.versions[position + count : end]]
        record(self._entry(start, stop, group))

        saved = self._treebank.spans[start:stop]
        rows = [
            (each.origin, self._read(each).is_checked, each.span not in saved, start, stop)
            for each in group
        ]
        new_rows = np.array(rows, _COLUMNS)
        if [version.span for version in group] == saved:
            new_rows["start"] = np.arange(start, stop)
            new_rows["stop"] = new_rows["start"] + 1
        elif not new_rows["unsaved"].any():  # they differ only in number or order
            new_rows["unsaved"] = True
        self.versions[first:end] = group
        self._table = np.concatenate([table[:first], new_rows, table[end:]])

    def entries(self) -> list[Entry]:
        """The unsaved edits."""
        table, entries = self._table, []
        for start, stop in sorted(set(table[["start", "stop"]][self.unsaved].tolist())):
            first, end = table["start"].searchsorted([start, stop]).tolist()
            entries.append(self._entry(start, stop, self.versions[first:end]))
        return entries

    def save(self) -> None:
        if self.unsaved.any():
            self._treebank.save([version.span for version in self.versions])
            self._mark_saved()

    def _mark_saved(self) -> None:
        self._table["start"] = np.arange(len(self))
        self._table["stop"] = self._table["start"] + 1
        self._table["unsaved"] = False

    def _read(self, version: Version) -> Sentence:
        return version.edited or read_span(version.span, self._names)

    def _entry(self, start: int, stop: int, group: list[Version]) -> Entry:
        saved = [self._treebank.sentence(index) for index in range(start, stop)]
        return Entry.of(start, saved, [self._read(version) for version in group])
