"""The licence and the credit of a built-in model, from the READMEs that come with its data."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmst.languages import catalogue, treebanks

LICENCE = "CC BY-SA 4.0"
_LICENCE_ADDRESS = "https://creativecommons.org/licenses/by-sa/4.0/"


def origin(
    treebank: Path, texts: Path, taught_from: Iterable[str], relative: str | None
) -> dict[str, Any]:
    """The facts for the record of a model of this treebank, taught with the `texts` folder."""
    entry = _entry(treebank.name)
    _, _, _, release, *_ = _row(treebank.parent, f"`{treebank.name}`")
    repositories = ", ".join(_entry(name).repository.partition("/")[2] for name in taught_from)
    credit = [
        f"Licence: {LICENCE}, {_LICENCE_ADDRESS}",
        treebanks.credit(entry, (treebank / "README.md").read_text("utf-8")),
        "It was taught by a parser built on Meta's xlm-roberta-base (MIT), which first learned "
        f"from these treebanks of https://github.com/UniversalDependencies: {repositories}.",
        "It also learned from selections of:",
        *_text_credits(texts, entry),
    ]
    if relative:
        credit.append(f"It began as another built-in model; `nmst info {relative}` has its credit.")
    return {
        "language": entry.language,
        "lang": entry.code,
        "treebank": entry.name,
        "source": f"{entry.address}, {release}",
        "licence": LICENCE,
        "credit": "\n".join(credit),
    }


def _entry(name: str) -> catalogue.Entry:
    return next(entry for entry in catalogue.entries() if entry.name == name)


def _text_credits(texts: Path, entry: catalogue.Entry) -> list[str]:
    credits = []
    for name in re.findall(r"(\w+) <?\d+%", _row(texts, entry.code)[-1]):
        rows = [row for row in _rows(texts) if row[0] == name]
        if len(rows) > 1:  # such as each country's statutes: Finland's are in Finnish
            rows = [row for row in rows if entry.language[:3] in " ".join(row[1:3])] or rows
        for _, repository, what, licence, credit in rows:
            credits.append(f"- {what} ({repository}; {licence}). Credit: {credit}")
    return credits


def _row(folder: Path, key: str) -> list[str]:
    return next(row for row in _rows(folder) if row[0] == key)


def _rows(folder: Path) -> list[list[str]]:
    """Of all the tables in a folder's README."""
    lines = (folder / "README.md").read_text("utf-8").splitlines()
    return [
        [cell.strip() for cell in line.strip("|").split("|")] for line in lines if line[:1] == "|"
    ]
