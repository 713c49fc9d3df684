"""Fetches a treebank of the catalogue, and words the credit that is due to its makers."""

import os
import re
from contextlib import suppress
from pathlib import Path

from nmst.errors import InputError
from nmst.languages.catalogue import Entry
from nmst.languages.download import Missing, download, git_hash, public_address

MAX_FILE_BYTES = 200_000_000  # twice what GitHub stores

_README_NAMES = ("README.md", "README.txt")
_NOTICE = re.compile(r"©|\(c\) *\d{4}|copyright +\d{4}", re.IGNORECASE)
_MAX_NOTICE_CHARACTERS = 2000


def mirror() -> str:
    return (os.environ.get("NMST_UD_URL") or "https://raw.githubusercontent.com").rstrip("/")


def release_address(entry: Entry) -> str:
    return f"{mirror()}/{entry.repository}/{entry.tag}"


def fetch_splits(entry: Entry, folder: Path) -> dict[str, list[Path]]:
    """The files of train, dev and test. Those already in `folder` are checked, and kept."""
    for files in entry.files.values():
        for name, expected in files.items():
            _fetch_file(f"{release_address(entry)}/{name}", folder / name, expected)
    return {split: [folder / name for name in files] for split, files in entry.files.items()}


def _fetch_file(url: str, path: Path, expected: str) -> None:
    download(url, path, MAX_FILE_BYTES, lambda data: git_hash(data) == expected)


def fetch_readme_and_licence(release: str, folder: Path) -> str:
    """Saves both, and gives the README. It names the treebank's makers, so it must be there."""
    with suppress(Missing):
        download(f"{release}/LICENSE.txt", folder / "LICENSE.txt", MAX_FILE_BYTES, _is_text)
    for name in sorted(_README_NAMES, key=lambda name: not (folder / name).is_file()):
        with suppress(Missing):
            download(f"{release}/{name}", folder / name, MAX_FILE_BYTES, _is_text)
            return (folder / name).read_text("utf-8", errors="replace")
    cause = "no README is here, and without it the treebank's makers cannot be credited"
    raise InputError(cause, public_address(release))


def _is_text(data: bytes) -> bool:
    """Not so for an empty answer, or for the page with which a network asks its users to log in."""
    return bool(data.strip()) and not data.lstrip().lower().startswith((b"<!doctype", b"<html"))


def credit(entry: Entry, readme: str) -> str:
    title = entry.repository.partition("/")[2]
    people = re.search(r"^Contributors:[ \t]*(\S.*)", readme, re.MULTILINE)
    makers = people[1].strip() if people else "the people that its README names"
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n\s*\n", readme))
    notices = "\n".join(filter(_NOTICE.search, paragraphs))[:_MAX_NOTICE_CHARACTERS]
    return (
        f"Trained on the Universal Dependencies treebank {title} ({entry.licence}), "
        f"by {makers}:\n{entry.address}\n{notices}"
    ).strip()
