"""What the page may ask for. Most answers hold the sentence to show next."""

from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.errors import InputError
from nmst.formats.pictures.text import visible
from nmst.web.editor import finding
from nmst.web.editor.corrections import EDITS, TOKEN_EDITS, Edit
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.session import Session, Step
from nmst.web.editor.views import Json, file_view, list_row, sentence_view, version

_MAX_ROWS = 500  # of the list, in one answer


class Outdated(InputError):
    """The page shows a sentence that another tab has changed."""


class Action:
    """One request. Each public method is an action, by its name."""

    NAMES = (
        "open", "step", "find", "correct", "check", "split", "join", "undo", "redo", "save", "load",
        "status", "rows",
    )  # fmt: skip

    def __init__(self, session: Session, asked: Json):
        self._session, self._asked = session, asked
        try:
            self._reparse = Reparse(asked.get("reparse", Reparse.OWN_ARCS.value))
        except ValueError:
            raise InputError("reparse must be nothing, own or all") from None

    def open(self) -> Json:
        """The page's sentence or, if it has none, the first that is not checked."""
        position = self._asked.get("position")
        if type(position) is not int or not 0 <= position < len(self._session.copy):
            position = self._first_unchecked(self._order())
        news, self._session.news = self._session.news, []
        return self._answer(position) | {"news": visible(" ".join(news))}

    def step(self) -> Json:
        following = self._following()
        index = 0 if self._given("forward", bool) else len(following) - 2
        return self._answer(int(following[index]))

    def find(self) -> Json:
        query = self._given("text", str)
        match = finding.find(query, self._session.copy, self._following().tolist())
        return self._answer(match.position) | {"word": match.word}

    def correct(self) -> Json:
        position, kind = self._seen_position(), self._given("kind", str)
        if kind not in EDITS:
            raise InputError("no such kind of edit")
        edit = Edit(self._word(position), kind, self._given("value", str))
        before = self._session.shown(position)[0]
        self._session.correct(position, edit, self._reparse)
        if kind in TOKEN_EDITS:
            return self._after_step("Done", self._session.undos[-1], before)
        return self._answer(position, before)

    def check(self) -> Json:
        """After a mark, on to the next sentence that has none."""
        position, checked = self._position(), self._given("checked", bool)
        if checked != self._session.copy.checked[position]:
            self._session.check(self._seen_position(), checked)
        if checked and not self._session.copy.checked.all():
            position = self._first_unchecked(self._following())
        return self._answer(position)

    def split(self) -> Json:
        position = self._seen_position()
        before = self._session.copy.sentence(position)
        self._session.split(position, self._word(position), self._reparse)
        return self._after_step("Done", self._session.undos[-1], before)

    def join(self) -> Json:
        """With the next sentence of the file, or with the one before."""
        position = self._seen_position()
        before = self._session.copy.sentence(position)
        first = position if self._given("forward", bool) else position - 1
        self._session.join(first, self._reparse)
        return self._after_step("Done", self._session.undos[-1], before)

    def undo(self) -> Json:
        before = self._shown_at(self._session.undos)
        return self._after_step("Undone", self._session.undo(), before)

    def redo(self) -> Json:
        before = self._shown_at(self._session.redos)
        return self._after_step("Redone", self._session.redo(), before)

    def save(self) -> Json:
        self._session.save()
        return self.open()

    def load(self) -> Json:
        self._session.load()
        return self.open()

    def status(self) -> Json:
        """What may change while the page is idle: the order, and the file on disk."""
        position = min(max(self._given("position", int), 0), len(self._session.copy) - 1)
        return {"file": file_view(self._session, position, self._order())}

    def rows(self) -> Json:
        """A stretch of the list of sentences."""
        first, count = max(self._given("first", int), 0), min(self._given("count", int), _MAX_ROWS)
        positions = self._order()[first : first + max(count, 0)].tolist()
        return {"rows": [list_row(self._session, position) for position in positions]}

    def _answer(self, position: int, earlier: Sentence | None = None) -> Json:
        return {
            "sentence": sentence_view(self._session, position, self._reparse, earlier),
            "file": file_view(self._session, position, self._order()),
        }

    def _after_step(self, verb: str, step: Step, earlier: Sentence | None) -> Json:
        """Says what the step was, and which word and field to show for it."""
        answer = self._answer(step.position, earlier)
        answer["step"] = visible(f"{verb}: {step.description}")
        if step.edit:
            answer |= {"word": step.edit.word, "field": step.edit.kind}
        return answer

    def _shown_at(self, steps: list[Step]) -> Sentence | None:
        return self._session.shown(steps[-1].position)[0] if steps else None

    def _given(self, name: str, kind: type) -> Any:
        value = self._asked.get(name)
        if type(value) is not kind:
            raise InputError(f"{name} must be of type {kind.__name__}")
        return value

    def _position(self) -> int:
        position: int = self._given("position", int)
        if not 0 <= position < len(self._session.copy):
            raise Outdated("the file no longer has that sentence")
        return position

    def _seen_position(self) -> int:
        position = self._position()
        if self._given("version", int) != version(self._session.copy.sentence(position)):
            raise Outdated("another tab had changed this sentence; look at it, and try again")
        return position

    def _word(self, position: int) -> int:
        word: int = self._given("word", int)
        if not 1 <= word <= len(self._session.copy.sentence(position).words):
            raise InputError("the sentence has no such word")
        return word

    def _order(self) -> Array:
        return self._session.orders.positions(str(self._asked.get("order")))

    def _following(self) -> Array:
        """All sentences, from the next one around to the page's own."""
        order = self._order()
        rank = int(np.flatnonzero(order == self._position())[0])
        return np.roll(order, -1 - rank)

    def _first_unchecked(self, positions: Array) -> int:
        return int(positions[self._session.copy.checked[positions].argmin()])
