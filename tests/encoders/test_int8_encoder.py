"""The int8 path of a pretrained encoder against the float one, and models that use it."""

import json
import pickle
import shutil
import sys

import numpy as np
import pytest

import nmst
from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.core.arrays import offsets_of
from nmst.core.state import State
from nmst.formats.conll.reader import read_bytes
from nmst.nn.simd.attention import Attention
from nmst.nn.transformer import attention
from nmst.training.checkpoint import Checkpoint
from tests.brute_force import is_tree
from tests.columns import chain_sentence, word_rows
from tests.encoders.tiny import FOLDER, NARROW, built
from tests.paths import CLEAN, DEMO_DEV, DEMO_TEST, DEMO_TRAIN

DEMO = read_bytes(DEMO_TRAIN.read_bytes())
QUICK = [f"--set={key}={value}" for key, value in (NARROW | {"tokenizer": False}).items()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its encoder's folder is gone, since parsing must need only the model file."""
    folder = tmp_path_factory.mktemp("encoder")
    encoder, path = shutil.copytree(FOLDER / "roberta", folder / "tiny"), folder / "m.nmst"
    settings = {"encoder_rate": 0.01, "learning_rate": 0.01, "dropout": 0, "encoder_dropout": 0}
    settings |= {"frozen_layers": 1, "batch_words": 100, "early_share": 1}  # the last epoch
    options = {"dev": DEMO_DEV, "epochs": 40, "threads": 1, "settings": settings}
    scores = nmst.train(DEMO_TRAIN, path, encoder=encoder, **options)
    shutil.rmtree(encoder)
    return path, scores


@pytest.mark.parametrize(("heads", "size"), [(3, 8), (2, 64), (4, 8), (2, 26)])
def test_attention_equals_numpy(heads, size):
    offsets = offsets_of(np.array([3, 16, 37, 4, 17]))
    QKV = 2 * np.random.default_rng(0).standard_normal((offsets[-1], 3 * heads * size), np.float32)
    quantised = Attention(len(QKV), heads * size, heads, offsets)
    quantised.inputs[: len(QKV), : QKV.shape[1]] = QKV
    quantised.run()
    expected, _ = attention(QKV, offsets, heads)
    np.testing.assert_allclose(quantised.outputs[:, : heads * size], expected, atol=2e-3)


@pytest.mark.parametrize("frozen", [0, 1, 2])
def test_the_int8_path_follows_the_float_path_despite_a_huge_channel(frozen):
    model, rng = built(FOLDER / "bert", frozen_layers=frozen), np.random.default_rng(0)
    for name in ("shapes", "roles"):
        model.params[name].value += rng.normal(0, 0.3, model.params[name].value.shape)
    if not frozen:
        model.params["layer0.mix_shift"].value[5] += 40
    batch = model.encode(DEMO, gold=False)
    quantised, plain = model.predictor().score(batch), model.reference_predictor().score(batch)
    is_arc = np.concatenate([1 - np.eye(n) * (np.arange(n) > 0) for n in DEMO.lengths + 1], None)
    is_arc *= np.concatenate([np.arange(n).repeat(n) > 0 for n in DEMO.lengths + 1])
    assert (quantised.arcs - plain.arcs)[is_arc > 0].std() < 0.06 * plain.arcs[is_arc > 0].std()


def test_the_file_holds_all_and_scores_what_training_did(cli, trained):
    path, scores = trained

    def saved_scores(gold):
        parsed = cli("parse", gold, "-m", path, "--retag").stdout_bytes
        return json.loads(cli("eval", gold, "-", "--json", stdin=parsed).stdout)

    learned = saved_scores(DEMO_TRAIN)
    assert min(learned["LAS"], learned["UPOS"], learned["Lemmas"]) > 90, learned
    assert saved_scores(DEMO_DEV)["LAS"] == pytest.approx(scores["LAS"], abs=2)
    assert f"format {archive.FORMAT_VERSION}" in cli("info", path).stdout


def test_scores_have_the_same_bits_in_any_batch(trained):
    model = Bundle.load(trained[0]).model
    predictor = model.predictor()

    def arcs(chosen):
        return predictor.score(model.encode(DEMO.select(np.array(chosen)), gold=False)).arcs

    alone = np.concatenate([arcs([i]) for i in range(len(DEMO))])
    assert arcs(range(len(DEMO))).tobytes() == alone.tobytes()


def test_text_alternatives_and_pickles_work(trained):
    parser = pickle.loads(pickle.dumps(nmst.load(trained[0])))
    first, second = parser.parse("The ferry left <s> at six.", format="tokens", kbest=2)
    assert [word["head"] for word in first] != [word["head"] for word in second]
    (tree,) = parser.parse("The ferry left at six.", confidence=True)
    assert tree[-1]["form"] == "."
    assert all(0 < float(word["misc"]["HeadProb"]) <= 1 for word in tree)


def test_the_longest_sentence_gives_a_tree(cli, trained):
    (rows,) = word_rows(cli("parse", "-m", trained[0], stdin=chain_sentence(5000)).stdout)
    assert is_tree([-1, *(int(row[6]) for row in rows)], single_root=True)
    assert len(rows) == 5000


def test_fine_tuning_starts_from_the_saved_weights(cli, trained, tmp_path):
    still = {"learning_rate": 1e-9, "encoder_rate": 1e-9}
    options = {"init": trained[0], "dev": DEMO_DEV, "epochs": 1, "threads": 1}
    scores = nmst.train(DEMO_TRAIN, tmp_path / "m.nmst", settings=still, **options)
    assert scores["LAS"] == pytest.approx(trained[1]["LAS"], abs=2)
    result = cli("train", CLEAN, "--init", trained[0], "--encoder", "other", "-o", tmp_path / "x")
    assert (result.exit_code, "encoder is fixed" in result.stderr) == (2, True)


def test_a_run_resumes_within_an_epoch_to_the_same_bytes(cli, tmp_path, monkeypatch):
    path, save = tmp_path / "m.nmst", Checkpoint.save
    command = ["train", DEMO_TRAIN, "--encoder", FOLDER / "bert", "-o", path, "--epochs", 2, *QUICK]
    command += ["--dev", DEMO_DEV]
    monkeypatch.setattr("nmst.training.progress._ESTIMATE_SECONDS", 0)
    assert cli(*command).stderr.count("at this pace, training has") == 1
    whole = path.read_bytes()

    def save_then_stop(self):
        save(self)
        if (self._trainer.progress.epoch, self._trainer.progress.step) == (1, 3):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("nmst.training.loop._SAVE_SECONDS", -1)
        patch.setattr(Checkpoint, "save", save_then_stop)
        assert cli(*command).exit_code == 1
    assert "resuming after epoch 1 and 3 steps" in cli(*command, "--resume").stderr
    assert path.read_bytes() == whole


def test_a_sound_file_with_any_array_of_the_encoder_cut_is_refused(trained, tmp_path):
    state, path = archive.load(trained[0], "model", lambda s: s), tmp_path / "m.nmst"
    names = [name for name in state.arrays if ".transformer." in name and "layer0" not in name]
    assert len(names) > 20
    for name in names:
        cut = {name: state.arrays[name][..., :-1]}
        path.write_bytes(archive.to_bytes("model", State(state.meta, state.arrays | cut)))
        with pytest.raises(nmst.InputError, match="damaged"):
            nmst.load(path)


def test_parsing_without_the_library_says_what_to_install(cli, trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "needs the hub extra" in cli("parse", DEMO_TEST, "-m", trained[0]).stderr


@pytest.mark.parametrize(
    ("config", "gone", "flags", "message"),
    [
        ({"model_type": "gpt2"}, None, [], "a gpt2 model cannot be an encoder"),
        ({"hidden_act": "relu"}, None, [], "has hidden_act relu"),
        ({"position_embedding_type": "relative_key"}, None, [], "relative_key"),
        ({"intermediate_size": 48}, None, [], "does not have the size that config.json gives"),
        ({"num_attention_heads": 5}, None, [], "damaged: no transformer has"),
        ({"num_hidden_layers": 3}, None, [], "no tensor named layer.2"),
        ({}, "model.safetensors", [], "pytorch_model.bin are not read"),
        ({}, "tokenizer.json", [], "no tokenizer.json"),
        ({}, "config.json", [], "no model here"),
        ({}, None, ["--set", "layers=3"], "layers must be 2 at most"),
        ({}, None, ["--set", "frozen_layers=3"], "frozen_layers must be 2 at most"),
        ({}, None, ["--size", "large"], "no setting 'size'"),
        ({}, None, ["--arch", "linear"], "no setting 'encoder'"),
        ({}, None, ["--vectors", FOLDER.parent / "inputs/vectors/glove.txt"], "has no use"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, tmp_path, config, gone, flags, message):
    folder = shutil.copytree(FOLDER / "bert", tmp_path / "encoder")
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(settings | config))
    if gone:
        (folder / gone).unlink()
    result = cli("train", CLEAN, "--encoder", folder, "-o", tmp_path / "m.nmst", *flags)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
