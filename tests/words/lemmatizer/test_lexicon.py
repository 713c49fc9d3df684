import gzip
import itertools

import pytest

from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.errors import InputError
from nmst.words.lemmatizer import Lemmatizer
from nmst.words.lemmatizer.lexicon import Lexicon, read_lexicon
from tests.paths import DEMO_TRAIN
from tests.words.lemmatizer.test_lemmatizer import lemmas, sentence

PAST = "VERB", "Tense=Past"
TRAINING = [
    *((f"{verb}ed", verb, *PAST) for verb in ["walk", "talk", "jump", "open", "pull", "burn"]),
    *((f"{verb}d", verb, *PAST) for verb in ["bake", "hope", "tune", "move"]),
    *((verb, verb, "VERB") for verb in ["walk", "talk", "hope", "tune", "open", "bake"]),
    *((f"{noun}s", noun, "NOUN") for noun in ["cat", "dog", "hat"]),
    ("saw", "see", *PAST),
]
LINES = "strode stride VERB|convene convene VERB|wound wind VERB|wound wound VERB|saw sow VERB"


def test_a_lexicon_fills_the_gaps_of_the_treebank():
    entries = [tuple(line.split()) for line in f"{LINES}|lens lens NOUN".split("|")]
    lemmatizer = Lemmatizer.train(sentence(TRAINING), None, Lexicon.of(entries))
    words = [
        ("strode", "stride", *PAST),
        ("convened", "convene", *PAST),
        ("wound", "wind", *PAST),
        ("wound", "wound", "VERB"),
        ("saw", "see", *PAST),
        ("lens", "lens", "NOUN"),
    ]
    assert lemmas(lemmatizer, words) == [word[1] for word in words]


def test_a_listed_lemma_keeps_its_case():
    seen = [*TRAINING, ("Big", "big", "ADJ"), ("RED", "red", "ADJ"), ("polish", "polish", "NOUN")]
    seen += [("rome", "Rome", "PROPN"), ("oslo", "Oslo", "PROPN")]
    listed = [("Polish", "Polish", "ADJ"), ("npm", "npm", "PROPN"), ("Danes", "Dane", "NOUN")]
    lemmatizer = Lemmatizer.train(sentence(seen), None, Lexicon.of(listed))
    words = [*listed, ("POLISH", "Polish", "ADJ"), ("Polish", "polish", "NOUN")]
    assert lemmas(lemmatizer, words) == [word[1] for word in words]


def test_marks_between_the_parts_of_a_lemma_are_put_back():
    heads, tails = ["raud", "maa", "kivi", "öö", "suur"], ["tee", "maja", "sild", "linn", "põld"]
    words = [(f"{a}{b}st", f"{a}_{b}", "NOUN") for a, b in itertools.product(heads, tails)]
    simple = [(f"{word}st", word, "NOUN") for word in heads + tails]
    unseen = words[::6]
    trained = Lemmatizer.train(sentence([w for w in words if w not in unseen] + simple))
    saved = archive.to_bytes("m", trained.state())
    loaded = archive.from_bytes(saved, "m", "m", Lemmatizer.from_state)
    assert lemmas(loaded, unseen + simple) == [word[1] for word in unseen + simple]


def test_a_compound_inflects_like_its_last_part():
    irregular = [("geese", "goose"), ("mice", "mouse"), ("teeth", "tooth"), ("feet", "foot")]
    irregular += [("lice", "louse"), ("children", "child"), ("oxen", "ox"), ("knives", "knife")]
    pairs = [(start + a, start + b, "NOUN") for a, b in irregular for start in ("", "sea")]
    words = [*pairs, ("cacti", "cactus", "NOUN"), *TRAINING]
    assert lemmas(Lemmatizer.train(sentence(words)), [("pincacti", "_", "NOUN")]) == ["pincactus"]


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfmice\tmouse\tNOUN\r\n\r\n",
        b"# from a dictionary\nmice \t mouse\tNOUN\t\n",
        gzip.compress(b"mice\tmouse\tNOUN\nup\tup\tADP"),
    ],
)
def test_a_file_as_users_save_it(tmp_path, data):
    (tmp_path / "words").write_bytes(data)
    lexicon = read_lexicon(tmp_path / "words", sentence(TRAINING))
    assert (lexicon.forms.to_list(), lexicon.lemmas.to_list()) == (["mice"], ["mouse"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\ta\tNOUN\nmice mouse NOUN\n", "words:2: expected FORM, LEMMA and UPOS"),
        (b"mice\tNOUN\tmouse\n", "words:1: the treebank has no tag 'mouse'"),
        (b"a\ta\tNOUN\ncaf\xe9s\tx\tNOUN\n", "words:2: not UTF-8"),
        (b"\n", "no entries"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, data, message):
    (tmp_path / "words").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_lexicon(tmp_path / "words", sentence(TRAINING))


def test_fine_tuning_takes_a_lexicon_and_keeps_the_calibration(cli, tiny_model, tmp_path):
    words, few, model = (tmp_path / name for name in ("words.tsv", "few.conllu", "m.nmst"))
    words.write_text("strode\tstride\tVERB\n")
    few.write_text("\n\n".join(DEMO_TRAIN.read_text("utf-8").split("\n\n")[:3]) + "\n\n", "utf-8")
    old, flags = tiny_model("joint"), ("--lexicon", words, "--epochs", 1, "--threads", 1)
    assert cli("train", few, "--init", old, *flags, "-o", model).exit_code == 0
    word = b"1\tstrode\t_\tVERB\t_\t_\t_\t_\t_\t_\n"
    assert "\tstrode\tstride\t" in cli("parse", "-m", model, "--trust-tags", stdin=word).stdout
    assert Bundle.load(model).temperatures == Bundle.load(old).temperatures
    refused = cli("train", few, "--arch", "edge-mlp", *flags, "-o", model)
    assert "--lexicon has no use" in refused.stderr
