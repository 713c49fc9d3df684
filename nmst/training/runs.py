"""The training runs of one `train` command: any folds or trial run, and then the final run."""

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
from nmst.training.progress import Progress
from nmst.training.start import Plan, starting_bundle

_MIN_RECALIBRATION_WORDS = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    """The held-out scores and calibration of a model that was trained only to be evaluated."""

    tally: Tally
    temperatures: Temperatures


class Runs:
    """Each run has its own checkpoint, which stays on disk until `clean_up`."""

    def __init__(self, plan: Plan, checkpoint: Path | None, resume: bool):
        self._plan, self._checkpoint, self._resume = plan, checkpoint, resume
        self._checkpoints: list[Checkpoint] = []

    def cross_validate(
        self, data: Treebank, k: int, report: Callable[[int, Tally], None]
    ) -> list[Trial]:
        trials = []
        for number, fold in enumerate(split_folds(len(data.annotated), k), 1):
            log.info(f"fold {number} of {k}")
            held_out = data.annotated[fold]
            train = data.train.subset(np.delete(np.arange(len(data.train)), held_out))
            test = data.train.read(held_out)
            trials.append(self._trial(replace(data, train=train), test, f"fold{number}"))
            report(number, trials[-1].tally)
        return trials

    def finished_model(self, data: Treebank, folds: list[Trial] | None = None) -> Bundle:
        """Trains the model to save.

        Its score and calibration come from the dev set, the `folds` or a trial run. If there is
        none of those, they come from the training data.
        """
        trials, source = folds or [], "folds"
        if data.whole is not None and data.dev is not None:
            log.info("a trial run, to score the model on the sentences that were set aside")
            trials = [self._trial(replace(data, dev=None), data.dev, "trial")]
            source = "trial"
            log.info("the final run, on every sentence")
            data = replace(data, train=data.whole, dev=None)
        bundle, progress = self._fit(data, None, with_components=True)
        if data.dev is not None:
            scores, summary, source = progress.best_scores, progress.best_summary, "dev"
            temperatures = self._temperatures(bundle, data.dev)
        else:
            if not trials:
                trials = [self._evaluate(bundle, data.train.sample())]
                source = "train"
            tally = Tally.joined([trial.tally for trial in trials])
            scores, summary = tally.scores(), tally.summary()
            temperatures = _mean_temperatures([trial.temperatures for trial in trials])
        record = bundle.record | {
            "nmst": nmst.__version__,
            "seed": self._plan.seed,
            "epoch": progress.best_epoch,
            "files": [*bundle.record["files"], *data.files],
            "training": bundle.model.config.recipe(),
            "dev": scores,
            "dev_set": summary | {"source": source},
        }
        if data.silver is not None:
            record["silver"] = {"sentences": len(data.silver), "words": data.silver_words}
        return replace(bundle, record=record, temperatures=temperatures)

    def fold_model(self, data: Treebank, test: Sentences) -> Bundle:
        """For `nmst check`: the network alone, with its probabilities calibrated on `test`."""
        bundle, _ = self._fit(data, "fold", with_components=False)
        return replace(bundle, temperatures=self._temperatures(bundle, test))

    def clean_up(self) -> None:
        for checkpoint in self._checkpoints:
            checkpoint.remove()

    def _trial(self, data: Treebank, test: Sentences, name: str) -> Trial:
        bundle, _ = self._fit(data, name, with_components=False)
        return self._evaluate(bundle, test)

    def _evaluate(self, bundle: Bundle, test: Sentences) -> Trial:
        with threadpool_limits(1):
            tally = DevSet(bundle.model, test).tally()
        return Trial(tally, self._temperatures(bundle, test))

    def _fit(
        self, data: Treebank, name: str | None, *, with_components: bool
    ) -> tuple[Bundle, Progress]:
        """Trains one model. A run other than the final one has a `name`, for its checkpoint.

        The components are the tokenizer, the lemmatiser, the tree rules and the enhancer.
        """
        plan = self._plan
        bundle = starting_bundle(plan, data)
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

        def train_components(stop: Event) -> Bundle:
            return with_words_and_rules(bundle, data, plan, stop) if with_components else bundle

        finished = trainer.run(checkpoint.save, train_components)
        if not trainer.progress.best_epoch:
            log.warning("no epoch beat the --init model on dev, so its network stays as it was")
        return finished, trainer.progress

    def _temperatures(self, bundle: Bundle, dev: Sentences) -> Temperatures:
        annotated_words = (~dev.column("head").is_blank()).sum()
        if self._plan.keeps_language and annotated_words < _MIN_RECALIBRATION_WORDS:
            log.info(
                f"kept the old calibration: a new one needs {_MIN_RECALIBRATION_WORDS:,} dev words"
            )
            return bundle.temperatures
        with threadpool_limits(1):
            return calibrate(bundle.model, dev)


def fingerprint(plan: Plan, data: Treebank) -> str:
    """A hash of everything that the model depends on, except the number of threads."""
    identity = _identity(plan, starting_bundle(plan, data), data) | {"threads": None}
    return digest([byte_array(repr(identity).encode())])


def _mean_temperatures(temperatures: list[Temperatures]) -> Temperatures:
    columns = zip(*(asdict(each).values() for each in temperatures), strict=True)
    return Temperatures(*(round(statistics.geometric_mean(column), 3) for column in columns))


def _digest(corpus: Corpus) -> str:
    return digest(byte_array(write(window)) for window in corpus.windows())


def _identity(plan: Plan, bundle: Bundle, data: Treebank) -> dict[str, Any]:
    """What must be the same for a run to be resumed. The user is told the keys that differ."""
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
