import os
import signal

import numpy as np
import pytest

import nmst
from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.errors import InputError, UsageError
from nmst.models.edge_mlp.config import EdgeConfig
from nmst.models.joint.config import JointConfig
from nmst.models.joint.model import Joint
from nmst.training.checkpoint import Checkpoint
from nmst.training.dev import DevSet, Tally
from nmst.training.loop import Trainer
from tests.columns import chain_sentence, without, word_line, word_rows
from tests.paths import CLEAN, DEMO_DEV, DEMO_TRAIN, INPUTS

QUICK = ["--size", "small", "--epochs", "3", "--set", "tokenizer=false"]
DEMO = DEMO_TRAIN.read_text("utf-8")


@pytest.fixture
def uncompressed(monkeypatch):
    """For tests that read the trained weights from a model's file."""
    monkeypatch.setattr(Joint, "compressed", lambda model, coarseness: model)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "m.nmst"


@pytest.fixture
def train(cli, model):
    def run(*flags, text=DEMO, dev=("--dev", DEMO_DEV)):
        return cli("train", "-", "-o", model, *QUICK, *dev, *flags, stdin=text)

    return run


@pytest.fixture
def falling_scores(monkeypatch):
    falling = iter(range(90, 0, -1))
    monkeypatch.setattr(
        DevSet, "tally", lambda *_: Tally({"LAS": np.array([[next(falling), 100]])})
    )


def test_a_seed_and_a_thread_count_give_one_model(train, model):
    def trained(seed):
        result = train("--seed", seed, "--threads", 2, "--set", "batch_words=400")
        assert result.exit_code == 0
        return model.read_bytes()

    assert trained(1) == trained(1) != trained(2)


@pytest.mark.parametrize(
    ("arch", "Config", "several"),
    [("edge-mlp", EdgeConfig, 2), ("joint", JointConfig, 2), ("joint", JointConfig, 4)],
)
@pytest.mark.usefixtures("uncompressed")
def test_several_threads_learn_what_one_does(model, arch, Config, several):
    settings = {"batch_words": 400, "optimizer": "sgd", "learning_rate": 0.5}
    settings |= {key: 0 for key in vars(Config()) if "dropout" in key}
    if arch == "joint":
        settings |= {"size": "small", "tokenizer": False}
    weights = []
    for threads in (1, several):
        nmst.train(
            DEMO_TRAIN, model, dev=DEMO_DEV, arch=arch, epochs=2, threads=threads, settings=settings
        )
        weights.append(Bundle.load(model).model.params)
    for name, param in weights[0].items():
        assert param.value == pytest.approx(weights[1][name].value, abs=5e-3)


@pytest.mark.parametrize("arch", ["joint", "edge-mlp", "combined"])
@pytest.mark.usefixtures("uncompressed")
def test_data_that_is_streamed_gives_the_weights_of_data_held_whole(model, arch, monkeypatch):
    def weights():
        settings = {"size": "small", "tokenizer": False, "variation": 0} if arch == "joint" else {}
        if arch == "combined":  # it draws for each word type, in the order of their first use
            settings = {"rare_word_count": 0}
        nmst.train(
            DEMO_TRAIN, model, dev=DEMO_DEV, arch=arch, epochs=2, threads=1, settings=settings
        )
        return Bundle.load(model).model.params

    whole = weights()
    for module in ("training.sampler", "formats.conll.corpus"):
        monkeypatch.setattr(f"nmst.{module}.WINDOW_WORDS", 120)
    for name, param in weights().items():
        assert param.value == pytest.approx(whole[name].value, abs=0.01 * (arch == "combined")), (
            name
        )


def test_logs_each_epoch_and_keeps_the_best(train, model):
    flags = ["--set", "learning_rate=0.05", "--set", "density=1"]
    log = train("--epochs", 6, *flags).stderr
    scores = [float(line.split("LAS ")[1].split()[0]) for line in log.split("\n") if "ETA" in line]
    record = Bundle.load(model).record
    assert len(scores) == 6
    assert record["dev"]["LAS"] == scores[record["epoch"] - 1] == max(scores[3:])
    assert record["files"] == [{"name": "<stdin>", "sentences": 46, "words": 364}]


def pruned_weights(path):
    model = Bundle.load(path).model
    return np.concatenate([model.params[name].value for name in model.prunable()], axis=None)


@pytest.mark.usefixtures("uncompressed")
def test_no_epoch_is_kept_before_pruning_ends(train, model, falling_scores):
    train("--epochs", 10, "--set", "density=0.25")
    assert Bundle.load(model).record["epoch"] == 6
    assert (pruned_weights(model) != 0).mean() == pytest.approx(0.25, abs=0.002)


def test_the_pruning_mask_ends_with_training(train, falling_scores, monkeypatch):
    trained, run = [], Trainer.run
    monkeypatch.setattr(
        Trainer, "run", lambda self, *args: trained.append(self) or run(self, *args)
    )
    train("--set", "density=0.25", "--set", "early_share=0")
    (trainer,) = trained
    assert trainer.progress.best_epoch == 1
    assert all(param.kept is None for param in trainer.model.params.values())


@pytest.mark.parametrize(("arch", "kept"), [("joint", 6), ("edge-mlp", 1)])
def test_an_lstm_keeps_no_early_epoch_even_unpruned(model, falling_scores, arch, kept):
    settings = {"density": 1, "size": "small", "tokenizer": False} if arch == "joint" else {}
    nmst.train(DEMO_TRAIN, model, dev=DEMO_DEV, arch=arch, epochs=10, settings=settings)
    assert Bundle.load(model).record["epoch"] == kept


def test_fine_tuning_without_tags_neither_prunes_nor_fills_in(tiny_model, model, tmp_path):
    # The tagger's weights get no gradient here, and so look worthless.
    data = tmp_path / "untagged.conllu"
    data.write_text(without(DEMO, {3, 4, 5}), "utf-8")
    nmst.train(data, model, init=tiny_model("joint"), epochs=2)
    old, new = (
        pruned_weights(path).reshape(-1, 32).any(axis=1) for path in (tiny_model("joint"), model)
    )
    assert old.mean() < 0.6
    np.testing.assert_array_equal(new, old)


def test_the_tokenizer_and_lemmas_do_not_depend_on_the_threads(train, model):
    def learned(threads):
        train("--threads", threads, "--epochs", 1, "--set", "tokenizer=true")
        bundle = Bundle.load(model)
        return [archive.to_bytes("part", p.state()) for p in (bundle.tokenizer, bundle.lemmatizer)]

    assert learned(1) == learned(2)


def test_a_failed_run_does_not_wait_for_its_tokenizer(train, monkeypatch):
    monkeypatch.setattr("nmst.words.tokenizer.training.recipe._MIN_STEPS", 20_000)
    monkeypatch.setattr("nmst.words.tokenizer.training.recipe._MAX_STEPS", 20_000)
    result = train("--threads", 2, "--set", "tokenizer=true", "--set", "learning_rate=1e30")
    assert "not finite" in result.stderr
    assert "tokenizer:" not in result.stderr


def test_without_dev_a_share_of_a_larger_treebank_picks_the_epoch(train, model, monkeypatch):
    monkeypatch.setattr("nmst.training.data._TINY_WORDS", 300)
    log = train(dev=()).stderr
    assert "set aside 2 of 46 sentences to pick an epoch" in log
    assert log.count("training joint on") == log.count("training joint on 44 sentences") == 1


def test_lists_the_first_twenty_bad_sentences_and_counts_all(train, model):
    result = train(text=(word_line(1, head=1) + "\n" + word_line(2) + "\n") * 15 + DEMO)
    lines = result.stderr.splitlines()
    assert result.exit_code == 1
    assert [line.split(":")[1] for line in lines[:20]] == [str(n) for n in range(1, 41, 2)]
    assert lines[20:] == ["30 bad sentences; the first 20 are listed"]
    assert not os.listdir(model.parent)


def test_leaves_out_huge_sentences(train):
    assert "left out 1 sentence(s) of over 1,000" in train(text=chain_sentence(1001) + DEMO).stderr


@pytest.mark.parametrize(
    ("blank", "filled"), [({4, 5}, [2, 3]), ({2, 3, 4, 5}, []), ({3}, [2, 4, 5])]
)
def test_fills_only_the_columns_that_training_had(cli, train, model, blank, filled):
    assert train(text=without(DEMO, blank)).exit_code == 0
    parsed = cli("parse", "-m", model, stdin=without(DEMO, {2, 3, 4, 5})).stdout
    rows = [row for sentence in word_rows(parsed) for row in sentence]
    assert [i for i in (2, 3, 4, 5) if any(row[i] != "_" for row in rows)] == filled


def test_copes_with_thousands_of_feats_and_a_new_dev_label(train, model, tmp_path):
    lines = [word_line(1).replace("_\t0", f"A={i % 60}|B={i // 60}\t0") for i in range(3000)]
    dev = tmp_path / "dev.conllu"
    dev.write_text(word_line(1) + word_line(2).replace("dep", "novel") + word_line(3))
    result = train("--dev", dev, "--epochs", 1, text="\n".join([*lines, chain_sentence(2)]))
    assert result.exit_code == 0
    assert len(Bundle.load(model).model.tagset) == 3001


def test_a_treebank_with_several_roots_may_give_several(train, model):
    assert train(text=(INPUTS / "special" / "multi-root.conll").read_text()).exit_code == 0
    assert not Bundle.load(model).model.labels.single_root


def test_a_stray_second_root_is_named_and_the_rule_stays(train, model):
    stray = "# sent_id = odd\n" + word_line(1) + word_line(2, head=0) + "\n"
    log = train(text=stray + DEMO).stderr
    assert "<stdin>:3: a second root in sentence 'odd'" in log
    assert "training joint on 46 sentences" in log
    assert Bundle.load(model).model.labels.single_root
    assert "9 of 55 sentences have several roots, so" in train(text=DEMO + stray * 9).stderr
    assert not Bundle.load(model).model.labels.single_root


def test_counts_the_gaps_of_partial_trees(train):
    text = (INPUTS / "special" / "partial-heads.conllu").read_text("utf-8")
    assert "of 17 words, 2 have no HEAD" in train(text=text).stderr


def test_divergence_writes_no_model(train, model):
    model.write_text("older")
    result = train("--set", "learning_rate=1e30")
    assert result.exit_code == 1
    assert "not finite" in result.stderr
    assert model.read_text() == "older"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "colour=red"], "no setting 'colour'; it has arc_width, batch_words"),
        (["--set", "units=many"], "units must be a whole number"),
        (["--set", "units=0"], "units must be above 0"),
        (["--set", "units=1000000"], "units must be 4,096 at most"),
        (["--set", "layers=99999"], "layers must be 64 at most"),
        (["--set", f"warmup_steps={10**400}"], "warmup_steps must be 1,000,000,000 at most"),
        (["--set", "epochs=2"], "--epochs 3 and --set epochs=2 disagree"),
        (["--set", "size=large"], "--size small and --set size=large disagree"),
        (["--use-tags", "--set", "use_tags=no"], "--use-tags and --set use_tags=false disagree"),
        (["--set", "dropout=1"], "dropout must be below 1"),
        (["--set", "density=0"], "density must be above 0"),
        (["--set", "density=40"], "density must be 1 at most"),
        (["--set", "learning_rate=nan"], "must be a finite number"),
        (["--set", "loss=other"], "loss must be one of tree, hinge"),
        (["--arch", "edge-mlp"], "no setting 'size'"),
    ],
)
def test_bad_settings_are_usage_errors(train, flags, message):
    result = train(*flags)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.fixture
def break_after(monkeypatch):
    def arrange(epoch):
        save = Checkpoint.save

        def save_then_stop(self):
            save(self)
            if self._trainer.progress.epoch == epoch:
                monkeypatch.undo()
                raise KeyboardInterrupt

        monkeypatch.setattr(Checkpoint, "save", save_then_stop)

    return arrange


@pytest.mark.parametrize("epoch", [1, 4, 5])
def test_a_resumed_run_ends_with_the_same_model(train, model, break_after, epoch):
    flags = ["--epochs", 5, "--set", "learning_rate=0.1"]  # so high that the best epoch is early
    train(*flags)
    whole = model.read_bytes()
    model.unlink()
    break_after(epoch)
    assert train(*flags).exit_code == 1
    assert os.listdir(model.parent) == ["m.nmst.checkpoint"]
    assert f"resuming after epoch {epoch}" in train(*flags, "--resume").stderr
    assert model.read_bytes() == whole
    assert os.listdir(model.parent) == ["m.nmst"]


def test_resumes_after_kill_9(cli, spawn, model):
    command = [
        "train",
        DEMO_TRAIN,
        "--dev",
        DEMO_DEV,
        "-o",
        model,
        *QUICK,
        "--epochs",
        12,
        "--threads",
        1,
    ]
    cli(*command)
    whole = model.read_bytes()
    model.write_text("older")
    process = spawn(*command)
    assert any(line.startswith(b"epoch 2/") for line in process.stderr)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert model.read_text() == "older"
    assert "resuming" in cli(*command, "--resume").stderr
    assert model.read_bytes() == whole


@pytest.mark.parametrize(
    ("flags", "text", "difference"),
    [
        (["--set", "dropout=0.1"], DEMO, "dropout"),
        ([], DEMO.replace("obj", "iobj"), "training data"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused(train, break_after, flags, text, difference):
    break_after(1)
    train()
    result = train("--resume", *flags, text=text)
    assert result.exit_code == 1
    assert f"differs in: {difference}" in result.stderr


@pytest.mark.parametrize("arch", ["joint", "edge-mlp"])
def test_fine_tuning_adds_words_tags_and_labels(cli, tiny_model, tmp_path, model, arch):
    data = tmp_path / "new.conllu"
    text = (CLEAN.read_text("utf-8") + DEMO).replace("\tnsubj\t", "\tdoer\t")
    data.write_text(text.replace("\tVERB\t", "\tACT\t"), "utf-8")
    settings = {"learning_rate": 0.01}
    nmst.train(data, model, init=tiny_model(arch), epochs=15, settings=settings)
    parsed = cli("parse", data, "-m", model, *["--retag"] * (arch == "joint")).stdout
    assert "\tdoer\t" in parsed
    assert "\tACT\t" in parsed
    old, new = Bundle.load(tiny_model(arch)), Bundle.load(model)
    assert len(new.words) > len(old.words)
    assert [file["name"] for file in new.record["files"]] == ["train.conllu", "new.conllu"]
    assert (new.tokenizer is None) == (old.tokenizer is None)


@pytest.mark.parametrize("record", [{}, {"files": 3}])
def test_a_damaged_record_is_refused_before_fine_tuning(tiny_model, model, tmp_path, record):
    state = archive.load(tiny_model("edge-mlp"), "model", lambda state: state)
    state.meta["record"] = record
    (tmp_path / "old.nmst").write_bytes(archive.to_bytes("model", state))
    with pytest.raises(InputError, match="damaged"):
        nmst.train(CLEAN, model, init=tmp_path / "old.nmst")


@pytest.mark.parametrize("change", [{"size": "large"}, {"arch": "linear"}, {"vectors": CLEAN}])
def test_fine_tuning_cannot_change_the_network(tiny_model, model, change):
    with pytest.raises(UsageError, match="--init model"):
        nmst.train(CLEAN, model, init=tiny_model("joint"), **change)
