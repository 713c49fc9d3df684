"""Confidence, k-best trees, kept arcs, partial trees and fine-tuning."""

import random
from itertools import groupby
from pathlib import Path

from benchmarks.common import Result, argument_parser, print_table
from benchmarks.files import DEPREL, DEPS, HEAD, blanked, sentences, word_rows, written
from benchmarks.model_speed import Speed, fastest
from benchmarks.models import Models

BASE = "en_ewt/base"
Row = tuple[str, float | str]


def arcs(path: Path) -> list[tuple[str, str]]:
    return [(row[HEAD], row[DEPREL]) for block in sentences(path) for row in word_rows(block)]


def confidence(models: Models, gold: Path) -> list[Row]:
    name = "annotation/confidence"
    parsed = models.bench.parse(name, models.path(BASE), gold, "--confidence")
    found = models.bench.score(name, gold, parsed, "--by", "confidence")["By"]["confidence"]
    heads = found["HeadProb"]
    return [
        ("Calibration error of HeadProb, points", heads["ECE"]),
        ("Calibration error of LabelProb, points", found["LabelProb"]["ECE"]),
        ("Wrong heads that lie in the least confident tenth, %", heads["errors_in_lowest_tenth"]),
    ]


def best_of_ten(models: Models, gold: Path) -> list[Row]:
    parsed = models.bench.parse("annotation/kbest", models.path(BASE), gold, "--kbest", 10)

    def sent_id(block: str) -> str:
        return block.split("# sent_id = ")[1].split("\n")[0].split("-rank")[0]

    first = best = words = 0
    for block, (_, trees) in zip(sentences(gold), groupby(sentences(parsed), sent_id), strict=True):
        rows = word_rows(block)
        right = [
            sum(a[HEAD] == b[HEAD] for a, b in zip(rows, word_rows(tree), strict=True))
            for tree in trees
        ]
        first, best, words = first + right[0], best + max(right), words + len(rows)
    return [
        ("UAS of the first tree", 100 * first / words),
        ("– of the best of ten", 100 * best / words),
    ]


def with_gaps(source: Path, share: float, path: Path) -> Path:
    rng = random.Random(0)
    blocks = sentences(source)
    return written(
        path, (blanked(b, (HEAD, DEPREL, DEPS), lambda: rng.random() < share) for b in blocks)
    )


def kept_arcs(models: Models, gold: Path) -> list[Row]:
    partial = with_gaps(gold, 0.7, models.bench.path("annotation/given.conllu"))
    parsed = models.bench.parse("annotation/kept", models.path(BASE), partial, "--keep-arcs")
    truth, given, after = arcs(gold), arcs(partial), arcs(parsed)
    before = arcs(Path(models.tested(BASE)["parsed"]))
    free = [i for i, arc in enumerate(given) if arc[0] == "_"]
    kept = [after[i] == arc for i, arc in enumerate(given) if arc[0] != "_"]
    uas = [100 * sum(t[i][0] == truth[i][0] for i in free) / len(free) for t in (before, after)]
    return [
        ("A random 30% of the gold arcs given: kept, %", 100 * sum(kept) / len(kept)),
        ("– UAS on the other words, before", uas[0]),
        ("– after", uas[1]),
    ]


def las(models: Models, name: str, model: Result, gold: Path) -> float:
    parsed = models.bench.parse(name, model["output"], gold)
    return models.bench.score(name, gold, parsed)["LAS"]


def partial_trees(models: Models) -> list[Row]:
    bench, folder = models.bench, models.treebanks / "hu_szeged"
    blocks = sentences(folder / "train.conllu")
    half = random.Random(0).sample(blocks, len(blocks) // 2)
    halves = {
        "arcs": with_gaps(folder / "train.conllu", 0.5, bench.path("annotation/arcs.train")),
        "sentences": written(bench.path("annotation/sentences.train"), half),
    }
    rows: list[Row] = []
    for kind, train in halves.items():
        name = f"annotation/half-{kind}"
        model = bench.train(name, train, folder / "dev.conllu", "--set", "tokenizer=false")
        score = las(models, name, model, folder / "test.conllu")
        rows.append((f"hu_szeged LAS, trained on a random half of its {kind}", score))
    return rows


def fine_tuning(models: Models) -> list[Row]:
    def part(split: str, answers: bool, limit: int | None = None) -> Path:
        blocks = sentences(models.treebanks / "en_ewt" / f"{split}.conllu")
        chosen = [block for block in blocks if ("# sent_id = answers" in block) == answers]
        name = "answers" if answers else "others"
        return written(models.bench.path(f"annotation/{name}.{split}"), chosen[:limit])

    bench, test, flags = models.bench, part("test", True), ["--set", "tokenizer=false"]
    old = bench.train(
        "annotation/four", part("train", False), part("dev", False), "--epochs", 10, *flags
    )
    new = bench.train(
        "annotation/tuned", part("train", True, 500), part("dev", True), "--init", old["output"]
    )
    return [
        (
            "LAS on answers, after 10 epochs on the other genres",
            las(models, "annotation/four", old, test),
        ),
        ("– fine-tuned on 500 sentences of answers", las(models, "annotation/tuned", new, test)),
    ]


def times(models: Models) -> list[Row]:
    speed = Speed(models, Path())
    plain, *others = (
        fastest([*speed.command("base", speed.plain), *flags], cores=1)["wall_seconds"]
        for flags in ([], ["--confidence"], ["--kbest", 10])
    )
    titles = ["Time of ``--confidence``, against a plain parse", "– of ``--kbest 10``"]
    return [(title, f"{time / plain:.2f}x") for title, time in zip(titles, others, strict=True)]


def decoding(models: Models) -> list[Row]:
    gold = models.treebanks / "en_ewt" / "test.conllu"
    return confidence(models, gold) + best_of_ten(models, gold) + kept_arcs(models, gold)


PARTS = {part.__name__: part for part in (decoding, partial_trees, fine_tuning, times)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    rows = [row for part in args.parts for row in PARTS[part](Models(args))]
    print_table("base, on en_ewt test unless named", ["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
