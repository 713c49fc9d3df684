import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmst import archive
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.words.edit_rules import EditRules, Rule
from nmst.words.lemmatizer import Lemmatizer

VERBS = ["walk", "talk", "jump", "look", "help", "pull"]
TRAINING = [
    *((f"{verb}ed", verb, "VERB") for verb in VERBS),
    *((f"ge{verb}t", f"{verb}en", "VERB", "VerbForm=Part") for verb in VERBS),
    *((f"{stem}ách", f"{stem}a", "NOUN") for stem in ["žen", "škol", "knih", "ryb"]),
    *((f"{noun}s", noun.lower(), "NOUN") for noun in ["cat", "dog", "Hat", "Pen", "Cup"]),
    *((name, name, "PROPN") for name in ["James", "Paris", "Jones"]),
    *((name.upper(), name, "PROPN") for name in ["Mary", "Rome"]),
    ("saw", "see", "VERB"),
    ("saw", "see", "VERB"),
    ("saw", "saw", "VERB", "VerbForm=Inf"),
    ("saw", "saw", "NOUN"),
    ("n't", "not", "PART"),
    ("cafés", "café", "NOUN"),
    ("unlabelled", "_", "ADJ"),
]


def sentence(words):
    rows = [(*word, "_")[:4] for word in [("so", "so", "ADV"), *words]]
    lines = [
        f"{i}\t{form}\t{lemma}\t{tag}\t_\t{feats}\t_\t_\t_\t_\n"
        for i, (form, lemma, tag, feats) in enumerate(rows, 1)
    ]
    return read_bytes("".join(lines).encode())


@pytest.fixture(scope="module")
def lemmatizer():
    return Lemmatizer.train(sentence(TRAINING))


def lemmas(lemmatizer, words):
    return lemmatizer.lemmas(sentence([(form, "_", *tags) for form, _, *tags in words])).to_list()[
        1:
    ]


def test_knows_its_training_words(lemmatizer):
    assert lemmas(lemmatizer, TRAINING[:-1]) == [word[1] for word in TRAINING[:-1]]


@pytest.mark.parametrize(
    "word",
    [
        ("kicked", "kick", "VERB"),
        ("gekickt", "kicken", "VERB", "VerbForm=Part"),
        ("vodách", "voda", "NOUN"),
        ("Ships", "ship", "NOUN"),
        ("Athens", "Athens", "PROPN"),
        ("LONDON", "London", "PROPN"),
        ("SAW", "see", "VERB"),
        ("s", "s", "NOUN"),
        ("n’t", "not", "PART"),
        ("cafe\u0301s", "café", "NOUN"),
        ("voda\u0301ch", "voda", "NOUN"),
    ],
)
def test_new_words_and_spellings(lemmatizer, word):
    assert lemmas(lemmatizer, [word]) == [word[1]]


FORMS = st.lists(st.sampled_from([*"setd İẞ\xa0\u2009é👍_", "ge", "ách", "\u0301"]), min_size=1)


@given(st.lists(st.tuples(FORMS.map("".join), st.sampled_from(["NOUN", "VERB", "PROPN", "_"]))))
def test_lemmas_are_valid_fields_whatever_the_batch(lemmatizer, pairs):
    words = [(form, "_", tag) for form, tag in pairs if form.strip(" ")]
    found = lemmas(lemmatizer, words)
    assert found == [lemmas(lemmatizer, [word])[0] for word in words]
    for (form, *_), lemma in zip(words, found, strict=True):
        assert lemma.strip(" ")
        if form.strip():
            assert lemma == unicodedata.normalize("NFC", " ".join(lemma.split()))


@given(st.text("abč", min_size=1, max_size=8), st.text("abč", min_size=1, max_size=8))
def test_a_rule_makes_the_word_it_was_taken_from(old, new):
    rule = Rule.between(old, new)
    rules = EditRules([Rule(), rule], Strings.from_list([]), np.zeros(1, np.float32))
    assert rule.apply(old) == new
    assert rules.apply(Strings.from_list([old, old]), np.array([1, 0])).to_list() == [new, old]


def test_no_lemmas_give_no_lemmatizer():
    assert Lemmatizer.train(read_bytes(b"1\ta" + b"\t_" * 8)) is None


def test_survives_saving(lemmatizer):
    saved = archive.to_bytes("model", lemmatizer.state())
    loaded = archive.from_bytes(saved, "m", "model", Lemmatizer.from_state)
    words = [*TRAINING, ("kicked", "_", "VERB")]
    assert lemmas(loaded, words) == lemmas(lemmatizer, words)
    assert archive.to_bytes("model", Lemmatizer.train(sentence(TRAINING)).state()) == saved


def test_damaged_arrays_are_refused(lemmatizer):
    for name in lemmatizer.state().arrays.keys() - {"tags", "in_text"}:
        if not len(lemmatizer.state().arrays[name]):
            continue
        state = lemmatizer.state()
        state.arrays[name] = state.arrays[name][:-1]
        with pytest.raises(InputError, match="damaged"):
            archive.from_bytes(archive.to_bytes("m", state), "m", "m", Lemmatizer.from_state)


@pytest.mark.parametrize(("name", "value"), [("known", ""), ("known", "a\tb"), ("parts", "\r")])
def test_a_saved_lemma_or_rule_that_would_break_a_column_is_refused(lemmatizer, name, value):
    state = lemmatizer.state()
    *others, _ = state.strings(f"rules.{name}").to_list()
    state.put_strings(f"rules.{name}", Strings.from_list([*others, value]))
    with pytest.raises(InputError, match="holds a value that no column can"):
        archive.from_bytes(archive.to_bytes("m", state), "m", "m", Lemmatizer.from_state)


def test_a_remembered_guess_serves_only_the_same_word_and_tag(monkeypatch):
    monkeypatch.setattr("nmst.words.lemmatizer.model._MEMO_BITS", 1)
    lemmatizer = Lemmatizer.train(sentence(TRAINING))
    verbs = [("kicked", "kick", "VERB"), ("gekickt", "kicken", "VERB", "VerbForm=Part")]
    mugs = [("Mugs", "mug", "NOUN"), ("Mugs", "Mugs", "PROPN")]
    mugs.append(("m" * 60 + "ugs", "m" * 60 + "ug", "NOUN"))  # too long to remember
    for words in (mugs[:1], mugs, verbs + mugs, verbs[::-1], mugs[::-1]):
        assert lemmas(lemmatizer, words) == [word[1] for word in words]


def test_marks_that_differ_only_in_typography_keep_their_own_lemmas():
    quotes = [(mark, mark, "PUNCT") for mark in "„„“"]
    assert lemmas(Lemmatizer.train(sentence(quotes)), quotes) == ["„", "„", "“"]


def test_plain_text_decides_between_lemmas_that_the_treebank_cannot():
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("bdfgklmnprst"), 7)) for _ in range(400)]
    words = [(f"{stem}ed", stem + rng.choice(["", "e"]), "VERB") for stem in stems]
    text = [f"“{lemma}”, 12" for _, lemma, _ in words]
    trained = [Lemmatizer.train(sentence(words[:300]), paragraphs=given) for given in ([], text)]
    expected = np.array([lemma for _, lemma, _ in words[300:]])
    without, with_text = (
        (lemmas(Lemmatizer.from_state(model.state()), words[300:]) == expected).mean()
        for model in trained
    )
    assert without < 0.7 < 0.9 < with_text


def test_the_file_holds_no_hash_that_the_training_words_imply():
    state = Lemmatizer.train(sentence(TRAINING[:16])).state()
    assert len(state.arrays["by_tag.keys"]) == len(state.arrays["tagged.keys"]) == 0


def test_rules_that_are_tried_only_with_their_tags(monkeypatch):
    monkeypatch.setattr("nmst.words.lemmatizer.training._FEW_RULES", 0)
    words = [("kicked", "kick", "VERB"), ("vodách", "voda", "NOUN"), ("xyed", "xyed", "ADV")]
    assert lemmas(Lemmatizer.train(sentence(TRAINING)), words) == [word[1] for word in words]


def test_a_known_form_with_a_wrong_tag_keeps_its_lemma_unless_the_tags_disagree():
    adjectives = [(f"{verb}ed", f"{verb}ed", "ADJ") for verb in VERBS[:3]]
    lemmatizer = Lemmatizer.train(sentence([*TRAINING, *adjectives, ("was", "be", "AUX")]))
    words = [("was", "be", "NOUN"), ("pulled", "pulled", "ADJ")]
    assert lemmas(lemmatizer, words) == [word[1] for word in words]
