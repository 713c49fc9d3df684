"""What the five parsers share. An action's score is the sum of a sparse and a dense part."""

import logging
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.vocab import Vocab
from nmst.decoding.labels import Labels
from nmst.embeddings.vectors import Vectors
from nmst.errors import InputError, UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.models.base import Can, Model
from nmst.models.transition.clusters import OUTSIDE, Clusters
from nmst.models.transition.config import EmbeddingConfig, GuoConfig, SparseConfig
from nmst.models.transition.dense import (
    ROOT_TAG,
    DenseFeatures,
    PrecomputedProducts,
    normalised_words,
)
from nmst.models.transition.oracle import Derivations, legal_actions
from nmst.models.transition.predictor import GreedyPredictor
from nmst.models.transition.sparse import LINE, SparseFeatures
from nmst.models.transition.templates import compile_templates
from nmst.nn.losses import cross_entropy
from nmst.nn.param import Param, Table, started
from nmst.nn.storage import put_params, stored_params, stored_table

MAX_LABELS = 2000

log = logging.getLogger(__name__)


@dataclass(eq=False)
class TransitionParser(Model):
    """The class of its Config says which parts a parser has."""

    Config: ClassVar[Any]
    needs_vectors: ClassVar[bool] = False
    can = Can.FINE_TUNE

    config: Any
    vectors: Vectors | None
    labels: Labels
    tags: Vocab
    clusters: Clusters | None
    sparse: SparseFeatures | None
    dense: DenseFeatures | None
    params: dict[str, Param]

    def __post_init__(self) -> None:
        self.input_tags = self.tags

    @classmethod
    def build(
        cls, config: Any, train: Corpus, vectors: Vectors | None, rng: np.random.Generator
    ) -> Self:
        cls._check_vectors(vectors)
        clusters = sparse = dense = None
        if isinstance(config, GuoConfig) and vectors is not None:
            words = Vocab.count(train.type_counts.column("form"), train.type_counts.counts)
            clusters = Clusters.learn(config, vectors, words, rng)
            sizes = ", ".join(f"{len(centres):,}" for centres in clusters.centres)
            log.info(f"clustered the word vectors into {sizes} classes")
        if isinstance(config, SparseConfig):
            sparse = SparseFeatures.empty(_templates(config))
        if isinstance(config, EmbeddingConfig):
            dense = DenseFeatures.empty(config, vectors)
        empty = cls(config, vectors, Labels.empty(), Vocab.empty(), clusters, sparse, dense, {})
        return empty.grown(config, train, rng)

    @classmethod
    def _check_vectors(cls, vectors: Vectors | None) -> None:
        name = cls.__name__.lower()
        if vectors is None and cls.needs_vectors:
            raise UsageError(f"{name} needs --vectors; neural and combined can do without")
        if vectors is not None and not issubclass(cls.Config, EmbeddingConfig | GuoConfig):
            raise UsageError(f"{name} reads no --vectors; turian, guo and combined add them to it")

    def grown(self, config: Any, train: Corpus, rng: np.random.Generator) -> Self:
        type_counts, labels = train.type_counts, self.labels.extended(train.type_counts)
        if len(labels) > MAX_LABELS:
            raise InputError(f"DEPREL has {len(labels):,} values; this parser takes {MAX_LABELS:,}")
        tags = self.tags.extended(Vocab.count(type_counts.tags(), type_counts.counts))
        model = replace(self, config=config, labels=labels, tags=tags, params={})
        whole = train.read()  # features are chosen from all of the oracle's states at once
        batch = model._encode_words(whole, labels.gold(whole))
        gold = Derivations.of(batch, labels.single_root)
        if gold.lifted.any():
            trees = len(np.unique(batch.roots[gold.lifted]))
            log.info(
                f"{trees:,} of {len(train):,} trees are not projective: "
                f"lifted {gold.lifted.sum():,} arcs to make them so"
            )
        if self.sparse is not None:
            legal = legal_actions(labels)
            model.sparse, moved = self.sparse.grown(config, gold, batch["attributes"], legal)
            weights = np.zeros((model.sparse.lines, LINE), np.float32)
            if self.params:
                weights.ravel()[moved] = self.params["sparse"].value.ravel()[: len(moved)]
            model.params["sparse"] = Table(weights)
        if self.dense is not None:
            model.dense = replace(self.dense, config=config).grown(type_counts)
            model.params |= started(model.dense.weights(len(tags), len(labels)), rng, self.params)
        return model

    def encode(self, sentences: Sentences, *, gold: bool) -> Batch:
        """With `gold`, each row also holds two of the oracle's states."""
        batch = self._encode_words(sentences, self.labels.gold(sentences) if gold else {})
        if not gold:
            return batch
        oracle = Derivations.of(batch, self.labels.single_root)
        states = {"moves": oracle.move_sets, "target": oracle.targets(legal_actions(self.labels))}
        if self.sparse is not None:
            states["features"] = self.sparse.find(oracle, batch["attributes"])
        if self.dense is not None:
            states["seen"] = self.dense.context_symbols(oracle, batch["symbols"])
        for name, values in states.items():
            batch.features[name] = values.reshape(batch.rows, 2, *values.shape[1:])
        return batch

    def _encode_words(self, sentences: Sentences, gold: dict[str, Array]) -> Batch:
        """Templates read `attributes`, none of which is 0; embeddings are picked by `symbols`."""
        forms, types = sentences.column("form").distinct()
        tags = sentences.tags()
        columns = [tags.hashes().view(np.int64)]
        if self.sparse is not None:
            columns.append(normalised_words(forms).hashes().view(np.int64)[types])
        if self.clusters is not None:
            columns.append((self.clusters.of(forms) - OUTSIDE + 1)[types])
        tag_ids = self.tags.ids(tags)
        symbols = np.column_stack([types, tag_ids + (tag_ids >= 0)])
        batch = Batch.from_words(
            sentences.offsets,
            gold | {"attributes": np.column_stack(columns), "symbols": symbols},
            {} if self.dense is None else self.dense.tables(forms),
        )
        batch["symbols"][batch.offsets[:-1], 1] = ROOT_TAG
        return batch

    def backprop(self, batch: Batch, rng: np.random.Generator) -> float:
        states, legal = np.nonzero(batch["target"] >= 0), legal_actions(self.labels)
        parts = []
        if self.sparse is not None:
            weights, rate = self.params["sparse"], self.config.feature_dropout
            features = batch["features"][states]
            parts.append(self.sparse.scores(weights, features, legal.shape[1], rate, rng))
        if self.dense is not None:
            parts.append(self.dense.scores(self.params, batch, batch["seen"][states], rng))
        penalties = np.where(legal, np.float32(0), np.float32(-np.inf))[batch["moves"][states]]
        scores = sum((scores for scores, _ in parts), penalties)
        loss, gradient = cross_entropy(scores, batch["target"][states])
        for _, backprop in parts:
            backprop(gradient)
        return loss

    def predictor(self) -> GreedyPredictor:
        legal = legal_actions(self.labels)
        if self.sparse is None:
            features, weights = SparseFeatures.empty(compile_templates(0)[:0]), np.zeros(0)
        else:
            features, weights = self.sparse, self.params["sparse"].value.ravel()
        sparse = features.for_parsing(weights, legal.shape[1])
        products = None if self.dense is None else PrecomputedProducts(self.dense, self.params)
        return GreedyPredictor(self.labels, legal, sparse, products)

    def state(self) -> State:
        state, weights = State(), State()
        state.put_strings("tags", self.tags.strings)
        put_params(weights, self.params)
        state.put_part("weights", weights)
        for name in ("labels", "clusters", "sparse", "dense"):
            if (part := getattr(self, name)) is not None:
                state.put_part(name, part.state())
        return state

    @classmethod
    def from_state(cls, config: Any, vectors: Vectors | None, state: State) -> Self:
        cls._check_vectors(vectors)
        labels, tags = Labels.from_state(state.part("labels")), state.vocab("tags")
        model = cls(config, vectors, labels, tags, None, None, None, {})
        weights = state.part("weights")
        if isinstance(config, GuoConfig) and vectors is not None:
            model.clusters = Clusters.from_state(config, vectors, state.part("clusters"))
        if isinstance(config, SparseConfig):
            width = 1 + 2 * len(labels)
            model.sparse = SparseFeatures.from_state(
                state.part("sparse"), _templates(config), width
            )
            model.params["sparse"] = stored_table(weights, "sparse", (model.sparse.lines, LINE))
        if isinstance(config, EmbeddingConfig):
            model.dense = DenseFeatures.from_state(config, vectors, state.part("dense"))
            model.params |= stored_params(weights, model.dense.weights(len(tags), len(labels)))
        return model


def _templates(config: SparseConfig) -> Array:
    return compile_templates(config.granularities if isinstance(config, GuoConfig) else 0)
