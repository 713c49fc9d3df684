"""Scores each built-in language on the raw text of its test file, beside published scores.

WORLD is laid out as benchmarks/languages.py says.
"""

import zlib
from pathlib import Path
from statistics import mean

from benchmarks.common import Bench, argument_parser, print_table
from benchmarks.files import written
from benchmarks.languages import PEERS, SCORES, split_of
from benchmarks.validator import invalid_share
from nmst.bundles.names import built_in
from nmst.bundles.record import treebank_of
from nmst.formats.conll.reader import read_file
from nmst.languages.catalogue import read_rows
from nmst.machine.files import open_input
from nmst.words.tokenizer.running_text import running_text

# LAS of the `sm` and `lg` models of version 3.8.0, from github.com/explosion/spacy-models.
SPACY = {
    "da_ddt": (75.6, 78.8), "fi_tdt": (72.5, 79.7), "hr_set": (77.9, 80.4),
    "lt_alksnis": (58.4, 68.2), "nl_lassysmall": (80.5, 83.0), "no_bokmaal": (84.8, 86.1),
    "pt_bosque": (84.5, 85.9), "ro_rrt": (81.3, 84.3), "sl_ssj": (81.2, 84.4),
    "sv_talbanken": (76.4, 78.7),
}  # fmt: skip


def scored(bench: Bench, model: Path, code: str, test: Path) -> list[float]:
    name = f"built-in/{test.parent.name}"
    with open_input(test) as stream:
        gold = written(bench.path(f"{name}.gold.conllu"), [stream.read().decode()])
    text = written(bench.path(f"{name}.txt"), running_text(read_file(gold)))
    parsed = bench.parse(name, model, text, "--from", "text")
    scores = bench.score(name, gold, parsed)
    invalid = invalid_share(parsed, code) - invalid_share(gold, code)
    packed_mb = len(zlib.compress(model.read_bytes())) / 1e6
    return [*(scores[key] for key in SCORES), invalid, packed_mb]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"), metavar="WORLD")
    parser.add_argument(
        "--rows", nargs="+", metavar="TREEBANK", help="by default, each model's own"
    )
    args = parser.parse_args()
    models, bench = built_in(), Bench(args.work, args.threads)
    own = [treebank_of(path) for code, path in models.items() if code != "en"]
    table = args.world / "published.tsv"
    published = {row["folder"]: row for row in read_rows(table)} if table.exists() else {}
    rows = []
    for name in args.rows or own:
        code, test = name.partition("_")[0], split_of(args.world / name, "test")
        if test is None or code not in models:
            raise SystemExit(f"{name} has no test file in {args.world}, or no built-in model")
        udpipe = [float(published.get(name, {}).get(key) or 0) or None for key in PEERS.values()]
        ours = scored(bench, models[code], code, test)
        rows.append([name, *ours, *udpipe, *SPACY.get(name, (None, None))])
    means = [mean(row[column] for row in rows) for column in range(1, len(SCORES) + 3)]
    header = ["Treebank", *SCORES, "Invalid, % over gold", "MB", *PEERS, "spaCy sm", "spaCy lg"]
    print_table("Built-in languages, from raw text", header, [*rows, ["mean", *means, *[None] * 4]])


if __name__ == "__main__":
    main()
