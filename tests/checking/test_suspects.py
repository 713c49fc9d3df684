# ruff: noqa: E501
import pytest

from nmst.bundles.bundle import Bundle
from nmst.checking.suspects import find_suspects
from nmst.formats.conll.reader import read_bytes
from nmst.training.suspects import suspects_by_folds

# FORM LEMMA UPOS FEATS HEAD DEPREL. A number makes each copy's words its own.
TREE = [
    "the{} the DET _ 2 det", "dog{} dog NOUN Number=Sing 3 nsubj", "sees{} see VERB Tense=Pres 0 root",
    "a{} a DET _ 5 det", "cat{} cat NOUN Number=Sing 3 obj",
]  # fmt: skip


def sentence(number="", old="", new=""):
    rows = (word.replace(old, new).format(number).split() for word in TREE)
    lines = [
        f"{i}\t{f}\t{m}\t{u}\t_\t{x}\t{h}\t{d}\t_\t_\n"
        for i, (f, m, u, x, h, d) in enumerate(rows, 1)
    ]
    return "".join(lines) + "\n"


def messages(text, bundle=None):
    return [f"{s.line}: {s.message}" for s in find_suspects([read_bytes(text.encode())], bundle)]


OTHERS = "".join(map(sentence, range(400)))


def test_a_consistent_treebank_has_no_suspects():
    assert messages(OTHERS + sentence() + sentence()) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("3 obj", "3 ojb", '5: "cat" (5) is ojb of "sees" (3); the label ojb is used once; expected obj, which is used 400 times'),
        ("Tense=Pres", "Tense=pres", '3: "sees" (3) is VERB Tense=pres; the feature Tense=pres is used once; expected Tense=Pres'),
        ("5 det", "2 det", "of the 801 other words labelled det, 800 are without such a sibling and 1 is beside"),
        ("3 obj", "0 root", '5: "cat" (5) is the root; expected one root, as 400 other sentences have'),
        ("3 obj", "_ _", '5: "cat" (5) is without a head; of the 2,004 other words in all, 2,004 are attached'),
        ("VERB", "NOUN", "of the 400 other words with Tense, 400 are tagged VERB and none are tagged NOUN"),
    ],
)  # fmt: skip
def test_typos_and_broken_rules(old, new, expected):
    found = messages(sentence("", old, new) + OTHERS)
    assert any(expected in message for message in found), found
    assert all(int(message.split(":")[0]) <= 5 for message in found)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("3 obj", "3 iobj", '5: "cat" (5) is iobj of "sees" (3); expected the label obj, as this pair of words has at line 11 and in 1 more place(s)'),
        ("3 obj", "2 obj", '5: "cat" (5) is obj of "dog" (2); expected the head "sees", as the same sentence has at line 11 and in 1 more place(s)'),
        ("cat NOUN", "cat PROPN", '5: "cat" (5) is PROPN Number=Sing; expected the UPOS NOUN, as "a cat" has at line 11 and in 1 more place(s)'),
        (" see ", " sea ", '3: "sees" (3) has the lemma sea; expected the lemma see, as this form with these tags has at line 9 and in 1 more place(s)'),
    ],
)  # fmt: skip
def test_the_same_words_annotated_in_two_ways(old, new, expected):
    assert messages(sentence("", old, new) + sentence() + sentence()) == [expected]


def test_a_model_objects_to_arcs_and_tags():
    english = Bundle.load("bundled")
    assert messages(sentence(), english) == []
    (arc,) = messages(sentence("", "3 obj", "3 mark"), english)
    assert arc.startswith(
        '5: "cat" (5) is mark of "sees" (3); expected obj of "sees" (3) (model: 9'
    )
    (tag,) = messages(sentence("", "the DET", "the VERB"), english)
    assert tag.startswith('1: "the" (1) is VERB; expected the UPOS DET (model: 9')


def test_a_fold_model_has_seen_no_copy_of_what_it_judges(monkeypatch):
    learned_and_judged = []

    def fold_model(runs, data, test):
        learned_and_judged.append(
            [{*s.column("form").to_list()} for s in (data.train.read(), test)]
        )

    monkeypatch.setattr("nmst.training.runs.Runs.fold_model", fold_model)
    monkeypatch.setattr("nmst.checking.opinions.Opinions.ask", lambda *_: None)
    text = "".join(sentence(number % 130) for number in range(150))
    suspects_by_folds([read_bytes(text.encode())])
    assert len(set.union(*(judged for _, judged in learned_and_judged))) == 5 * 130
    assert all(learned and not learned & judged for learned, judged in learned_and_judged)
