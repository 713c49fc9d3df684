import pytest

from nmst.errors import InputError
from nmst.training.data import read_treebank
from tests.paths import DEMO_TRAIN, ROOT

INPUTS = sorted((ROOT / "tests" / "inputs").glob("*/*.conll*"))


@pytest.fixture
def spoilt(tmp_path):
    """The demo treebank with a mistyped label and a wrong one, and their lines."""
    lines = DEMO_TRAIN.read_text("utf-8").split("\n")
    mistyped, wrong = [n for n, line in enumerate(lines) if "\tnsubj\t" in line][3:5]
    lines[mistyped] = lines[mistyped].replace("\tnsubj\t", "\tnsbuj\t")
    lines[wrong] = lines[wrong].replace("\tnsubj\t", "\tpunct\t")
    (path := tmp_path / "spoilt.conllu").write_text("\n".join(lines), "utf-8")
    return path, mistyped + 1, wrong + 1


def places(result):
    return [line.split(": ")[0] for line in result.stdout.splitlines()]


def test_the_errors_come_first(cli, spoilt):
    path, mistyped, wrong = spoilt
    result = cli("check", path, "-m", "bundled")
    assert result.exit_code == 0 and places(result)[:2] == [f"{path}:{mistyped}", f"{path}:{wrong}"]


def test_with_no_model_it_trains_some(cli, spoilt, monkeypatch):
    monkeypatch.setattr("nmst.training.suspects._MIN_WORDS", 100)
    path, _, wrong = spoilt
    result = cli("check", path, "--threads", 1)
    assert "training model 4 of 4" in result.stderr and "epoch" not in result.stderr
    assert "expected nsubj" in result.stdout.splitlines()[places(result).index(f"{path}:{wrong}")]


def test_the_page(cli, spoilt, tmp_path):
    result = cli("check", spoilt[0], "-m", "bundled", "-o", tmp_path / "out.html")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "the label nsbuj is used once" in (tmp_path / "out.html").read_text("utf-8")
    assert cli("check", spoilt[0], "-o", tmp_path / "out.txt").exit_code == 2


def test_faults_do_not_hide_the_other_findings(cli, spoilt):
    path, mistyped, _ = spoilt
    text = path.read_text("utf-8")
    path.write_text(text + "1\tLoop\t_\t_\t_\t_\t1\troot\t_\t_\n", "utf-8")
    result = cli("check", path)
    assert places(result)[:2] == [f"{path}:{len(text.splitlines()) + 1}", f"{path}:{mistyped}"]
    assert result.exit_code == 1


def test_a_model_that_has_learned_the_file_is_pointed_out(cli, tiny_model):
    assert "has learned" in cli("check", DEMO_TRAIN, "-m", tiny_model("edge-mlp")).stderr


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.name)
def test_the_status_says_whether_train_would_refuse_the_file(cli, path):
    try:
        read_treebank([path], None, None, partial=True)
        status = 0
    except InputError:
        status = 1
    assert cli("check", path).exit_code == status
