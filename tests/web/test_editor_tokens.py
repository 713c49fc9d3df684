"""Splitting and joining tokens and sentences in the editor."""

import random
import re

import pytest

from nmst.errors import InputError
from nmst.web.editor.parsing import Reparse
from tests.paths import INPUTS
from tests.web.editing import (
    FIRST,
    SECOND,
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

MULTIWORDS, EMPTY_NODES = (
    (INPUTS / "special" / f"{name}.conllu").read_text("utf-8") for name in ("mwt", "empty-nodes")
)
STUCK = conllu("""
    # sent_id = s
    # text = We like (cats)
    1 We we PRON _ _ 2 nsubj 2:nsubj _
    2 like like VERB _ _ 0 root 0:root _
    3 (cats (cats NOUN _ _ 2 iobj 2:iobj Gloss=felines|SpaceAfter=No|TokenRange=8:13
    4 ) ) PUNCT _ _ 3 punct 3:punct CxnElt=3:Some.Thing
""")
APART = conllu("""
    # sent_id = s
    # text = We like (cats)
    1 We we PRON _ _ 2 nsubj 2:nsubj _
    2 like like VERB _ _ 0 root 0:root _
    3 ( ( PUNCT _ _ 4 punct 4:punct SpaceAfter=No|TokenRange=8:9
    4 cats cat NOUN _ _ 2 iobj 2:iobj Gloss=felines|SpaceAfter=No|TokenRange=9:13
    5 ) ) PUNCT _ _ 4 punct 4:punct CxnElt=4:Some.Thing
""")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.conllu"


def without_lemmas(text):
    return re.sub(r"(?m)^([^\t]*\t[^\t]*\t)[^\t]*", r"\1", text)


def test_the_main_piece_of_a_split_token_keeps_its_annotation(path):
    session = opened(path, STUCK)
    session.check(0, True)
    correct(session, 0, 3, "split", "( cats")
    assert saved(session) == APART
    correct(session, 0, 3, "join")
    assert without_lemmas(saved(session)) == without_lemmas(STUCK)
    correct(session, 0, 2, "misc", "Gloss=love|Note=x")
    correct(session, 0, 2, "join")
    assert column(session, "misc")[1] == "Note=x|Gloss=love-felines|SpaceAfter=No"


def test_joined_tokens_keep_the_space_between_them(path):
    session = opened(path, FIRST)
    correct(session, 0, 3, "join")
    assert column(session, "form") == ["Mira", "repairs", "her kites", "."]
    assert "# text = Mira repairs her kites.\n" in saved(session)
    correct(session, 0, 3, "split", "her kites")
    assert column(session, "misc") == ["_", "_", "_", "SpaceAfter=No", "_"]


def test_a_multiword_token_is_made_and_dissolved(path):
    session = opened(path, MULTIWORDS)
    correct(session, 0, 6, "dissolve")
    assert saved(session).splitlines()[7:] == [
        f"5\tdel\t{column(session, 'lemma')[4]}\tADP\t_\t_\t6\tcase\t_\t_",
        "6\trío\trío\tNOUN\t_\t_\t4\tnmod\t_\tSpaceAfter=No",
        "7\t.\t.\tPUNCT\t_\t_\t1\tpunct\t_\t_",
        "",
    ]
    correct(session, 0, 5, "words", "de el")
    assert re.search(r"\n5-6\tdel(\t_){8}\n5\tde\t.*\n6\tel\t.*\n7\trío\t", saved(session))

    before = saved(session)
    correct(session, 0, 7, "group")
    assert re.search(r"\n7-8\trío\.(\t_){8}\n7\trío\t.*\tnmod\t_\t_\n8\t\.", saved(session))
    with pytest.raises(InputError, match="MISC of the multiword token"):
        correct(session, 0, 7, "misc", "SpaceAfter=No")
    correct(session, 0, 8, "dissolve")
    assert saved(session) == before


def test_the_text_follows_forms_and_spaces_but_keeps_unusual_ones(path):
    session = opened(path, MULTIWORDS.replace("Vamos al", "Vamos\xa0al"))
    correct(session, 0, 4, "form", "puerto")
    correct(session, 0, 5, "token-form", "DEL")
    correct(session, 0, 6, "form", "él")
    correct(session, 0, 7, "misc", "Gloss=river")
    assert "# text = Vamos\xa0al puerto DEL río .\n" in saved(session)


def test_sentences_are_joined_and_split_again(path):
    first = FIRST.replace("# text", "# text_fr = Un.\n# text")
    second = "# newpar\n" + SECOND.replace("# text", "# text_fr = Deux.\n# text")
    session = opened(path, first + second + SECOND.replace("c2", "c1b"))
    session.join(0)
    lines = saved(session).splitlines()
    assert lines[:3] == [
        "# sent_id = c1",
        "# text_fr = Un. Deux.",
        "# text = Mira repairs her kites. The café opens early.",
    ]
    assert lines[8] == "6\tThe\tthe\tDET\tDT\tDefinite=Def\t7\tdet\t_\tNewPar=Yes"
    assert column(session, "head") == ["2", "0", "4", "2", "2", "7", "8", "2", "8", "8"]
    session.split(0, 6)
    assert saved(session).split("\n\n")[:2] == [
        first.replace("Un.", "Un. Deux.").strip(),
        "# newpar\n" + SECOND.replace("c2", "c1c").strip(),
    ]


def test_a_split_changes_only_the_arcs_that_it_cuts(path):
    session = opened(path, EMPTY_NODES)
    session.split(0, 5)
    assert arcs(session)[:3] == [("2", "nsubj"), ("0", "root"), ("2", "obj")]
    assert arcs(session)[3][1] == "punct"
    assert saved(session).split("\n\n")[1] + "\n\n" == conllu("""
        # sent_id = e1b
        # text = Bo rafts
        1 Bo Bo PROPN _ _ 0 root 1.1:nsubj _
        1.1 rows row VERB _ _ _ _ 0:root _
        2 rafts raft NOUN _ _ 1 orphan 1.1:obj _
    """)


def test_what_would_cut_a_token_or_lose_a_document_is_refused(path):
    session = opened(path, MULTIWORDS + "# newdoc id = d\n" + FIRST)
    with pytest.raises(InputError, match="inside the token “al”"):
        session.split(0, 3)
    with pytest.raises(InputError, match="a new document"):
        session.join(0)
    with pytest.raises(InputError, match="a paragraph ends here"):
        correct(session, 0, 8, "misc", "SpaceAfter=No")


def test_a_file_with_no_trees_gets_none_from_work_on_its_tokens(path):
    session = opened(path, unparsed("Dogs bark Cats") + unparsed("sleep"))
    session.join(0)
    session.split(0, 3)
    correct(session, 1, 1, "split", "Cat s")
    expected = unparsed("Cat s sleep").replace("_\n", "SpaceAfter=No\n", 1)
    assert saved(session) == unparsed("Dogs bark") + expected


def with_deps(text):
    return re.sub(r"(?m)^((?:[^\t\n]+\t){6}([0-9]+)\t([^\t]+)\t)_", r"\1\2:\3", text)


def letters(session):
    sentences = map(session.copy.sentence, range(len(session.copy)))
    return "".join(sentence.comment("text") for sentence in sentences).replace(" ", "")


def edit_at_random(session, rng):
    """Returns the kind of edit."""
    at = rng.randrange(len(session.copy))
    words = session.copy.sentence(at).words
    word, reparse = rng.randint(1, len(words)), rng.choice([*Reparse, Reparse.OWN_ARCS])
    form = words[word - 1]["form"]
    cut = rng.randint(1, len(form))
    values = {
        "head": rng.randint(0, len(words)), "deprel": rng.choice(["obj", "nmod", "conj"]),
        "keep": rng.choice(["yes", "no"]), "upos": "NOUN", "feats": "Number=Sing|Case=Nom,Acc",
        "form": "né", "token-form": "ab", "misc": rng.choice(["", "SpaceAfter=No", "Gloss=a b"]),
        "split": f"{form[:cut]} {form[cut:]}", "words": "de el", "join": "", "group": "",
        "dissolve": "",
    }  # fmt: skip
    kind = rng.choice([*values, "head", "split sentence", "join sentences", "check"])
    if kind == "split sentence":
        session.split(at, word, reparse)
    elif kind == "join sentences":
        session.join(at, reparse)
    elif kind == "check":
        session.check(at, not session.copy.checked[at])
    else:
        correct(session, at, word, kind, values[kind], reparse)
    return kind


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_leave_a_valid_file_and_undo_brings_back_every_byte(path, seed):
    original = with_deps(MULTIWORDS + TEXT) + EMPTY_NODES if seed % 2 else MULTIWORDS + TEXT
    session, rng, kinds = opened(path, original), random.Random(seed), set()
    history = [original]
    for _ in range(120):
        before, steps = letters(session), len(session.undos)
        try:
            kinds.add(kind := edit_at_random(session, rng))
        except InputError:
            continue
        assert kind in ("form", "token-form") or letters(session) == before
        text = "".join(version.span for version in session.copy.versions) + "\n"
        assert validator_errors(text) == "", (kind, history[-1], text)
        history += [text] * (len(session.undos) - steps)
        chance = rng.random()
        if chance < 0.1:
            assert saved(session) == text
        elif chance < 0.2:  # as after a crash
            assert "".join(version.span for version in opened(path).copy.versions) + "\n" == text
        elif chance < 0.3 and session.undos:
            session.undo()
            history.pop()
    assert len(kinds) >= 13
    last = saved(session)
    for text in reversed(history[:-1]):
        session.undo()
        assert "".join(version.span for version in session.copy.versions) + "\n" == text
    assert saved(session) == original
    for _ in history[:-1]:
        session.redo()
    assert saved(session) == last
