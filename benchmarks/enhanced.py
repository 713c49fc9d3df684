"""Enhanced dependencies: ELAS on gold and on predicted trees, validity, and the time they add."""

import argparse
from pathlib import Path

from udtools import udeval

import nmst
from benchmarks.common import NMST, Bench, argument_parser, measure, print_table
from benchmarks.files import LEMMA, MISC, blanked, sentences, shuffled, written
from benchmarks.languages import split_of
from benchmarks.validator import invalid_share
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.enhanced import Enhancer
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write

WORLD = ("fi_tdt", "nl_lassysmall", "sv_talbanken", "lt_alksnis", "cs_cac")
ROUNDS = 3


def read_split(folder: Path, split: str) -> Sentences:
    if (path := split_of(folder, split)) is None:
        raise SystemExit(f"{folder} has no {split} file")
    return Sentences.concatenate(list(read_file(path, "conllu")))


def official_elas(gold: Path, system: Path) -> float:
    with open(gold, encoding="utf-8") as first, open(system, encoding="utf-8") as second:
        trees = [udeval.load_conllu(file, file.name, {}) for file in (first, second)]
    return 100 * udeval.evaluate(*trees)["ELAS"].f1


def on_gold_trees(bench: Bench, folder: Path) -> list[str | float]:
    test, enhancer = read_split(folder, "test"), Enhancer.train(read_split(folder, "train"))
    if enhancer is None:
        raise SystemExit(f"{folder} has no DEPS")
    colons = Strings.repeated(":", test.word_count)
    columns = {
        "gold": test.column("deps"),
        "copied": Strings.joined(test.column("head"), colons, test.column("deprel")),
        "learned": enhancer.deps(test),
    }
    paths = [bench.path(f"enhanced/{folder.name}.{name}.conllu") for name in columns]
    for path, deps in zip(paths, columns.values(), strict=True):
        path.write_bytes(write(test.with_columns({"deps": deps})))
    gold, copied, learned = paths
    return [folder.name, official_elas(gold, copied), official_elas(gold, learned)]


def without_annotation(sentence: str) -> str:
    lines = blanked(sentence, range(LEMMA, MISC)).splitlines(keepends=True)
    return "".join(line for line in lines if line[0] == "#" or "." not in line.split("\t")[0])


def english(bench: Bench, folder: Path, model: str) -> list[tuple[str, float]]:
    gold = folder / "test.conllu"
    tokens = written(bench.path("enhanced/tokens.conllu"), map(without_annotation, sentences(gold)))
    basic = bench.parse("enhanced/basic", model, tokens)
    parsed = bench.parse("enhanced/parsed", model, tokens, "--enhanced")
    return [
        ("ELAS, by the official scorer", official_elas(gold, parsed)),
        ("ELAS, by ``nmst eval``", nmst.evaluate(gold, parsed)["ELAS"]),
        ("Invalid sentences without ``--enhanced``, %", invalid_share(basic, "en")),
        ("Invalid sentences with it, %", invalid_share(parsed, "en")),
    ]


def time_ratio(bench: Bench, args: argparse.Namespace) -> float:
    blocks = shuffled(args.treebanks / "en_ewt", args.words, tagged=False)
    source, output = written(bench.path("enhanced/many.conllu"), blocks), bench.path("enhanced/out")
    command = [*NMST, "parse", source, "-m", args.model, "-o", output, "--threads", 1]
    rounds = [
        [measure([*command, *flags], cores=1)["cpu_seconds"] for flags in ([], ["--enhanced"])]
        for _ in range(ROUNDS)
    ]
    plain, enhanced = map(min, zip(*rounds, strict=True))
    return enhanced / plain


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"), metavar="WORLD")
    parser.add_argument("--only", nargs="*", default=WORLD, metavar="NAME", help="folders of WORLD")
    parser.add_argument("--model", default="bundled", help="an English one")
    parser.add_argument("--words", type=int, default=1_000_000, help="to time")
    args = parser.parse_args()
    bench, ewt = Bench(args.work), args.treebanks / "en_ewt"
    rows = [on_gold_trees(bench, path) for path in [ewt, *(args.world / n for n in args.only)]]
    print_table("ELAS on gold trees", ["Treebank", "A copy of the tree", "Learned"], rows)
    results = english(bench, ewt, args.model)
    results.append(("CPU time of ``--enhanced``, against a plain parse", time_ratio(bench, args)))
    print_table("The English model on en_ewt test, gold tokens", ["Measure", "Result"], results)


if __name__ == "__main__":
    main()
