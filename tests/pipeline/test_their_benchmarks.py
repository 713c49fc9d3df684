"""The benchmarks of mixed languages and of Python's lock run on tiny data."""

import lzma
import re
import subprocess
import sys

import pytest

from tests.paths import ROOT
from tests.pipeline.languages import TEXTS, install_languages

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need POSIX")


def test_mixed_languages(tiny_model, tmp_path, monkeypatch, capsys):
    from benchmarks import mixed_languages

    for code in install_languages(tmp_path, tiny_model):
        (tmp_path / f"{code}.txt.xz").write_bytes(lzma.compress(TEXTS[code].encode()))
    monkeypatch.setenv("NMST_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(mixed_languages, "_ROUNDS_OF_START_UP", 1)
    flags = ["--world", tmp_path, "--work", tmp_path, "--documents", 6, "--languages", "de", "fr"]
    monkeypatch.setattr(sys, "argv", ["mixed_languages", *map(str, flags)])
    mixed_languages.main()
    assert "6 short documents in 2 languages" in capsys.readouterr().out


def test_the_lock_is_found_both_held_and_free(tmp_path):
    (tmp_path / "text").write_text(f"{TEXTS['en']}\n\n" * 1000)
    command = [sys.executable, "-m", "benchmarks.lock", tmp_path / "text"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    shares = re.findall(r"^(?:text|conllu) +([\d.]+)", printed, re.MULTILINE)
    assert [0 < float(share) < 100 for share in shares] == [True, True]
