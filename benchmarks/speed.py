"""Speed on a user's own job: fresh running text, with the built-in models, beside spaCy.

All that are compared take turns, and the median round counts. Run it on an idle machine.
"""

import lzma
import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.common import NMST, Argument, argument_parser, measure, print_table
from benchmarks.files import sentences, shuffled, word_count, written
from benchmarks.models import VARIANTS
from benchmarks.peers import UDPIPE_TRAINING_WORDS, run_peer
from nmst.bundles.names import built_in
from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, VNNI, variant

WORDS = 1_000_000
BYTES_PER_WORD = 5.2  # of English Wikipedia
LANGUAGE_BYTES_PER_WORD = 2  # so each language has 2 MB
LANGUAGES = ("de", "fi", "ru")
SPACY_SHARE = 20  # spaCy parses one in this many paragraphs or sentences, and its time is scaled
WARM_UP_SHARE = 50
SENTENCE = "We can't go to Dr. Smith's. It's late!\n"


class Jobs:
    def __init__(self, args: Namespace):
        self._args, self._folder = args, args.work / "speed"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._output = self._folder / "out.conllu"
        # The variant of the int8 product that numba picks here, and AVX2 if that is another.
        self._variants = {variant(): VARIANTS["native"]}
        if variant() in (VNNI, AVX512, AVX2_VNNI):
            self._variants[AVX2] = VARIANTS["AVX2"]

    def _paragraphs(self, code: str, size: float) -> list[str]:
        """The start of a corpus, with a blank line after each paragraph."""
        name = "open-english/wikipedia" if code == "en" else f"open-world/{code}"
        with lzma.open(self._args.corpora / f"{name}.txt.xz") as stream:
            lines = stream.read(int(size)).splitlines()[:-1]
        return [f"{line.decode()}\n\n" for line in lines if line]

    def _parse(self, source: Path, threads: int = 1) -> list[Argument]:
        format = "text" if source.suffix == ".txt" else "conllu"
        return [*NMST, "parse", source, "--from", format, "-o", self._output, "--threads", threads]

    def _timers(self, name: str, blocks: list[str], *flags: str) -> dict[str, Callable[[], float]]:
        """For each variant, what gives the seconds of the whole process on one core."""
        source = written(self._folder / name, blocks)
        sample = written(self._folder / f"warm-up-{name}", blocks[::WARM_UP_SHARE])

        def seconds(path: Path, variables: dict[str, str]) -> float:
            return measure([*self._parse(path), *flags], env=variables, cores=1)["wall_seconds"]

        for variables in self._variants.values():
            seconds(sample, variables)  # which compiles the kernels
        return {name: partial(seconds, source, env) for name, env in self._variants.items()}

    def _spacy_timer(self, name: str, blocks: list[str], with_loading: bool) -> Callable[[], float]:
        sample = written(self._folder / f"spacy-{name}", blocks[::SPACY_SHARE])
        scale = len("".join(blocks).encode()) / sample.stat().st_size

        def seconds() -> float:
            run = run_peer("spacy", self._args.peers, sample, self._folder / "spacy.conllu")
            return run["load_seconds"] * with_loading + run["parse_seconds"] * scale

        return seconds

    def _medians(self, timers: dict) -> dict:
        rounds = [{key: run() for key, run in timers.items()} for _ in range(self._args.rounds)]
        return {key: statistics.median(seconds[key] for seconds in rounds) for key in timers}

    def _against_spacy(
        self, title: str, name: str, blocks: list[str], with_loading: bool, runs: list[list[str]]
    ) -> dict[str, float]:
        """Prints a table, and gives its words a second. `runs` has the flags of each of ours."""
        timers = {
            f"{' '.join(['nmst', *flags])}, {key}": timer
            for flags in runs
            for key, timer in self._timers(name, blocks, *flags).items()
        }
        seconds = self._medians(timers | {"spaCy": self._spacy_timer(name, blocks, with_loading)})
        words = word_count(sentences(self._output))
        rates = {key: words / value for key, value in seconds.items()}
        rows = [[key, int(round(rate, -2)), rate / rates["spaCy"]] for key, rate in rates.items()]
        print_table(f"{title}, {words:,} words", ["One core", "Words/s", "x spaCy"], rows)
        return rates

    def text(self) -> None:
        blocks = self._paragraphs("en", self._args.words * BYTES_PER_WORD)
        draw(self._against_spacy("Running text", "text.txt", blocks, True, [[]]), self._args.plot)

    def tokens(self) -> None:
        blocks = shuffled(self._args.treebanks / "en_ewt", self._args.words, tagged=False)
        self._against_spacy(
            "Tokenised sentences", "tokens.conllu", blocks, False, [[], ["-m", "en"]]
        )

    def languages(self) -> None:
        codes = ["en", *(code for code in LANGUAGES if code in built_in())]
        sizes, timers = {}, {}
        for code in codes:
            blocks = self._paragraphs(code, self._args.words * LANGUAGE_BYTES_PER_WORD)
            sizes[code] = len("".join(blocks).encode())
            timers |= {(code, key): t for key, t in self._timers(f"{code}.txt", blocks).items()}
        rates = {key: sizes[key[0]] / seconds for key, seconds in self._medians(timers).items()}
        rows = [
            [f"{code}, {key}", round(rate / 1000), rate / rates["en", key]]
            for (code, key), rate in rates.items()
        ]
        print_table("Other languages", ["One core", "kB/s", "x English"], rows)

    def lock(self) -> None:
        blocks = self._paragraphs("en", self._args.words * BYTES_PER_WORD / 4)
        command = [
            sys.executable,
            "-m",
            "benchmarks.lock",
            written(self._folder / "lock.txt", blocks),
        ]
        for name, variables in self._variants.items():
            print(f"{name}:\n\n{measure(command, env=variables)['stdout']}", end="", flush=True)

    def sentence(self) -> None:
        source = written(self._folder / "calls.txt", self._paragraphs("en", 500_000))
        command = [sys.executable, "-m", "benchmarks.one_call", self._args.peers, source]
        rows = []
        for name, variables in self._variants.items():
            ours, spacy = map(float, measure(command, env=variables, cores=1)["stdout"].split())
            rows.append([name, 1000 * ours, 1000 * spacy, ours / spacy])
        print_table("One new short sentence", ["A call", "nmst, ms", "spaCy, ms", "Ratio"], rows)

    def first_run(self) -> None:
        source, rows = written(self._folder / "one.txt", [SENTENCE]), []
        for threads in (2, 1):
            with tempfile.TemporaryDirectory() as empty:
                command, variables = self._parse(source, threads), {"NUMBA_CACHE_DIR": empty}
                runs = [measure(command, env=variables) for _ in range(1 + self._args.rounds)]
            first, *others = (run["wall_seconds"] for run in runs)
            later = statistics.median(others)
            rows.append([f"--threads {threads}", first, later, first / later])
        print_table(
            "The first run", ["One line of text", "First ever, s", "Later, s", "Ratio"], rows
        )

    def training(self) -> None:
        """The whole of `nmst train` on en_ewt. UDPipe's time is scaled from its parsing."""
        folder, rows = self._args.treebanks / "en_ewt", []
        command = [*NMST, "train", folder / "train.conllu", "--dev", folder / "dev.conllu"]
        command += ["--threads", 1, "-o", self._folder / "base.nmst"]
        for name, variables in self._variants.items():
            ours = measure(command, env=variables)["cpu_seconds"]
            run = run_peer("udpipe", self._args.peers, folder / "test.conllu", self._output)
            udpipe = UDPIPE_TRAINING_WORDS / run["words_per_second"]
            rows.append([name, round(ours), round(udpipe), ours / udpipe])
        print_table("Training base", ["en_ewt", "nmst, CPU s", "UDPipe, CPU s", "Ratio"], rows)


def draw(rates: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.2 + 0.5 * len(rates)), layout="constrained")
    axes = figure.add_subplot(xlabel="Words a second, on one core, start-up included")
    axes.set_title("From English running text to tags and trees", loc="left")
    colours = ["0.6" if name == "spaCy" else "C0" for name in rates]
    bars = axes.barh([*rates], [*rates.values()], color=colours)
    labels = [
        f"{round(rate, -2):,.0f}" + f" ({rate / rates['spaCy']:.1f} × spaCy)" * (name != "spaCy")
        for name, rate in rates.items()
    ]
    axes.bar_label(bars, labels, padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.4)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parts = ["text", "tokens", "languages", "lock", "sentence", "first-run"]
    parser = argument_parser(__doc__)
    parser.add_argument("--peers", type=Path, default=Path("data/peers"), metavar="FOLDER")
    parser.add_argument("--corpora", type=Path, default=Path("data/corpora"), metavar="FOLDER")
    parser.add_argument("--plot", type=Path, default=Path("docs/speed.png"), metavar="FILE")
    parser.add_argument(
        "--parts", nargs="+", choices=[*parts, "training"], default=parts,
        help="by default all but training, which takes longer than the rest together",
    )  # fmt: skip
    parser.add_argument("--words", type=int, default=WORDS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    jobs = Jobs(args)
    for part in args.parts:
        getattr(jobs, part.replace("-", "_"))()


if __name__ == "__main__":
    main()
