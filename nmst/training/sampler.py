"""Shuffles the treebank, and any silver trees, into the batches of each epoch."""

import math
from collections.abc import Iterator

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.formats.conll.corpus import WINDOW_WORDS, Corpus
from nmst.models.base import Model
from nmst.training.augmentation import augmented

_GOLD_SHARE = 0.15  # with silver trees, the treebank is repeated to fill this much of an epoch
_GOLD_PASSES = 30  # but not beyond this many passes in all, or the model would memorise it


class EpochSampler:
    """Gold sentences are numbered first, then silver ones. An epoch may repeat the gold ones."""

    def __init__(self, gold: Corpus, silver: Corpus | None, epochs: int, batch_words: int):
        self._gold, self._silver, self._epochs = gold, silver, epochs
        self._gold_copies = 1
        self._lengths = gold.lengths
        if silver is not None:
            wanted = round(_GOLD_SHARE / (1 - _GOLD_SHARE) * silver.word_count / gold.word_count)
            self._gold_copies = max(min(wanted, _GOLD_PASSES // epochs), 1)
            self._lengths = np.append(gold.lengths, silver.lengths)
        repeats = self._gold_copies - 1
        sentence_count = len(self._lengths) + repeats * len(gold)
        self.word_count = int(self._lengths.sum()) + repeats * gold.word_count
        self.batch_count = min(sentence_count, math.ceil(self.word_count / batch_words))

    def order(self, epoch: int, rng: np.random.Generator) -> Array:
        """The epoch's sentences. The last epoch ends with one pass over the treebank alone."""
        repeated = np.tile(np.arange(len(self._gold)), self._gold_copies - 1)
        numbers = np.append(repeated, np.arange(len(self._lengths)))
        closing = len(self._gold) if epoch == self._epochs - 1 else 0
        return np.append(rng.permutation(numbers[closing:]), rng.permutation(numbers[:closing]))

    def batches(self, epoch: int, seed: int) -> list[Array]:
        """Shuffled sentences in `batch_count` batches, none empty, of about equal words."""
        order = self.order(epoch, np.random.default_rng([seed, 1, epoch]))
        ends, numbers = np.cumsum(self._lengths[order]), np.arange(1, self.batch_count)
        cuts = np.searchsorted(ends, ends[-1] * numbers / self.batch_count, side="right")
        # Each batch gets one sentence, and the cuts share out the others.
        others = np.maximum.accumulate(cuts - numbers).clip(0, len(order) - self.batch_count)
        return np.split(order, numbers + others)

    def encoded(
        self, model: Model, epoch: int, seed: int, done: int
    ) -> Iterator[tuple[Batch, Array]]:
        """Skips `done` batches. Gives each of the rest as a window, and its indices in that.

        A window holds the sentences of many batches, since encoding them at once is far quicker.
        """
        batches = self.batches(epoch, seed)
        share, title_weight = model.config.varied_shares()
        per_window = max(WINDOW_WORDS // model.config.batch_words, 1)
        for first in range(done - done % per_window, len(batches), per_window):
            stop = first + per_window
            numbers = np.unique(np.concatenate(batches[first:stop]))
            sentences = self._read(numbers)
            if share:
                rng = np.random.default_rng([seed, 3, epoch, first])
                sentences = augmented(sentences, share, rng, title_weight)
            window = model.encode(sentences, gold=True)
            for batch in batches[max(first, done) : stop]:
                yield window, numbers.searchsorted(batch)

    def _read(self, ascending: Array) -> Sentences:
        gold, silver = np.split(ascending, [ascending.searchsorted(len(self._gold))])
        parts = [self._gold.read(gold)] if len(gold) else []
        if self._silver is not None and len(silver):
            parts.append(self._silver.read(silver - len(self._gold)))
        return Sentences.concatenate(parts)
