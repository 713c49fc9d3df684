"""The model that training starts from: a new one, or a saved one that is fine-tuned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.core.vocab import Vocab
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.models import model_class
from nmst.models.base import Model
from nmst.training.data import Treebank
from nmst.training.dev import DevSet
from nmst.words.lemmatizer.lexicon import Lexicon

_COUNTED_WORDS = 5_000_000  # of silver text: counting more would only take more memory
_PROBE_WORDS = 1500
_KNOWN_LANGUAGE_SHARE = 0.75  # of its own dev UAS or UPOS; an unrelated language gets half at most
# Keys of the old model's record that fine-tuning makes untrue. Its credit and licence stay.
_STALE_FACTS = ("treebank", "recipe", "test", "teacher")
_LANGUAGE_FACTS = ("language", "lang")


@dataclass(frozen=True)
class Plan:
    """Everything that a training run depends on, except its treebank."""

    architecture: str
    settings: Mapping[str, Any]
    seed: int = 0
    threads: int = 1
    vectors: Vectors | None = None
    init: Bundle | None = None
    is_transfer: bool = False  # `init` is of another language
    lexicon: Lexicon | None = None
    paragraphs: Sequence[str] = ()  # plain text, for the tokenizer and the lemmatiser

    @property
    def keeps_language(self) -> bool:
        return self.init is not None and not self.is_transfer


def knows_language(bundle: Bundle, train: Corpus) -> bool:
    """Whether the model does nearly as well on a sample of this treebank as on its own."""
    scores = DevSet(bundle.model, train.sample(_PROBE_WORDS)).tally().scores()
    usual = bundle.record.get("dev", {})
    names = {"UAS", "UPOS"} & scores.keys() & usual.keys()
    return not names or any(scores[name] >= _KNOWN_LANGUAGE_SHARE * usual[name] for name in names)


def starting_bundle(plan: Plan, data: Treebank) -> Bundle:
    train, old = data.train, plan.init
    rng = np.random.default_rng([plan.seed, 0])
    model_type = type(old.model) if old else model_class(plan.architecture, plan.settings)
    start = old.model.config if old else None
    start_words = _words_learned(old) if old and plan.keeps_language else 0
    config = model_type.Config.for_training(
        train.word_count, plan.settings, data.silver_words, start, start_words
    )
    if old is None:
        model = _with_silver(model_type.build(config, train, plan.vectors, rng), data.silver)
        return Bundle(plan.architecture, model, forms_of(train), {"files": []})
    record = {key: value for key, value in old.record.items() if key not in _STALE_FACTS}
    if plan.is_transfer:  # only the network is of use: not the tokenizer, lemmas or rules
        model = _with_silver(old.model.transferred(config, train, rng), data.silver)
        record = {key: value for key, value in record.items() if key not in _LANGUAGE_FACTS}
        return Bundle(plan.architecture, model, forms_of(train), record)
    model = _with_silver(old.model.grown(config, train, rng), data.silver)
    return replace(old, model=model, words=old.words.extended(forms_of(train)), record=record)


def forms_of(train: Corpus) -> Vocab:
    return Vocab.count(train.type_counts.column("form").composed(), train.type_counts.counts)


def _words_learned(bundle: Bundle) -> int:
    sources = [*bundle.record["files"], bundle.record.get("silver", {"words": 0})]
    return sum(source["words"] for source in sources)


def _with_silver(model: Model, silver: Corpus | None) -> Model:
    return model if silver is None else model.with_words(silver.thinned(_COUNTED_WORDS).type_counts)
