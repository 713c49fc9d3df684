"""Tells the language of documents, by naive Bayes over hashed character n-grams.

`recipes/detector.py` trains the weights. No library that we tried would do. On treebank sentences
of ten words or more, pycld2 gets 96% right and fastText's small model 93%, since they confuse close
languages. py3langid is accurate, but loading it takes 0.6 s and 80 MB. Lingua is larger than nmst.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from nmst import archive
from nmst.core.arrays import Array, lengths_of
from nmst.core.hashing import HASH_MULTIPLIER, hash_span
from nmst.core.state import State
from nmst.languages import ngrams
from nmst.languages.codes import UNDETERMINED
from nmst.machine.jit import inlined, int64, kernel
from nmst.nn.simd.lanes import LANES, broadcast, load, maximum, reduce_max, store

WEIGHTS_FILE = Path(__file__).with_name("detector.nmst")
KIND = "detector"
SAMPLE_CHARACTERS = 4000  # how much of a document is read
BUCKET_BITS = 16
STEPS_PER_NAT = 2  # weights are log-likelihoods, rounded to these steps

# What follows was tuned on the treebanks' dev files.
_LENGTH_DAMPING = 0.7  # a word's n-grams overlap, so their evidence grows slower than their number
_NGRAM_COUNTS = np.arange(ngrams.MOST_NGRAMS, dtype=np.float32).clip(1)
_SCALES = 1 / (STEPS_PER_NAT * _NGRAM_COUNTS**_LENGTH_DAMPING)
_MOST_LOSS = np.float32(6)  # of a language on one word, which may be a name or a loan
_FALLBACK_BONUS = 1.75
# A language without a model must be clearer, since choosing it costs the document its parse.
_NO_MODEL_PENALTY, _NO_MODEL_PENALTY_PER_WORD = 1.5, 0.1
_UNDETERMINED_PENALTY = 5.5  # more, since a sentence full of names fits no language either
# Capitalised words are often names. Latin words turn up in text of any script, but not vice versa.
_WORD_WEIGHTS = np.zeros(ngrams.CLASS_COUNT, np.float32)
_WORD_WEIGHTS[ngrams.LATIN_LOWER] = 1.0
_WORD_WEIGHTS[ngrams.LATIN_UPPER] = 0.5
_WORD_WEIGHTS[ngrams.OTHER_LETTER] = 2.0
_WORD_WEIGHTS[ngrams.IDEOGRAPH] = 1.5
_WORD_WEIGHTS[ngrams.UNSPACED_LETTER] = 0.7

_TEXTS_AT_ONCE = 500  # bounds the memory of a call
_CACHE_BITS = 12


def detect_languages(texts: Sequence[str], candidates: Sequence[str]) -> list[str]:
    """A language code for each text: the first candidate, unless the text is clearly in another.

    The candidates are the languages that have a model. A text that is clearly in none of them gets
    its own code all the same, or `und` if no known language fits it.
    """
    codes, weights = _load()
    priors, priors_per_word = _priors(tuple(candidates))
    found = []
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        scores, word_counts = _scores(texts[first : first + _TEXTS_AT_ONCE], weights)
        scores = scores[:, : len(codes)] + priors + word_counts[:, None] * priors_per_word
        found += [codes[column] for column in scores.argmax(axis=1).tolist()]
    if candidates[0] not in codes:
        return [candidates[0] if code == UNDETERMINED else code for code in found]
    return found


def can_detect(code: str) -> bool:
    return code != UNDETERMINED and code in _load()[0]


@lru_cache(maxsize=16)
def _priors(candidates: tuple[str, ...]) -> tuple[Array, Array]:
    """What is added to each column's score: once, and for each word."""
    codes = np.array(_load()[0])
    # A fallback that the detector has not learned looks like any other unknown language.
    fallback = candidates[0] if candidates[0] in codes else UNDETERMINED
    lacks_model = ~np.isin(codes, [fallback, *candidates])
    priors = -_NO_MODEL_PENALTY * lacks_model
    priors[codes == UNDETERMINED] = -_UNDETERMINED_PENALTY
    priors[codes == fallback] = _FALLBACK_BONUS
    return priors, -_NO_MODEL_PENALTY_PER_WORD * lacks_model


@cache
def _load() -> tuple[list[str], Array]:
    """A code for each column, and the weights (buckets, columns). A code may have two columns.

    Columns of zeros make whole lanes.
    """

    def build(state: State) -> tuple[list[str], Array]:
        codes = state.meta["codes"]
        weights = state.array("weights", np.uint8, (1 << BUCKET_BITS, len(codes)))
        return codes, np.pad(weights, [(0, 0), (0, -len(codes) % LANES)])

    return archive.load(WEIGHTS_FILE, KIND, build)


def _scores(texts: Sequence[str], weights: Array) -> tuple[Array, Array]:
    """Each text's score for each column, which is 0 at best, and its number of words."""
    words = ngrams.split_words([text[:SAMPLE_CHARACTERS] for text in texts])
    column_count = weights.shape[1]
    assert not column_count % LANES  # else the kernel would write past each row
    scores = np.zeros((len(texts), column_count), np.float32)
    hashes = np.empty(ngrams.MOST_NGRAMS, np.uint64)
    slots = 1 << min(len(words.starts).bit_length(), _CACHE_BITS)
    keys, losses = np.zeros(slots, np.uint64), np.empty((slots, column_count), np.float32)
    _score_words(words, weights, hashes, keys, losses, scores)
    return scores, lengths_of(words.text_starts)


@inlined
def _word_weight(words: ngrams.Words, word: int, first: int, stop: int) -> np.float32:
    """For a word of the text that has the words from `first` to `stop`."""
    kind = words.classes[word]
    if kind == ngrams.OTHER_LETTER and words.ends[word] - words.starts[word] == 1:  # as in α = 1
        return np.float32(0)
    # A capital that only opens the text, before a word in lower case, marks no name.
    opens_text = word == first and word + 1 < stop
    if opens_text and kind == ngrams.LATIN_UPPER and words.classes[word + 1] == ngrams.LATIN_LOWER:
        return np.float32(_WORD_WEIGHTS[ngrams.LATIN_LOWER])
    return np.float32(_WORD_WEIGHTS[kind])


@kernel
def _score_words(
    words: ngrams.Words, weights: Array, hashes: Array, keys: Array, losses: Array, scores: Array
) -> None:
    """Takes from each language's score what it loses, on each word, to that word's best one.

    `keys` and `losses` are a direct-mapped cache of recent words.
    """
    for text in range(len(scores)):
        first, stop = words.text_starts[text], words.text_starts[text + 1]
        for word in range(first, stop):
            start, end = words.starts[word], words.ends[word]
            key = hash_span(words.characters, start, end) * HASH_MULTIPLIER
            slot = int64(key >> np.uint64(64 - _CACHE_BITS)) & (len(keys) - 1)
            if keys[slot] != key:
                keys[slot] = key
                count = ngrams.hash_ngrams(words.characters, start, end, hashes)
                _put_losses(hashes, count, weights, losses, slot)
            word_weight = _word_weight(words, word, first, stop)
            for k in range(0, scores.shape[1], LANES):
                store(scores, text, k, load(scores, text, k) - word_weight * load(losses, slot, k))


@inlined
def _put_losses(hashes: Array, count: int, weights: Array, losses: Array, row: int) -> None:
    """For the word that has these `count` n-grams."""
    peaks = broadcast(0)
    for k in range(0, losses.shape[1], LANES):
        sums = broadcast(0)
        for ngram in range(count):
            sums = sums + load(weights, hashes[ngram] >> np.uint64(64 - BUCKET_BITS), k)
        store(losses, row, k, sums)
        peaks = maximum(sums, peaks)
    best = reduce_max(peaks)
    for k in range(0, losses.shape[1], LANES):
        loss = (best - load(losses, row, k)) * _SCALES[count]
        store(losses, row, k, _MOST_LOSS * loss / (_MOST_LOSS + loss))
