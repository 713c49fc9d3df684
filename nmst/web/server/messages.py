"""Warnings and errors, with advice for a client of the API or for a visitor of the page."""

import re

from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
from nmst.formats.hints import WrongFormat
from nmst.web.server.models import Offer

_ADVICE = {
    Problem.NO_MODEL: "run `nmst get {language}`, and start the server with that model",
    Problem.NO_TREEBANK: "train one with `nmst train`, and start the server with it",
    Problem.WRONG_MODEL: "start the server with `-m {language}`, or without -m",
    Problem.UNKNOWN_WORDS: "check that the model is for the text's language",
    Problem.MARKUP: "send only its text",
    Problem.MISSING_TAGS: "send CoNLL-U with tags, or use a model that has a tagger",
}


def warning_text(warning: InputWarning, offer: Offer, *, for_page: bool) -> str:
    advice = _ADVICE
    if model := offer.for_language(warning.language):
        name = model.name.replace("{", "{{").replace("}", "}}")  # advice is a format string
        use_it = f"choose {name} in the menu of models" if for_page else f"send model={name}"
        advice = {warning.problem: use_it}
    if not for_page:
        return warning.message(advice)
    without_place = warning._replace(source=None, line=None)
    return _sentence(without_place.message(advice), warning.line)


def error_text(error: InputError, *, for_page: bool) -> str:
    cause = error.cause
    if isinstance(error, WrongFormat):
        advice = "choose “Running text”" if for_page else "add the parameter tokenizer"
        cause = f"{error.without_advice}; for running text, {advice}"
    if for_page:
        return _sentence(cause, error.line)
    return str(InputError(cause, error.source, error.line))


def _sentence(text: str, line: int | None) -> str:
    """In the page's style, with commands in quotation marks."""
    text = re.sub(r"`((?:nmst|-m) [^`]*)`", r"“\1”", text)
    return f"Line {line}: {text}." if line else f"{text[0].upper()}{text[1:]}."
