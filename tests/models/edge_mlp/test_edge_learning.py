"""Gradients, training, growing and saving."""

from dataclasses import replace

import numpy as np
import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.embeddings.files import read_vectors
from nmst.errors import UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.models.edge_mlp import edges
from nmst.models.edge_mlp.config import EdgeConfig
from nmst.models.edge_mlp.model import EdgeMLP
from nmst.models.edge_mlp.scorers import sparsified
from nmst.nn.losses import cross_entropy
from nmst.trees.losses import tree_loss
from tests.gradcheck import assert_gradient, assert_model_gradients
from tests.models.edge_mlp.examples import demo, edited, random_vectors, scores, small_model
from tests.paths import DEMO_TRAIN, INPUTS


@pytest.mark.parametrize("loss", ["tree", "hinge"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"layers": 2}, {"use_tags": False}, {"use_lemmas": False}, {"clip_scores": 0.3}],
    ids=str,
)
def test_gradients(settings, loss, monkeypatch):
    monkeypatch.setattr(edges, "_BLOCK", 50)
    model = small_model(vectors=random_vectors(), loss=loss, **settings)
    assert_model_gradients(model, model.encode(demo(2), gold=True), samples=4)


@pytest.mark.parametrize("loss", ["tree", "hinge"])
def test_gradients_of_the_linear_scorer(loss):
    model = small_model(vectors=random_vectors(), layers=0, loss=loss)
    model.params = {name: type(p)(p.value.astype(float)) for name, p in model.params.items()}
    batch = model.encode(demo(2), gold=True)

    def total():
        return model.backprop(batch, np.random.default_rng(1))

    total()
    for name, grad in [(name, param.grad.copy()) for name, param in model.params.items()]:
        if name.startswith("arc_dependent"):  # every tree holds each dependent once
            assert np.abs(grad).max() < 1e-8
        else:
            assert_gradient(total, model.params[name].value, grad, samples=4)


def test_thinned_gradients_are_sparse_and_right_on_average():
    values = np.float32([-0.9, -0.004, 0, 0.001, 0.005, 0.3])
    draws = sparsified(np.tile(values, 100_000), np.random.default_rng(0)).reshape(-1, len(values))
    np.testing.assert_allclose(draws.mean(axis=0, dtype=float), values, rtol=0.05)
    assert (draws[:, [0, 2, 5]] == values[[0, 2, 5]]).all()
    assert np.count_nonzero(draws[:, 3]) < len(draws) / 10


@pytest.mark.parametrize("loss", ["tree", "hinge"])
def test_gradients_of_partial_trees(loss):
    model = small_model(loss=loss, use_position=False)
    partial = edited(edited(demo(3), "head", "_", step=3), "deprel", "_", step=4)
    assert_model_gradients(model, model.encode(partial, gold=True), samples=4)


def test_a_batch_with_no_annotation_teaches_nothing():
    model = small_model()
    batch = model.encode(edited(demo(3), "head", "_"), gold=True)
    assert model.backprop(batch, np.random.default_rng(0)) == pytest.approx(0, abs=1e-4)
    assert max(np.abs(param.grad).max() for param in model.params.values()) < 1e-5


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_training_sees_the_scores_that_parsing_sees(layers):
    model = small_model(vectors=random_vectors(), layers=layers, lemma_dropout=0, vector_dropout=0)
    batch = model.encode(demo(5), gold=True)
    arcs, labels = scores(model, demo(5))
    labels += model.labels.penalties(batch["head"][batch.words])
    expected = tree_loss(arcs, batch.offsets, batch["head"], model.labels.single_root)[0]
    expected += cross_entropy(labels, batch["label"][batch.words])[0]
    assert model.backprop(batch, np.random.default_rng(0)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "hinge"}, {"layers": 2}, {"optimizer": "sgd", "clip_scores": 20}],
    ids=str,
)
def test_learns_its_training_data(settings, tmp_path):
    model, parsed = tmp_path / "model.nmst", tmp_path / "parsed.conllu"
    settings = settings | {"width": 64, "epochs": 30}
    nmst.train(DEMO_TRAIN, model, arch="edge-mlp", settings=settings, threads=1)
    nmst.load(model).parse_file(DEMO_TRAIN, parsed)
    assert nmst.evaluate(DEMO_TRAIN, parsed)["LAS"] > 90


@pytest.mark.parametrize(("name", "warned"), [("demo", False), ("glove.txt.xz", True)])
def test_another_tools_vectors_are_taken_and_kept_fixed(cli, tmp_path, demo_vectors, name, warned):
    vectors = demo_vectors if name == "demo" else INPUTS / "vectors" / name
    options = ["--arch", "edge-mlp", "--epochs", 1, "--set", "width=8", "--vectors", vectors]
    result = cli("train", DEMO_TRAIN, *options, "-o", tmp_path / "m")
    assert result.exit_code == 0, result.stderr
    assert "The vectors cover" in result.stderr
    assert ("are they for this language?" in result.stderr) == warned
    given, kept = read_vectors(vectors).standardised(), Bundle.load(tmp_path / "m").model.vectors
    np.testing.assert_allclose(kept.matrix, given.matrix, atol=0.02)


def test_growing_adds_tags_and_labels_and_keeps_the_old_scores():
    model, old = small_model(vectors=random_vectors()), demo(5)
    new = edited(edited(old, "upos", "NEW", step=3), "deprel", "new", step=4)
    grown = model.grown(model.config, Corpus([new]), np.random.default_rng(1))
    assert grown.input_tags.strings.to_list() == [*model.input_tags.strings.to_list(), "NEW"]
    assert grown.labels.vocab.strings.to_list() == [*model.labels.vocab.strings.to_list(), "new"]
    (arcs, labels), (grown_arcs, grown_labels) = scores(model, old), scores(grown, old)
    assert np.array_equal(arcs, grown_arcs)
    assert np.array_equal(labels, grown_labels[:, :-1])
    assert_model_gradients(grown, grown.encode(new, gold=True), samples=2)


def test_a_treebank_without_tags_gives_a_model_that_reads_none():
    model = small_model(edited(edited(demo(), "upos", "_"), "xpos", "_"))
    assert model.input_tags is None
    assert (
        model.grown(model.config, Corpus([demo()]), np.random.default_rng(1)).input_tags is not None
    )


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_saving_keeps_the_scores(layers):
    model = small_model(vectors=random_vectors(), layers=layers)
    loaded = EdgeMLP.from_state(model.config, model.vectors, model.state())
    for before, after in zip(scores(model, demo(5)), scores(loaded, demo(5)), strict=True):
        np.testing.assert_allclose(after, before, atol=0.02)


@pytest.mark.parametrize(
    "change", [{"width": 12}, {"label_width": 8}, {"layers": 0}, {"use_position": False}], ids=str
)
def test_weights_that_do_not_fit_the_settings_are_refused(change):
    model = small_model()
    with pytest.raises(ValueError, match=r"(arc|label)_distance is"):
        EdgeMLP.from_state(replace(model.config, **change), None, model.state())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": 3}, "layers must be 0, 1 or 2"),
        ({"width": 10**6}, "4,096 at most"),
        ({"label_width": 0}, "label_width must be above 0"),
        ({"use_position": False, "use_tags": False, "use_lemmas": False}, "no input is left"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        small_model(**vars(EdgeConfig.for_training(100, settings)))


def test_less_data_gets_more_epochs_of_smaller_batches():
    small, large = (EdgeConfig.for_training(words, {}) for words in (20_000, 200_000))
    assert small.epochs > large.epochs
    assert small.batch_words < large.batch_words
