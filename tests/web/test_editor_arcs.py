"""Which arcs a correction in the editor may change, and what must follow from it."""

import random

import pytest

from nmst.errors import InputError
from nmst.formats.conll.heads import checked_heads
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.views import sentence_view
from tests.formats.pictures.sentences import random_heads, sentence
from tests.web.editing import (
    FIRST,
    TEXT,
    arcs,
    column,
    conllu,
    correct,
    opened,
    saved,
    unparsed,
    validator_errors,
)

TELESCOPE = "She saw the man with the telescope ."


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT, "utf-8")
    return tmp_path / "a.conllu"


def odd_tree(seed):
    """One that the parser would change all over, if it were allowed to."""
    heads = random_heads(random.Random(seed), 8)
    return sentence(heads, TELESCOPE.split(), ["vocative" if head else "root" for head in heads])


@pytest.mark.parametrize("reparse", [Reparse.OWN_ARCS, Reparse.NOTHING])
def test_no_correction_changes_another_arc_or_a_label_of_the_file(path, reparse):
    session, rng, done = opened(path, "".join(map(odd_tree, range(10)))), random.Random(0), 0
    for at in [*range(10)] * 5:
        word, expected = rng.randint(1, 8), arcs(session, at)
        label = expected[word - 1][1]
        kind, value = rng.choice(
            [
                ("deprel", label),
                ("upos", "VERB"),
                ("keep", "yes"),
                *[("head", rng.randint(1, 8))] * 3,
            ]
        )
        try:
            correct(session, at, word, kind, value, reparse)
        except InputError:
            continue
        if kind == "head":
            expected[word - 1], done = (str(value), label), done + 1
        assert arcs(session, at) == expected
    assert done > 8 and "Keep" not in saved(session)


def test_confirming_labels_changes_no_byte(path):
    text = TEXT + sentence([0])
    session = opened(path, text)
    for at in range(4):
        for word, label in enumerate(column(session, "deprel", at), 1):
            correct(session, at, word, "deprel", label)
    assert saved(session) == text


def test_a_later_keep_arcs_changes_nothing_that_the_editor_did_not_free(path, cli):
    partial = sentence(
        [2, 0, "_", 1], ["Dogs", "chase", "the", "cats"], ["dep", "root", "_", "dep"]
    )
    marked = sentence([2, 0, 2], ["a", "b", "c"], misc=["Keep=Yes", "_", "_"])
    session = opened(path, odd_tree(0) + partial + odd_tree(1) + marked + odd_tree(2) + marked)
    for at in (0, 1):
        correct(session, at, 1, "keep", "yes")
    session.check(3, True)
    session.join(4)
    text = saved(session)
    assert "Keep" not in text
    after = [line.split("\t")[6:8] for line in cli("parse", path, "--keep-arcs").stdout.split("\n")]
    assert after == [line.split("\t")[6:8] for line in text.split("\n")]


def test_a_sentence_that_has_marks_gets_one_for_each_correction(path):
    session = opened(path, sentence([2, 0, 2], misc=["Keep=Yes", "_", "_"]))
    correct(session, 0, 3, "head", 1, Reparse.NOTHING)
    assert column(session, "misc") == ["Keep=Yes", "_", "Keep=Yes"]


def test_the_file_s_arcs_are_parsed_again_when_the_user_asks(path, cli):
    session = opened(path, odd_tree(0))
    correct(session, 0, 7, "head", 4, Reparse.ALL_ARCS)
    assert column(session, "head") == ["2", "0", "4", "2", "7", "7", "4", "2"]
    assert column(session, "misc") == [*"______", "Keep=Yes", "_"]
    session.save()
    again = cli("parse", path, "--keep-arcs").stdout.splitlines()[:8]
    assert [tuple(line.split("\t")[6:8]) for line in again] == arcs(session)


def test_the_parser_s_own_arcs_are_parsed_again_as_keep_arcs_would(path, cli):
    session = opened(path, unparsed(TELESCOPE))
    assert arcs(session)[1] == ("0", "root")
    correct(session, 0, 2, "head", "man")
    assert arcs(session)[1][0] == "4" and ("0", "root") in arcs(session)
    assert column(session, "misc") == ["_", "Keep=Yes", *"______"]
    assert saved(session) == cli("parse", path, "--keep-arcs").stdout


def test_a_checked_sentence_is_never_parsed_again(path):
    session = opened(path, odd_tree(0))
    before = arcs(session)
    session.check(0, True)
    correct(session, 0, 1, "keep", "yes", Reparse.ALL_ARCS)
    assert arcs(session) == before and "Keep" not in saved(session)


@pytest.mark.parametrize("seed", range(5))
def test_the_old_root_goes_under_the_new_one(path, seed):
    session = opened(path, odd_tree(seed).replace("\troot\t", "\tPred\t"))
    expected = arcs(session)
    old = expected.index(("0", "Pred"))
    new = (old + 1 + seed) % 8
    correct(session, 0, old + 1, "keep", "yes")
    correct(session, 0, new + 1, "head", 0)
    label = arcs(session)[old][1]
    expected[old], expected[new] = (str(new + 1), label), ("0", "Pred")
    assert arcs(session) == expected and label not in ("Pred", "root", "_")


def test_a_tag_that_the_user_sets_bears_on_the_arcs_at_once_and_the_file_s_tags_do_not(path):
    text = unparsed("I want to go home .")
    tagged = text.replace("home\t_\t_", "home\t_\tPUNCT")
    session = opened(path, text + tagged)
    assert arcs(session, 1) == arcs(session, 0) and arcs(session)[4][1] != "punct"
    correct(session, 0, 5, "upos", "PUNCT")
    assert arcs(session)[4][1] == "punct"


def test_looking_parses_a_sentence_but_changes_nothing(path):
    text = unparsed("Dogs bark .") + unparsed("Cats sleep .")
    session = opened(path, text)
    assert sentence_view(session, 0)["guess"] and column(session, "lemma") == ["dog", "bark", "."]
    assert saved(session) == text
    session.check(1, True)
    assert session.checked_conllu().startswith(b"# checked = yes\n1\tCats\tcat\tNOUN\t")
    assert b"Dogs" not in session.checked_conllu()


def test_offered_probabilities_are_those_of_parse_with_confidence(path, cli):
    session = opened(path, unparsed(TELESCOPE))
    correct(session, 0, 7, "head", 4)
    session.save()
    parsed = cli("parse", "--keep-arcs", "--confidence", path).stdout
    notes = [line.split("\t")[9].split("|") for line in parsed.splitlines() if line[:1].isdigit()]
    for word, (*_, head, label) in zip(sentence_view(session, 0)["words"], notes, strict=True):
        heads, labels = ([each["probability"] for each in word[k]] for k in ("heads", "labels"))
        assert heads[0] == pytest.approx(float(head.split("=")[1]), rel=1e-3)
        assert labels[0] == pytest.approx(float(label.split("=")[1]), rel=1e-3)
        assert sum(heads) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("word", "kind", "typed", "reason"),
    [
        (4, "head", "4", "its own head"),
        (4, "head", "3", "cycle, as word 3 “her” hangs under word 4 “kites”"),
        (2, "head", "4", "make another word the root first"),
        (4, "head", "6", "up to 5"),
        (4, "deprel", "root", "only the root"),
        (2, "deprel", "obj", "the root cannot be obj"),
        (4, "lemma", "a\tb", "tab"),
        (4, "upos", "NO UN", "space"),
        (4, "feats", "Plural", "as in Case=Nom"),
        (4, "form", " ", "cannot be empty"),
        (4, "deps", "obj", "as in 2:nsubj"),
        (4, "deps", "2:obj|9:obj", "no word or empty node 9"),
        (4, "misc", "a||b", "as in Gloss"),
        (4, "misc", "SpaceAfter=Yes", "SpaceAfter=No once"),
        (4, "split", "kite z", "with a space wherever"),
        (4, "words", "kite", "two or more"),
        (5, "join", "", "the last of its sentence"),
        (1, "group", "", "cannot hold a space"),
        (1, "dissolve", "", "not part of a multiword token"),
    ],
)
def test_a_change_that_breaks_the_tree_or_the_format_is_refused(path, word, kind, typed, reason):
    session = opened(path)
    with pytest.raises(InputError, match=reason):
        correct(session, 0, word, kind, typed)
    assert saved(session) == TEXT and not session.undos


def test_only_changed_arcs_lose_their_probabilities(path):
    text = "# tree_prob = 0.5\n" + FIRST.replace("\t_\n", "\tHeadProb=0.9|LabelProb=1\n")
    session = opened(path, text)
    correct(session, 0, 3, "head", 2)
    assert [misc[:8] for misc in column(session, "misc")[:3]] == ["HeadProb", "HeadProb", "_"]
    assert "tree_prob" not in saved(session)


@pytest.mark.parametrize("heads", [[2, 3, 1], [0, 9, "x"], [0, 2, 1]])
def test_a_repair_of_the_file_s_arcs_is_only_proposed(path, heads):
    session = opened(path, sentence(heads) + FIRST)
    assert checked_heads(session.shown(0)[0].as_sentences()).tolist().count(0) == 1
    assert "The parser proposes" in sentence_view(session, 0)["warnings"][-1]
    correct(session, 0, 1, "lemma", "one")
    assert saved(session) == sentence(heads).replace("w1\t_", "w1\tone") + FIRST
    session.check(0, True)
    assert not any("proposes" in text for text in sentence_view(session, 0)["warnings"])
    session.expected_errors.advance()
    assert session.orders.positions("doubt").tolist() == [0, 1]


def test_several_roots_stay(path):
    session = opened(path, sentence([0, 0, 1, "_"], labels=["root", "root", "dep", "_"]))
    correct(session, 0, 3, "head", 2)
    assert column(session, "head")[:3] == ["0", "0", "2"]
    assert "several roots: words 1, 2" in sentence_view(session, 0)["warnings"][-1]


ENHANCED = conllu("""
    # sent_id = 1
    # text = Ida ate soup with rice and left
    1 Ida Ida PROPN _ _ 2 nsubj 2:nsubj|7:nsubj _
    2 ate eat VERB _ _ 0 root 0:root _
    3 soup soup NOUN _ _ 2 obj 2:obj _
    4 with with ADP _ _ 5 case 5:case _
    5 rice rice NOUN _ _ 2 obl 2:obl:with _
    6 and and CCONJ _ _ 7 cc 7:cc _
    7 left leave VERB _ _ 2 conj 2:conj:and _
""")


def test_deps_follows_an_arc_that_it_mirrored(path):
    session = opened(path, ENHANCED)
    correct(session, 0, 5, "head", 3)
    correct(session, 0, 5, "deprel", "nmod")
    correct(session, 0, 7, "deprel", "parataxis")
    expected = ENHANCED.replace("2\tobl\t2:obl", "3\tnmod\t3:nmod")
    assert saved(session) == expected.replace("conj\t2:conj:and", "parataxis\t2:parataxis")
    assert sentence_view(session, 0)["warnings"] == []


def test_other_deps_stays_and_the_page_says_so_until_it_is_corrected(path):
    session = opened(path, ENHANCED)
    correct(session, 0, 1, "head", 3)
    assert column(session, "deps")[0] == "2:nsubj|7:nsubj"
    assert "DEPS of word 1 “Ida”" in sentence_view(session, 0)["warnings"][0]
    correct(session, 0, 1, "deps", "7:nsubj|3:nsubj")
    assert column(session, "deps")[0] == "3:nsubj|7:nsubj"
    assert sentence_view(session, 0)["warnings"] == []


def test_deps_still_reaches_every_word_when_the_root_moves(path):
    session = opened(path, ENHANCED)
    correct(session, 0, 1, "head", 0)
    assert column(session, "deps")[0] == "0:root|2:nsubj|7:nsubj"
    assert validator_errors(saved(session)) == ""
