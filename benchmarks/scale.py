"""Growth with the input, clusters, and the limits. Run it on an idle machine."""

import filecmp
import socket
from pathlib import Path

from benchmarks.common import NMST, Argument, Result, argument_parser, measure, print_table
from benchmarks.files import chain, sentences, shuffled, written
from benchmarks.model_speed import OTHERS, two_at_once
from benchmarks.models import Models

# An address space this large holds what the limits allow, and the libraries' reservations.
CAPS = ["timeout", 120, "prlimit", "--as=4000000000"]


class Scale:
    def __init__(self, models: Models):
        self.models, self.english = models, models.treebanks / "en_ewt"
        self.small, self.large = (
            written(self.path(f"{words}.conllu"), shuffled(self.english, words, tagged=True))
            for words in (500_000, 5_000_000)
        )

    def path(self, name: str) -> Path:
        return self.models.bench.path(f"scale/{name}")

    def parse(self, kind: str, source: Path, *flags: Argument, out: str = "out") -> list[Argument]:
        model, output = self.models.path(f"en_ewt/{kind}"), self.path(f"{out}.conllu")
        return [*NMST, "parse", source, "-m", model, "-o", output, "--threads", 1, *flags]

    def growth(self) -> None:
        def parse(kind: str) -> list[list[Argument]]:
            return [self.parse(kind, file, out=f"{kind}-{file.stem}") for file in both]

        both, blocks = (self.small, self.large), sentences(self.english / "train.conllu")
        parsed = [self.path(f"base-{file.stem}.conllu") for file in both]
        trains = self.english / "train.conllu", written(self.path("tenfold.conllu"), blocks * 10)
        epoch = ["--dev", self.english / "dev.conllu", "-o", self.path("epoch.nmst")]
        epoch += ["--epochs", 1, "--threads", 1, "--set", "tokenizer=false"]
        jobs = {
            "``parse``, base: 0.5M and 5M words": parse("base"),
            "``parse``, edge-mlp": parse("edge-mlp"),
            "``eval``": [[*NMST, "eval", file, file] for file in parsed],
            "An epoch of ``train``: 0.2M and 2M": [[*NMST, "train", f, *epoch] for f in trains],
        }
        rows = []
        for title, commands in jobs.items():
            few, many = map(measure, commands)
            ratios = [many[key] / few[key] for key in ("wall_seconds", "peak_mb")]
            rows.append([title, ratios[0], ratios[1], round(many["peak_mb"])])
        print_table("Ten times the input", ["Command", "x time", "x memory", "Peak MB"], rows)

    def cluster(self) -> None:
        rows = []
        for workers in (1, 2):
            command = self.parse("base", self.large, "--cluster", "local", "--threads", workers)
            seconds = measure(command)["wall_seconds"]
            expected = self.path(f"base-{self.large.stem}.conllu")
            same = filecmp.cmp(self.path("out.conllu"), expected, shallow=False)
            rows.append([workers, seconds, rows[0][1] / seconds if rows else 1.0, same])
        print_table("base, 5M words", ["Workers", "Seconds", "Gain", "Same bytes as alone"], rows)
        pair = [self.parse("base", self.small, out=name) for name in ("out", "other")]
        gain = 2 * measure(pair[0])["wall_seconds"] / two_at_once(pair)
        print(f"Two separate processes gain {gain:.2f}.\n")

    def limits(self) -> None:
        def capped(command: list[Argument], status: int = 0) -> Result:
            return measure([*CAPS, *command], status=status, env={"OPENBLAS_NUM_THREADS": "1"})

        longest, runs = written(self.path("5000.conllu"), [chain(5000)]), {}
        for kind in ("base", "large+vectors", *OTHERS):
            runs[f"5,000 words, {kind}"] = capped(self.parse(kind, longest))
            measure([*NMST, "eval", longest, self.path("out.conllu")])  # refuses all but a tree
        short = sentences(self.small)[:2000]
        mixed = written(self.path("mixed.conllu"), [*short, chain(5000), *short])
        runs["– base, among 4,000 short sentences"] = capped(self.parse("base", mixed))
        deep = written(self.path("2000.conllu"), [chain(2000)])
        runs["A chain of 2,000: ``eval``"] = capped([*NMST, "eval", deep, deep])
        runs["– ``show``"] = capped([*NMST, "show", deep, "-o", self.path("deep.html")])
        runs["– ``parse --keep-arcs``"] = capped(self.parse("base", deep, "--keep-arcs"))
        huge = written(self.path("huge.conllu"), [chain(100_000)])
        runs["Refusing 100,000 words"] = capped(self.parse("base", huge), 1)
        written(huge, ["1\t", *["x" * 1_000_000] * 1000])
        runs["Refusing a line of 1 GB"] = capped(self.parse("base", huge), 1)
        huge.unlink()
        with socket.socket() as closed:  # bound, so that nothing else can listen there
            closed.bind(("127.0.0.1", 0))
            flags = "--cluster", f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            runs["Giving up on a scheduler"] = capped(self.parse("base", deep, *flags), 1)
        rows = [[title, run["wall_seconds"], round(run["peak_mb"])] for title, run in runs.items()]
        print_table("Limits", ["Whole process", "Seconds", "Peak MB"], rows)


def main() -> None:
    parts = ["growth", "cluster", "limits"]  # cluster compares with the output of growth
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    scale = Scale(Models(args))
    for part in args.parts:
        getattr(scale, part)()


if __name__ == "__main__":
    main()
