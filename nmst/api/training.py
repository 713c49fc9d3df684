"""`nmst.train`."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import nmst
from nmst.core.errors import UsageError
from nmst.core.files import PathName, open_output
from nmst.core.threads import thread_count
from nmst.core.vocab import Vocab
from nmst.models import DEFAULT_ARCHITECTURE, model_class
from nmst.models.bundle import Bundle
from nmst.training.data import read_treebank
from nmst.training.loop import Trainer

log = logging.getLogger(__name__)


def train(
    files: PathName | Sequence[PathName],
    output: PathName,
    *,
    dev: PathName | None = None,
    arch: str | None = None,
    size: str | None = None,
    use_tags: bool = False,
    vectors: PathName | None = None,
    loss: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    format: str | None = None,
) -> dict[str, float]:
    """Train on treebank files and write a model. Gives the best epoch's dev scores.

    The keywords are the options of `nmst train`; `settings` is `--set`, and `format` is `--from`.
    """
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not paths:
        raise UsageError("no training files")
    arch = arch or DEFAULT_ARCHITECTURE
    kind = model_class(arch)
    flags = {"size": size, "use_tags": use_tags or None, "loss": loss, "epochs": epochs}
    chosen = {key: value for key, value in flags.items() if value is not None} | dict(
        settings or {}
    )
    kind.Config.for_training(1, chosen)  # a bad setting is refused before any reading
    with open_output(output) as file:
        data = read_treebank(paths, dev, format, partial=kind.learns_partial_trees)
        forms = data.train.column("form")
        table = None
        if vectors is not None:
            from nmst.embeddings.files import read_vectors, report_coverage

            table = read_vectors(vectors).standardised()
            report_coverage(table, forms)
        config = kind.Config.for_training(data.train.word_count, chosen)
        model = kind.build(config, data.train, table, np.random.default_rng([seed, 0]))
        weights = sum(param.value.size for param in model.params.values())
        log.info(
            f"training {arch} on {len(data.train):,} sentences, {data.train.word_count:,} words; "
            f"{weights:,} weights"
        )
        trainer = Trainer(model, data.train, data.dev, seed, thread_count(threads))
        trainer.run()
        best = trainer.progress
        record = {
            "nmst": nmst.__version__,
            "files": data.files,
            "seed": seed,
            "epoch": best.best_epoch,
            "dev": best.best_scores,
        }
        file.write(Bundle(arch, model, Vocab.count(forms.composed()), record).to_bytes())
    log.info(f"wrote {output}: epoch {best.best_epoch}, dev LAS {best.best_scores['LAS']:.2f}")
    return best.best_scores
