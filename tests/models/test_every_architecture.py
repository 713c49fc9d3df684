"""What must hold for each row of the table of architectures."""

import json

import numpy as np
import pytest

import nmst
from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.core.state import State
from nmst.formats.conll.reader import read_bytes
from nmst.models import ARCHITECTURES
from tests.brute_force import is_tree
from tests.columns import chain_sentence, without, word_rows
from tests.paths import DEMO_TEST, DEMO_TRAIN

pytestmark = pytest.mark.parametrize("arch", ARCHITECTURES)


def assert_trees(text):
    for rows in word_rows(text):
        assert is_tree([-1, *(int(row[6]) for row in rows)], single_root=True)
        assert all((row[6] == "0") == (row[7] == "root") for row in rows)


def test_learns_nine_sentences_by_heart(arch, cli, demo_vectors, tmp_path):
    train, model = tmp_path / "ten.conllu", tmp_path / "m.nmst"
    train.write_text(
        "\n\n".join(DEMO_TRAIN.read_text("utf-8").split("\n\n")[:9]), "utf-8"
    )  # none is held out
    size = "small" if arch == "joint" else None
    vectors = None if arch == "linear" else demo_vectors
    scores = nmst.train(train, model, arch=arch, size=size, vectors=vectors, epochs=60)
    parsed = cli("parse", train, "-m", model).stdout_bytes
    saved = json.loads(cli("eval", train, "-", "--json", stdin=parsed).stdout)
    assert scores["LAS"] > 90
    assert saved["LAS"] == pytest.approx(scores["LAS"], abs=3)


def test_gives_trees_without_looking_at_the_old_ones(arch, cli, tiny_model):
    text = DEMO_TEST.read_text("utf-8")
    parsed = cli("parse", "-m", tiny_model(arch), stdin=text.encode()).stdout
    assert_trees(parsed)
    assert cli("parse", "-m", tiny_model(arch), stdin=without(text, {6, 7})).stdout == parsed


def test_predicts_the_same_in_any_batch(arch, tiny_model):
    model = Bundle.load(tiny_model(arch)).model
    predictor, sentences = model.predictor(), read_bytes(DEMO_TRAIN.read_bytes())

    def outputs(chosen):
        batch = model.encode(sentences.select(np.array(chosen)), gold=False)
        found = {name: column.lines() for name, column in predictor.predict(batch).items()}
        if hasattr(predictor, "score"):
            found["arcs"] = predictor.score(batch).arcs.tobytes()
        return found

    alone = [outputs([i]) for i in range(len(sentences))]
    for name, together in outputs(range(len(sentences))).items():
        assert b"".join(one[name] for one in alone) == together, name


def test_parses_a_long_sentence(arch, cli, tiny_model):
    parsed = cli("parse", "-m", tiny_model(arch), stdin=chain_sentence(1200)).stdout
    assert len(word_rows(parsed)[0]) == 1200
    assert_trees(parsed)


def test_a_sound_file_with_any_array_cut_is_refused_or_works(arch, tiny_model, tmp_path):
    state, path = archive.load(tiny_model(arch), "model", lambda s: s), tmp_path / "m.nmst"
    refused = []
    for name, array in state.arrays.items():
        with open(path, "wb") as stream:
            archive.write(stream, "model", State(state.meta, state.arrays | {name: array[:-1]}))
        try:
            parser = nmst.load(path)
        except nmst.InputError as error:
            assert "damaged" in str(error)
            refused.append(name)
        else:  # a shorter list of words, say
            assert len(parser.parse([["Dogs", "bark"]])[0]) == 2
    assert {name for name, array in state.arrays.items() if array.dtype.kind == "f"} <= {*refused}
