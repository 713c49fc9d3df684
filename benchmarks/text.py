"""From raw text to trees: accuracy, validity, speed and memory. Run it on an idle machine."""

from pathlib import Path

from benchmarks.accuracy import is_valid, official_scores
from benchmarks.common import NMST, TREEBANKS, argument_parser, measure, print_table
from benchmarks.files import raw_text, sentences, written
from benchmarks.model_speed import Speed, fastest
from benchmarks.models import BUNDLED, Models

ROWS = [BUNDLED, *(f"{treebank}/base" for treebank in TREEBANKS)]
SCORES = ("Tokens", "Words", "Sentences", "UPOS", "Lemmas", "UAS", "LAS")


def accuracy(models: Models, names: list[str]) -> None:
    rows = []
    for name in names:
        gold = models.folder(name) / "test.conllu"
        text = written(models.bench.path(f"text/{name}.txt"), [raw_text(sentences(gold))])
        parsed = models.bench.parse(f"text/{name}", models.path(name), text, "--from", "text")
        scores = official_scores(gold, parsed)
        rows.append([name, *(scores[key] for key in SCORES), is_valid(parsed)])
    print_table("Raw test text", ["Model", *SCORES, "Valid"], rows)


def costs(models: Models) -> None:
    speed, rows = Speed(models, Path()), []
    text = raw_text(sentences(speed.plain))
    source = written(speed.plain.with_suffix(".txt"), [text])
    for title, path, kind in [("Ready tokens", speed.plain, "conllu"), ("Text", source, "text")]:
        run = fastest([*speed.command("base", path), "--from", kind], cores=1)
        rows.append([title, int(round(speed.words / run["wall_seconds"], -2)), run["peak_mb"]])
    line, model = " ".join(text.split()) + " ", models.path("en_ewt/base")
    for megabytes in (5, 50):
        size = megabytes * 1_000_000
        written(source, [(line * (size // len(line) + 1))[:size]])
        run = measure([*NMST, "parse", source, "-m", model, "--from", "text", "-o", "/dev/null"])
        rows.append([f"{megabytes} MB of text on one line, all cores", None, run["peak_mb"]])
    rows = [[title, rate, round(peak)] for title, rate, peak in rows]
    print_table("base, 1M words on one core", ["Input", "Words/s", "Peak MB"], rows)


def main() -> None:
    parts = ["accuracy", "costs"]
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="NAME")
    args = parser.parse_args()
    if "accuracy" in args.parts:
        accuracy(Models(args), args.rows)
    if "costs" in args.parts:
        costs(Models(args))


if __name__ == "__main__":
    main()
