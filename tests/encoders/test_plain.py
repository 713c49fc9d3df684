"""The float path of a pretrained encoder, against `transformers` and finite differences."""

import json
import os
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from nmst import InputError
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_bytes
from tests.columns import chain_sentence
from tests.encoders.tiny import FAMILIES, FOLDER, built, sentences_of
from tests.gradcheck import assert_model_gradients
from tests.paths import CLEAN

EXPECTED = json.loads((FOLDER / "expected.json").read_text())
REAL = "sentence-transformers/all-MiniLM-L6-v2"


def vectors(model, *sentences):
    batch = model.encode(sentences_of(*sentences), gold=False)
    return model.encoder.forward(model.params, batch, None)[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_what_transformers_does(family):
    found = vectors(built(FOLDER / family, frozen_layers=1), *EXPECTED["sentences"])
    np.testing.assert_allclose(found, EXPECTED[family], atol=5e-5)


def test_a_real_model_does_too_but_for_its_rounded_embeddings():
    try:
        model = built(REAL)
    except InputError as error:
        if os.getenv("CI") or "cannot reach" not in str(error):
            raise
        pytest.skip(str(error))
    found = vectors(model, *EXPECTED["sentences"])
    np.testing.assert_allclose(found[:, :24], EXPECTED[REAL], atol=0.02)


def test_the_first_berts_names_for_their_norms_are_read(tmp_path):
    folder = shutil.copytree(FOLDER / "bert", tmp_path / "old")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array
        for name, array in load_file(folder / "model.safetensors").items()
    }
    save_file(renamed, folder / "model.safetensors")
    found = vectors(built(folder), *EXPECTED["sentences"])
    np.testing.assert_allclose(found, EXPECTED["bert"], atol=5e-5)


@pytest.mark.parametrize(
    ("family", "settings"),
    [("roberta", {"use_tags": True}), ("distilbert", {"frozen_layers": 1, "loss": "hinge"})],
)
def test_every_gradient_matches_finite_differences(family, settings):
    train = read_bytes(CLEAN.read_bytes() + chain_sentence(36).encode())
    model = built(FOLDER / family, train, encoder_dropout=0.1, **settings)
    batch = model.encode(train, gold=True)
    assert len(model.encoder.backbone.sequences(batch).offsets) > len(train) + 1  # windows
    assert_model_gradients(model, batch, samples=4)


@pytest.mark.parametrize("family", FAMILIES)
def test_any_word_has_a_few_pieces_and_none_is_special(family):
    splitter = built(FOLDER / family).encoder.backbone.tokenizer
    odd = ["<s>", "</s>", "[SEP]", "[CLS]", "<mask>", "[PAD]", "\u200b", "水", "ab-" * 3000, "a b"]
    table = splitter.table(Strings.from_list(odd))[:-1]
    assert (table[:, 0] >= 0).all()
    assert table.shape[1] == 8
    assert not np.isin(table, [0, 1, 2, 4] if "roberta" in family else [0, 2, 3, 4]).any()


@pytest.mark.parametrize("positions", [5, 6, 12, 34, 512])
def test_each_piece_is_read_in_a_window_with_context_on_both_sides(positions):
    model, rng = built(FOLDER / "bert"), np.random.default_rng(0)
    choices = ["the", "ferry", "unheard-of", "x"]
    texts = [rng.choice(choices, size).tolist() for size in (1, 40, 3, 200, 9)]
    batch = model.encode(sentences_of(*texts), gold=False)
    found = model.encoder.backbone.tokenizer.sequences(batch, positions)
    assert found.positions.max() < positions
    for row in range(batch.rows):
        if row in batch.offsets:
            assert found.pieces[found.ends[row]].tolist() == [2, 2]
            assert found.rows[found.ends[row]].tolist() == [row, row]
            continue
        sentence = batch.offsets.searchsorted(row) - 1
        table = batch.tables["pieces"][
            batch["type"][batch.roots[row] : batch.offsets[sentence + 1]]
        ]
        whole, at = table[table >= 0].tolist(), row - batch.roots[row]
        bounds = (table[:at] >= 0).sum(), (table[: at + 1] >= 0).sum() - 1
        for place, wanted in zip(found.ends[row], bounds, strict=True):
            window = found.offsets.searchsorted(place, "right") - 1
            inner = found.pieces[found.offsets[window] + 1 : found.offsets[window + 1] - 1].tolist()
            before, margin = found.positions[place] - 1, (positions - 2) // 6
            assert inner == whole[wanted - before :][: len(inner)]
            assert before >= min(wanted, margin)
            assert len(inner) - before > min(len(whole) - wanted - 1, margin)
