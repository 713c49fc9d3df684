"""The model that training starts from: a new one, or a saved one that grows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.core.vocab import Vocab
from nmst.embeddings.files import read_vectors, report_coverage
from nmst.errors import UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.machine.files import PathName
from nmst.models import model_class
from nmst.models.base import Can, Model
from nmst.training.data import Treebank

_COUNTED_WORDS = 5_000_000  # of silver text: counting more would only take more memory


def new_bundle(
    architecture: str,
    settings: Mapping[str, Any],
    data: Treebank,
    vectors: PathName | None,
    rng: np.random.Generator,
) -> Bundle:
    train, kind, table = data.train, model_class(architecture, settings), None
    if vectors is not None:
        table = read_vectors(vectors).standardised()
        report_coverage(table, train.type_counts.column("form"), train.type_counts.counts)
    config = kind.Config.for_training(train.word_count, settings, data.silver_words)
    model = _with_silver(kind.build(config, train, table, rng), data.silver)
    return Bundle(architecture, model, _forms(train), {"files": []})


def grown_bundle(
    old: Bundle, settings: Mapping[str, Any], data: Treebank, rng: np.random.Generator
) -> Bundle:
    if Can.FINE_TUNE not in old.model.can:
        raise UsageError(f"{old.architecture} models cannot be fine-tuned")
    train = data.train
    config = old.model.config.for_fine_tuning(train.word_count, settings, data.silver_words)
    model = _with_silver(old.model.grown(config, train, rng), data.silver)
    # The old data's source, licence and credit still hold; its language and scores may not.
    stale = ("language", "treebank", "recipe", "test")
    record = {key: value for key, value in old.record.items() if key not in stale}
    return replace(old, model=model, words=old.words.extended(_forms(train)), record=record)


def _with_silver(model: Model, silver: Corpus | None) -> Model:
    return model if silver is None else model.with_words(silver.thinned(_COUNTED_WORDS).type_counts)


def _forms(train: Corpus) -> Vocab:
    return Vocab.count(train.type_counts.column("form").composed(), train.type_counts.counts)
