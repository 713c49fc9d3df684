"""An auxiliary task: each direction of the first layer predicts two facts about its next word.

Those are its tag, and its label with the side of its head. A state that foresees these
knows what is still open in the sentence. Parsing needs none of it, so its weights are not saved.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.type_counts import TypeCounts, head_sides
from nmst.nn.losses import cross_entropy
from nmst.nn.param import Param

_CLASSES = 64  # of each of the two guesses; the last is for all rare values
OUTPUTS = 2 * _CLASSES


def _guessed(gold: dict[str, Array], sides: Array) -> list[Array]:
    """The ids of each word's tag, and of its label with its head's side. -1 where unknown."""
    labels = gold["label"]
    return [gold["tag"], np.where((labels >= 0) & (sides >= 0), 2 * labels + (sides == 2), -1)]


class Neighbours(NamedTuple):
    by_id: list[Array]  # for each guess: its rank by frequency, and -1 for the id -1

    @classmethod
    def rank(cls, gold: dict[str, Array], train: TypeCounts) -> "Neighbours":
        counts = [np.bincount(ids + 1, train.counts)[1:] for ids in _guessed(gold, train.sides)]
        ranks = [np.argsort(-uses, kind="stable").argsort() for uses in counts]
        return cls([np.append(rank.clip(max=_CLASSES - 1), -1).astype(np.int8) for rank in ranks])

    def classes(self, gold: dict[str, Array], offsets: Array) -> Array:
        """(W, 2, 2): the two classes of the next word, and of the one before. -1 where unknown."""
        ids = _guessed(gold, head_sides(gold["head"], offsets))
        own = np.column_stack([self.by_id[guess][ids[guess]] for guess in (0, 1)])
        classes = np.stack([np.roll(own, -1, axis=0), np.roll(own, 1, axis=0)], axis=1)
        classes[offsets[1:] - 1, 0] = classes[offsets[:-1], 1] = -1
        return classes


def neighbour_loss(W: Param, states: Array, classes: Array, weight: float) -> tuple[float, Array]:
    """The loss and its gradient, for a BiLSTM's states (R, 2H) and W (2, H, OUTPUTS)."""

    def guess(side: int) -> tuple[float, Array]:
        half = np.ascontiguousarray(np.hsplit(states, 2)[side])
        scores = W.product(half, W.value[side])
        loss, d_scores = cross_entropy(
            scores.reshape(-1, _CLASSES), classes[:, side].ravel(), weight
        )
        d_scores = d_scores.reshape(scores.shape)
        W.product(half.T, d_scores, W.grad[side])
        return loss, W.product(d_scores, W.value[side].T)

    losses, d_states = zip(*W.team.map(guess, (0, 1)), strict=True)
    return sum(losses), np.hstack(d_states)
