"""One step of training: threads share a batch, and the sum of their gradients is applied."""

import copy
import math

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.machine.team import Team
from nmst.models.base import Model
from nmst.nn.descent import Descent

# With fewer words than this, a thread spends more time in Python than in matrix products.
_MIN_SHARD_WORDS = 100


class Stepper:
    """Random numbers follow from the seed and the step, so a run can be repeated or resumed."""

    def __init__(self, model: Model, team: Team, seed: int, total_steps: int, batch_words: float):
        self._config, self._seed = model.config, seed
        self._total_steps, self._batch_words = total_steps, batch_words
        most_shards = math.ceil(team.size / model.shard_threads)
        shards = max(1, min(most_shards, int(batch_words) // _MIN_SHARD_WORDS))
        self._replicas = [model, *(_replica(model) for _ in range(shards - 1))]
        self.descent = Descent(model.config, [replica.params for replica in self._replicas], team)

    def step(self, window: Batch, chosen: Array, number: int) -> float:
        """Learn from the `chosen` sentences of the window, and give their loss."""
        shards = _split_into_shards(chosen, window.offsets, len(self._replicas))

        def backprop(part: int) -> float:
            if not shards[part]:
                return 0.0
            rng = np.random.default_rng([self._seed, 2, number, part])
            return self._replicas[part].backprop(window.select(np.array(shards[part])), rng)

        return self.descent.step(backprop, number, self._rate_factor(number), self._batch_words)

    def _rate_factor(self, number: int) -> float:
        """The learning rate's schedule."""
        warmup_steps = max(min(self._config.warmup_steps, self._total_steps // 10), 1)
        factor = min(1.0, number / warmup_steps)
        if self._config.schedule == "linear":  # flat for a third of the steps, then down to 0
            return min(factor, 1.5 * (1 - (number - 1) / self._total_steps))
        return factor


def _replica(model: Model) -> Model:
    replica = copy.copy(model)
    replica.params = {name: param.replica() for name, param in model.params.items()}
    return replica


def _split_into_shards(chosen: Array, offsets: Array, parts: int) -> list[list[int]]:
    """Longest sentence first, each to the shard with the fewest rows."""
    shards: list[list[int]] = [[] for _ in range(parts)]
    rows, sizes = [0] * parts, (offsets[chosen + 1] - offsets[chosen]).tolist()
    for size, sentence in sorted(zip(sizes, chosen.tolist(), strict=True), reverse=True):
        lightest = rows.index(min(rows))
        shards[lightest].append(sentence)
        rows[lightest] += size
    return shards
