import numpy as np
import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.bundles.record import language_in, record_of
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.training.start import knows_language
from tests.columns import without, word_rows
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN

DEMO = DEMO_TRAIN.read_text("utf-8")
QUICK = ["--init", "en", "--epochs", 2, "--threads", 1, "--set", "tokenizer=false"]


def corpus(text):
    return Corpus([read_bytes(text.encode())])


def foreign(text):
    """Other words, in a language with a label of its own."""
    rows = [line.split("\t") for line in text.replace("\tobj\t", "\tpatient\t").split("\n")]
    for row in (row for row in rows if len(row) == 10):
        row[1] = row[2] = "".join(chr(0x430 + ord(letter) % 32) for letter in row[1])
    return "\n".join("\t".join(row) for row in rows if not row[0].startswith("# text"))


@pytest.fixture(scope="module")
def english():
    return Bundle.load("en")


@pytest.mark.parametrize(
    ("old", "new"),
    [("nsubj", "nsubj:with"), ("nsubj", "doer"), ("NOUN", "THING"), ("Number=Sing", "Number=Dual")],
)
def test_a_new_label_or_tag_wins_nowhere_before_training(cli, english, old, new):
    parsed = cli("parse", DEMO_TRAIN, "--retag").stdout  # so that nothing else is new
    train = corpus(parsed.replace(f"\t{old}\t", f"\t{new}\t", 1))
    grown = english.model.grown(english.model.config, train, np.random.default_rng(0))
    assert len(grown.labels) + len(grown.tagset) > len(english.model.labels) + len(
        english.model.tagset
    )
    test = read_bytes(DEMO_TEST.read_bytes())
    before, after = (
        model.reference_predictor().predict(model.encode(test, gold=False))
        for model in (english.model, grown)
    )
    assert {name: column.to_list() for name, column in after.items()} == {
        name: column.to_list() for name, column in before.items()
    }


def test_a_label_that_replaces_an_old_one_is_learned(cli, tmp_path):
    (data := tmp_path / "new.conllu").write_text(DEMO.replace("\tnsubj\t", "\tdoer\t"), "utf-8")
    cli("train", data, "--dev", DEMO_DEV, *QUICK, "-o", tmp_path / "m")
    parsed = cli("parse", DEMO_TEST, "-m", tmp_path / "m").stdout
    assert parsed.count("\tdoer\t") == DEMO_TEST.read_text("utf-8").count("\tnsubj\t")


def test_data_without_xpos_and_feats_does_not_blank_them(cli, tmp_path):
    (data := tmp_path / "new.conllu").write_text(without(DEMO, {4, 5}), "utf-8")
    cli("train", data, "--dev", DEMO_DEV, *QUICK, "-o", tmp_path / "m")
    old, new = (cli("parse", DEMO_TEST, "--retag", "-m", m).stdout for m in ("en", tmp_path / "m"))
    assert [[row[3:6] for row in rows] for rows in word_rows(new)] == [
        [row[3:6] for row in rows] for rows in word_rows(old)
    ]


def test_a_model_records_the_language_of_its_treebank(tiny_model):
    assert language_in(record_of(tiny_model("joint"))) == "en"


def test_a_transfer_carries_each_label_and_feature_over_by_name(english):
    old, train = english.model, corpus(DEMO)
    new = old.transferred(old.config, train, np.random.default_rng(0))
    assert len(new.labels) < len(old.labels)
    assert len(new.tagset) < len(old.tagset)
    batch = new.encode(train.read(), gold=False)
    predicted = new.reference_predictor().predict(batch)
    for name in ("deprel", "upos"):
        same = predicted[name].hashes() == train.read().column(name).hashes()
        assert same.mean() > 0.9


def test_tells_its_own_language_from_another(english):
    assert knows_language(english, corpus(DEMO))
    assert not knows_language(english, corpus(foreign(DEMO)))


def test_another_language_keeps_no_english_labels_words_or_name(cli, tmp_path):
    (data := tmp_path / "xx.conllu").write_text(foreign(DEMO), "utf-8")
    (dev := tmp_path / "dev.conllu").write_text(foreign(DEMO_DEV.read_text("utf-8")), "utf-8")
    flags = ["--init", "en", "--epochs", 2, "--set", "tokenizer=false", "-o", tmp_path / "m"]
    assert "does not know this language" in cli("train", data, "--dev", dev, *flags).stderr
    bundle = Bundle.load(tmp_path / "m")
    labels = bundle.model.labels.vocab.strings.to_list()
    assert "patient" in labels
    assert "obj" not in labels
    assert "the" not in bundle.words.strings.to_list()
    assert bundle.tokenizer is None
    assert bundle.record.get("lang") != "en"
    assert "WordNet" in bundle.record["credit"]


def test_the_starting_model_may_win_on_dev(tmp_path):
    settings = {"learning_rate": 0.3, "tokenizer": False}  # ruinous
    options = {"dev": DEMO_DEV, "init": "en", "epochs": 1, "threads": 1}
    ruined = nmst.train(DEMO_TRAIN, tmp_path / "m", settings=settings, **options)
    settings["may_keep_init"] = True
    kept = nmst.train(DEMO_TRAIN, tmp_path / "m", settings=settings, **options)
    assert kept["LAS"] > 90 > ruined["LAS"]
    assert Bundle.load(tmp_path / "m").record["epoch"] == 0
