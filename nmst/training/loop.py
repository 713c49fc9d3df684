"""The training loop of the parsers: runs the epochs, and keeps the best."""

import time
from collections.abc import Callable
from contextlib import closing
from threading import Event
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from nmst.errors import InputError
from nmst.machine.memory import reuse_freed_memory
from nmst.machine.team import ALONE, Team
from nmst.models.base import Model
from nmst.nn.pruning import Pruner
from nmst.training.data import Treebank
from nmst.training.dev import DevSet, Tally
from nmst.training.progress import Progress, ProgressLog
from nmst.training.sampler import EpochSampler
from nmst.training.steps import Stepper

_SAVE_SECONDS = 300

Result = TypeVar("Result")


class Trainer:
    def __init__(self, model: Model, data: Treebank, seed: int, threads: int):
        self.model, self.progress = model, Progress()
        self._config, self._seed, self._team = model.config, seed, Team(threads)
        self._dev = None if data.dev is None else DevSet(model, data.dev)
        epochs = model.config.epochs
        self._sampler = EpochSampler(data.train, data.silver, epochs, model.config.batch_words)
        self._epoch_steps = self._sampler.batch_count
        self._total_steps = epochs * self._epoch_steps
        batch_words = self._sampler.word_count / self._epoch_steps
        self._stepper = Stepper(model, self._team, seed, self._total_steps, batch_words)
        self.descent = self._stepper.descent

    def run(self, save: Callable[[], None], side_job: Callable[[Event], Result]) -> Result:
        """Train to the last epoch, then put the weights that did best on dev in the model.

        `side_job` runs meanwhile on one of the threads, or afterwards if there is only one. It
        should stop once its event is set. Its result is returned.
        """
        reuse_freed_memory()
        stop = Event()
        with threadpool_limits(1), self._team.helpers as helpers:
            try:
                started = helpers.submit(side_job, stop) if self._team.size > 1 else None
                if self._config.may_keep_init and self._dev and not self._steps_done:
                    self._keep_if_best(self._dev.tally(self._team))
                self._run_epochs(save)
                return started.result() if started else side_job(stop)
            except FloatingPointError:
                raise InputError(
                    "training diverged: the loss is not finite, so no model was written; "
                    f"try a lower --set learning_rate than {self._config.learning_rate:g}"
                ) from None
            finally:
                stop.set()
                for param in self.model.params.values():
                    param.team = ALONE  # the team's threads end here
                    param.kept = None  # the best epoch may have had more blocks

    @property
    def _steps_done(self) -> int:
        return self.progress.epoch * self._epoch_steps + self.progress.step

    def _run_epochs(self, save: Callable[[], None]) -> None:
        epochs, progress = self._config.epochs, self.progress
        prunable = [self.descent.updates[name] for name in self.model.prunable()]
        pruner = Pruner(prunable, self._config.density if prunable else 1, self._total_steps)
        with closing(ProgressLog(epochs, self._epoch_steps, self._steps_done)) as progress_log:
            while progress.epoch < epochs:
                loss = self._finish_epoch(pruner, progress_log, save)
                tally = self._dev.tally(self._team) if self._dev else None
                if tally is None:
                    progress.best_epoch = progress.epoch
                elif progress.epoch >= self._config.early_share * epochs:
                    self._keep_if_best(tally)
                save()
                progress_log.epoch_done(progress.epoch, loss, tally.scores() if tally else {})
        for name, weights in progress.best_weights.items():
            self.model.params[name].value[...] = weights

    def _finish_epoch(
        self, pruner: Pruner, progress_log: ProgressLog, save: Callable[[], None]
    ) -> float:
        """Takes the steps that this epoch has left, and gives its mean loss per word."""
        progress, saved_at = self.progress, time.monotonic()
        batches = self._sampler.encoded(self.model, progress.epoch, self._seed, progress.step)
        for window, chosen in batches:
            if time.monotonic() > saved_at + _SAVE_SECONDS:
                save()
                saved_at = time.monotonic()
            progress.step += 1
            progress.loss += self._stepper.step(window, chosen, self._steps_done)
            pruner.after(self._steps_done)
            progress_log.step_done()
        if not all(np.isfinite(param.value).all() for param in self.model.params.values()):
            raise FloatingPointError
        loss = progress.loss / self._sampler.word_count
        progress.epoch, progress.step, progress.loss = progress.epoch + 1, 0, 0.0
        return loss

    def _keep_if_best(self, tally: Tally) -> None:
        progress, params, scores = self.progress, self.model.params, tally.scores()
        if scores["LAS"] >= progress.best_scores.get("LAS", 0):
            progress.best_epoch, progress.best_scores = progress.epoch, scores
            progress.best_summary = tally.summary()
            progress.best_weights = {name: param.value.copy() for name, param in params.items()}
