"""Helpers for the tests of the editor."""

import io
from functools import cache

from udtools.validator import Validator

from nmst.pipeline.models import Models
from nmst.web.editor.corrections import Edit
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.session import Session
from tests.paths import CLEAN
from tests.web.hosts import annotator

TEXT = CLEAN.read_text("utf-8")
FIRST, SECOND, THIRD = (f"{block}\n\n" for block in TEXT.split("\n\n")[:3])


def opened(path, text=None, encoding=None):
    if text is not None:
        path.write_text(text, "utf-8")
    return Session(str(path), Models.only(annotator()), encoding)


def correct(session, position, word, kind, value="", reparse=Reparse.OWN_ARCS):
    session.correct(position, Edit(word, kind, str(value)), reparse)


def column(session, name, position=0):
    return [word[name] for word in session.shown(position)[0].words]


def arcs(session, position=0):
    return [word.arc for word in session.shown(position)[0].words]


def saved(session):
    session.save()
    with open(session.treebank.path, encoding="utf-8", newline="") as file:
        return file.read()


def unparsed(text):
    rows = [f"{i}\t{form}" + "\t_" * 8 for i, form in enumerate(text.split(), 1)]
    return "\n".join(rows) + "\n\n"


def conllu(text):
    """From lines whose fields are separated by spaces. `~` stands for a space in a field."""
    lines = [line.strip() for line in text.strip().split("\n")]
    tabbed = [x if x.startswith("#") else "\t".join(x.split()).replace("~", " ") for x in lines]
    return "\n".join(tabbed) + "\n\n"


@cache
def _validator():
    report = io.StringIO()
    return Validator(lang="ud", level=2, output=report), report


def validator_errors(text):
    """What the official validator of Universal Dependencies finds at level 2, the format's."""
    validator, report = _validator()
    start = len(report.getvalue())
    state = validator.validate_end(validator.validate_file_handle(io.StringIO(text)))
    return "" if state.passed() else report.getvalue()[start:]
