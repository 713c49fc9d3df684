"""What the page may ask for. Each answer holds the sentence to show next."""

import re
import unicodedata
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.errors import InputError
from nmst.web.editor.fields import NAMES
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.session import Session
from nmst.web.editor.views import Json, file_view, sentence_view, version


class Outdated(InputError):
    """The page shows a sentence that another tab has changed."""


class Action:
    """One request. Each public method is an action, by its name."""

    NAMES = ("open", "step", "find", "correct", "check", "undo", "redo", "save", "load", "glance")

    def __init__(self, session: Session, asked: Json):
        self._session, self._asked = session, asked

    def open(self) -> Json:
        """The page's sentence or, if it has none, the first that is not checked."""
        position = self._asked.get("position")
        if type(position) is not int or not 0 <= position < len(self._session.treebank):
            position = self._first_unchecked(self._order())
        news, self._session.news = self._session.news, []
        labels = sorted(self._session.corrector.labels.vocab.strings.to_list())
        return self._answer(position) | {"news": " ".join(news), "labels": labels}

    def step(self) -> Json:
        following = self._following()
        return self._answer(
            int(following[0 if self._given("forward", bool) else len(following) - 2])
        )

    def find(self) -> Json:
        """By sent_id, else by number, else the next sentence that holds the text."""
        text, spans = self._given("text", str).strip(), self._session.treebank.spans
        following = self._following().tolist()
        as_id = re.compile(rf"#[ \t]*sent_id[ \t]*=[ \t]*{re.escape(text)}[ \t\r]*\n")
        found = next(
            (at for at in following if text in spans[at] and as_id.search(spans[at])), None
        )
        if found is None and re.fullmatch(r"[1-9]\d{0,8}", text) and int(text) <= len(spans):
            found = int(text) - 1
        if found is None:
            forms = [unicodedata.normalize(form, text.lower()) for form in ("NFC", "NFD")]
            found = next(
                (at for at in following if any(map(spans[at].lower().__contains__, forms))), None
            )
        if found is None:
            raise InputError("no sentence has that sent_id, number or text")
        return self._answer(found)

    def correct(self) -> Json:
        position, word = self._seen_position(), self._given("word", int)
        column, before = self._given("column", str), self._session.shown(position)
        if column not in ("head", "keep", *NAMES) or not 1 <= word <= len(before.words):
            raise InputError("no such word or column")
        value, parse_again = self._given("value", str), self._given("parseAgain", bool)
        self._session.correct(position, word, column, value, parse_again)
        return self._answer(position, before)

    def check(self) -> Json:
        """After a mark, on to the next sentence that has none."""
        position, checked = self._position(), self._given("checked", bool)
        if checked != self._session.checked[position]:
            self._session.check(self._seen_position(), checked)
        goes_on = not self._session.checked.all() and checked
        return self._answer(self._first_unchecked(self._following()) if goes_on else position)

    def undo(self) -> Json:
        if not self._session.undos:
            raise InputError("nothing to undo")
        position = self._session.undos[-1].position
        before = self._session.shown(position)
        self._session.undo()
        return self._answer(position, before)

    def redo(self) -> Json:
        if not self._session.redos:
            raise InputError("nothing to redo")
        position = self._session.redos[-1].position
        before = self._session.shown(position)
        self._session.redo()
        return self._answer(position, before)

    def save(self) -> Json:
        self._session.save()
        return self.open()

    def load(self) -> Json:
        self._session.load()
        return self.open()

    def glance(self) -> Json:
        """The list alone, which changes while doubts are weighed."""
        return {"file": file_view(self._session, self._position(), self._order())}

    def _answer(self, position: int, earlier: Sentence | None = None) -> Json:
        return {
            "sentence": sentence_view(self._session, position, earlier),
            "file": file_view(self._session, position, self._order()),
        }

    def _given(self, name: str, kind: type) -> Any:
        if type(value := self._asked.get(name)) is not kind:
            raise InputError(f"{name} must be of type {kind.__name__}")
        return value

    def _position(self) -> int:
        if not 0 <= (position := self._given("position", int)) < len(self._session.treebank):
            raise Outdated("the file no longer has that sentence")
        return position

    def _seen_position(self) -> int:
        position = self._position()
        if self._given("version", int) != version(self._session.stored(position)):
            raise Outdated("another tab had changed this sentence; look at it, and try again")
        return position

    def _order(self) -> Array:
        by_file = self._asked.get("order") == "file"
        return (
            np.arange(len(self._session.treebank))
            if by_file
            else self._session.expected_errors.order()
        )

    def _following(self) -> Array:
        """All sentences, from the next round to the page's own."""
        order = self._order()
        return np.roll(order, -1 - int(np.flatnonzero(order == self._position())[0]))

    def _first_unchecked(self, positions: Array) -> int:
        return int(positions[self._session.checked[positions].argmin()])
