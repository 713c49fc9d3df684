"""The tiny encoders, saved in other layouts, must give the vectors that `transformers` gave."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from nmst import InputError
from nmst.nn import transformer
from tests.encoders.tiny import FOLDER, built, sentences_of

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def copied(family, tmp_path, **settings):
    folder = shutil.copytree(FOLDER / family, tmp_path / family)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    return folder


def with_older_tokenizer(folder):
    model = json.loads((folder / "tokenizer.json").read_text("utf-8"))["model"]
    (folder / "tokenizer.json").unlink()
    if "merges" in model:
        (folder / "vocab.json").write_text(json.dumps(model["vocab"]))
        name, lines = "merges.txt", ["#version: 0.2", *map(" ".join, model["merges"])]
    else:
        name, lines = "vocab.txt", sorted(model["vocab"], key=model["vocab"].get)
    (folder / name).write_text(" \r\n".join(lines) + "\n\n", "utf-8-sig")
    return folder


def vectors(folder):
    model = built(folder)
    batch = model.encode(sentences_of(*EXPECTED["sentences"]), gold=False)
    return model.encoder.forward(model.params, batch, None)[0]


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_a_tokenizer_is_built_from_the_older_files(family, tmp_path):
    folder = with_older_tokenizer(copied(family, tmp_path))
    np.testing.assert_allclose(vectors(folder), EXPECTED[family], atol=5e-5)


def test_a_vocabulary_with_other_rules_is_refused(tmp_path):
    folder = with_older_tokenizer(copied("bert", tmp_path, tokenizer_class="BertJapaneseTokenizer"))
    with pytest.raises(InputError, match="has a BertJapaneseTokenizer"):
        built(folder)


def test_the_tanh_form_of_gelu_differs_far_less_than_int8_rounds(tmp_path, monkeypatch):
    def tanh_gelu(X):
        return X / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))), None

    folder = copied("bert", tmp_path, hidden_act="gelu_new")
    found = vectors(folder)
    monkeypatch.setattr(transformer, "gelu", tanh_gelu)
    np.testing.assert_allclose(found, vectors(folder), atol=2e-3)


def as_electra(tmp_path, repeats):
    """With its embeddings written out `repeats` times, and a projection that undoes that."""
    folder = copied("bert", tmp_path, model_type="electra", embedding_size=24 * repeats)
    tensors = {
        name.replace("bert.", "electra."): np.tile(array, repeats if "embeddings" in name else 1)
        for name, array in load_file(folder / "model.safetensors").items()
    }
    if repeats == 2:
        mix, shift = (
            np.random.default_rng(0).normal(size=(24, 24)),
            "electra.embeddings.LayerNorm.bias",
        )
        tensors["electra.embeddings_project.weight"] = np.hstack([mix, np.eye(24) - mix])
        tensors["electra.embeddings_project.bias"] = tensors[shift][:24].copy()
        tensors[shift] = 0 * tensors[shift]
    save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("repeats", [1, 2])
def test_electra(repeats, tmp_path):
    np.testing.assert_allclose(vectors(as_electra(tmp_path, repeats)), EXPECTED["bert"], atol=5e-5)


def test_a_pickle_comes_with_the_command_that_converts_it(tmp_path):
    folder = copied("bert", tmp_path / "my models")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError) as raised:
        built(folder)
    assert "save_pretrained" in raised.value.cause and raised.value.cause.endswith(f" '{folder}'")
