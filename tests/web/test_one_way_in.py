"""The command, the API, the server and the editor give the same trees and the same warnings."""

import logging
from urllib.parse import urlencode

import conllu
import pytest

import nmst
from nmst.pipeline.models import Models
from nmst.web.editor.session import Session
from nmst.web.editor.views import sentence_view
from nmst.web.server.app import server_app
from nmst.web.server.models import Offer
from tests.columns import word_rows
from tests.pipeline.languages import TEXTS
from tests.web.editing import unparsed
from tests.web.hosts import GERMAN, fetch, languages, running  # noqa: F401

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# With a ligature, a soft hyphen and quotation marks that the treebank lacks.
UNTIDY = "The \ufb01rst fer\u00adry , « Anna » , left be\u200bfore they \ufb01nished ."


def annotations(text):
    """LEMMA to DEPREL of each word."""
    return [row[2:8] for rows in word_rows(text) for row in rows]


@pytest.mark.usefixtures("languages")
@pytest.mark.parametrize(
    ("words", "model", "cause"),
    [
        (UNTIDY, None, None),
        (GERMAN, None, None),
        (GERMAN, "bundled", "the document is in German, but is parsed as English"),
        (TEXTS["hy"], None, "the document is in Armenian, which has no model"),
    ],
    ids=["untidy", "chosen model", "wrong model", "no model"],
)
def test_all_callers_agree(cli, caplog, tmp_path, words, model, cause):
    data, names = unparsed(words), [model] if model else []
    (path := tmp_path / "in.conllu").write_text(data, "utf-8")
    trees, warnings = {}, {}

    command = cli("parse", path, *(["-m", model] if model else []))
    trees["command"] = annotations(command.stdout)
    warnings["command"] = [line for line in command.stderr.splitlines() if "warning" in line]

    caplog.clear()
    with caplog.at_level(logging.WARNING, "nmst"):
        (parsed,) = nmst.load(model).parse(conllu.parse(data))
    trees["API"], warnings["API"] = annotations(parsed.serialize()), caplog.messages

    with running(server_app(Offer(names), 1)) as address:
        body = urlencode({"data": data, "tagger": "", "parser": ""})
        _, answer = fetch(address, "/process", body, FORM)
    trees["server"], warnings["server"] = annotations(answer["result"]), answer.get("warnings", [])

    session = Session(str(path), Models(names), None)
    trees["editor"] = annotations(session.shown(0)[0].conllu() + "\n")
    warnings["editor"] = sentence_view(session, 0)["warnings"]

    assert all("_" not in row[4:] for row in trees["command"])
    assert trees == dict.fromkeys(trees, trees["command"])
    named = {caller: [cause in text for text in texts] for caller, texts in warnings.items()}
    assert named == {caller: [True] if cause else [] for caller in warnings}
