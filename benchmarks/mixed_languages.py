"""What it costs to choose a model for each document.

Short documents in ten languages, shuffled, are timed against the same sorted by language and parsed
with `-m`. An English sentence is timed with and without `-m`, for start-up and memory.
`--world` has a file LANG.txt.xz for each language, with a paragraph or a sentence on each line.
"""

import argparse
import json
import lzma
import os
import random
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.common import NMST, Result, measure, print_table
from nmst.bundles.names import language_models

LANGUAGES = ("de", "fr", "es", "pt", "it", "ru", "nl", "pl", "fi", "tr")
_SHORT_CHARACTERS = 300
_ROUNDS_OF_START_UP = 7


def write_documents(world: Path, languages: list[str], count: int, folder: Path) -> None:
    """LANG.jsonl for each language, and mixed.jsonl with all their lines."""
    mixed = []
    for code in languages:
        with lzma.open(world / f"{code}.txt.xz", "rt", encoding="utf-8") as file:
            short = (line.strip() for line in file if len(line) <= _SHORT_CHARACTERS)
            texts = islice(cycle(short), count // len(languages))
            lines = [
                json.dumps({"id": f"{code}{n}", "text": t}) + "\n" for n, t in enumerate(texts)
            ]
        (folder / f"{code}.jsonl").write_text("".join(lines))
        mixed += lines
    random.Random(0).shuffle(mixed)
    (folder / "mixed.jsonl").write_text("".join(mixed))


def _parse(path: Path, *flags: str) -> Result:
    return measure([*NMST, "parse", path, "-o", os.devnull, "--threads", 1, *flags])


def start_up(folder: Path) -> float:
    """Prints its table, and gives the seconds that a run with `-m` takes before any work."""
    path = folder / "english.txt"
    path.write_text("The ferry left at six, and nobody saw it go.\n")
    ways = {"-m bundled": ["-m", "bundled"], "no -m": []}
    rounds = [
        {name: _parse(path, "--from", "text", *flags) for name, flags in ways.items()}
        for _ in range(_ROUNDS_OF_START_UP)
    ]
    rows = [
        [name, *(median(each[name][key] for each in rounds) for key in ("cpu_seconds", "peak_mb"))]
        for name in ways
    ]
    print_table("One English sentence", ["Run", "CPU seconds", "Peak MB"], rows)
    return rows[0][1]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--world", type=Path, default=Path("data/corpora/open-world"))
    arguments.add_argument("--work", type=Path, default=Path("build/bench"))
    arguments.add_argument("--documents", type=int, default=100_000)
    arguments.add_argument("--languages", nargs="+", default=list(LANGUAGES))
    args = arguments.parse_args()
    if missing := sorted(set(args.languages) - set(language_models())):
        raise SystemExit(f"there is no model for {', '.join(missing)}")
    (folder := args.work / "mixed-languages").mkdir(parents=True, exist_ok=True)
    write_documents(args.world, args.languages, args.documents, folder)

    starting = start_up(folder)
    apart = [_parse(folder / f"{code}.jsonl", "-m", code) for code in args.languages]
    mixed = _parse(folder / "mixed.jsonl")
    # Starting Python again for each language is no part of parsing.
    sorted_seconds = sum(run["cpu_seconds"] for run in apart) - (len(apart) - 1) * starting
    rows = [
        ["Sorted, with -m", sorted_seconds, 1.0, max(run["peak_mb"] for run in apart)],
        ["Mixed", mixed["cpu_seconds"], sorted_seconds / mixed["cpu_seconds"], mixed["peak_mb"]],
    ]
    title = f"{args.documents:,} short documents in {len(args.languages)} languages, one thread"
    print_table(title, ["Run", "CPU seconds", "Relative speed", "Peak MB"], rows)


if __name__ == "__main__":
    main()
