"""The experiments of Libovický (2016) with edge-mlp, and the model's accuracy targets."""

import argparse
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import libovicky_paper as paper
from benchmarks.common import Argument, Bench, Result, print_table, run_sections
from benchmarks.embeddings import gensim_cbow, plain_corpus, write_tokens
from benchmarks.models import HUB_MODELS, Models, hub_vectors
from nmst.bundles.bundle import Bundle
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write

ENGLISH, CZECH, HUNGARIAN = "en_ewt", "cs_cltt", "hu_szeged"
LOSSES = ("tree", "hinge")
FULL = "tags+vectors"  # the paper's best input
FEW_EPOCHS = 3  # on English and across languages, to save time
RATES = (0.002, 0.005, 0.012)
SGD_RATES = (0.1, 0.3, 1.0)
PAPER_SGD = {"optimizer": "sgd", "batch_words": 1, "table_rate_factor": 1, "clip_scores": 20}
SHAPES = {
    "linear": {"layers": 0},
    "1 x 32": {"width": 32},
    "1 x 128": {"width": 128},
    "1 x half the input": {},
    "1 x 768": {"width": 768},
    "2 x 128": {"layers": 2, "width": 128},
}
SOURCE_WORDS = 20_000  # from each language, so that English does not outweigh the rest
PARTS = ("--parts", 50)

Settings = Mapping[str, Any]


class Experiments:
    def __init__(self, args: argparse.Namespace):
        self.work, self.treebanks = args.work / "libovicky", args.treebanks
        self.bench, self.defaults = Bench(self.work, args.threads), Models(args)
        self._args = argparse.Namespace(**vars(args) | {"work": self.work})

    def vectors(self, kind: str) -> Path:
        """From the hub, or trained on the corpus by us (cbow) or by gensim."""
        if kind in HUB_MODELS:
            return hub_vectors(self.defaults.bench, kind)
        if kind == "cbow":
            path = self.bench.path("cbow.vectors")
            self.bench.nmst(kind, "embed-prep", self._corpus, "--threads", 1, output=path)
            return path
        tokens, path = self.work / "tokens.txt", self.bench.path("gensim.vec")

        def train() -> Result:
            write_tokens(self._corpus, tokens)
            return gensim_cbow(tokens, path, 1) | {"output": str(path)}

        self.bench.cached(kind, [self._corpus], train)
        return path

    @cached_property
    def _corpus(self) -> Path:
        self.work.mkdir(parents=True, exist_ok=True)
        return plain_corpus(self._args)

    def flags(self, inputs: str, vectors: str, settings: Settings) -> list[Argument]:
        """`inputs` names the groups of features besides position."""
        flags: list[Argument] = ["--arch", "edge-mlp"]
        off = {f"use_{group}": "off" for group in ("tags", "lemmas") if group not in inputs}
        for key, value in sorted((off | dict(settings)).items()):
            flags += ["--set", f"{key}={value}"]
        return flags + (["--vectors", self.vectors(vectors)] if "vectors" in inputs else [])

    def train(self, treebank: str, inputs: str, settings: Settings, vectors: str = "") -> Result:
        """Adds the run's name, its best dev UAS, and the sizes of the arc scorer."""
        vectors = vectors or ("cbow" if treebank == ENGLISH else "mbert")
        details = [f"{key}={value}" for key, value in sorted(settings.items())]
        name = f"{treebank}/" + ",".join([inputs.replace("vectors", vectors), *details])
        files = (self.treebanks / treebank / f"{split}.conllu" for split in ("train", "dev"))
        run = self.bench.train(name, *files, *self.flags(inputs, vectors, settings))
        model = Path(run["output"])
        return self.bench.cached(f"{name}.facts", [model], lambda: _facts(model)) | {
            "name": name,
            "model": model,
        }

    def scores(self, name: str, model: Path, treebank: str) -> Result:
        gold = self.treebanks / treebank / "test.conllu"
        return self.bench.score(name, gold, self.bench.parse(name, model, gold), *PARTS)

    def test(self, treebank: str, inputs: str, settings: Settings, vectors: str = "") -> Result:
        run = self.train(treebank, inputs, settings, vectors)
        return run | self.scores(run["name"], run["model"], treebank)

    def sweep(
        self, treebank: str, inputs: str, settings: Settings, rates: Sequence[float]
    ) -> list[float]:
        """Dev UAS at each learning rate."""
        return [
            self.train(treebank, inputs, {**settings, "learning_rate": r})["dev"] for r in rates
        ]

    def in_tables(self, treebank: str, loss: str = "tree") -> dict[str, Any]:
        """The settings for the tables: tuned on the treebanks of Table 1, else the defaults."""
        if treebank not in (ENGLISH, CZECH):
            return {}
        settings = _untuned(treebank, loss)
        return settings | {
            "learning_rate": RATES[np.argmax(self.sweep(treebank, FULL, settings, RATES))]
        }

    def read(self, treebank: str, split: str) -> Sentences:
        return Sentences.concatenate(list(read_file(self.treebanks / treebank / f"{split}.conllu")))

    def chain(self, treebank: str, step: int) -> Result:
        """Test scores when each word's head is the word before it (-1) or after it (1)."""
        gold = self.read(treebank, "test")
        heads = np.concatenate([(np.arange(1, n + 1) + step) % (n + 1) for n in gold.lengths])
        name = f"{treebank}/chain{step:+}"
        path = self.bench.path(f"{name}.conllu")
        path.write_bytes(write(gold.with_columns({"head": Strings.from_list(map(str, heads))})))
        return self.bench.score(name, self.treebanks / treebank / "test.conllu", path, *PARTS)

    def sample(self, treebank: str) -> Path:
        """Evenly spaced training sentences, about SOURCE_WORDS words in all."""
        train, path = self.read(treebank, "train"), self.bench.path(f"samples/{treebank}.conllu")
        count = min(len(train), len(train) * SOURCE_WORDS // train.word_count)
        path.write_bytes(write(train.select(np.arange(count) * len(train) // count)))
        return path


def _untuned(treebank: str, loss: str) -> dict[str, Any]:
    return {"loss": loss} | ({"epochs": FEW_EPOCHS} if treebank == ENGLISH else {})


def _facts(path: Path) -> Result:
    bundle = Bundle.load(path)
    model: Any = bundle.model
    weights = [param.value.size for name, param in model.params.items() if name.startswith("arc")]
    return {
        "dev": bundle.record["dev"]["UAS"],
        "sentences": sum(file["sentences"] for file in bundle.record["files"]),
        "inputs": model.features.size,
        "weights": sum(weights),
    }


def _spread(scores: Result) -> str:
    return "{mean:.1f} ± {std:.1f}".format(**scores["Parts"]["UAS"])


def quick(runs: Experiments) -> None:
    """One cell of Table 1, which takes seconds and needs no vectors."""
    run = runs.test(CZECH, "tags", {"learning_rate": RATES[-1], "loss": "tree"})
    header = ["Input", "Size", "Weights", "Tree loss"]
    print_table(
        f"From Table 1, {CZECH}", header, [["tags", run["inputs"], run["weights"], _spread(run)]]
    )


def targets(runs: Experiments) -> None:
    names = (f"{ENGLISH}/edge-mlp", f"{HUNGARIAN}/edge-mlp", f"{ENGLISH}/edge-mlp+vectors")
    english, hungarian, hub = (runs.defaults.tested(name)["scores"] for name in names)
    settings = runs.in_tables(ENGLISH)
    tags, both = (runs.test(ENGLISH, inputs, settings)["UAS"] for inputs in ("tags", FULL))
    ours, gensim = (runs.train(ENGLISH, "vectors", settings, v)["dev"] for v in ("cbow", "gensim"))
    rows = [
        ("en_ewt test UAS, defaults", english["UAS"], None, 83.0),
        ("en_ewt test LAS, defaults", english["LAS"], None, 80.0),
        ("hu_szeged test UAS, defaults", hungarian["UAS"], None, 72.0),
        ("en_ewt test UAS, defaults: BERT vectors, none", hub["UAS"], english["UAS"], 0.3),
        ("en_ewt test UAS, position and tags: CBOW vectors, none", both, tags, 1.5),
        ("en_ewt dev UAS, position and vectors: our CBOW, gensim's", ours, gensim, -0.5),
    ]
    cells = [
        (name, a, b, f">= {goal}" if b is None else f">= {goal:+}", round(a - (b or 0), 2) >= goal)
        for name, a, b, goal in rows
    ]
    print_table("Targets", ["Measure", "Result", "Against", "Target", "Met"], cells)


def features(runs: Experiments) -> None:
    header, spread = ["Input", "Size", "Weights", "Tree loss", "Hinge loss"], "{} ± {}".format
    rows: list[list[Any]] = [
        [inputs, row.inputs, row.weights, spread(*row.tree), spread(*row.hinge)]
        for inputs, row in paper.FEATURES.items()
    ]
    rows.append(["left branching", None, None, spread(*paper.LEFT_BRANCHING), None])
    print_table("Table 1, the paper", header, rows)
    for treebank in (ENGLISH, CZECH):
        rows = []
        for inputs in paper.FEATURES:
            tree, hinge = (runs.test(treebank, inputs, runs.in_tables(treebank, x)) for x in LOSSES)
            rows.append([inputs, tree["inputs"], tree["weights"], _spread(tree), _spread(hinge)])
        for name, step in [("head is the next word", 1), ("head is the previous word", -1)]:
            rows.append([name, None, None, _spread(runs.chain(treebank, step)), None])
        print_table(f"Table 1, {treebank}", header, rows)


def tuning(runs: Experiments) -> None:
    rows = [
        [f"{treebank}, {loss}", *runs.sweep(treebank, FULL, _untuned(treebank, loss), RATES)]
        for treebank in (ENGLISH, CZECH)
        for loss in LOSSES
    ]
    print_table("Dev UAS by learning rate: AdamW, tags and vectors", ["", *map(str, RATES)], rows)
    rows = []
    for loss in LOSSES:
        settings = PAPER_SGD | {"loss": loss}
        dev = runs.sweep(CZECH, "tags", settings, SGD_RATES)
        best = runs.test(CZECH, "tags", settings | {"learning_rate": SGD_RATES[np.argmax(dev)]})
        rows.append([f"{CZECH}, {loss}", *dev, _spread(best)])
    print_table("Dev UAS by learning rate: SGD, tags", ["", *map(str, SGD_RATES), "Test"], rows)


def shapes(runs: Experiments) -> None:
    rows = []
    for name, shape in SHAPES.items():
        english, czech = (runs.test(t, FULL, runs.in_tables(t) | shape) for t in (ENGLISH, CZECH))
        rows.append([name, english["weights"], _spread(english), czech["weights"], _spread(czech)])
    print_table("Widths and depths", ["Hidden layers", "Weights", ENGLISH, "Weights", CZECH], rows)


def languages(runs: Experiments) -> None:
    rows = []
    for treebank, theirs in paper.LANGUAGES.items():
        tags, both = (runs.test(treebank, x, runs.in_tables(treebank)) for x in ("tags", FULL))
        ours = [tags["sentences"], tags["UAS"], both["UAS"], f"{both['UAS'] - tags['UAS']:+.1f}"]
        rows.append([treebank, *ours, *map(str, theirs), f"{theirs.nmst - theirs.delex:+.1f}"])
    header = ["Treebank", "Sentences", "Tags", "Vectors", "Gain"]
    print_table("Table 2", [*header, "Paper: sentences", "Lex", "Delex", "NMST", "Gain"], rows)


def transfer(runs: Experiments) -> None:
    samples, rows = {treebank: runs.sample(treebank) for treebank in paper.LANGUAGES}, []
    for target in samples:
        sources, found = [path for name, path in samples.items() if name != target], []
        for inputs in ("tags", FULL):
            name = f"transfer/{target},{inputs}"
            flags = runs.flags(inputs, "mbert", {"epochs": FEW_EPOCHS})
            model = Path(runs.bench.train(name, sources, None, *flags)["output"])
            found.append(runs.scores(name, model, target))
        tags, both = found
        gain = f"{both['UAS'] - tags['UAS']:+.1f}"
        rows.append([target, tags["UAS"], both["UAS"], gain, tags["LAS"], both["LAS"]])
    header = ["Target", "UAS, tags", "UAS, vectors", "Gain", "LAS, tags", "LAS, vectors"]
    print_table("Trained on the other five languages", header, rows)


def plot(runs: Experiments) -> None:
    from matplotlib.figure import Figure

    def ours(treebank: str, inputs: str, loss: str) -> tuple[float, float]:
        parts = runs.test(treebank, inputs, runs.in_tables(treebank, loss))["Parts"]["UAS"]
        return parts["mean"], parts["std"]

    figure = Figure(figsize=(9, 2.8), layout="constrained")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    for panel, treebank in zip(panels, (None, CZECH, ENGLISH), strict=True):
        for loss, shift, marker in zip(LOSSES, (-0.15, 0.15), "os", strict=True):
            points = [
                ours(treebank, inputs, loss) if treebank else getattr(row, loss)
                for inputs, row in paper.FEATURES.items()
            ]
            means, deviations = zip(*points, strict=True)
            places = np.arange(len(points)) + shift
            panel.errorbar(means, places, xerr=deviations, fmt=marker, ms=4, label=f"{loss} loss")
        panel.set(title=treebank or "The paper (Czech, PDT)", xlabel="Test UAS")
        panel.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(paper.FEATURES)), paper.FEATURES)
    panels[0].invert_yaxis()
    panels[0].legend(loc="lower left")
    path = Path("docs/libovicky.png")
    figure.savefig(path, dpi=100)
    print(f"The plot is {path}")


SECTIONS = {
    f.__name__: f for f in (quick, targets, features, languages, transfer, shapes, tuning, plot)
}


def main() -> None:
    run_sections(__doc__, SECTIONS, Experiments)


if __name__ == "__main__":
    main()
