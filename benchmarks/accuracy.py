"""Accuracy and training cost on the six treebanks, beside the peers, and checks on the output."""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.common import NMST, TREEBANKS, Result, argument_parser, measure, print_table
from benchmarks.models import VARIANTS, Models, reads_tags
from benchmarks.peers import PEERS, UDPIPE_TRAINING_WORDS, run_peer

ENGLISH = ("small", "base", "base+vectors", "large+vectors", "base+tags", "edge-mlp")
HUNGARIAN = ("base", "base+vectors", "base+tags", "edge-mlp")
ROWS = [
    *(f"en_ewt/{kind}" for kind in ENGLISH),
    *(f"hu_szeged/{kind}" for kind in HUNGARIAN),
    *(f"{name}/base" for name in TREEBANKS if name not in ("en_ewt", "hu_szeged")),
]
TAGS, TREES = ("UPOS", "UFeats", "Lemmas"), ("UAS", "LAS")
SCRIPTS = Path(sys.executable).parent


def official_scores(gold: Path, system: Path | str) -> dict[str, float]:
    printed = measure([SCRIPTS / "udeval", "-v", "--multiple-roots-okay", gold, system])
    rows = [line.split("|") for line in printed["stdout"].splitlines()[2:]]
    return {row[0].strip(): float(row[3]) for row in rows if len(row) > 3}


def is_valid(path: Path | str) -> bool:
    command = [SCRIPTS / "udvalidate", "--quiet", "--lang", "ud", "--level", "2", path]
    return subprocess.run(command, check=False).returncode == 0


def checked(models: Models, name: str, run: Result) -> Result:
    """The official scores of a run's output, and what the official tools say of it."""
    gold = models.folder(name) / "test.conllu"

    def check() -> Result:
        official = official_scores(gold, run["parsed"])
        same = all(f"{run['scores'][key]:.2f}" == f"{official[key]:.2f}" for key in run["scores"])
        return official | {"same": same, "valid": is_valid(run["parsed"])}

    return models.bench.cached(f"{name}.official", [run["parsed"]], check)


def accuracy(models: Models, names: list[str], peers: Path) -> None:
    rows, checks, english = [], [], models.treebanks / "en_ewt" / "test.conllu"
    for name in names:
        run = models.tested(name)
        scores = checked(models, name, run)
        flags = " ".join(Path(flag).name for flag in map(str, models.flags(name)))
        tags = [None if reads_tags(name) else scores[key] for key in TAGS]
        costs = [round(run["cpu_seconds"]), round(run["peak_mb"]), f"{run['output_mb']:.1f}"]
        label = [name.split("/")[0], f"``{flags}``" if flags else None]
        rows.append([*label, *tags, *(scores[key] for key in TREES), *costs])
        checks.append([name, scores["same"], scores["valid"]])
    for peer, title in PEERS.items():
        name, parsed = f"en_ewt/{peer}", models.bench.path(f"en_ewt/{peer}.conllu")
        rate = run_peer(peer, peers, english, parsed)["words_per_second"]
        run = {"parsed": str(parsed), "scores": models.bench.score(name, english, parsed)}
        scores = checked(models, name, run)
        tags = [scores[key] if peer == "spacy" and key != "Lemmas" else None for key in TAGS]
        seconds = round(UDPIPE_TRAINING_WORDS / rate) if peer == "udpipe" else None
        rows.append(["en_ewt", title, *tags, *(scores[key] for key in TREES), seconds, None, None])
        checks.append([name, scores["same"], scores["valid"]])
    header = ["Treebank", "FLAGS", *TAGS, *TREES, "CPU s", "Peak MB", "File MB"]
    print_table("nmst train train.conllu --dev dev.conllu FLAGS, on the test file", header, rows)
    print_table("Checks", ["Output", "eval equals udeval", "Passes udvalidate --level 2"], checks)


def rounding(models: Models, names: list[str]) -> None:
    """Training scores its float32 weights on dev; `parse` runs the saved ones in int8."""
    rows = []
    for name in names:
        run, dev = models.trained(name), models.folder(name) / "dev.conllu"
        if "--arch" not in run["command"]:
            row = [name, float(re.findall(r"dev LAS ([\d.]+)", run["log"])[-1])]
            parse = [*NMST, "parse", dev, "-m", run["output"]]
            parse += ["--retag"] * (not reads_tags(name))  # gold tags would bear on the arcs
            for variant, variables in VARIANTS.items():
                parsed = models.bench.path(f"{name}.dev.{variant}.conllu")
                measure([*parse, "-o", parsed], env=variables)
                row.append(models.bench.score(f"{name}.dev.{variant}", dev, parsed)["LAS"])
            rows.append(row)
    print_table("Dev LAS, unsaved and saved", ["Model", "float32", *VARIANTS], rows)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--peers", type=Path, default=Path("data/peers"), metavar="FOLDER")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="NAME")
    args = parser.parse_args()
    accuracy(Models(args), args.rows, args.peers)
    rounding(Models(args), args.rows)


if __name__ == "__main__":
    main()
