"""Gradient descent on the segmenter's network."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.nn.descent import Descent
from nmst.nn.losses import cross_entropy
from nmst.nn.optimizers import Optimiser
from nmst.nn.param import Param, product
from nmst.words.tokenizer.constraints import INSIDE, SENTENCE_END, TOKEN_END
from nmst.words.tokenizer.features import (
    FIRST_CLASS_COLUMN,
    LINE_BREAK_COLUMN,
    PLACE_VALUES,
    SHAPE_COLUMNS,
)
from nmst.words.tokenizer.key_set import KeySet
from nmst.words.tokenizer.network import DECISIONS, forward
from nmst.words.tokenizer.training.examples import Examples

BATCH_ATOMS = 512
_DROPOUT = 0.1
_FEATURE_DROPOUT = 0.1
_SPELLING_DROPOUT = 0.05  # of atoms, which keep only their shape
_UNKNOWN_WORD_RATE = 0.05  # of atoms, which keep their shape and their word classes
_TAG_WEIGHT = 0.3  # guessing each atom's tag teaches some syntax, which finds sentence ends
_WARM_UP_SHARE = 0.05
_DECISION_BITS = np.array([INSIDE, TOKEN_END, SENTENCE_END], np.uint8)


class Batch(NamedTuple):
    ids: Array  # (N, F) rows of the embeddings; -1 for none
    decisions: Array
    tags: Array
    passages: Array


def batches(epochs: Iterator[Examples], keys: KeySet, rng: np.random.Generator) -> Iterator[Batch]:
    """With some features dropped at random."""
    for type_features, types, place_features, decisions, tags, passages in epochs:
        type_columns = type_features.shape[1]
        place_ids = keys.find(np.arange(PLACE_VALUES, dtype=np.uint64))[place_features]
        ids = np.hstack([keys.find(type_features)[types], place_ids])
        is_spelling = np.arange(ids.shape[1]) < type_columns
        is_spelling[list(SHAPE_COLUMNS)] = False
        is_class = is_spelling & (np.arange(ids.shape[1]) >= FIRST_CLASS_COLUMN)
        is_dropped = rng.integers(256, size=ids.shape, dtype=np.uint8) < 256 * _FEATURE_DROPOUT
        is_dropped[:, [*SHAPE_COLUMNS, type_columns + LINE_BREAK_COLUMN]] = False
        draws = rng.random(len(ids))
        is_dropped[draws < _SPELLING_DROPOUT] |= is_spelling
        is_dropped[draws > 1 - _UNKNOWN_WORD_RATE] |= is_spelling & ~is_class
        ids[is_dropped] = -1
        count = -(-len(ids) // BATCH_ATOMS)
        parts = (np.array_split(array, count) for array in (ids, decisions, tags, passages))
        yield from map(Batch, *parts)


def partial_label_loss(logits: Array, is_right: Array) -> tuple[float, Array]:
    """The loss of putting probability on any class but the right ones (N, C), and its gradient."""
    logits, is_right = logits.T.copy(), is_right.T  # sums over long rows are faster
    log_totals, shares = [], []
    for scores in (logits, np.where(is_right, logits, -np.inf)):
        peaks = scores.max(axis=0)
        weights = np.exp(scores - peaks)
        totals = weights.sum(axis=0)
        log_totals.append(float((np.log(totals) + peaks).sum()))
        shares.append(weights / totals)
    return log_totals[0] - log_totals[1], (shares[0] - shares[1]).T


class Trainer:
    def __init__(
        self, params: dict[str, Param], optimiser: Optimiser, steps: int,
        rng: np.random.Generator, stop: Event,
    ):  # fmt: skip
        self._params, self._descent = params, Descent(optimiser, [params])
        self._steps, self._rng, self._stop = steps, rng, stop
        self._done = 0
        for param in params.values():
            param.product = product  # such small products are no faster in 16 bits

    def run(self, batches: Iterator[Batch], until_share: float) -> None:
        """Goes on until this share of all steps is done."""
        while self._done < until_share * self._steps:
            if self._stop.is_set():
                raise CancelledError
            warmth = (self._done + 1) / (_WARM_UP_SHARE * self._steps)
            pace = min(warmth, 1 - self._done / self._steps)
            self._done += 1
            batch = next(batches)
            self._descent.step(partial(self._backprop, batch), self._done, pace, len(batch.ids))

    def _backprop(self, batch: Batch, replica: int) -> float:
        logits, backprop = forward(self._params, batch.ids, batch.passages, _DROPOUT, self._rng)
        is_right = batch.decisions[:, None] & _DECISION_BITS > 0
        gradient = np.zeros_like(logits)
        loss, gradient[:, :DECISIONS] = partial_label_loss(logits[:, :DECISIONS], is_right)
        if logits.shape[1] > DECISIONS:
            _, gradient[:, DECISIONS:] = cross_entropy(
                logits[:, DECISIONS:], batch.tags, _TAG_WEIGHT
            )
        backprop(gradient)
        return loss
