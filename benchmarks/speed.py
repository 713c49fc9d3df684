"""Parsing speed beside the peers; threads, start-up and memory. Run it on an idle machine."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import stages
from benchmarks.common import NMST, Argument, Result, argument_parser, measure, print_table
from benchmarks.files import sentences, shuffled, word_count, written
from benchmarks.models import VARIANTS, Models, reads_tags
from benchmarks.peers import PEERS, run_peer

JOINT = ("small", "base", "base+vectors", "large+vectors", "base+tags")
OTHERS = ("edge-mlp", "linear", "neural", "turian", "guo", "combined")
WORDS, PEER_WORDS = 1_000_000, 50_000
RUNS = 2  # of each parser; a shared machine only ever slows one down, so the best counts
ROUNDS = 3  # of one thread, two and two processes in turn, so that all meet the same load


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
        self.sentence, self.words = self._input("one", 1, False), word_count(sentences(self.plain))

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
        output = source.with_name("out.conllu")
        runs = [run_peer(name, self._peers, source, output) for _ in range(RUNS)]
        best = max(runs, key=lambda run: run["words_per_second"])
        return best | {"load_seconds": min(run["load_seconds"] for run in runs)}

    def one_core(self, kinds: list[str], peers: dict[str, Result], plot: Path) -> None:
        rates = [peer["words_per_second"] for peer in peers.values()]
        rows, points = [], []

        def add(title: str, las: float, rate: float, peak: float, gold_tags: bool) -> None:
            ratios = [f"{rate / other:.1f}" for other in (rates[0], max(rates))]
            rows.append([title, gold_tags, las, int(round(rate, -2)), *ratios, round(peak)])
            points.append((title, las, rate, gold_tags))

        cases = [(kind, "native") for kind in kinds]
        for kind, variant in [*cases, ("base", "AVX2"), ("base", "portable")]:
            name, variables = f"en_ewt/{kind}", VARIANTS[variant]
            measure(self.command(kind, self.sentence), env=variables)  # fills the kernel cache
            source = self.tagged if reads_tags(name) else self.plain
            run = fastest(self.command(kind, source), env=variables, cores=1)
            title = kind if variant == "native" else f"{kind}, {variant}"
            las, rate = self.models.tested(name)["scores"]["LAS"], self.words / run["wall_seconds"]
            add(title, las, rate, run["peak_mb"], reads_tags(name))
        for name, peer in peers.items():
            gold, parsed = self._english / "test.conllu", self.plain.with_name(f"{name}.conllu")
            run_peer(name, self._peers, gold, parsed)
            las = self.models.bench.score(f"speed/{name}", gold, parsed)["LAS"]
            add(PEERS[name], las, peer["words_per_second"], peer["peak_mb"], name == "udpipe")
        header = ["Model", "Gold tags", "LAS", "Words/s", "x UDPipe", "x faster peer", "Peak MB"]
        print_table("One core", header, rows)
        draw([point for point in points if "," not in point[0]], plot)

    def two_cores(self) -> None:
        folder = self._english
        train = [*NMST, "train", folder / "train.conllu", "--dev", folder / "dev.conllu"]
        train += ["--epochs", 2, "--set", "tokenizer=false"]
        jobs = {
            "parse": lambda threads, out: self.command("base", self.plain, threads, out),
            "train, two epochs": lambda threads, out: [
                *train, "--threads", threads, "-o", self.plain.with_name(f"{out}.nmst"),
            ],
        }  # fmt: skip
        rows = []
        for title, job in jobs.items():
            one = two = both = 0.0
            for _ in range(ROUNDS):
                one += measure(job(1, "out"))["wall_seconds"] / ROUNDS
                two += measure(job(2, "out"))["wall_seconds"] / ROUNDS
                both += two_at_once([job(1, "out"), job(1, "other")]) / ROUNDS
            rows.append([title, one, two, one / two, 2 * one / both])
        header = ["base", "One thread, s", "Two, s", "Gain", "Gain of two separate processes"]
        print_table("Two cores", header, rows)

    def start_up(self, spacy: Result) -> None:
        sentence = self.command("base", self.sentence)
        with tempfile.TemporaryDirectory() as empty:
            first = measure(sentence, env={"NUMBA_CACHE_DIR": empty})
        runs = {
            "One sentence, first run ever": first,
            "One sentence": fastest(sentence, 7),
            "spaCy: import and load": {"wall_seconds": spacy["load_seconds"]},
            "``nmst --help``": fastest([Path(sys.executable).with_name("nmst"), "--help"], 15),
            '``python -c "import click"``': fastest([sys.executable, "-c", "import click"], 15),
        }
        rows = [[title, f"{run['wall_seconds']:.3f}"] for title, run in runs.items()]
        print_table("Start-up", ["Whole process", "Seconds"], rows)


def draw(points: list[tuple[str, float, float, bool]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Words a second, one core", ylabel="LAS, en_ewt")
    for gold_tags, label, marker in [(False, "reads words only", "o"), (True, "gold tags", "s")]:
        chosen = [point for point in points if point[3] == gold_tags]
        axes.scatter([p[2] for p in chosen], [p[1] for p in chosen], marker=marker, label=label)
    for title, las, rate, _ in points:
        crowded = any(0 < p[1] - las < 0.4 and 0.7 < p[2] / rate < 1.4 for p in points)
        offset = (0, -11 if crowded else 5)
        axes.annotate(title, (rate, las), offset, textcoords="offset points", ha="center", size=8)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.margins(x=0.15)
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=100)


def main() -> None:
    parts = ["one-core", "two-cores", "start-up", "stages"]
    parser = argument_parser(__doc__)
    parser.add_argument("--peers", type=Path, default=Path("data/peers"), metavar="FOLDER")
    parser.add_argument("--plot", type=Path, default=Path("docs/speed.png"), metavar="FILE")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", nargs="+", choices=JOINT + OTHERS, default=JOINT + OTHERS)
    args = parser.parse_args()
    speed = Speed(Models(args), args.peers)
    if "one-core" in args.parts:
        speed.one_core(args.rows, {name: speed.peer(name) for name in PEERS}, args.plot)
    if "two-cores" in args.parts:
        speed.two_cores()
    if "start-up" in args.parts:
        speed.start_up(speed.peer("spacy"))
    if "stages" in args.parts:
        stages.report(speed.models.path("en_ewt/base"), speed.plain)


if __name__ == "__main__":
    main()
