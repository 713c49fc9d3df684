"""How far a run has come, and what it tells the user meanwhile."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from nmst.core.arrays import Array

_ESTIMATE_SECONDS = 20  # if the first epoch takes longer, the time left is logged before it ends

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """What a checkpoint saves besides the weights and the optimiser's moments."""

    epoch: int = 0  # the number of finished epochs
    step: int = 0  # the number of finished steps of the current epoch
    loss: float = 0.0  # summed over those steps
    best_epoch: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)
    best_summary: dict[str, Any] = field(default_factory=dict)  # see `Tally.summary`
    best_weights: dict[str, Array] = field(default_factory=dict)


class ProgressLog:
    """A bar on a terminal, a line for each epoch, and an early estimate if epochs are long."""

    def __init__(self, epochs: int, epoch_steps: int, steps_done: int):
        self._epochs, self._total, self._done = epochs, epochs * epoch_steps, steps_done
        self._bar = tqdm(
            total=self._total, initial=steps_done, unit="step", disable=None, leave=False
        )
        self._times = [time.monotonic()]  # of the epoch's start, and of the end of each step
        self._has_estimated = False

    def close(self) -> None:
        self._bar.close()

    def step_done(self) -> None:
        self._done += 1
        self._bar.update()
        times = self._times
        times.append(time.monotonic())
        # The first step is left out, since it compiles kernels.
        if not self._has_estimated and len(times) > 5 and times[-1] > times[1] + _ESTIMATE_SECONDS:
            left = np.median(np.diff(times)) * (self._total - self._done)
            log.info(f"at this pace, training has {tqdm.format_interval(left)} to go")
            self._has_estimated = True

    def epoch_done(self, epoch: int, loss: float, scores: dict[str, float]) -> None:
        now = time.monotonic()
        seconds = now - self._times[0]
        left = seconds / max(len(self._times) - 1, 1) * (self._total - self._done)
        parts = [f"epoch {epoch}/{self._epochs}", f"loss {loss:.4f}"]
        if scores:
            parts.append("dev " + " ".join(f"{name} {score:.2f}" for name, score in scores.items()))
        log.info("  ".join([*parts, f"{seconds:.1f} s, ETA {tqdm.format_interval(left)}"]))
        self._times, self._has_estimated = [now], True
