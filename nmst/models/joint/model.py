"""`joint` behind the Model protocol: an encoder, and heads that read its vectors."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.type_counts import TypeCounts
from nmst.core.vocab import Vocab
from nmst.decoding.graph import GraphPredictor
from nmst.decoding.labels import Labels
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.models.base import Can, Model
from nmst.models.joint.compression import DEFAULT_COARSENESS
from nmst.models.joint.config import HeadsConfig, JointConfig
from nmst.models.joint.encoders import Encoder
from nmst.models.joint.encoders.lstm import LSTM
from nmst.models.joint.heads import Heads
from nmst.models.joint.int8.heads import Int8Heads
from nmst.models.joint.tagset import Tagset
from nmst.models.joint.warm_start import inherited_outputs, start_new_tags
from nmst.models.warm_start import sample_and_predictions, start_new_labels
from nmst.nn.param import Param, Weight, widened
from nmst.nn.storage import put_params, stored_params


@dataclass(eq=False)
class Joint(Model):
    Config: ClassVar[Any] = JointConfig
    encoder_class: ClassVar[type[Encoder]] = LSTM
    can = Can.TOKENISE | Can.TAG | Can.GIVE_MARGINALS | Can.FINE_TUNE | Can.LEARN_PARTIAL_TREES
    shard_threads: ClassVar[int] = 2  # one for each direction

    config: HeadsConfig
    vectors: Vectors | None
    encoder: Encoder
    tagset: Tagset
    labels: Labels
    input_tags: Vocab | None
    params: dict[str, Param]

    @classmethod
    def build(
        cls, config: HeadsConfig, train: Corpus, vectors: Vectors | None, rng: np.random.Generator
    ) -> Self:
        encoder, tags = cls.encoder_class.start(config, vectors, None), Vocab.empty()
        empty = cls(config, vectors, encoder, Tagset.empty(), Labels.empty(), tags, {})
        return empty.grown(config, train, rng)

    def grown(self, config: HeadsConfig, train: Corpus, rng: np.random.Generator) -> Self:
        model = self._adapted(config, train, self.tagset, self.labels, rng)
        if self.params:  # else it is being built
            examples, p = sample_and_predictions(self, train), model.params
            matrix, bias = p["labels"].value, p["labels_bias"].value
            start_new_labels(matrix, bias, model.labels, len(self.labels), *examples)
            if len(self.tagset):
                start_new_tags(p["tag_atoms"].value, model.tagset, len(self.tagset), *examples)
        return model

    def transferred(self, config: HeadsConfig, train: Corpus, rng: np.random.Generator) -> Self:
        return self._adapted(config, train, Tagset.empty(), Labels.empty(), rng)

    def _adapted(
        self, config: HeadsConfig, train: Corpus, kept_tags: Tagset, kept_labels: Labels,
        rng: np.random.Generator,
    ) -> Self:  # fmt: skip
        """With what `train` has, beside the tags and labels that are kept."""
        counts = train.type_counts
        tagset, labels = kept_tags.extended(counts), kept_labels.extended(counts)
        gold = {"tag": tagset.ids(counts), "label": labels.vocab.ids(counts.column("deprel"))}
        encoder = self.encoder.grown(config, train, gold)
        model = replace(self, config=config, encoder=encoder, tagset=tagset, labels=labels)
        model.input_tags = None
        if config.use_tags and self.input_tags is not None:
            model.input_tags = self.input_tags.extended(Vocab.count(counts.tags(), counts.counts))
        old = self.params and self.params | inherited_outputs(self._heads, tagset, labels)
        # Added rows are zero, so that at first every new word is read as it was before.
        model.params = {
            name: widened(old[name], weight.shape) if name in old else weight.start(rng)
            for name, weight in model._weights().items()
        }
        return model

    def with_words(self, silver: TypeCounts) -> Self:
        model = replace(self, encoder=self.encoder.with_words(silver))
        shapes = {name: weight.shape for name, weight in model._weights().items()}
        model.params = {name: widened(old, shapes[name]) for name, old in self.params.items()}
        return model

    @property
    def _heads(self) -> Heads:
        return Heads(self.config, self.params, self.tagset, self.labels)

    def _weights(self) -> dict[str, Weight]:
        return self.encoder.weights() | self._heads.weights(self.encoder.width)

    def prunable(self) -> list[str]:
        names = self.encoder.prunable()
        return names and [*names, "roles"]

    def encode(self, sentences: Sentences, *, gold: bool) -> Batch:
        known = {"tag": self.tagset.ids(sentences), **self.labels.gold(sentences)} if gold else {}
        return self.encoder.encode(sentences, known)

    def backprop(self, batch: Batch, rng: np.random.Generator) -> float:
        Y, back_encoder = self.encoder.forward(self.params, batch, rng)
        loss, dY = self._heads.backprop(Y, batch)
        return loss + back_encoder(dY)

    def tag_scores(self, batch: Batch) -> Array:
        """(W, C): of each tag of the tagset, for each word."""
        return self._heads.tag_scores(self.encoder.forward(self.params, batch, None)[0], batch)

    def predictor(self) -> GraphPredictor:
        encoder = self.encoder.quantised(self.params)
        heads = Int8Heads(self._heads, encoder.adapt_layer)
        return GraphPredictor(lambda batch: heads(encoder(batch), batch), self.labels)

    def reference_predictor(self) -> GraphPredictor:
        forward, heads = self.encoder.forward, self._heads
        return GraphPredictor(
            lambda batch: heads.scores(forward(self.params, batch, None)[0], batch), self.labels
        )

    def compressed(self, coarseness: float) -> Self:
        encoder, params = self.encoder.compressed(self.params, coarseness)
        return replace(self, encoder=encoder, params=params)

    def state(self) -> State:
        return self.compressed(DEFAULT_COARSENESS)._state()

    def _state(self) -> State:
        state = State()
        self.encoder.put(state, self.params)
        state.put_part("tagset", self.tagset.state())
        state.put_part("label_set", self.labels.state())
        if self.input_tags is not None:
            state.put_strings("input_tag_names", self.input_tags.strings)
        put_params(state, {n: self.params[n] for n, w in self._weights().items() if w.is_saved})
        return state

    @classmethod
    def from_state(cls, config: HeadsConfig, vectors: Vectors | None, state: State) -> Self:
        encoder = cls.encoder_class.start(config, vectors, state)
        tagset = Tagset.from_state(state.part("tagset"))
        labels = Labels.from_state(state.part("label_set"))
        input_tags = state.vocab("input_tag_names") if config.use_tags else None
        model = cls(config, vectors, encoder, tagset, labels, input_tags, {})
        model.params = stored_params(state, model._weights())
        return model
