"""Download the treebanks of the manifest, and check them. Files already in place are kept."""

import argparse
import hashlib
import sys
import tomllib
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

SOURCE = "https://raw.githubusercontent.com/UniversalDependencies"
_CREDITS = ("README.md", "LICENSE.txt")
_DEV_SHARE = 10


def download(entry: dict[str, Any], source: str, folder: Path) -> None:
    release = f"{source.rstrip('/')}/{entry['repository']}/{entry['tag']}"
    for split, checksum in entry["sha256"].items():
        path = folder / f"{split}.conllu"
        if path.exists() and _sha256(path.read_bytes()) == checksum:
            continue
        is_cut = entry.get("cut_from_dev") and split != "test"
        url = f"{release}/{entry['code']}-ud-{'dev' if is_cut else split}.conllu"
        data = _cut(_fetch(url), split) if is_cut else _fetch(url)
        if _sha256(data) != checksum:
            sys.exit(f"{url}: its checksum is not the manifest's, so {path} was not written")
        _save(data, path)
    for name in _CREDITS:
        if not (folder / name).exists():
            _save(_fetch(f"{release}/{name}"), folder / name)


@cache
def _fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=60) as response:
            return response.read()
    except (OSError, HTTPException, ValueError) as error:
        sys.exit(f"{url}: cannot download: {error}")


def _cut(official_dev: bytes, split: str) -> bytes:
    sentences = official_dev.split(b"\n\n")[:-1]
    return b"".join(
        sentence + b"\n\n"
        for number, sentence in enumerate(sentences, 1)
        if (number % _DEV_SHARE == 0) == (split == "dev")
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _save(data: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".partial")
    draft.write_bytes(data)
    draft.replace(path)


def main() -> None:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=here / "treebanks")
    parser.add_argument("--source", default=SOURCE, metavar="URL", help="a mirror; file: works")
    parser.add_argument("--manifest", type=Path, default=here / "treebanks.toml", metavar="FILE")
    arguments = parser.parse_args()
    for name, entry in tomllib.loads(arguments.manifest.read_text("utf-8")).items():
        download(entry, arguments.source, arguments.folder / name)
        print(f"{arguments.folder / name}: {entry['repository']}, {entry['licence']}")


if __name__ == "__main__":
    main()
