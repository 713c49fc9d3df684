"""Outputs, pipes, signals and exit statuses."""

import gzip
import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time

import pytest

from tests.columns import chain_sentence, tidied, word_line, word_rows
from tests.paths import CLEAN, DEMO_TRAIN, INPUTS, ROOT

PATIENCE = 120  # seconds; only a hang takes that long


@pytest.fixture
def parse(cli, narrow_model):
    return lambda *arguments, **options: cli("parse", "-m", narrow_model, *arguments, **options)


def read_sentence(stream):
    data = b""
    while not data.endswith(b"\n\n"):
        assert select.select([stream], [], [], PATIENCE)[0], "no answer"
        block = os.read(stream.fileno(), 1 << 16)
        assert block, "the output ended"
        data += block
    return data


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".bz2"])
def test_output_file_holds_what_standard_output_gets(parse, tmp_path, suffix):
    path = tmp_path / f"out.conllu{suffix}"
    assert parse(CLEAN, "-o", path).stdout == ""
    assert tidied(path).encode() == parse(CLEAN).stdout_bytes
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_run_leaves_the_older_output(parse, tmp_path):
    path = tmp_path / "out.conllu"
    path.write_text("older")
    assert parse(CLEAN, INPUTS / "broken/truncated.conllu", "-o", path).exit_code == 1
    assert path.read_text() == "older"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_can_be_parsed_in_place(parse, tmp_path):
    path = tmp_path / "both.conllu"
    path.write_bytes(DEMO_TRAIN.read_bytes())
    assert parse(path, "-o", path).exit_code == 0
    assert path.read_bytes() == parse(DEMO_TRAIN).stdout_bytes


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(parse, pack):
    assert parse(stdin=pack(CLEAN.read_bytes())).stdout_bytes == parse(CLEAN).stdout_bytes
    result = parse(stdin=pack((INPUTS / "broken/skipped-id.conllu").read_bytes()))
    assert result.stderr.startswith("<stdin>:15: ")


def test_threads_and_chunks_change_no_byte(parse, monkeypatch):
    whole = parse(DEMO_TRAIN, CLEAN, "--threads", 1).stdout_bytes
    monkeypatch.setattr("nmst.formats.conll.reader.BLOCK_BYTES", 700)
    assert parse(DEMO_TRAIN, CLEAN, "--threads", 3).stdout_bytes == whole


def test_a_plus_header_is_written_once(parse):
    path = INPUTS / "ordinary/plus-reordered.conllup"
    assert parse(path, path).stdout.count("global.columns") == 1
    result = parse(path, CLEAN)
    assert result.exit_code == 1
    assert "columns differ" in result.stderr


def test_the_longest_sentence_and_line_parse(parse):
    text = chain_sentence(5000) + word_line(1, "x" * 1_000_000) + "\n"
    sentences = word_rows(parse(stdin=text.encode()).stdout)
    assert [len(rows) for rows in sentences] == [5000, 1]
    assert [row[6] for row in sentences[0]].count("0") == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.conllu"], 1, "absent.conllu: No such file"),
        ([CLEAN, "-m", "absent.nmst"], 1, "absent.nmst: No such file"),
        ([CLEAN, "-m", CLEAN], 1, "not an nmst model file"),
        ([CLEAN, "-o", "absent/out.conllu"], 1, "absent/out.conllu: No such file"),
        ([CLEAN, "--from", "conll09"], 1, "use --from conllu"),
        ([INPUTS / "ordinary/conll2009.conll09", "--from", "conllu"], 1, "use --from conll09"),
        ([CLEAN, "--from", "xml"], 2, "--from"),
        ([CLEAN, "--threads", 0], 2, "--threads"),
        ([CLEAN, "--retag"], 2, "do not tag"),
    ],
)
def test_exit_statuses(parse, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    result = parse(*arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr.splitlines()[-1]


def test_train_checks_its_output_path_before_training(cli, tmp_path):
    result = cli("train", DEMO_TRAIN, "--arch", "edge-mlp", "-o", tmp_path / "absent" / "m.nmst")
    assert result.exit_code == 1
    assert result.stderr == f"{tmp_path}/absent/m.nmst: No such file or directory\n"


def test_a_slow_pipe_gets_each_answer_at_once_in_any_locale(parse, spawn, narrow_model):
    process = spawn("parse", "-m", narrow_model, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    for name in "scripts", "mwt", "one-word":
        path = INPUTS / f"special/{name}.conllu"
        process.stdin.write(path.read_bytes())
        process.stdin.flush()
        assert read_sentence(process.stdout) == parse(path).stdout_bytes
    assert process.communicate(timeout=PATIENCE)[0] == b""
    assert process.returncode == 0


def test_a_terminal_shows_the_progress_of_a_long_run(spawn, narrow_model):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = spawn("parse", "-m", narrow_model, stderr=terminal)
    shown, deadline = b"", time.monotonic() + PATIENCE
    while b"words/s" not in shown and time.monotonic() < deadline:
        process.stdin.write(chain_sentence(3).encode())
        process.stdin.flush()
        read_sentence(process.stdout)
        if select.select([screen], [], [], 0.1)[0]:
            shown += os.read(screen, 1 << 16)
    process.communicate(timeout=PATIENCE)
    os.close(screen)
    os.close(terminal)
    assert b"words/s" in shown


def test_a_closed_pipe_ends_the_run_quietly(spawn, narrow_model, tmp_path):
    path = tmp_path / "long.conllu"
    path.write_bytes(DEMO_TRAIN.read_bytes() * 100)
    process = spawn("parse", path, "-m", narrow_model)
    assert process.stdout.readline().startswith(b"# sent_id")
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait(PATIENCE) == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(spawn, narrow_model):
    with open("/dev/full", "wb") as full:
        process = spawn("parse", CLEAN, "-m", narrow_model, stdout=full)
    assert process.stderr.read() == b"<stdout>: No space left on device\n"
    assert process.wait(PATIENCE) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_older_output(spawn, narrow_model, tmp_path, number):
    path = tmp_path / "out.conllu"
    path.write_text("older")
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = spawn("parse", "-m", narrow_model, "-o", path)
    signal.signal(signal.SIGINT, previous)
    process.stdin.write(CLEAN.read_bytes())
    process.stdin.flush()
    deadline = time.monotonic() + PATIENCE
    while not any(draft.stat().st_size for draft in tmp_path.iterdir() if draft != path):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait(PATIENCE) != 0
    assert b"Traceback" not in process.stderr.read()
    assert path.read_text() == "older"
    assert list(tmp_path.iterdir()) == [path]


def test_help_imports_no_numpy():
    code = """
import sys
from nmst.cli.main import main
for command in [], *([name] for name in main.list_commands(None)):
    main([*command, "--help"], standalone_mode=False)
sys.exit(" ".join({"numpy", "numba", "tqdm"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--arch" in done.stdout
