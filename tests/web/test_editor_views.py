"""What the editor tells its page: questions, search results, orders, models and warnings."""

import pytest

from nmst.errors import InputError
from nmst.pipeline.models import Models
from nmst.web.editor.actions import Action
from nmst.web.editor.session import Session
from nmst.web.editor.views import sentence_view
from tests.web.editing import FIRST, TEXT, correct, opened, unparsed


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT, "utf-8")
    return tmp_path / "a.conllu"


@pytest.mark.parametrize(
    ("column", "typed", "question"),
    [
        ("upos", "NOUM", "did you mean NOUN?"),
        ("feats", "Mood=Ind|Tense=Passt", "did you mean Tense=Past?"),
        ("deprel", "nsbuj", "did you mean nsubj?"),
        ("xpos", "QQQ", "is new to this file and to the model"),
        ("upos", "INTJ", None),
        ("feats", "Case=Acc,Nom|Person=2", None),
        ("deprel", "my:own", None),
    ],
)
def test_a_value_that_looks_mistyped_is_taken_but_questioned(path, column, typed, question):
    session = opened(path, TEXT.replace("acl:relcl", "my:own"))
    correct(session, 0, 1, column, typed)
    word = sentence_view(session, 0)["words"][0]
    assert word["values"][column] == typed
    assert question in word["questions"][column] if question else word["questions"] == {}


@pytest.mark.parametrize(
    ("query", "position", "word"),
    [
        ("OSLO that", 2, 4),
        ("cafe\u0301", 1, 2),
        ("2", 3, 2),
        ("no: 2", 1, None),
        ("id: c3", 2, None),
        ("deprel:acl", 2, 6),
        ("upos:ADV", 1, 4),
        ("lemma:come", 2, 2),
        ("Number=Plur", 2, 1),
        ("x=y", 3, 3),
        ("kites.", 0, 4),
    ],
)
def test_find_searches_the_text_unless_asked_otherwise(path, query, position, word):
    session = opened(path, TEXT + unparsed("Only 2 x=y"))
    answer = Action(session, {"position": 0, "order": "file", "text": query}).find()
    assert (answer["sentence"]["position"], answer["word"]) == (position, word)


def test_find_sees_unsaved_edits_and_no_annotation(path):
    session = opened(path)
    correct(session, 2, 4, "form", "Bergen")
    assert Action(session, {"position": 0, "text": "bergen"}).find()["word"] == 4
    for query in ("Oslo that", "nsubj", "NOUN", "c2", "no: 9"):
        with pytest.raises(InputError, match="no sentence matches; besides text"):
            Action(session, {"position": 0, "text": query}).find()


def test_undo_says_what_it_changed(path):
    session = opened(path)
    correct(session, 2, 4, "lemma", "Bergen")
    answer = Action(session, {"position": 0}).undo()
    assert answer["step"] == "Undone: changing the lemma of word 4 “Oslo” from Oslo to Bergen"
    assert (answer["sentence"]["position"], answer["word"], answer["field"]) == (2, 4, "lemma")


def test_the_order_holds_still_when_sentences_are_split(path):
    session = opened(path, TEXT.replace("2\tdet", "4\tdet"))
    session.expected_errors.advance()
    assert session.orders.positions("doubt")[0] == 1
    session.split(0, 3)
    session.split(2, 3)
    assert session.orders.positions("doubt")[:2].tolist() == [2, 3]


def test_the_order_and_the_messages_can_be_those_of_nmst_check(path, cli):
    wrong = [FIRST.replace("2\tobj", "1\tadvmod"), FIRST.replace("nsubj", "nsbuj")]
    session = opened(path, TEXT * 3 + "".join(wrong))
    session.orders.positions("check")
    session.likely_errors.thread.join()
    lines = path.read_text("utf-8").split("\n")
    listed = []
    for line in cli("check", path, "-m", "bundled").stdout.splitlines():
        number, _, message = line.removeprefix(f"{path}:").partition(": ")
        listed.append((lines[: int(number)].count(""), message))
    expected = list(dict.fromkeys(position for position, _ in listed))
    assert set(expected[:2]) == {9, 10}
    assert session.orders.positions("check")[: len(expected)].tolist() == expected
    assert sentence_view(session, expected[0])["tree"]["notes"][0][::2] == (1, listed[0][1])
    correct(session, 10, 1, "deprel", "nsubj")
    assert sentence_view(session, 10)["tree"]["notes"] == []


GERMAN = unparsed(
    "Die Regierung hat am Montag beschlossen , dass die neuen Regeln für alle Schulen und "
    "Kindergärten in den Städten des Landes erst im nächsten Jahr gelten sollen , weil sich viele "
    "Eltern und Lehrer über die kurze Frist beschwert hatten und noch nicht genug Geld da ist ."
)


@pytest.mark.parametrize("names", [(), ("bundled",)])
def test_each_document_gets_the_trees_and_the_warnings_of_the_command(path, cli, names):
    english = unparsed("The govern\xadment said “ no ” on Monday .") + unparsed("It rained .")
    path.write_text(f"# newdoc\n{GERMAN}# newdoc\n{english}", "utf-8")
    result = cli("parse", path, *(f"-m{name}" for name in names))
    session = Session(str(path), Models(names))
    assert "".join(f"{session.shown(at)[0].conllu()}\n" for at in range(3)) == result.stdout
    warnings = [line for line in result.stderr.splitlines() if not line.startswith("languages")]
    shown = sentence_view(session, 0)["warnings"]
    assert len(shown) == len(warnings) and all(map(str.endswith, warnings, shown))
    assert shown or session.document(0).model_name != session.document(1).model_name
