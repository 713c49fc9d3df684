"""Continuous bag of words, with negative sampling and subsampling (Mikolov et al., 2013)."""

import logging
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from nmst.core.arrays import Array, Arrays
from nmst.core.strings import Strings
from nmst.embeddings.config import CbowConfig
from nmst.embeddings.corpus import TokenIds
from nmst.embeddings.normalising import Normalisation
from nmst.embeddings.rows import (
    Tile,
    dot,
    prefetch,
    scatter_add,
    tile_for,
    weighted_sum,
    zero_table,
)
from nmst.embeddings.vectors import Vectors
from nmst.errors import InputError
from nmst.machine.jit import kernel
from nmst.nn.activations import sigmoid

_CHUNK_TOKENS = 1 << 15
_NOISE_POWER = 0.75
_NOISE_SLOTS_PER_WORD = 16
_END_ROW, _SYMBOLS = 0, 2
_HIDDEN, _ERROR = 0, 1

log = logging.getLogger(__name__)


@kernel
def learn(
    text: Arrays, window: int, rate: np.float32, tables: Arrays, tile: Tile, scratch: Arrays
) -> None:
    """A gradient step for each word: its neighbours' mean must tell it from those in noise[i].

    Neighbours lie within window_sizes[i] and share its number in `sentences`.
    """
    (words, sentences, window_sizes, noise), (inputs, outputs) = text, tables
    sums, rows, weights = scratch
    context, targets = rows[0], rows[1]
    mean_weights, steps, ones = weights[0], weights[1], weights[2]
    last, count = len(words) - 1, 1 + noise.shape[1]
    for i in range(len(words)):
        # A loop of fixed length with no branch in it is quicker than one that stops early.
        neighbours = 0
        for offset in range(-window, window + 1):
            j = min(max(i + offset, 0), last)
            context[neighbours] = words[j]
            is_near = (j == i + offset) & (offset != 0) & (abs(offset) <= window_sizes[i])
            neighbours += is_near & (sentences[j] == sentences[i])
        if not neighbours:
            continue
        for k in range(2 * window):
            mean_weights[k] = np.float32(1) / np.float32(neighbours)
        prefetch(tile, inputs, words[min(i + window + 2, last)])
        weighted_sum(tile, sums, _HIDDEN, inputs, context, mean_weights, neighbours)

        following = min(i + 1, last)
        for k in range(count):
            targets[k] = noise[i, k - 1] if k else words[i]
            prefetch(tile, outputs, noise[following, k - 1] if k else words[following])
            steps[k] = dot(tile, sums, _HIDDEN, outputs, targets[k])
        for k in range(count):
            is_noise_the_word = (k > 0) & (targets[k] == words[i])
            error = np.float32(k == 0) - sigmoid(steps[k])
            steps[k] = rate * np.float32(not is_noise_the_word) * error
        weighted_sum(tile, sums, _ERROR, outputs, targets, steps, count)
        scatter_add(tile, sums, _HIDDEN, outputs, targets, steps, count)
        # As in word2vec, each neighbour takes the whole error, not its share of the mean.
        scatter_add(tile, sums, _ERROR, inputs, context, ones, neighbours)


def keep_chances(counts: Array, threshold: float) -> Array:
    """How often each word survives subsampling, by word2vec's formula."""
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)


def noise_table(counts: Array) -> Array:
    """Rows, each as often as it should be drawn for a negative sample."""
    bounds = np.cumsum(counts**_NOISE_POWER)
    slots = np.rint(bounds / bounds[-1] * _NOISE_SLOTS_PER_WORD * len(counts)).astype(np.int64)
    return np.repeat(np.arange(len(counts), dtype=np.int32), np.diff(slots, prepend=0))


class _Network:
    """Threads update it without locks, so only one thread gives the same result twice."""

    def __init__(self, counts: Array, config: CbowConfig):
        self.config = config
        self.chances = keep_chances(counts, config.subsample)
        self.noise = noise_table(counts)
        self.inputs = zero_table(len(counts), config.dim)
        self.outputs = zero_table(len(counts), config.dim)
        start = np.random.default_rng(config.seed).random((len(counts), config.dim), np.float32)
        self.inputs[:, : config.dim] = (2 * start - 1) / config.dim

    def train(self, words: Array, tokens_before: int, rate: float) -> None:
        config, rng = self.config, np.random.default_rng([self.config.seed, 1, tokens_before])
        is_end = words == _END_ROW
        sentences = np.cumsum(is_end, dtype=np.int32) - is_end
        kept = np.flatnonzero(rng.random(len(words), np.float32) < self.chances.take(words))
        draws = rng.integers(len(self.noise), size=(len(kept), config.negative))
        most_rows = max(2 * config.window, config.negative) + 1
        window_sizes = rng.integers(1, config.window + 1, len(kept))
        text = words.take(kept), sentences.take(kept), window_sizes, self.noise.take(draws)
        rows, weights = np.empty((2, most_rows), np.int32), np.ones((3, most_rows), np.float32)
        scratch = zero_table(2, config.dim), rows, weights
        tables = self.inputs, self.outputs
        learn(text, config.window, np.float32(rate), tables, tile_for(config.dim), scratch)


def train_vectors(
    blocks: Iterable[Strings], source: str, config: CbowConfig, threads: int
) -> Vectors:
    """From blocks of tokens in which SENTENCE_END closes each sentence."""
    spelling = Normalisation(config.lowercase, numerals=True)
    with tempfile.TemporaryFile() as spool:
        corpus = TokenIds(_with_progress(blocks), spelling, spool)
        words, counts, rows = corpus.vocabulary(config.min_count, config.max_words)
        if len(words) == _SYMBOLS:
            cause = f"none of its {corpus.word_count:,} words occurs {config.min_count} times"
            hint = "give more text, or lower --min-count"
            cause = f"{cause}: {hint}" if corpus.word_count else "it has no words"
            raise InputError(f"the corpus is too small: {cause}", source)
        log.info(f"Read {corpus.word_count:,} words; {len(words) - _SYMBOLS:,} kinds get vectors")
        network = _Network(counts, config)
        _run_epochs(network, corpus, rows, threads)
    matrix = network.inputs[:, : config.dim].copy()
    if not counts[1]:  # the rare-word symbol never occurred, so it learned nothing
        matrix[1] = matrix[_SYMBOLS:].mean(axis=0)
    credit = f"CBOW on {source} ({corpus.word_count:,} words)"
    return Vectors.of_words(words, matrix, credit, spelling)


def _with_progress(blocks: Iterable[Strings]) -> Iterator[Strings]:
    with tqdm(desc="reading", unit=" tokens", unit_scale=True, disable=None, leave=False) as bar:
        for tokens in blocks:
            yield tokens
            bar.update(len(tokens))


def _run_epochs(network: _Network, corpus: TokenIds, rows: Array, threads: int) -> None:
    config, done = network.config, 0
    total = config.epochs * len(corpus)
    running: deque[Future[None]] = deque()
    bar = tqdm(None, "training", total, unit=" tokens", unit_scale=True, disable=None, leave=False)
    with bar, ThreadPoolExecutor(threads) as pool:
        for _ in range(config.epochs):
            for ids in corpus.chunks(_CHUNK_TOKENS):
                rate = config.first_rate + (config.last_rate - config.first_rate) * done / total
                running.append(pool.submit(network.train, rows.take(ids), done, rate))
                done += len(ids)
                bar.update(len(ids))
                if len(running) > 3 * threads:
                    running.popleft().result()
        for chunk in running:
            chunk.result()
