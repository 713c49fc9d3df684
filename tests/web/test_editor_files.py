"""Saving, undoing, and bringing back the editor's unsaved edits."""

import gzip
import os

import pytest

from nmst.errors import InputError, UsageError
from nmst.pipeline.models import Models
from nmst.web.editor.actions import Action, Outdated
from nmst.web.editor.session import Session
from nmst.web.editor.treebank import ChangedOnDisk
from nmst.web.editor.views import sentence_view
from tests.paths import CLEAN, INPUTS
from tests.web.editing import FIRST, SECOND, TEXT, THIRD, correct, opened, saved, unparsed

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


def lemmas(session):
    return [session.copy.sentence(at).words[0]["lemma"] for at in range(len(session.copy))]


def texts(session):
    return [session.copy.sentence(at).conllu() for at in range(len(session.copy))]


@pytest.mark.parametrize("name", SAVED_AS)
def test_saving_keeps_every_other_byte_and_undoing_gives_them_all_back(name, tmp_path):
    data, path = (INPUTS / "ordinary" / name).read_bytes(), tmp_path / name
    path.write_bytes(data)
    session = opened(path)
    correct(session, 0, 1, "lemma", "Mirabel")
    correct(session, 2, 7, "deprel", "dep")
    session.check(0, True)
    session.save()
    mark = b"# checked = yes" + (b"\r\n" if name == "crlf.conllu" else b"\n")
    before, _, after = data.replace(b"Mira\tMira", b"Mira\tMirabel").rpartition(b"punct\t_\t_")
    assert path.read_bytes().replace(mark, b"", 1) == before + b"dep\t_\t_" + after
    assert opened(path).copy.checked.tolist() == [True, False, False]

    session.join(0)
    session.split(1, 5)
    correct(session, 2, 2, "split", "ratt led")
    assert texts(opened(path)) == texts(session)  # from the journal
    session.save()
    assert texts(opened(path)) == texts(session) and len(session.copy) == 3
    written = path.read_bytes()
    assert written.count(b"\r\n") == (written.count(b"\n") if name == "crlf.conllu" else 0)
    while session.undos:
        session.undo()
    session.save()
    assert path.read_bytes() == data and os.listdir(tmp_path) == [name]


def test_a_compressed_file_in_another_encoding_stays_so(tmp_path):
    path = tmp_path / "a.conllu.gz"
    path.write_bytes(gzip.compress(TEXT.encode("latin-1")))
    session = opened(path, encoding="latin-1")
    with pytest.raises(InputError, match="latin-1, which has no 'ř'"):
        correct(session, 0, 1, "lemma", "ř")
    correct(session, 0, 1, "lemma", "é")
    session.save()
    assert gzip.decompress(path.read_bytes()).decode("latin-1") == TEXT.replace("a\tMira", "a\té")


def test_a_journal_cut_short_keeps_its_whole_lines(path):
    session = opened(path)
    correct(session, 0, 1, "lemma", "one")
    with session.journal.path.open("ab") as journal:
        journal.write(b'{"position": 1, "sav')
    correct(opened(path), 1, 1, "lemma", "two")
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
        correct(session, 0, 1, "lemma", "one")
    correct(session, 1, 1, "lemma", "two")
    assert lemmas(opened(path)) == lemmas(session) == ["Mira", "two", "parcel"]


def test_a_file_that_changed_is_not_overwritten_and_edits_follow_their_sentences(path):
    session = opened(path)
    for at, lemma in enumerate(["one", "two", "three"]):
        correct(session, at, 1, "lemma", lemma)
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


def test_a_change_on_disk_is_reported_and_stops_an_export(path):
    session = opened(path)
    session.check(0, True)
    text = saved(session)
    path.write_text(text, "utf-8")  # the same bytes again are no change
    assert not Action(session, {"position": 0}).status()["file"]["changedOnDisk"]
    path.write_text(text.replace("kite\t", "kitten\t"), "utf-8")
    assert Action(session, {"position": 0}).status()["file"]["changedOnDisk"]
    for attempt in (session.checked_conllu, session.save):
        with pytest.raises(ChangedOnDisk):
            attempt()
    session.load()
    assert b"kitten" in session.checked_conllu()


def test_edits_follow_sentences_whose_ids_alone_have_changed(path):
    session = opened(path)
    correct(session, 0, 1, "lemma", "one")
    session.split(2, 5)
    theirs = TEXT.replace("= c3", "= c4").replace("= c2", "= c3").replace("= c1", "= c2")
    path.write_text(unparsed("New") + theirs, "utf-8")
    again = opened(path)
    assert lemmas(again) == ["_", "one", "the", "parcel", "that"]
    ids = [again.copy.sentence(at).comment("sent_id") for at in range(5)]
    assert ids == [None, "c2", "c3", "c4", "c4b"]
    assert not path.with_name("a.conllu.unplaced").exists()


def test_an_edit_does_not_go_to_the_twin_of_a_sentence_that_changed(path):
    twin = FIRST.replace("= c1", "= twin")
    correct(opened(path, FIRST + twin), 0, 1, "lemma", "one")
    assert lemmas(opened(path, FIRST.replace("obj", "obl") + twin)) == ["Mira", "Mira"]
    assert "\tone\t" in path.with_name("a.conllu.unplaced").read_text("utf-8")


def test_a_join_is_set_aside_whole_if_one_of_its_sentences_changed(path):
    opened(path).join(0)
    theirs = TEXT.replace("advmod", "obl")
    assert saved(opened(path, theirs)) == theirs
    assert "kites. The café" in path.with_name("a.conllu.unplaced").read_text("utf-8")


def test_a_crash_just_after_saving_leaves_nothing_to_recover(path):
    session = opened(path)
    correct(session, 0, 1, "lemma", "one")
    session.split(0, 3)
    session.join(2)
    session.copy.save()
    assert opened(path).news == [] and os.listdir(path.parent) == [path.name]


def test_two_editors_of_one_file_lose_nothing(path):
    one, other = opened(path), opened(path)
    correct(one, 0, 1, "lemma", "one")
    for attempt in (other.save, lambda: correct(other, 1, 1, "lemma", "two")):
        with pytest.raises(ChangedOnDisk):
            attempt()
    other.load()
    correct(other, 1, 1, "lemma", "two")
    other.save()
    one.load()
    assert lemmas(one) == ["one", "two", "parcel"] and not one.copy.unsaved.any()


def test_a_tab_cannot_change_a_sentence_that_it_has_not_seen(path):
    session = opened(path)
    seen = sentence_view(session, 0)
    correct(session, 0, 1, "lemma", "one")
    with pytest.raises(Outdated):
        Action(session, {"position": 0, "version": seen["version"], "checked": True}).check()


def test_what_cannot_be_edited_is_refused_at_once(path, cli):
    with pytest.raises(UsageError, match="not a pipe"):
        Session("-", Models())
    for text, cause in [("", "no sentences"), ("1\tword\n", ":1: 2 columns")]:
        with pytest.raises(InputError, match=cause):
            opened(path, text)
    result = cli("edit", CLEAN, "-m", INPUTS.parent / "released" / "1" / "linear.nmst")
    assert result.exit_code == 2 and "the editor needs an MST model" in result.stderr
