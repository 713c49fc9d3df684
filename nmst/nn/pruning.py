"""Gradual pruning of weight matrices, in blocks that the int8 product can skip.

The schedule is cubic (Zhu and Gupta, 2017). A pruned block is known by its zeros, so training
can resume from the weights alone.
"""

import math
from collections.abc import Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.nn.optimizers import Update
from nmst.nn.simd.tiling import SPARSE_BLOCK

_START, _END = 0.1, 0.6  # as shares of all steps
_ROUNDS = 50


def _by_block(matrix: Array) -> Array:
    rows, columns = SPARSE_BLOCK
    return matrix.reshape(len(matrix) // rows, rows, -1, columns)


class Pruner:
    """Leaves `density` of the blocks, ranked across all matrices that whole blocks cover.

    Matrices that are that sparse already, as in fine-tuning, keep the blocks that they have.
    """

    def __init__(self, updates: Sequence[Update], density: float, steps: int):
        fitting = [u for u in updates if not np.any(np.mod(u.value.shape, SPARSE_BLOCK))]
        self._updates = fitting if density < 1 else []
        kept = [np.count_nonzero(_by_block(u.value), axis=(1, 3)) > 0 for u in self._updates]
        self._keep(kept)
        total = sum(blocks.size for blocks in kept)
        self._goals = {}  # the blocks to have after certain steps
        for done in np.linspace(0, 1, _ROUNDS + 1)[1:]:
            step = max(round(steps * (_START + (_END - _START) * done)), 1)
            self._goals[step] = math.ceil(total * (density + (1 - density) * (1 - done) ** 3))

    @property
    def is_done(self) -> bool:
        return self._count <= min(self._goals.values())

    def after(self, step: int) -> None:
        goal = self._goals.get(step, self._count)
        if goal < self._count:
            saliencies = [_saliencies(update) for update in self._updates]
            last_to_go = np.sort(np.concatenate(saliencies, axis=None))[-goal - 1]
            self._keep([saliency > last_to_go for saliency in saliencies])

    def _keep(self, kept: list[Array]) -> None:
        self._count = sum(int(blocks.sum()) for blocks in kept)
        for update, blocks in zip(self._updates, kept, strict=True):
            update.keep_only(blocks)


def _saliencies(update: Update) -> Array:
    """Of each block: its squared weights, each times the usual size of its gradient.

    Size alone prunes the wrong gates. With the gradient squared (LeCun et al., 1990), whole units
    are lost. Plain SGD remembers no gradients, and has only size to go by.
    """
    gradients = np.sqrt(update.moments[-1]) if update.moments else 1
    return _by_block(np.square(update.value) * gradients).sum(axis=(1, 3), dtype=np.float64)
