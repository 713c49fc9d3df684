import re
import statistics

import numpy as np
import pytest

from nmst.bundles.bundle import Bundle
from nmst.training.checkpoint import Checkpoint
from nmst.training.dev import Tally
from nmst.training.folds import split_folds
from nmst.training.loop import Trainer
from tests.paths import DEMO_DEV, DEMO_TRAIN

QUICK = ["--size", "small", "--epochs", 2, "--threads", 1, "--set", "tokenizer=false"]
DEMO = DEMO_TRAIN.read_text("utf-8")


@pytest.fixture
def model(tmp_path):
    return tmp_path / "m.nmst"


@pytest.fixture
def train(cli, model):
    return lambda *flags, text=DEMO: cli("train", "-", "-o", model, *QUICK, *flags, stdin=text)


@pytest.fixture
def runs(monkeypatch):
    """For each run: the sentences that it could learn from, and those that picked its epoch."""
    seen, start = [], Trainer.__init__

    def texts(sentences):
        return (
            set()
            if sentences is None
            else {sentences.comments.text(s) for s in range(len(sentences))}
        )

    def record(self, model, data, *rest):
        seen.append((texts(data.train.read()), texts(data.dev)))
        start(self, model, data, *rest)

    monkeypatch.setattr(Trainer, "__init__", record)
    return seen


def test_a_tiny_treebank_is_scored_by_a_trial_and_then_learned_whole(cli, train, model, runs):
    log = train().stderr
    assert [(len(learned), len(dev)) for learned, dev in runs] == [(37, 0), (46, 0)]
    report = r"9 sentences, \d+ words that a trial run did not learn from; 95% interval of LAS"
    assert re.search(report, log)
    assert re.search(report, " ".join(cli("info", model).stdout.split()))
    assert "--init from a related built-in language" in log
    assert list(model.parent.iterdir()) == [model]


def test_a_broken_final_run_does_not_repeat_the_trial(train, model, monkeypatch):
    train()
    expected, save, saves = model.read_bytes(), Checkpoint.save, iter(range(1, 9))

    def save_then_stop(checkpoint):
        save(checkpoint)
        if next(saves) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    assert train().exit_code
    assert train("--resume").stderr.count("ETA") == 1
    assert model.read_bytes() == expected


def test_with_too_few_sentences_the_score_is_called_what_it_is(train):
    log = train(text="\n\n".join(DEMO.split("\n\n")[:5]) + "\n\n").stderr
    assert "of the training data itself" in log
    assert "interval" not in log


def test_a_dev_file_that_repeats_the_training_data_is_refused(train, model, tmp_path):
    (dev := tmp_path / "dev.conllu").write_text(DEMO_DEV.read_text("utf-8") + DEMO, "utf-8")
    result = train("--dev", dev)
    assert result.exit_code == 1
    assert re.search(r"dev.conllu:\d+: 46 of its \d+ sentences are in the training", result.stderr)
    assert not model.exists()
    dev.write_text(DEMO_DEV.read_text("utf-8") + DEMO.split("\n\n")[0] + "\n\n", "utf-8")
    assert train("--dev", dev).exit_code == 0


def test_folds_test_each_sentence_once_and_print_their_mean(train, model, runs):
    *lines, mean = train("--folds", 3).stdout.splitlines()
    *folds, (everything, _) = runs
    assert len(everything) == 46
    assert not any(dev for _, dev in runs)
    tested = [text for learned, _ in folds for text in everything - learned]
    assert sorted(tested) == sorted(everything)
    scores = [float(re.search(r"LAS (\S+)", line)[1]) for line in lines]
    assert len(scores) == 3
    assert f"LAS {statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}" in mean
    assert Bundle.load(model).record["dev_set"]["words"] == 364


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--folds", 47], "there are 46 trees"), (["--folds", 2, "-o", "-"], "needs a file")],
)
def test_impossible_folds_are_refused(train, flags, message):
    result = train(*flags)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(("count", "k"), [(2, 2), (11, 5), (46, 3), (1003, 10)])
def test_folds_are_a_partition_into_similar_parts(count, k):
    folds = split_folds(count, k)
    assert sorted(np.concatenate(folds)) == list(range(count))
    assert max(map(len, folds)) - min(map(len, folds)) <= 1


@pytest.mark.parametrize("sentences", [8, 30, 300])
def test_the_interval_covers_the_true_score_95_times_in_100(sentences):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        words = rng.integers(5, 30, sentences)
        right = rng.binomial(words, rng.beta(7, 3, sentences))  # some sentences are harder
        tally = Tally({"LAS": np.column_stack([right, words])})
        covered.append(abs(tally.scores()["LAS"] - 70) <= tally.summary()["margin"])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_a_mistyped_label_gets_a_warning(train):
    log = train("--dev", DEMO_DEV, text=DEMO.replace("\tnsubj\t", "\tnsbuj\t", 1)).stderr
    assert "nsbuj is used once; expected nsubj" in log
