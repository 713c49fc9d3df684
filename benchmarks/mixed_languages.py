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
import sys
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.common import NMST, Result, measure, print_table
from nmst.bundles.names import language_models

LANGUAGES = ("de", "fr", "es", "pt", "it", "ru", "nl", "pl", "fi", "tr")
_SHORT_CHARACTERS = 300
_ROUNDS_OF_START_UP = 7
# As `nmst parse -m` for each language, but Python starts only once, as it does for the mixed file.
_PARSE_SORTED = """
import os, sys, nmst
for code in sys.argv[2:]:
    nmst.load(code).parse_file(os.path.join(sys.argv[1], f"{code}.jsonl"), os.devnull, threads=1)
"""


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


def start_up(folder: Path) -> None:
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

    start_up(folder)
    apart = measure([sys.executable, "-c", _PARSE_SORTED, folder, *args.languages])
    mixed = _parse(folder / "mixed.jsonl")
    rows = [
        [name, run["cpu_seconds"], apart["cpu_seconds"] / run["cpu_seconds"], run["peak_mb"]]
        for name, run in [("Sorted, with -m", apart), ("Mixed", mixed)]
    ]
    title = f"{args.documents:,} short documents in {len(args.languages)} languages, one thread"
    print_table(title, ["Run", "CPU seconds", "Relative speed", "Peak MB"], rows)


if __name__ == "__main__":
    main()
