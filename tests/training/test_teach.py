import gzip
import textwrap

import pytest

from nmst.api.teaching import Teaching
from nmst.bundles.bundle import Bundle
from nmst.errors import InputError
from nmst.training.texts import read_paragraphs
from tests.paths import DEMO_DEV, DEMO_TRAIN, ROOT

ENCODER = ROOT / "tests/encoders/roberta"
LINES = ["The zebra sleeps.", "A neighbour of the zebra painted the old van, and left.", "We read."]


@pytest.fixture
def teach(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nmst.api.teaching._SHARD_CHARACTERS", 400)
    (texts := tmp_path / "texts").mkdir()
    lines = [f"{line} {number} left." for number in range(8) for line in LINES]
    (texts / "a.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    flags = ["--dev", DEMO_DEV, "--encoder", ENCODER, "--size", "small", "--epochs", 2]
    flags += ["--threads", 1, "-o", tmp_path / "m.nmst"]
    return lambda *more, text=texts: cli("train", DEMO_TRAIN, "--teach", text, *flags, *more)


def test_one_command_teaches_a_fast_model_and_goes_on_after_a_break(teach, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        silver = Teaching.silver

        def parse_then_stop(*arguments):
            silver(*arguments)
            raise KeyboardInterrupt

        patch.setattr(Teaching, "silver", parse_then_stop)
        log = teach().stderr
    assert log.index("takes roughly") < log.index("step 1 of 4")
    assert "the teacher parses part 2 of" in log
    assert "go on with --resume" in teach().stderr
    assert "other data or settings" in teach("--resume", "--seed", 1).stderr

    result = teach("--resume")
    assert result.exit_code == 0
    assert result.stderr.count("training joint on") == 1
    assert "the teacher parses part" not in result.stderr
    bundle = Bundle.load(tmp_path / "m.nmst")
    assert bundle.model.config.size == "small"
    assert bundle.record["silver"]["words"] > 200
    assert bundle.tokenizer.segmenter is not None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.nmst", "texts"]

    with_encoder, without = map(float, log.split("dev LAS: ")[1].split()[0:5:4])
    assert bundle.record["teacher"] == ("a plain model" if without > with_encoder else str(ENCODER))


def test_trees_are_refused_as_text_before_any_training(teach, tmp_path):
    result = teach(text=DEMO_DEV)
    assert result.exit_code == 1
    assert "--teach needs plain text" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["texts"]


def test_a_folder_of_the_users_is_never_taken_for_work(teach, tmp_path):
    (folder := tmp_path / "m.nmst.teaching").mkdir()
    (folder / "notes").write_text("mine")
    assert "move the folder" in teach().stderr
    assert (folder / "notes").read_text() == "mine"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_line_is_a_paragraph_unless_it_is_wrapped(tmp_path, newline):
    wrapped = textwrap.fill(" ".join(LINES * 3), 40)
    text = "\ufeff" + "\n".join([*LINES, "", wrapped, " ", "End"])
    (path := tmp_path / "a.txt").write_bytes(text.replace("\n", newline).encode())
    assert list(read_paragraphs([path], None)) == [*LINES, wrapped, "End"]


def test_text_in_another_encoding_is_refused_at_its_line_or_read_as_named(tmp_path):
    (path := tmp_path / "a.txt").write_text("Gut.\n\nSehr schön.\n", "latin-1")
    with pytest.raises(InputError, match=r"a\.txt:3: not UTF-8"):
        list(read_paragraphs([path], None))
    assert list(read_paragraphs([path], "latin-1")) == ["Gut.", "Sehr schön."]
