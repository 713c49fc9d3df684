"""data/download.py, against a mirror on disk."""

import hashlib
import os
import subprocess
import sys

import pytest

from tests.paths import DEMO_TEST, DEMO_TRAIN, ROOT

SENTENCES = [block + b"\n\n" for block in DEMO_TRAIN.read_bytes().split(b"\n\n")[:-1]]
OFFICIAL = {"train": b"".join(SENTENCES[:5]), "dev": b"".join(SENTENCES[:12])}
OFFICIAL["test"] = DEMO_TEST.read_bytes()
CUT = OFFICIAL | {"train": b"".join(SENTENCES[:9] + SENTENCES[10:12]), "dev": SENTENCES[9]}


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "mirror" / "UD_Demo" / "r1"
    folder.mkdir(parents=True)
    for split, data in OFFICIAL.items():
        (folder / f"xx-ud-{split}.conllu").write_bytes(data)
    for name in "README.md", "LICENSE.txt":
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def download(tmp_path, release):
    lines = []
    for name, files in ("whole", OFFICIAL), ("small", CUT):
        lines += [f"[{name}]", 'repository = "UD_Demo"', 'tag = "r1"', 'code = "xx"']
        lines += ['licence = "MIT"', f"cut_from_dev = {str(files is CUT).lower()}"]
        lines += [f'sha256.{s} = "{hashlib.sha256(data).hexdigest()}"' for s, data in files.items()]
    (tmp_path / "manifest.toml").write_text("\n".join(lines))
    command = [sys.executable, ROOT / "data/download.py", tmp_path / "out"]
    command += [
        "--manifest",
        tmp_path / "manifest.toml",
        "--source",
        (tmp_path / "mirror").as_uri(),
    ]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    return lambda: subprocess.run(command, capture_output=True, text=True, env=variables)


def test_files_arrive_with_their_credits_and_only_once(download, release, tmp_path):
    assert download().returncode == 0
    for name, files in ("whole", OFFICIAL), ("small", CUT):
        found = {path.stem: path.read_bytes() for path in (tmp_path / "out" / name).iterdir()}
        found.pop("official-dev", None)
        assert found == files | {"README": b"README.md", "LICENSE": b"LICENSE.txt"}
    release.rename(release.with_name("gone"))
    assert download().returncode == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("other"), "expected file"),
        (lambda path: path.unlink(), "cannot"),
    ],
)
def test_a_wrong_or_missing_file_gets_one_line(download, release, tmp_path, spoil, cause):
    spoil(release / "xx-ud-dev.conllu")
    done = download()
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "xx-ud-dev.conllu" in line and cause in line
    assert not (tmp_path / "out/whole/dev.conllu").exists()
