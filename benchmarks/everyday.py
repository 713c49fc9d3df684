"""Everyday English from raw text: hard cases, sentence ends, validity and lemmas.

A case is a line of tab-separated fields. `sentences`, a text with `|` before each sentence but the
first and `\\n` for a line break. `words`, a text, and words that must come in a row. `lemma`, a
text, and a form with its lemma. `arc`, a text, and a form with its UPOS, its label without subtype,
and its head's form unless it is the root.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import nmst
from benchmarks.accuracy import official_scores
from benchmarks.common import Bench, argument_parser, print_table
from benchmarks.files import raw_text, sentences, written
from benchmarks.validator import invalid_share
from nmst.bundles.names import BUNDLED_MODEL

FILES = ("en_gum_dev/dev", "en_ewt/test")
CASES = {"written": str, "capitals": str.upper, "title": str.capitalize, "lower": str.lower}


def hard_cases(model: Path, cases: Path) -> None:
    parser, results = nmst.load(model), defaultdict(list)
    for line in cases.read_text("utf-8").split("\n")[:-1]:
        kind, text, *wanted = line.split("\t")
        text = text.replace("\\n", "\n")
        found = parser(text.replace("|", "")).sentences
        words = [word for sentence in found for word in sentence.words]
        if kind == "sentences":
            is_right = [s.text.split() for s in found] == [part.split() for part in text.split("|")]
        elif kind == "words":
            is_right = f" {wanted[0]} " in f" {' '.join(word.form for word in words)} "
        elif kind == "lemma":
            is_right = wanted[0] in (f"{word.form} {word.lemma}" for word in words)
        else:
            is_right = wanted[0] in map(_arc, words)
        results[kind].append(is_right)
        if not is_right:
            print(f"wrong {kind}: {text!r}")
    rows = [[kind, sum(rights), len(rights)] for kind, rights in results.items()]
    print_table(cases.name, ["Kind", "Right", "Cases"], rows)


def _arc(word: nmst.Word) -> str:
    head = f" {word.head.form}" if word.head else ""
    return f"{word.form} {word.upos} {word.deprel.partition(':')[0]}{head}"


def treebanks(bench: Bench, model: Path, folder: Path) -> None:
    rows = []
    for name in FILES:
        gold, run = folder / f"{name}.conllu", f"everyday/{name}"
        if not gold.exists():
            print(f"{gold} is missing")
            continue
        text = written(bench.path(f"{run}.txt"), [raw_text(sentences(gold))])
        parsed = bench.parse(run, model, text, "--from", "text")
        raw = official_scores(gold, parsed)
        ready = bench.score(run, gold, bench.parse(f"{run}.tokens", model, gold, "--retag"))
        invalid = invalid_share(parsed, "en")
        rows.append([name, raw["Words"], raw["Sentences"], raw["LAS"], invalid])
        rows[-1] += [ready["Lemmas"], ready["LAS"]]
    header = ["File", "Words", "Sentences", "LAS", "Invalid, %", "Lemmas, gold tokens", "LAS, too"]
    print_table("From raw text", header, rows)


def as_typed(bench: Bench, model: Path, gold: Path) -> None:
    blocks, rows = sentences(gold), []
    for name, convert in CASES.items():
        recased = (_recased(block, convert) for block in blocks)
        source = written(bench.path(f"everyday/{name}.gold"), recased)
        parsed = bench.parse(f"everyday/{name}", model, source, "--retag", "--confidence")
        scores = bench.score(f"everyday/{name}", source, parsed, "--by", "confidence")
        rows.append([name, scores["LAS"], (rows[0][1] if rows else scores["LAS"]) - scores["LAS"]])
        rows[-1].append(scores["By"]["confidence"]["HeadProb"]["ECE"])
    print_table(
        f"{gold.parent.name}, gold tokens", ["Case", "LAS", "Lost", "Calibration error"], rows
    )


def _recased(block: str, convert: Callable[[str], str]) -> str:
    return re.sub(r"(?m)^([\d-]+\t)([^\t]+)", lambda m: m[1] + convert(m[2]), block)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--cases", type=Path, default=Path("data/english/cases.tsv"))
    args = parser.parse_args()
    hard_cases(args.model, args.cases)
    treebanks(Bench(args.work), args.model, args.treebanks)
    if (gold := args.treebanks / f"{FILES[0]}.conllu").exists():
        as_typed(Bench(args.work), args.model, gold)


if __name__ == "__main__":
    main()
