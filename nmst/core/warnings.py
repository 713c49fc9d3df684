"""Warnings about the input, as data. Each caller shows them in its own way, with its own advice."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple


class Problem(Enum):
    NO_MODEL = auto()  # a document is in a language that has no model, but a public treebank
    NO_TREEBANK = auto()  # likewise, and there is no public treebank either
    WRONG_MODEL = auto()  # the user chose the models, and the input is in another language
    UNKNOWN_WORDS = auto()  # the input seems to be in another language, but which is not known
    MARKUP = auto()  # a document is XML or HTML throughout
    MISSING_TAGS = auto()  # the model reads tags, and the input has none that it knows
    STALE_DEPS = auto()
    JSON_AS_TEXT = auto()
    SHARED_ID = auto()  # only in a pipe, where later ids cannot be known
    LEFT_OUT_FIELD = auto()
    OTHER = auto()  # there is nothing to advise


class InputWarning(NamedTuple):
    problem: Problem
    cause: str  # names no option or command, so that it suits every caller
    source: str | None = None
    line: int | None = None
    language: str | None = None  # the code of the language that it is about

    def message(self, advice: Mapping[Problem, str]) -> str:
        """``FILE:LINE: cause; advice``. In the advice, ``{language}`` stands for the code."""
        place = ":".join(str(part) for part in (self.source, self.line) if part)
        text = f"{place}: {self.cause}" if place else self.cause
        if self.problem not in advice:
            return text
        return f"{text}; {advice[self.problem].format(language=self.language)}"


Warn = Callable[[InputWarning], None]
