import gzip
from collections import Counter

import numpy as np
import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.training.checkpoint import Checkpoint
from nmst.training.sampler import EpochSampler
from nmst.training.silver import read_silver
from tests.columns import chain_sentence, word_line
from tests.paths import DEMO_DEV, DEMO_TRAIN

QUICK = ["--dev", DEMO_DEV, "--size", "small", "--threads", 1, "--set", "tokenizer=false"]


def tree(*words):
    """Each word is its form, head and label."""
    rows = (
        f"{i}\t{w}\t_\tX\t_\t_\t{h}\t{label}\t_\t_\n" for i, (w, h, label) in enumerate(words, 1)
    )
    return "".join(rows) + "\n"


# Nothing but the words tells these apart, and the treebank has none of them.
NEW = tree(("zub", 0, "root"), ("kel", 1, "obj")) + tree(("kel", 2, "nsubj"), ("zub", 0, "root"))


@pytest.fixture
def teach(cli, tmp_path):
    def run(silver, *flags):
        if isinstance(silver, str):
            (path := tmp_path / "silver.conllu").write_text(silver, "utf-8")
        else:
            path = silver
        return cli("train", DEMO_TRAIN, "--silver", path, "-o", tmp_path / "m.nmst", *QUICK, *flags)

    return run


def test_the_model_learns_silver_words_and_trees_but_not_their_labels(teach, cli, tmp_path):
    result = teach(NEW * 60 + tree(("zub", 0, "root"), ("zub", 1, "foreign")) * 10, "--epochs", 25)
    assert "4% of the silver words have a label that TRAIN lacks" in result.stderr
    model = tmp_path / "m.nmst"
    trees = nmst.load(model).parse([["zub", "kel"], ["kel", "zub"]])
    assert [[word["head"] for word in words] for words in trees] == [[0, 1], [2, 0]]
    assert "foreign" not in Bundle.load(model).model.labels.vocab.strings.to_list()
    assert "130 sentences, 260 words" in cli("info", model).stdout


def test_the_vocabulary_grows_by_the_commonest_words_within_a_bound(teach, tmp_path, monkeypatch):
    def rows(silver):
        assert teach(silver, "--epochs", 1).exit_code == 0
        return len(Bundle.load(tmp_path / "m.nmst").model.params["words"].value)

    # Compression would leave out the rows that round to zero.
    monkeypatch.setattr("nmst.models.joint.model.Joint.compressed", lambda model, _: model)
    many = "".join(tree((f"word{number}", 0, "root")) for number in range(50))
    rare = rows(many)
    assert rows(many * 3) - rare == 50
    monkeypatch.setattr("nmst.models.joint.encoders.lstm._SILVER_ROWS", 7)
    assert rows(many * 3) - rare == 7


def test_bad_sentences_are_skipped_named_and_counted(teach):
    bad = [
        word_line(1, head=1) + "\n",
        word_line(1, head=0) + word_line(2, head=0) + "\n",
        "1\tfive\tcolumns\tonly\t_\n\n",
        tree(("open", "_", "_")),
        chain_sentence(1001),
    ]
    result = teach(NEW + "".join(bad) + NEW, "--epochs", 1)
    assert result.exit_code == 0
    assert "silver: 4 sentences, 8 words; 5 skipped" in result.stderr
    assert "silver.conllu:7: word 1 is its own head" in result.stderr


@pytest.mark.parametrize("low", ["0.599", "0.0001", "9.999e-05", "7e-12", "0"])
@pytest.mark.parametrize("high", ["0.600", "1"])
def test_an_arc_that_the_teacher_doubts_is_left_open(tmp_path, low, high):
    rows = [
        f"{i}\tw\t_\tX\t_\t_\t{i - 1}\tobj\t_\t{misc}\n"
        for i, misc in enumerate(["_", f"HeadProb={low}|LabelProb=1e-05", f"HeadProb={high}"], 1)
    ]
    (path := tmp_path / "silver.conllu").write_text("".join(rows) + "\n")
    gold = Corpus([read_bytes(DEMO_TRAIN.read_bytes())])
    read = read_silver([path], gold).read(np.arange(1))
    assert read.column("head").to_list() == ["0", "_", "2"]
    assert read.column("deprel").to_list() == ["obj", "_", "obj"]


def test_only_the_best_of_several_parses_is_learned(cli, tiny_model, tmp_path):
    path = tmp_path / "silver.conllu"
    cli("parse", DEMO_DEV, "-m", tiny_model("joint"), "--kbest", 3, "-o", path)
    assert "# rank = 3" in path.read_text("utf-8")
    gold = Corpus([read_bytes(DEMO_TRAIN.read_bytes())])
    assert len(read_silver([path], gold)) == len(read_bytes(DEMO_DEV.read_bytes()))


def test_silver_is_utf8_whatever_the_encoding_of_the_treebank(cli, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "nmst.training.start._with_silver",
        lambda model, silver: seen.append(silver.read().column("form").to_list()) or model,
    )
    (gold := tmp_path / "gold.conllu").write_text(tree(("über", 0, "root")), "latin-1")
    (silver := tmp_path / "silver.conllu").write_text(tree(("für", 0, "root")), "utf-8")
    flags = ["--encoding", "latin-1", "--epochs", 1, *QUICK[2:], "-o", tmp_path / "m"]
    assert cli("train", gold, "--silver", silver, *flags).exit_code == 0
    assert seen == [["für"]]


def test_silver_with_no_usable_tree_is_an_error(teach, tmp_path):
    result = teach("Plain text, and no tree.\n")
    assert result.exit_code == 1
    assert "no usable tree" in result.stderr
    assert not (tmp_path / "m.nmst").exists()


def test_a_folder_of_compressed_files_gives_the_model_of_one_file(teach, tmp_path):
    teach(NEW * 6, "--epochs", 2)
    expected, folder = (tmp_path / "m.nmst").read_bytes(), tmp_path / "folder"
    (folder / "deep").mkdir(parents=True)
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "a.conllu").write_text(NEW * 2)
    (folder / "deep" / "b.txt.conllu.gz").write_bytes(gzip.compress(NEW.encode() * 4))
    assert teach(folder, "--epochs", 2).exit_code == 0
    assert (tmp_path / "m.nmst").read_bytes() == expected


def test_no_silver_file_is_written_over(cli, tmp_path):
    (path := tmp_path / "a.conllu").write_text(NEW)
    for silver in (path, tmp_path):
        assert cli("train", DEMO_TRAIN, "--silver", silver, "-o", path).exit_code == 2
    assert path.read_text() == NEW


def test_transition_parsers_refuse_it(cli, tmp_path):
    flags = ["--arch", "linear", "--silver", DEMO_DEV, "-o", tmp_path / "m"]
    assert "needs an MST model" in cli("train", DEMO_TRAIN, *flags).stderr


def test_a_run_that_stops_within_a_window_goes_on_to_the_same_model(teach, tmp_path, monkeypatch):
    monkeypatch.setattr("nmst.training.sampler.WINDOW_WORDS", 300)
    monkeypatch.setattr("nmst.training.loop._SAVE_SECONDS", -1)
    flags, save, steps = (
        ["--epochs", 2, "--set", "batch_words=100"],
        Checkpoint.save,
        iter(range(5)),
    )
    teach(NEW * 100, *flags)
    expected = (tmp_path / "m.nmst").read_bytes()

    def save_and_stop(checkpoint):
        save(checkpoint)
        if next(steps, None) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    assert teach(NEW * 100, *flags).exit_code
    assert "silver data" in teach(NEW * 99 + NEW.replace("obj", "obl"), *flags, "--resume").stderr
    assert "after epoch 0 and 4 steps" in teach(NEW * 100, *flags, "--resume").stderr
    assert (tmp_path / "m.nmst").read_bytes() == expected


def test_an_epoch_repeats_the_treebank_and_the_last_closes_on_it():
    gold, silver = (Corpus([read_bytes(NEW.encode() * copies)]) for copies in (5, 85))
    sampler = EpochSampler(gold, silver, epochs=2, batch_words=1)
    first, last = (sampler.order(epoch, np.random.default_rng(0)).tolist() for epoch in (0, 1))
    expected = Counter(range(180)) + Counter([*range(10)] * 2)
    assert Counter(first) == Counter(last) == expected
    assert (sampler.batch_count, sampler.word_count) == (200, 400)
    assert sorted(last[-10:]) == [*range(10)] != sorted(first[-10:])
