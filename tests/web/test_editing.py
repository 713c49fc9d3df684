"""What the editor does to sentences and files, with no page."""

import gzip
import os
import random

import numpy as np
import pytest

from nmst.errors import InputError, UsageError
from nmst.formats.conll.heads import checked_heads
from nmst.formats.conll.reader import read_bytes
from nmst.web.editor.actions import Action, Outdated
from nmst.web.editor.sentence import arc, is_kept
from nmst.web.editor.session import Session
from nmst.web.editor.treebank import ChangedOnDisk
from nmst.web.editor.views import sentence_view
from tests.formats.pictures.sentences import sentence
from tests.paths import CLEAN, INPUTS
from tests.web.hosts import annotator

TEXT = CLEAN.read_text("utf-8")
FIRST, SECOND, THIRD = (f"{block}\n\n" for block in TEXT.split("\n\n")[:3])
SAVED_AS = [
    "bom.conllu", "clean.conllu", "crlf.conllu", "extra-blank-lines.conllu", "nfd.conllu",
    "no-comments.conllu", "no-final-blank.conllu", "no-final-newline.conllu",
    "plus-standard.conllup", "trailing-spaces.conllu", "trailing-tab.conllu",
    "whitespace-separators.conllu",
]  # fmt: skip


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT, "utf-8")
    return tmp_path / "a.conllu"


def opened(path, text=None, encoding=None):
    if text is not None:
        path.write_text(text, "utf-8")
    return Session(str(path), annotator(), encoding)


def arcs(session, position=0):
    return [arc(word) for word in session.shown(position).words]


def lemmas(session):
    return [session.stored(at).words[0]["lemma"] for at in range(len(session.treebank))]


def unparsed(text):
    rows = [f"{i}\t{form}" + "\t_" * 8 for i, form in enumerate(text.split(), 1)]
    return "\n".join(rows) + "\n\n"


@pytest.mark.parametrize("name", SAVED_AS)
def test_saving_keeps_every_other_byte_and_undoing_gives_them_all_back(name, tmp_path):
    data, path = (INPUTS / "ordinary" / name).read_bytes(), tmp_path / name
    path.write_bytes(data)
    session = opened(path)
    session.correct(0, 1, "lemma", "Mirabel", True)
    session.correct(2, 7, "deprel", "dep", False)
    session.check(0, True)
    session.save()
    mark = b"# checked = yes" + (b"\r\n" if name == "crlf.conllu" else b"\n")
    before, _, after = data.replace(b"Mira\tMira", b"Mira\tMirabel").rpartition(b"punct\t_\t_")
    assert path.read_bytes().replace(mark, b"", 1) == before + b"dep\t_\tKeep=Yes" + after
    assert opened(path).checked.tolist() == [True, False, False]
    for _ in range(3):
        session.undo()
    session.save()
    assert path.read_bytes() == data and os.listdir(tmp_path) == [name]


def test_a_compressed_file_in_another_encoding_stays_so(tmp_path):
    path = tmp_path / "a.conllu.gz"
    path.write_bytes(gzip.compress(TEXT.encode("latin-1")))
    session = opened(path, encoding="latin-1")
    with pytest.raises(InputError, match="latin-1, which has no 'ř'"):
        session.correct(0, 1, "lemma", "ř", True)
    session.correct(0, 1, "lemma", "é", True)
    session.save()
    assert gzip.decompress(path.read_bytes()).decode("latin-1") == TEXT.replace("a\tMira", "a\té")


def test_the_rest_is_parsed_as_keep_arcs_would_parse_it(path, cli):
    session = opened(path, unparsed("She saw the man with the telescope ."))
    before = arcs(session)
    session.correct(0, 2, "head", "man", True)
    after = arcs(session)
    assert after[1][0] == "4" and before[1] == ("0", "root") and ("0", "root") in after
    assert [is_kept(word) for word in session.stored(0).words] == [False, True, *[False] * 6]
    session.save()
    assert cli("parse", path, "--keep-arcs").stdout == path.read_text("utf-8")


def test_looking_parses_a_sentence_but_changes_nothing(path):
    text = unparsed("Dogs bark .") + unparsed("Cats sleep .")
    session = opened(path, text)
    view = sentence_view(session, 0)
    assert view["guess"] and [word["lemma"] for word in view["values"]] == ["dog", "bark", "."]
    session.save()
    assert path.read_text() == text and os.listdir(path.parent) == [path.name]
    session.check(1, True)
    assert session.checked_text().startswith(b"# checked = yes\n1\tCats\tcat\tNOUN\t")
    assert b"Dogs" not in session.checked_text()


def test_offered_probabilities_are_those_of_parse_with_confidence(path, cli):
    session = opened(path, unparsed("She saw the man with the telescope ."))
    session.correct(0, 7, "head", "4", True)
    parsed = cli("parse", "--keep-arcs", "--confidence", stdin=session.stored(0).conllu()).stdout
    notes = [line.split("\t")[9].split("|") for line in parsed.splitlines() if line[:1].isdigit()]
    for offer, (*_, head, label) in zip(sentence_view(session, 0)["offers"], notes, strict=True):
        assert offer["heads"][0][2] == pytest.approx(float(head.split("=")[1]), rel=1e-3)
        assert offer["labels"][0][1] == pytest.approx(float(label.split("=")[1]), rel=1e-3)
        assert sum(share for *_, share in offer["heads"]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("word", "column", "typed", "reason"),
    [
        (4, "head", "4", "its own head"),
        (4, "head", "3", "cycle, as word 3 “her” hangs under word 4 “kites”"),
        (4, "head", "0", "word 2 “repairs” is kept as the root"),
        (4, "head", "6", "up to 5"),
        (4, "deprel", "root", "only the root"),
        (2, "deprel", "obj", "the root cannot be obj"),
        (4, "lemma", "a\tb", "tab"),
        (4, "upos", "NO UN", "space"),
        (4, "feats", "Plural", "as in Case=Nom"),
    ],
)
def test_a_change_that_breaks_the_tree_or_the_format_is_refused(path, word, column, typed, reason):
    session = opened(path)
    for kept in (2, 3):
        session.correct(0, kept, "keep", "yes", True)
    before = session.stored(0).text()
    with pytest.raises(InputError, match=reason):
        session.correct(0, word, column, typed, True)
    assert opened(path).stored(0).text() == session.stored(0).text() == before


def test_a_checked_sentence_is_not_parsed_again_and_a_person_s_label_stays(path):
    session = opened(path, TEXT.replace("nmod:poss", "my:own").replace("nsubj", "vocative"))
    session.check(0, True)
    session.correct(0, 3, "head", "1", True)
    assert arcs(session)[:3] == [("2", "vocative"), ("0", "root"), ("1", "my:own")]
    session.correct(0, 4, "head", "0", True)
    assert [head for head, _ in arcs(session)] == ["2", "4", "1", "0", "2"]


def test_only_changed_arcs_lose_their_probabilities(path):
    text = "# tree_prob = 0.5\n" + FIRST.replace("\t_\n", "\tHeadProb=0.9|LabelProb=1\n")
    session = opened(path, text)
    session.correct(0, 3, "head", "2", False)
    stored = session.stored(0)
    assert [word["misc"][:8] for word in stored.words[:3]] == ["HeadProb", "HeadProb", "Keep=Yes"]
    assert "tree_prob" not in stored.text()


@pytest.mark.parametrize("heads", [[2, 3, 1], [0, 0, 1], [0, 9, "x"], [0, "_", 1]])
def test_arcs_that_make_no_tree_are_mended_in_the_view(path, heads):
    session = opened(path, sentence(heads) + FIRST)
    view = sentence_view(session, 0)
    assert checked_heads(read_bytes(session.shown(0).conllu())).tolist().count(0) == 1
    assert view["guess"] and bool(view["problem"]) == ("_" not in heads)
    session.expected_errors.advance()
    assert session.expected_errors.order().tolist() == [0, 1]


def test_random_work_leaves_trees_and_always_survives_a_restart(path):
    special = [(INPUTS / "special" / f"{n}.conllu").read_text() for n in ("mwt", "empty-nodes")]
    session, rng = opened(path, "".join(special)), random.Random(0)
    count, done = len(session.treebank), 0
    for _ in range(60):
        at = rng.randrange(count)
        word, head = (rng.randint(low, session.treebank.lengths[at]) for low in (1, 0))
        kept = {i: arc(w) for i, w in enumerate(session.stored(at).words) if is_kept(w)}
        try:
            session.correct(at, word, "head", str(head), rng.random() < 0.7)
        except InputError:
            continue
        done += 1
        heads = checked_heads(read_bytes(session.stored(at).conllu()))
        assert heads[word - 1] == head and np.sum(heads == 0) == 1
        assert all(arcs(session, at)[i] == kept[i] for i in kept.keys() - {word - 1})
        rng.choice([session.save, session.undo, list, list])()
        again = opened(path)
        assert all(again.stored(each) == session.stored(each) for each in range(count))
    assert done > 20


def test_a_journal_cut_short_keeps_its_whole_lines(path):
    session = opened(path)
    session.correct(0, 1, "lemma", "one", True)
    with session.journal.path.open("ab") as journal:
        journal.write(b'{"position": 1, "sav')
    opened(path).correct(1, 1, "lemma", "two", True)
    assert lemmas(opened(path)) == ["one", "two", "parcel"]
    session.journal.path.write_bytes(b"{}\n")
    with pytest.raises(InputError, match="nmst-edits:1: this line"):
        opened(path)


def test_an_edit_that_cannot_be_journalled_is_not_made(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    session = opened(path)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "fsync", full)
        session.correct(0, 1, "lemma", "one", True)
    session.correct(1, 1, "lemma", "two", True)
    assert lemmas(opened(path)) == lemmas(session) == ["Mira", "two", "parcel"]


def test_a_file_that_changed_is_not_overwritten_and_edits_follow_their_sentences(path):
    session = opened(path)
    for at, lemma in enumerate(["one", "two", "three"]):
        session.correct(at, 1, "lemma", lemma, True)
    theirs = THIRD + unparsed("New") + FIRST + SECOND.replace("advmod", "obl")
    path.write_text(theirs, "utf-8")
    with pytest.raises(ChangedOnDisk):
        session.save()
    assert path.read_text("utf-8") == theirs
    session.load()
    assert lemmas(session) == lemmas(opened(path)) == ["three", "_", "one", "the"]
    aside = path.with_name("a.conllu.unplaced")
    assert aside.read_text("utf-8") == SECOND.replace("\tthe\t", "\ttwo\t")
    assert str(aside) in session.news[-1]


def test_a_crash_just_after_saving_leaves_nothing_to_recover(path):
    session = opened(path)
    session.correct(0, 1, "lemma", "one", True)
    session.treebank.save(session.unsaved)
    assert opened(path).news == [] and os.listdir(path.parent) == [path.name]


def test_two_editors_of_one_file_lose_nothing(path):
    one, other = opened(path), opened(path)
    one.correct(0, 1, "lemma", "one", True)
    for attempt in (other.save, lambda: other.correct(1, 1, "lemma", "two", True)):
        with pytest.raises(ChangedOnDisk):
            attempt()
    other.load()
    other.correct(1, 1, "lemma", "two", True)
    other.save()
    one.load()
    assert lemmas(one) == ["one", "two", "parcel"] and not one.unsaved


def test_a_tab_cannot_change_a_sentence_that_it_has_not_seen(path):
    session = opened(path)
    seen = sentence_view(session, 0)
    session.correct(0, 1, "lemma", "one", True)
    with pytest.raises(Outdated):
        Action(session, {"position": 0, "version": seen["version"], "checked": True}).check()


def test_what_cannot_be_edited_is_refused_at_once(path, cli):
    with pytest.raises(UsageError, match="not a pipe"):
        Session("-", annotator())
    for text, cause in [("", "no sentences"), ("1\tword\n", ":1: 2 columns")]:
        with pytest.raises(InputError, match=cause):
            opened(path, text)
    result = cli("edit", CLEAN, "-m", INPUTS.parent / "released" / "1" / "linear.nmst")
    assert result.exit_code == 2 and "the editor needs an MST model" in result.stderr
