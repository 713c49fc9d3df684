"""Small models and sentences for the tests of edge-mlp."""

import numpy as np

from nmst.core.strings import Strings
from nmst.embeddings.vectors import SENTENCE_END, Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.formats.conll.writer import write
from nmst.models.edge_mlp.config import EdgeConfig
from nmst.models.edge_mlp.model import EdgeMLP
from tests.paths import DEMO_TRAIN


def demo(count=None):
    sentences = read_bytes(DEMO_TRAIN.read_bytes())
    return sentences.select(np.arange(count or len(sentences)))


def edited(sentences, column, value, step=1):
    """With `value` in a column, on every word or on every step-th."""
    words = sentences.word_count
    new = sentences.column(column).replaced(
        np.arange(words) % step == 0, Strings.repeated(value, words)
    )
    return read_bytes(write(sentences.with_columns({column: new})))


def random_vectors(dim=5):
    words = [SENTENCE_END, *sorted(set(demo().column("form").to_list()))]
    table = np.random.default_rng(0).standard_normal((len(words), dim), np.float32)
    return Vectors.of_words(Strings.from_list(words), table)


def small_model(train=None, vectors=None, **settings):
    config = EdgeConfig(**({"width": 11, "label_width": 7, "lemmas": 12} | settings))
    return EdgeMLP.build(config, Corpus([train or demo()]), vectors, np.random.default_rng(0))


def scores(model, sentences):
    """The flat arc scores, and the label scores of the gold arcs."""
    batch = model.encode(sentences, gold=False)
    found = model.predictor().score(batch)
    return found.arcs, found.labels(batch.words, sentences.column("head").numbers())
