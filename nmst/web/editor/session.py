"""A file being edited: the edits that can be made, and the steps to undo and redo."""

import os
from typing import NamedTuple

from nmst.errors import InputError
from nmst.pipeline.models import Models
from nmst.web.editor import recovery
from nmst.web.editor.corrections import Corrector, Edit
from nmst.web.editor.descriptions import describe_edit, sentence_count
from nmst.web.editor.documents import Document, Documents
from nmst.web.editor.expected_errors import ExpectedErrors
from nmst.web.editor.journal import Entry, Journal, latest, sentence_texts
from nmst.web.editor.likely_errors import LikelyErrors
from nmst.web.editor.orders import Orders
from nmst.web.editor.parsing import Reparse, SentenceParser
from nmst.web.editor.questions import Questions
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.treebank import ChangedOnDisk, Treebank
from nmst.web.editor.working_copy import Version, WorkingCopy


class Step(NamedTuple):
    position: int
    before: list[Version]
    after: list[Version]
    description: str
    edit: Edit | None = None  # tells which word and field to show


class Session:
    """Each change goes to the journal first. If that fails, it raises and the change is not made.

    A `position` is the index of a sentence in the working copy.
    """

    copy: WorkingCopy

    def __init__(self, path: str, models: Models, encoding: str | None = None):
        self._path, self._models, self._encoding = path, models, encoding
        self._open([])

    def load(self) -> None:
        """Reads the file again, and keeps the unsaved edits."""
        self._open(self.copy.entries())

    def _open(self, unsaved: list[Entry]) -> None:
        """Reads the file, and applies these edits and those that the journal has."""
        treebank, journal = Treebank(self._path, self._encoding), Journal(self._path)
        documents = Documents(treebank.opened, self._models)
        # An edit is unplaced if the file's own version of its sentence has changed since.
        entries, unplaced = recovery.place(latest([*unsaved, *journal.found]), treebank)
        news = []
        if entries:
            news.append(f"Brought back unsaved edits to {sentence_count(len(entries))}.")
        if unplaced:
            news.append(self._set_aside(unplaced))
        if entries != latest(journal.found):
            journal.replace(entries)
        self.treebank, self.journal, self.copy = treebank, journal, WorkingCopy(treebank)
        self.news = news  # messages that the user has yet to see
        self._documents = documents
        self.expected_errors = ExpectedErrors(treebank.opened, documents)
        named_model = None if self._models.chooses else self._models.first.bundle
        self.likely_errors = LikelyErrors(treebank.opened, named_model)
        self._questions: dict[SentenceParser, Questions] = {}
        self.orders = Orders(self.copy, self.expected_errors, self.likely_errors)
        # The last comes first, so that a split or a join does not move those still to be applied.
        self.undos = [self._restore(entry) for entry in reversed(entries)]
        self.redos: list[Step] = []

    def document(self, position: int) -> Document:
        return self._documents.of(self.copy.versions[position].origin)

    def questions(self, position: int) -> Questions:
        parser = self.document(position).parser
        if parser not in self._questions:
            self._questions[parser] = Questions(self.treebank.value_counts, parser)
        return self._questions[parser]

    def shown(self, position: int) -> tuple[Sentence, str | None]:
        """The sentence with its tree completed, and a message if its own arcs were invalid."""
        sentence = self.copy.sentence(position).copy()
        return sentence, self.document(position).parser.complete(sentence)

    def has_changed_on_disk(self) -> bool:
        return self.treebank.has_changed_on_disk() or self.journal.has_changed_on_disk()

    def correct(self, position: int, edit: Edit, reparse: Reparse = Reparse.OWN_ARCS) -> None:
        shown = self.shown(position)[0]
        after = self._corrector(position, reparse).corrected(self.copy.sentence(position), edit)
        if after.tokens[-1].space_after != shown.tokens[-1].space_after:
            self._refuse_no_space_before_break(position, after)
        self._replace(position, 1, [after], describe_edit(edit, shown, after), edit)

    def check(self, position: int, checked: bool) -> None:
        """Marks the sentence as checked by the user, or removes that mark."""
        sentence = self.copy.sentence(position)
        if checked:
            sentence = self._corrector(position, Reparse.NOTHING).checked(sentence)
        else:
            sentence = sentence.copy()
            sentence.set_checked(False)
        verb = "marking" if checked else "unmarking"
        self._replace(position, 1, [sentence], f"{verb} sentence {position + 1} as checked")

    def split(self, position: int, word: int, reparse: Reparse = Reparse.OWN_ARCS) -> None:
        """A new sentence starts at this word."""
        sentence = self.copy.sentence(position)
        parts = self._corrector(position, reparse).split(sentence, word, self._has_sent_id)
        description = f"starting a new sentence at {sentence.words[word - 1]}"
        self._replace(position, 1, parts, description, Edit(word, "start"))

    def join(self, position: int, reparse: Reparse = Reparse.OWN_ARCS) -> None:
        """Joins the sentence and the next one in the file."""
        if not 0 <= position < len(self.copy) - 1:
            raise InputError("the file has no sentence on that side")
        first, second = map(self.copy.sentence, (position, position + 1))
        joined = self._corrector(position, reparse).joined(first, second)
        description = f"joining sentences {position + 1} and {position + 2}"
        self._replace(position, 2, [joined], description, Edit(len(first.words) + 1, "start"))

    def undo(self) -> Step:
        if not self.undos:
            raise InputError("nothing to undo")
        step = self.undos[-1]
        self.copy.replace(step.position, len(step.after), step.before, self._write_to_journal)
        self.redos.append(self.undos.pop())
        return step

    def redo(self) -> Step:
        if not self.redos:
            raise InputError("nothing to redo")
        step = self.redos[-1]
        self.copy.replace(step.position, len(step.before), step.after, self._write_to_journal)
        self.undos.append(self.redos.pop())
        return step

    def save(self) -> None:
        self.journal.check()
        if self.treebank.has_changed_on_disk():
            raise ChangedOnDisk("the file has changed on disk, so it was not overwritten")
        self.copy.save()
        self.journal.replace([])

    def checked_conllu(self) -> bytes:
        if self.has_changed_on_disk():
            raise ChangedOnDisk("the file has changed on disk, so nothing was exported")
        sentences = map(self.copy.sentence, self.copy.checked.nonzero()[0].tolist())
        text = "".join(f"{sentence.conllu()}\n" for sentence in sentences)
        return self.treebank.layout.header + text.encode()

    def _corrector(self, position: int, reparse: Reparse) -> Corrector:
        return Corrector(self.document(position).parser, reparse)

    def _refuse_no_space_before_break(self, position: int, sentence: Sentence) -> None:
        if sentence.tokens[-1].space_after or position + 1 == len(self.copy):
            return
        following = self.copy.sentence(position + 1)
        if following.starts("newpar") or following.starts("newdoc"):
            raise InputError("a paragraph ends here, so the last token cannot have SpaceAfter=No")

    def _has_sent_id(self, sent_id: str) -> bool:
        versions = enumerate(self.copy.versions)
        candidates = (position for position, version in versions if sent_id in version.span)
        return any(self.copy.sentence(at).comment("sent_id") == sent_id for at in candidates)

    def _replace(
        self, position: int, count: int, sentences: list[Sentence], description: str,
        edit: Edit | None = None,
    ) -> None:  # fmt: skip
        """Puts `sentences` in the place of `count` sentences."""
        if sentences == [self.copy.sentence(at) for at in range(position, position + count)]:
            return
        before = self.copy.versions[position : position + count]
        after = self.copy.new_versions(position, count, sentences)
        self.copy.replace(position, count, after, self._write_to_journal)
        self.undos.append(Step(position, before, after, description, edit))
        self.redos.clear()

    def _write_to_journal(self, entry: Entry) -> None:
        try:
            entry.edited.encode(self.treebank.encoding)
        except UnicodeEncodeError as error:
            cause = f"the file is in {self._encoding}, which has no {error.object[error.start]!r}"
            raise InputError(cause) from None
        self.journal.append(entry)

    def _restore(self, entry: Entry) -> Step:
        """Applies a journal entry. No sentence before its position may have been edited yet."""
        position, count = entry.position, len(sentence_texts(entry.saved))
        sentences = recovery.entry_sentences(entry.edited, self.treebank.layout.names)
        before = self.copy.versions[position : position + count]
        after = self.copy.new_versions(position, count, sentences)
        self.copy.replace(position, count, after, lambda _: None)  # the journal has it
        return Step(position, before, after, "the edits that were brought back to this sentence")

    def _set_aside(self, entries: list[Entry]) -> str:
        path = f"{self._path}.unplaced"
        with open(path, "ab") as file:
            file.write("".join(f"{entry.edited}\n" for entry in entries).encode())
            file.flush()
            os.fsync(file.fileno())
        count = sentence_count(len(entries))
        return f"The file changed in {count} that you edited. Yours are in {path}."
