"""The speed and memory of each kind of model, and the gain of two cores. Needs an idle machine."""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import stages
from benchmarks.common import NMST, Argument, Result, argument_parser, measure, print_table
from benchmarks.files import raw_text, sentences, shuffled, word_count, written
from benchmarks.models import ENCODERS, VARIANTS, Models, reads_tags
from benchmarks.peers import PEERS, run_peer

JOINT = (
    "small",
    "small+silver4",
    "base",
    "bundled",
    "large+vectors",
    "minilm",
    "roberta",
    "base+tags",
)
OTHERS = ("edge-mlp", "linear", "neural", "turian", "guo", "combined")
RESTRICTED = [("base", "AVX2"), ("bundled", "AVX2"), ("base", "portable")]
WORDS, PEER_WORDS = 1_000_000, 30_000  # the encoders get as few as the peers
RUNS = 2  # a shared machine only ever slows one down, so the best counts
ROUNDS = 3  # in which all that are compared take turns, so that they meet the same load


def fastest(command: list[Argument], repeats: int = RUNS, **options: Any) -> Result:
    runs = [measure(command, **options) for _ in range(repeats)]
    return min(runs, key=lambda run: run["wall_seconds"])


def two_at_once(commands: list[list[Argument]]) -> float:
    """Wall seconds until both have ended."""
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(measure, commands))
    return time.perf_counter() - started


class Speed:
    def __init__(self, models: Models, peers: Path):
        self.models, self._peers, self._english = models, peers, models.treebanks / "en_ewt"
        self.plain, self.tagged = (
            self._input(f"{name}-1m", WORDS, name == "tagged") for name in ("plain", "tagged")
        )
        self.words = word_count(sentences(self.plain))

    def _input(self, name: str, words: int, tagged: bool) -> Path:
        path = self.models.bench.path(f"speed/{name}.conllu")
        return written(path, shuffled(self._english, words, tagged=tagged))

    def command(
        self, kind: str, source: Path, threads: int = 1, out: str = "out"
    ) -> list[Argument]:
        output, model = source.with_name(f"{out}.conllu"), self.models.path(f"en_ewt/{kind}")
        return [*NMST, "parse", source, "-m", model, "-o", output, "--threads", threads]

    def peer(self, name: str) -> Result:
        source = self._input("peers", PEER_WORDS, True)
        return run_peer(name, self._peers, source, source.with_name("out.conllu"))

    def _racer(self, kind: str, variant: str) -> Callable[[], Result]:
        source = self.tagged if reads_tags(f"en_ewt/{kind}") else self.plain
        source = self._input("few", PEER_WORDS, False) if kind in ENCODERS else source
        words, variables = word_count(sentences(source)), VARIANTS[variant]
        measure(self.command(kind, self._input("warm", 2000, False)), env=variables)  # compiles

        def run() -> Result:
            result = measure(self.command(kind, source), env=variables, cores=1)
            return result | {"words_per_second": words / result["wall_seconds"]}

        return run

    def one_core(self, kinds: list[str]) -> None:
        racers, facts = {}, {}
        cases = [(kind, "native") for kind in kinds]
        for kind, variant in cases + [case for case in RESTRICTED if case[0] in kinds]:
            name, title = f"en_ewt/{kind}", kind if variant == "native" else f"{kind}, {variant}"
            racers[title] = self._racer(kind, variant)
            facts[title] = reads_tags(name), self.models.tested(name)["scores"]["LAS"]
        for name, title in PEERS.items():
            gold, parsed = self._english / "test.conllu", self.plain.with_name(f"{name}.conllu")
            run_peer(name, self._peers, gold, parsed)
            las = self.models.bench.score(f"speed/{name}", gold, parsed)["LAS"]
            racers[title], facts[title] = partial(self.peer, name), (name == "udpipe", las)
        rounds = [{title: run() for title, run in racers.items()} for _ in range(ROUNDS)]
        rates, peaks = (
            {title: statistics.median(runs[title][key] for runs in rounds) for title in racers}
            for key in ("words_per_second", "peak_mb")
        )
        fastest_peer = max(rates[title] for title in PEERS.values())
        rows = [
            [title, *facts[title], int(round(rate, -2)), rate / fastest_peer, round(peaks[title])]
            for title, rate in rates.items()
        ]
        header = ["Model", "Gold tags", "LAS", "Words/s", "x faster peer", "Peak MB"]
        print_table("One core", header, rows)

    def two_cores(self) -> None:
        folder, long = self._english, self._input("plain-5m", 5 * WORDS, False)
        train = [*NMST, "train", folder / "train.conllu", "--dev", folder / "dev.conllu"]
        train += ["--epochs", 2, "--set", "tokenizer=false"]
        jobs = {
            "parse 5M words": lambda threads, out: self.command("base", long, threads, out),
            "train, two epochs": lambda threads, out: [
                *train, "--threads", threads, "-o", self.plain.with_name(f"{out}.nmst"),
            ],
        }  # fmt: skip
        rows = []
        for title, job in jobs.items():
            rounds = [
                [
                    *(measure(job(threads, "out"))["wall_seconds"] for threads in (1, 2)),
                    two_at_once([job(1, "out"), job(1, "other")]),
                ]
                for _ in range(ROUNDS)
            ]
            one, two, both = map(statistics.median, zip(*rounds, strict=True))
            rows.append([title, one, two, one / two, 2 * one / both])
        header = ["base", "One thread, s", "Two, s", "Gain", "Gain of two separate processes"]
        print_table("Two cores", header, rows)

    def start_up(self, spacy: Result) -> None:
        runs = {
            "spaCy: import and load": {"wall_seconds": spacy["load_seconds"]},
            "``nmst --help``": fastest([Path(sys.executable).with_name("nmst"), "--help"], 15),
            '``python -c "import click"``': fastest([sys.executable, "-c", "import click"], 15),
        }
        rows = [[title, f"{run['wall_seconds']:.3f}"] for title, run in runs.items()]
        print_table("Start-up", ["Whole process", "Seconds"], rows)


def main() -> None:
    parts = ["one-core", "two-cores", "start-up", "stages"]
    parser = argument_parser(__doc__)
    parser.add_argument("--peers", type=Path, default=Path("data/peers"), metavar="FOLDER")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", nargs="+", choices=JOINT + OTHERS, default=JOINT + OTHERS)
    args = parser.parse_args()
    speed = Speed(Models(args), args.peers)
    if "one-core" in args.parts:
        speed.one_core(args.rows)
    if "two-cores" in args.parts:
        speed.two_cores()
    if "start-up" in args.parts:
        speed.start_up(speed.peer("spacy"))
    if "stages" in args.parts:
        command = [sys.executable, "-m", "benchmarks.stages", speed.models.path("en_ewt/base")]
        for variant in ("native", "AVX2"):
            print(measure([*command, speed.plain], env=VARIANTS[variant])["stdout"])
        text = written(speed.plain.with_suffix(".txt"), [raw_text(sentences(speed.plain))])
        stages.serial_share(
            speed.models.path("en_ewt/bundled"), {"conllu": speed.plain, "text": text}
        )


if __name__ == "__main__":
    main()
