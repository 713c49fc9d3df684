"""Download the treebanks of the manifest, and check them. Files already in place are kept."""

import argparse
import hashlib
import sys
import tomllib
from pathlib import Path
from typing import Any

from nmst.errors import InputError
from nmst.languages.download import download
from nmst.languages.treebanks import MAX_FILE_BYTES, fetch_readme_and_licence, mirror
from nmst.machine.files import open_output

_DEV_SHARE = 10


def fetch(entry: dict[str, Any], source: str, folder: Path) -> None:
    release = f"{source.rstrip('/')}/{entry['repository']}/{entry['tag']}"
    for split, checksum in entry["sha256"].items():
        _fetch_split(entry, release, split, checksum, folder)
    fetch_readme_and_licence(release, folder)


def _fetch_split(
    entry: dict[str, Any], release: str, split: str, checksum: str, folder: Path
) -> None:
    def is_right(data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == checksum

    path, start = folder / f"{split}.conllu", f"{release}/{entry['code']}-ud"
    if not entry.get("cut_from_dev") or split == "test":
        download(f"{start}-{split}.conllu", path, MAX_FILE_BYTES, is_right)
        return
    whole = folder / "official-dev.conllu"
    download(f"{start}-dev.conllu", whole, MAX_FILE_BYTES, lambda d: is_right(_cut(d, split)))
    with open_output(path) as file:
        file.write(_cut(whole.read_bytes(), split))


def _cut(official_dev: bytes, split: str) -> bytes:
    sentences = official_dev.split(b"\n\n")[:-1]
    return b"".join(
        sentence + b"\n\n"
        for number, sentence in enumerate(sentences, 1)
        if (number % _DEV_SHARE == 0) == (split == "dev")
    )


def main() -> None:
    here, source = Path(__file__).parent, f"{mirror()}/UniversalDependencies"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=here / "treebanks")
    parser.add_argument("--source", default=source, metavar="URL", help="a mirror; file: works")
    parser.add_argument("--manifest", type=Path, default=here / "treebanks.toml", metavar="FILE")
    arguments = parser.parse_args()
    for name, entry in tomllib.loads(arguments.manifest.read_text("utf-8")).items():
        try:
            fetch(entry, arguments.source, arguments.folder / name)
        except (InputError, OSError) as error:
            sys.exit(str(error))
        print(f"{arguments.folder / name}: {entry['repository']}, {entry['licence']}")


if __name__ == "__main__":
    main()
