"""The experiments of Zhang and Zhang (2015), and the targets of their five parsers."""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import nmst
from benchmarks import libovicky
from benchmarks import zhang_paper as paper
from benchmarks.common import TREEBANKS, Argument, Bench, Result, print_table, run_sections
from benchmarks.files import sentences, written
from benchmarks.zhang_data import AWAY, HOME, TaggedTreebank, of_genres
from benchmarks.zhang_oracle import check_oracle

FIVE = ("linear", "neural", "turian", "guo", "combined")
LAS_TARGETS = dict.fromkeys(FIVE, 82.0) | {"combined": 86.0}
HOME_NAME = " + ".join(HOME)
DOMAINS = {HOME_NAME: HOME} | {genre: (genre,) for genre in AWAY}
HOME_AND_AWAY = {HOME_NAME: HOME, "other genres": AWAY}
FINE_TUNED = {"neural": True, "turian": False, "combined": False}  # by default
# The settings for off and on. By default only a hidden layer has dropout.
DROPOUT = dict.fromkeys(FIVE, ((), ("feature_dropout=0.5",)))
DROPOUT |= dict.fromkeys(("neural", "combined"), (("dropout=0",), ()))
PAIRS = [
    *(("combined", other) for other in FIVE[:-1]),
    *((other, "linear") for other in FIVE[1:-1]),
    ("guo", "turian"),
]


class Experiments:
    def __init__(self, args: argparse.Namespace):
        self.bench, self.treebanks = Bench(args.work, args.threads), args.treebanks
        self.english, self._vectors = args.treebanks / "en_ewt", libovicky.Experiments(args).vectors
        self.web = TaggedTreebank(self.bench, "zhang/web", self.english, HOME, 5)
        self.whole = TaggedTreebank(self.bench, "zhang/whole", self.english, HOME + AWAY, 2)

    def flags(self, arch: str, vectors: str) -> list[Argument]:
        return [
            "--arch",
            arch,
            *(() if arch == "linear" else ("--vectors", self._vectors(vectors))),
        ]

    def parse(
        self, data: TaggedTreebank, split: str, arch: str, settings: Sequence[str] = ()
    ) -> tuple[str, Path]:
        """A model trained on `data`, and its output."""
        name = ",".join([f"{data.name}/{arch}", *settings])
        flags = self.flags(arch, "cbow") + [word for s in settings for word in ("--set", s)]
        model = self.bench.train(name, data.train, data.home_dev, *flags)["output"]
        return model, self.bench.parse(f"{name}.{split}", model, getattr(data, split))

    def score(self, gold: Path, system: Path, genres: Collection[str], **options: Any) -> Result:
        """`nmst.evaluate` on the sentences of some genres."""

        def part(path: Path, role: str) -> Path:
            scratch = self.bench.path(f"zhang/part.{role}.conllu")
            return written(scratch, of_genres(sentences(path), genres))

        if "compare" in options:
            options["compare"] = part(options["compare"], "other")
        return nmst.evaluate(part(gold, "gold"), part(system, "system"), **options)

    def dev_uas(self, arch: str, settings: Sequence[str] = ()) -> list[float]:
        """At home, and in the other genres."""
        _, parsed = self.parse(self.web, "dev", arch, settings)
        return [self.score(self.web.dev, parsed, g)["UAS"] for g in HOME_AND_AWAY.values()]


def quick(runs: Experiments) -> None:
    """The two parsers that need no vectors, on a small treebank. It takes seconds."""
    rows = []
    for arch in ("linear", "neural"):
        run = runs.bench.experiment(
            f"cs_cltt/{arch}-no-vectors", runs.treebanks / "cs_cltt", "--arch", arch
        )
        rows.append([arch, run["scores"]["UAS"], run["scores"]["LAS"]])
    print_table("cs_cltt test, gold tags, no vectors", ["Parser", "UAS", "LAS"], rows)


def targets(runs: Experiments) -> None:
    rows = []
    for arch, goal in LAS_TARGETS.items():
        run = runs.bench.experiment(f"en_ewt/{arch}", runs.english, *runs.flags(arch, "bert"))
        scores = [run["scores"]["UAS"], run["scores"]["LAS"], goal]
        costs = [round(run[key]) for key in ("cpu_seconds", "peak_mb", "output_mb")]
        rows.append([arch, *scores, run["scores"]["LAS"] >= goal, *costs])
    header = ["Parser", "UAS", "LAS", "Target", "Met", "Training, CPU s", "Peak MB", "Model MB"]
    print_table("en_ewt test, gold tags, hub vectors", header, rows)


def oracle(runs: Experiments) -> None:
    rows = []
    for treebank in TREEBANKS:
        paths = [
            runs.treebanks / treebank / f"{split}.conllu" for split in ("train", "dev", "test")
        ]
        found = sum(map(check_oracle, paths), Counter())
        counts = [found[key] for key in ("trees", "projective", "rebuilt", "words", "lifted")]
        rows.append([treebank, *counts, found["rebuilt"] == found["projective"]])
    header = ["Treebank", "Trees", "Projective", "Rebuilt", "Arcs", "Lifted", "Met"]
    print_table("The oracle", header, rows)


def sizes(runs: Experiments) -> None:
    parts = [("train", HOME_NAME), ("dev", HOME_NAME), *(("test", name) for name in DOMAINS)]
    rows = [
        [f"{name}, {split}", *runs.web.size(split, DOMAINS[name]), *theirs]
        for (split, name), theirs in zip(parts, paper.SIZES, strict=True)
    ]
    header = ["Data", "Sentences", "Words", "Tags right"]
    print_table("Table 1", [*header, "Paper: sentences", *header[2:]], rows)


def domains(runs: Experiments) -> None:
    measures = ["UAS", "LAS", "OOV", "OOE"]
    for number, (name, genres) in enumerate(DOMAINS.items()):
        rows = []
        for arch in FIVE:
            model, parsed = runs.parse(runs.web, "test", arch)
            by = ["oov"] if arch == "linear" else ["oov", "ooe"]
            scores = runs.score(runs.web.test, parsed, genres, by=by, model=model)
            unknown = {kind: table["unknown"] for kind, table in scores["By"].items()}
            ours = [unknown.get(kind, {}).get("UAS") for kind in ("oov", "ooe")]
            rows.append([arch, scores["UAS"], scores["LAS"], *ours, *paper.WEB[arch][number]])
        counts = ", ".join(f"{row['words']:,} {kind.upper()}" for kind, row in unknown.items())
        title = f"Table 2, {name} ({counts}), beside {paper.DOMAINS[number]}"
        print_table(title, ["Parser", *measures, "Paper: UAS", *measures[1:]], rows)


def significance(runs: Experiments) -> None:
    rows = []
    for pair in PAIRS:
        first, second = (runs.parse(runs.web, "test", arch)[1] for arch in pair)
        row: list[Any] = [" - ".join(pair)]
        for genres in HOME_AND_AWAY.values():
            found = runs.score(runs.web.test, first, genres, compare=second)["Compare"]["UAS"]
            interval, p = (
                "{low:+.2f} to {high:+.2f}".format(**found["bootstrap"]),
                found["t_test"]["p"],
            )
            row += [f"{found['difference']:+.2f}", interval, "< 0.001" if p < 0.001 else f"{p:.3f}"]
        rows.append(row)
    header = [cell for name in HOME_AND_AWAY for cell in (name, "95% interval", "p")]
    print_table("Differences in test UAS", ["Parsers", *header], rows)


def _fixed_and_tuned(runs: Experiments) -> dict[str, list[list[float]]]:
    return {
        arch: [
            runs.dev_uas(arch, () if tuned == default else [f"fine_tune={str(tuned).lower()}"])
            for tuned in (False, True)
        ]
        for arch, default in FINE_TUNED.items()
    }


def fine_tuning(runs: Experiments) -> None:
    _print_off_and_on("Figure 2: dev UAS with fine-tuning off and on", _fixed_and_tuned(runs))


def dropout(runs: Experiments) -> None:
    found = {arch: [runs.dev_uas(arch, settings) for settings in DROPOUT[arch]] for arch in FIVE}
    _print_off_and_on("Dev UAS with dropout off and on", found)


def _print_off_and_on(title: str, found: dict[str, list[list[float]]]) -> None:
    rows = [[arch, off[0], on[0], off[1], on[1]] for arch, (off, on) in found.items()]
    header = [cell for name in HOME_AND_AWAY for cell in (f"{name}: off", "on")]
    print_table(title, ["Parser", *header], rows)


def plot(runs: Experiments) -> None:
    from matplotlib.figure import Figure

    found, path = _fixed_and_tuned(runs), Path("docs/zhang.png")
    figure = Figure(figsize=(7, 2.2), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for domain, (panel, name) in enumerate(zip(panels, HOME_AND_AWAY, strict=True)):
        for tuned, (label, marker) in enumerate([("fixed vectors", "o"), ("fine-tuned", "x")]):
            panel.plot(
                [pair[tuned][domain] for pair in found.values()], list(found), marker, label=label
            )
        panel.set(title=name, xlabel="Dev UAS", ylim=(len(found) - 0.5, -0.5))
        panel.grid(axis="x", alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=100)
    print(f"The plot is {path}\n")


def whole(runs: Experiments) -> None:
    data, bench = runs.whole, runs.bench
    outputs = {arch: runs.parse(data, "test", arch)[1] for arch in FIVE}
    files = [runs.english / f"{split}.conllu" for split in ("train", "dev")]
    # The models of `make bench`. joint reads no tags; edge-mlp has learned from gold ones.
    for arch, name, flags in [
        ("edge-mlp", "edge-mlp", ["--arch", "edge-mlp"]),
        ("joint", "base", []),
    ]:
        model = bench.train(f"en_ewt/{name}", *files, *flags)["output"]
        outputs[arch] = bench.parse(f"{data.name}/{arch}.test", model, data.test)
    rows = []
    for arch, parsed in outputs.items():
        scores = nmst.evaluate(data.test, parsed)
        rows.append([arch, scores["UAS"], scores["LAS"], *paper.WSJ.get(arch, (None, None))])
    train, test = (data.size(split, data.genres)[2] for split in ("train", "test"))
    title = f"Table 3 (tags right: {train:.2f} in training, {test:.2f} in test)"
    print_table(title, ["Parser", "UAS", "LAS", "Paper: UAS", "LAS"], rows)


SECTIONS = {
    section.__name__: section
    for section in (
        quick, targets, oracle, sizes, domains, significance, fine_tuning, dropout, whole, plot
    )
}  # fmt: skip


def main() -> None:
    run_sections(__doc__, SECTIONS, Experiments)


if __name__ == "__main__":
    main()
