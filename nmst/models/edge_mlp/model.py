"""Two networks over the same input: the paper's arc scorer, and a label classifier."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.vocab import Vocab
from nmst.decoding.graph import GraphPredictor, Scores
from nmst.decoding.labels import Labels
from nmst.embeddings.vectors import Vectors
from nmst.errors import UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.models.base import Can, Model
from nmst.models.edge_mlp.config import MAX_WIDTH, EdgeConfig
from nmst.models.edge_mlp.edges import Edges
from nmst.models.edge_mlp.features import ROLES, SLOTS, Features
from nmst.models.edge_mlp.projection import Projection, project
from nmst.models.edge_mlp.scorers import (
    ArcScorer,
    LabelScorer,
    score_arcs,
    score_labels,
    sparsified,
)
from nmst.models.graph import arc_loss
from nmst.models.warm_start import sample_and_predictions, start_new_labels
from nmst.nn.dense import dropout
from nmst.nn.losses import cross_entropy
from nmst.nn.param import Param, Weight, constant, embeddings, glorot, normal, started
from nmst.nn.storage import put_params, stored_params

_DEVIATION = 0.1  # of the weights of one-hot inputs
_ROWS_AT_ONCE = 1024  # in parsing, so that the wide first layer stays in the CPU's cache

_LossAndGradients = tuple[float, Array, Array]  # of the dependents' terms, and of the heads'


@dataclass(eq=False)
class EdgeMLP(Model):
    Config: ClassVar[Any] = EdgeConfig
    can = Can.GIVE_MARGINALS | Can.FINE_TUNE | Can.LEARN_PARTIAL_TREES

    config: EdgeConfig
    features: Features
    labels: Labels
    params: dict[str, Param]

    def __post_init__(self) -> None:
        self.vectors = self.features.vectors
        self.input_tags: Vocab | None = self.features.tags if len(self.features.tags) else None

    @classmethod
    def build(
        cls, config: EdgeConfig, train: Corpus, vectors: Vectors | None, rng: np.random.Generator
    ) -> Self:
        features = Features.count(config, train.type_counts, vectors)
        labels = Labels.empty().extended(train.type_counts)
        if not features.size:
            raise UsageError("no input is left: switch on position, tags or lemmas, or add vectors")
        if config.layers and not config.width:
            config = replace(config, width=min(features.size // 2, MAX_WIDTH))
        return cls(config, features, labels, started(_weights(config, features, labels), rng, {}))

    def grown(self, config: EdgeConfig, train: Corpus, rng: np.random.Generator) -> Self:
        features = self.features
        if config.use_tags:
            features = features.with_tags_of(train.type_counts)
        labels = self.labels.extended(train.type_counts)
        params = started(_weights(config, features, labels), rng, self.params)
        output, bias = params["label_output"].value, params["label_bias"].value
        examples = sample_and_predictions(self, train)
        start_new_labels(output, bias, labels, len(self.labels), *examples)
        return replace(self, config=config, features=features, labels=labels, params=params)

    def encode(self, sentences: Sentences, *, gold: bool) -> Batch:
        return self.features.encode(sentences, self.labels.gold(sentences) if gold else {})

    def backprop(self, batch: Batch, rng: np.random.Generator) -> float:
        config = self.config
        hidden_lemmas = rng.random(batch.rows) < config.lemma_dropout
        inputs = self.features.inputs(batch, hidden_lemmas)
        vectors = inputs.vectors[inputs.windows // SLOTS].reshape(batch.rows, -1)
        vectors, _ = dropout(vectors, config.vector_dropout, rng)
        learners: dict[str, Callable[..., _LossAndGradients]] = {
            "arc": partial(self._learn_arcs, rng=rng),
            "label": self._learn_labels,
        }
        loss = 0.0
        for network, learn in learners.items():
            (dependents, backprop_dependents), (heads, backprop_heads) = (
                project(self.params, network, role, inputs.one_hots[role], vectors)
                for role in ROLES
            )
            network_loss, d_dependents, d_heads = learn(dependents, heads, batch)
            backprop_dependents(d_dependents)
            backprop_heads(d_heads)
            loss += network_loss
        return loss

    def _learn_arcs(
        self, dependents: Array, heads: Array, batch: Batch, rng: np.random.Generator
    ) -> _LossAndGradients:
        layers, buckets = self.config.layers, self.features.buckets
        scores, backprop = score_arcs(self.params, layers, buckets, dependents, heads, batch)
        loss, d_scores = arc_loss(self.config, self.labels, scores, batch)
        return loss, *backprop(sparsified(d_scores, rng))

    def _learn_labels(self, dependents: Array, heads: Array, batch: Batch) -> _LossAndGradients:
        rows = np.flatnonzero((batch["head"] >= 0) & (batch["label"] >= 0))
        edges = Edges.of(batch, self.features.buckets, rows, batch["head"][rows])
        scores, backprop = score_labels(self.params, dependents, heads, edges)
        scores += self.labels.penalties(batch["head"][rows])
        loss, d_scores = cross_entropy(scores, batch["label"][rows])
        return loss, *backprop(d_scores)

    def predictor(self) -> GraphPredictor:
        return GraphPredictor(_Scorer(self), self.labels)

    def state(self) -> State:
        state = State()
        state.put_part("features", self.features.state())
        state.put_part("labels", self.labels.state())
        put_params(state, self.params)
        return state

    @classmethod
    def from_state(cls, config: EdgeConfig, vectors: Vectors | None, state: State) -> Self:
        if config.layers and not config.width:
            raise ValueError("its hidden layers have no units")
        features = Features.from_state(config, vectors, state.part("features"))
        labels = Labels.from_state(state.part("labels"))
        params = stored_params(state, _weights(config, features, labels))
        return cls(config, features, labels, params)


class _Scorer:
    def __init__(self, model: EdgeMLP):
        params, self._features = model.params, model.features
        self._arc_roles = [Projection(params, "arc", role) for role in ROLES]
        self._label_roles = [Projection(params, "label", role) for role in ROLES]
        self._arcs = ArcScorer(params, model.config.layers, model.features.buckets)
        self._labels = LabelScorer(params)

    def __call__(self, batch: Batch) -> Scores:
        cuts = np.flatnonzero(np.diff(batch.offsets[1:] // _ROWS_AT_ONCE)) + 1
        parts = [self._score(batch.select(part)) for part in np.split(np.arange(len(batch)), cuts)]
        arcs, dependents, heads = map(np.concatenate, zip(*parts, strict=True))

        def labels(rows: Array, chosen_heads: Array) -> Array:
            edges = Edges.of(batch, self._features.buckets, rows, chosen_heads)
            return self._labels(dependents, heads, edges)

        return Scores(arcs, labels)

    def _score(self, batch: Batch) -> tuple[Array, ...]:
        """The arc scores, and the words' terms of the label classifier."""
        inputs = self._features.inputs(batch)
        dependents, heads = (projection(inputs) for projection in self._arc_roles)
        arcs = self._arcs(dependents, heads, batch)
        return arcs, *(projection(inputs) for projection in self._label_roles)


def _weights(config: EdgeConfig, features: Features, labels: Labels) -> dict[str, Weight]:
    width, found = config.width if config.layers else 1, {}
    for network, units in [("arc", width), ("label", config.label_width)]:
        found[f"{network}_distance"] = normal(features.buckets.count, units, deviation=_DEVIATION)
        for role in ROLES:
            found[f"{network}_{role}"] = embeddings(features.one_hot_size(role), units, _DEVIATION)
            if features.dim:
                found[f"{network}_{role}_vectors"] = glorot(SLOTS * features.dim, units)
    if config.layers:
        found["arc_output"] = glorot(width)
    if config.layers == 2:
        found |= {"arc_second": glorot(width, width), "arc_second_bias": constant(0, width)}
    found["label_output"] = glorot(config.label_width, len(labels))
    return found | {"label_bias": constant(0, len(labels))}
