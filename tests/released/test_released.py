"""Files of every released format still open, and give what they gave."""

import numpy as np
import pytest

from nmst import archive
from nmst.models import ARCHITECTURES
from tests.paths import DEMO_TRAIN, ROOT

FOLDERS = sorted((ROOT / "tests" / "released").glob("[0-9]"))
MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.nmst"))]


def test_each_architecture_has_a_model():
    assert {path.stem for path in FOLDERS[-1].glob("*.nmst")} >= set(ARCHITECTURES)


def test_the_pruned_model_has_blocks_for_the_kernels_to_skip():
    state = archive.load(FOLDERS[0] / "pruned.nmst", "model", lambda state: state)
    assert (state.arrays["model.lstm1_input"] == 0).mean() > 0.5


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_trees(cli, model):
    parsed = cli("parse", model.with_name("input.conllu"), "-m", model, "--trust-tags")
    assert parsed.stdout == model.with_suffix(".conllu").read_text("utf-8")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
def test_tokens_tags_and_lemmas(cli, folder):
    parsed = cli("parse", folder / "input.txt", "--from", "text", "-m", folder / "joint.nmst")
    assert parsed.stdout == (folder / "text.conllu").read_text("utf-8")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
def test_vectors(cli, folder, tmp_path):
    cli("embed-prep", folder / "cbow.vectors", "--from", "vectors", "-o", tmp_path / "out.vec")
    assert (tmp_path / "out.vec").read_bytes() == (folder / "cbow.vec").read_bytes()


def test_a_file_that_claims_a_billion_layers_is_refused_at_once(cli, tmp_path):
    kind, _, state = archive.unpack((FOLDERS[0] / "joint.nmst").read_bytes())
    state.meta["settings"]["layers"] = 10**9
    (path := tmp_path / "deep.nmst").write_bytes(archive.to_bytes(kind, state))
    result = cli("parse", FOLDERS[0] / "input.conllu", "-m", path)
    assert result.exit_code == 1
    assert "fewer arrays than layers" in result.stderr


def test_fine_tuning_refuses_a_file_that_lists_a_lemma_twice(cli, tmp_path):
    kind, _, state = archive.unpack((FOLDERS[0] / "joint.nmst").read_bytes())
    lemmas = state.arrays["lemmatizer.rules.known"].tobytes().splitlines(keepends=True)
    doubled = b"".join([lemmas[1], *lemmas[1:]])
    state.arrays["lemmatizer.rules.known"] = np.frombuffer(doubled, np.uint8)
    (path := tmp_path / "twice.nmst").write_bytes(archive.to_bytes(kind, state))
    result = cli("train", DEMO_TRAIN, "--init", path, "--epochs", 1, "-o", tmp_path / "new.nmst")
    assert result.exit_code == 1
    assert "lists a lemma twice" in result.stderr


@pytest.mark.parametrize("facts", [{"dev": 3}, {"dev": {"UAS": "x"}}, {"silver": {"words": None}}])
def test_fine_tuning_refuses_a_file_whose_record_is_damaged(cli, tmp_path, facts):
    kind, _, state = archive.unpack((FOLDERS[-1] / "joint.nmst").read_bytes())
    state.meta["record"] |= facts
    (path := tmp_path / "odd.nmst").write_bytes(archive.to_bytes(kind, state))
    result = cli("train", DEMO_TRAIN, "--init", path, "--epochs", 1, "-o", tmp_path / "new.nmst")
    assert result.exit_code == 1
    assert "odd.nmst" in result.stderr and "damaged" in result.stderr


def test_a_file_whose_hidden_layer_has_no_units_is_refused(cli, tmp_path):
    kind, _, state = archive.unpack((FOLDERS[-1] / "edge-mlp.nmst").read_bytes())
    state.meta["settings"]["width"] = 0
    (path := tmp_path / "thin.nmst").write_bytes(archive.to_bytes(kind, state))
    result = cli("parse", FOLDERS[-1] / "input.conllu", "-m", path)
    assert result.exit_code == 1
    assert "have no units" in result.stderr
