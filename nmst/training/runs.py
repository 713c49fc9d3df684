"""From a treebank to a finished model, with a score on sentences that it has not learned."""

import logging
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import nmst
from nmst.bundles.bundle import Bundle
from nmst.core.sentences import Sentences
from nmst.core.strings import byte_array
from nmst.decoding.probabilities import Temperatures
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.writer import write
from nmst.training.calibration import calibrate
from nmst.training.checkpoint import Checkpoint, digest
from nmst.training.data import Treebank
from nmst.training.dev import DevSet, Tally
from nmst.training.finish import with_words_and_rules
from nmst.training.folds import split_folds
from nmst.training.loop import Trainer
from nmst.training.start import Plan, starting_bundle

_MIN_RECALIBRATION_WORDS = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    """What a model that was then thrown away scored on the sentences kept from it."""

    tally: Tally
    temperatures: Temperatures


class Runs:
    """The one or more runs of a `train` command. Their checkpoints stay until `clean_up`."""

    def __init__(self, plan: Plan, checkpoint: Path | None, resume: bool):
        self._plan, self._checkpoint, self._resume = plan, checkpoint, resume
        self._checkpoints: list[Checkpoint] = []

    def cross_validate(
        self, data: Treebank, k: int, report: Callable[[int, Tally], None]
    ) -> list[Trial]:
        trials = []
        for number, fold in enumerate(split_folds(len(data.annotated), k), 1):
            log.info(f"fold {number} of {k}")
            tested = data.annotated[fold]
            train = data.train.subset(np.delete(np.arange(len(data.train)), tested))
            rest = replace(data, train=train)
            trials.append(self._trial(rest, data.train.read(tested), f"fold{number}"))
            report(number, trials[-1].tally)
        return trials

    def finished_model(self, data: Treebank, folds: list[Trial] | None = None) -> Bundle:
        """Its score and calibration come from the folds, a trial run, or the dev set."""
        trials, source = folds or [], "folds"
        if data.whole is not None and data.dev is not None:
            log.info("a trial run, to score the model on the sentences that were set aside")
            trials, source = [self._trial(replace(data, dev=None), data.dev, "trial")], "trial"
            log.info("the final run, on every sentence")
            data = replace(data, train=data.whole, dev=None)
        bundle, trainer = self._fit(data, "", with_parts=True)
        best = trainer.progress
        if data.dev is not None:
            scores, dev_set = best.best_scores, best.best_summary | {"source": "dev"}
            temperatures = self._calibrated(bundle, data.dev)
        else:
            if not trials:
                trials, source = [self._tested(bundle, data.train.sample())], "train"
            tally = Tally.joined([trial.tally for trial in trials])
            scores, dev_set = tally.scores(), tally.summary() | {"source": source}
            temperatures = _mean([trial.temperatures for trial in trials])
        record = bundle.record | {
            "nmst": nmst.__version__,
            "seed": self._plan.seed,
            "epoch": best.best_epoch,
            "files": [*bundle.record["files"], *data.files],
            "training": bundle.model.config.recipe(),
            "dev": scores,
            "dev_set": dev_set,
        }
        if data.silver is not None:
            record["silver"] = {"sentences": len(data.silver), "words": data.silver_words}
        return replace(bundle, record=record, temperatures=temperatures)

    def fold_model(self, data: Treebank, test: Sentences) -> Bundle:
        """The network alone, with its probabilities calibrated on `test`."""
        bundle, _ = self._fit(data, "fold", with_parts=False)
        return replace(bundle, temperatures=self._calibrated(bundle, test))

    def clean_up(self) -> None:
        for checkpoint in self._checkpoints:
            checkpoint.remove()

    def _trial(self, data: Treebank, test: Sentences, name: str) -> Trial:
        bundle, _ = self._fit(data, name, with_parts=False)
        return self._tested(bundle, test)

    def _tested(self, bundle: Bundle, test: Sentences) -> Trial:
        with threadpool_limits(1):
            tally = DevSet(bundle.model, test).tally()
        return Trial(tally, self._calibrated(bundle, test))

    def _fit(self, data: Treebank, name: str, *, with_parts: bool) -> tuple[Bundle, Trainer]:
        plan, bundle = self._plan, starting_bundle(self._plan, data)
        weights = sum(param.value.size for param in bundle.model.params.values())
        log.info(
            f"training {plan.architecture} on {len(data.train):,} sentences, "
            f"{data.train.word_count:,} words; {weights:,} weights"
        )
        trainer = Trainer(bundle.model, data, plan.seed, plan.threads)
        path = self._checkpoint
        if path is not None and name:
            path = path.with_suffix(f".{name}{path.suffix}")
        checkpoint = Checkpoint(path, trainer, _identity(plan, bundle, data))
        self._checkpoints.append(checkpoint)
        checkpoint.start(self._resume)

        def side_job(stop: Event) -> Bundle:
            return with_words_and_rules(bundle, data, plan, stop) if with_parts else bundle

        finished = trainer.run(checkpoint.save, side_job)
        if not trainer.progress.best_epoch:
            log.warning("no epoch beat the --init model on dev, so its network stays as it was")
        return finished, trainer

    def _calibrated(self, bundle: Bundle, dev: Sentences) -> Temperatures:
        annotated_words = (~dev.column("head").is_blank()).sum()
        if self._plan.keeps_language and annotated_words < _MIN_RECALIBRATION_WORDS:
            log.info(
                f"kept the old calibration: a new one needs {_MIN_RECALIBRATION_WORDS:,} dev words"
            )
            return bundle.temperatures
        with threadpool_limits(1):
            return calibrate(bundle.model, dev)


def fingerprint(plan: Plan, data: Treebank) -> str:
    """Changes with anything that would give another model, but for the number of threads."""
    identity = _identity(plan, starting_bundle(plan, data), data) | {"threads": None}
    return digest([byte_array(repr(identity).encode())])


def _mean(temperatures: list[Temperatures]) -> Temperatures:
    columns = zip(*(asdict(each).values() for each in temperatures), strict=True)
    return Temperatures(*(round(statistics.geometric_mean(column), 3) for column in columns))


def _digest(corpus: Corpus) -> str:
    return digest(byte_array(write(window)) for window in corpus.windows())


def _identity(plan: Plan, bundle: Bundle, data: Treebank) -> dict[str, Any]:
    model = bundle.model
    return {
        "nmst's version": nmst.__version__,
        "architecture": bundle.architecture,
        "training data": _digest(data.train),
        "silver data": None if data.silver is None else _digest(data.silver),
        "dev data": None if data.dev is None else digest([byte_array(write(data.dev))]),
        "vectors": None if model.vectors is None else digest([model.vectors.table]),
        "starting weights": digest(param.value for param in model.params.values()),
        **asdict(model.config),
        "seed": plan.seed,
        "threads": plan.threads,
    }
