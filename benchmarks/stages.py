"""Where the time of a word goes in `joint`, against what its int8 products alone would take.

`python -m benchmarks.stages MODEL FILE` prints that for the variant that numba compiles.
"""

import cProfile
import math
import os
import pstats
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.common import print_table
from nmst.core.arrays import Array
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.conll.reader import read_file
from nmst.models.joint.heads import Heads
from nmst.models.joint.model import Joint
from nmst.nn.simd.int8 import multiply, quantise, unit_scales
from nmst.nn.simd.target import variant
from nmst.nn.simd.tiling import SPARSE_BLOCK, aligned_empty
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.jobs import output_of
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.ordered import Pool
from nmst.pipeline.paths import find_inputs
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import Report

# The file and the names of the functions that do each stage.
STAGES = {
    "Reading": ("reader.py", "read_stream"),
    "Finding word types": ("model.py", "encode"),
    "Embedding and encoder": ("lstm.py", "__call__"),
    "Arc scores": ("arcs.py", "__call__"),
    "Chu-Liu-Edmonds": ("chu_liu_edmonds.py", "best_trees"),
    "Labels": ("labels.py", "roles", "__call__"),
    "Tags": ("tags.py", "__call__"),
    "Rules": ("repair.py", "__init__", "repaired"),
    "Lemmas": ("annotator.py", "_word_columns"),
    "Writing": ("predictions.py", "to_bytes"),
}


def peak_rate() -> float:
    """Multiply-adds a second, on a product that fits the cache."""
    weights, A = quantise(np.ones((384, 512), np.float32)), np.ones((96, 384), np.uint8)
    C, scales, times = aligned_empty((96, 512)), unit_scales(96), []
    for _ in range(2000):
        started = time.perf_counter()
        multiply(A, scales, weights, C)
        times.append(time.perf_counter() - started)
    return A.size * 512 / min(times)


def _multiplied(matrix: Array) -> int:
    """The weights in the blocks that the int8 product keeps, padding included."""
    weights = quantise(matrix)
    return int(weights.sizes.sum()) * math.prod(SPARSE_BLOCK)


def products(model: Joint, rows: float, types: float) -> dict[str, float]:
    """Multiply-adds a word, given the rows and the types that there are for each word."""
    weights = {name: param.value for name, param in model.params.items()}
    lstm = {name: sum(map(_multiplied, W)) for name, W in weights.items() if W.ndim == 3}
    first = lstm["lstm0_input"]  # each type meets it once, however often it occurs
    others = sum(size for name, size in lstm.items() if name.startswith("lstm")) - first
    columns = Heads(model.config, model.params, model.tagset, model.labels).role_columns()

    def roles(*names: str) -> int:
        return _multiplied(np.hstack([weights["roles"][:, columns[name]] for name in names]))

    tags = _multiplied(np.ones((model.config.tag_width, len(model.tagset)), np.float32))
    return {
        "Embedding and encoder": types * first + rows * others,
        "Arc scores": rows * roles("arc_dependent", "arc_head"),
        "Labels": rows * roles("label_dependent", "label_head") + _multiplied(weights["labels"]),
        "Tags": rows * (roles("tag") + tags),
    }


def report(model_path: Path, source: Path) -> None:
    annotator = Annotator(model_path.read_bytes(), str(model_path))
    model, options = cast(Joint, annotator.bundle.model), Options()

    def runs() -> Iterator[Sentences]:
        return (run for chunk in read_file(source) for run in minibatches(chunk))

    def parse() -> int:
        return sum(run.word_count for run in runs() if to_bytes(annotator.annotate(run, options)))

    parse()
    rate = peak_rate()
    profile = cProfile.Profile()
    words, stats = profile.runcall(parse), pstats.Stats(profile)
    seconds: Counter[tuple[str, str]] = Counter()
    for (file, _, name), row in stats.stats.items():
        seconds[Path(file).name, name] += row[3]
    spent = {
        title: sum(seconds[file, n] for n in names) for title, (file, *names) in STAGES.items()
    }
    spent["Labels"] -= seconds["graph.py", "label_scores"]  # which the rules ask for
    spent |= {"The rest": stats.total_tt - sum(spent.values()), "In all": stats.total_tt}

    batches = (model.encode(run, gold=False) for run in runs())
    sizes = np.sum([(batch.rows, batch["type"].max() + 2) for batch in batches], axis=0)
    counts, rate = products(model, *sizes / words), max(rate, peak_rate())
    limits = {title: 1e6 * count / rate for title, count in counts.items()}
    limits["In all"] = sum(limits.values())
    rows = [[title, 1e6 * value / words, limits.get(title)] for title, value in spent.items()]
    header = ["Stage", "µs a word", f"Its products at {rate / 1e9:.0f}G multiply-adds/s"]
    print_table(f"base, {variant()}, without start-up", header, rows)


def serial_share(model_path: Path, sources: dict[str, Path], cores: int = 16) -> None:
    """One thread reads a file, however many parse it. So its share bounds the gain."""
    models, rows = Models([model_path]), []
    for format, path in sources.items():
        options, (entry,) = Options(format), find_inputs([path], os.devnull, format)
        reader = Reader(models, options, Report(), Pool(2))
        for _ in range(2):  # the first loads the kernels
            own, all_threads = time.thread_time(), time.process_time()
            runs = (p for p in reader.read([reader.open(entry, False)]) if p.sentences is not None)
            for _ in reader.pool.map(partial(output_of, models, options), runs):
                pass
            share = (time.thread_time() - own) / (time.process_time() - all_threads)
        rows.append([format, 100 * share, min(cores, 1 / share)])
    print_table("The reading thread", ["Input", "Share, %", f"Most gain on {cores} cores"], rows)


if __name__ == "__main__":
    report(*map(Path, sys.argv[1:]))
