"""What the training loop, the pipeline and the model file ask of an architecture."""

from enum import Flag, auto
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.core.vocab import Vocab
from nmst.decoding.labels import Labels
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.nn.param import Param


class Can(Flag):
    TOKENISE = auto()  # training adds a tokenizer and a lemmatiser
    TAG = auto()
    GIVE_MARGINALS = auto()  # its predictor is a GraphPredictor
    FINE_TUNE = auto()
    LEARN_PARTIAL_TREES = auto()


class Predictor(Protocol):
    """A model's weights at one moment, arranged for speed. Threads may share it."""

    def predict(self, batch: Batch) -> dict[str, Strings]:
        """New columns, a value for each word. A sentence's never depend on its batch."""


class Model(Protocol):
    """Training threads work on shallow copies that differ in `params` alone.

    So a model reaches its weights only through `self.params`, and `backprop` changes
    nothing but their gradients.
    """

    Config: ClassVar[Any]  # a subclass of models.config.Config
    can: ClassVar[Can]
    word_cost: ClassVar[int] = 1  # a costlier model parses fewer words at a time
    shard_threads: ClassVar[int] = 1  # that one `backprop` can keep busy
    config: Any
    params: dict[str, Param]
    labels: Labels
    vectors: Vectors | None
    input_tags: Vocab | None  # the values of `Sentences.tags()` that it knows, if it reads them

    @classmethod
    def build(
        cls, config: Any, train: Corpus, vectors: Vectors | None, rng: np.random.Generator
    ) -> Self:
        """An untrained model. The heads in `train` have been checked."""

    def grown(self, config: Any, train: Corpus, rng: np.random.Generator) -> Self:
        """This model with the words, tags and labels that `train` adds, for fine-tuning."""

    def transferred(self, config: Any, train: Corpus, rng: np.random.Generator) -> Self:
        """Like `grown`, for another language: the old tags and labels may go."""
        return self.grown(config, train, rng)

    def with_words(self, silver: TypeCounts) -> Self:
        """This model with some words of silver trees, but none of their tags or labels."""
        return self

    def encode(self, sentences: Sentences, *, gold: bool) -> Batch:
        """Without `gold`, reads no column that it predicts, so answers cannot leak."""

    def backprop(self, batch: Batch, rng: np.random.Generator) -> float:
        """Add to the gradients, and give the loss, both summed over the batch."""

    def predictor(self) -> Predictor: ...

    def reference_predictor(self) -> Predictor:
        """On the live weights, unrounded where there is a choice."""
        return self.predictor()

    def prunable(self) -> list[str]:
        """The params that training thins out to `config.density`."""
        return []

    def state(self) -> State:
        """All but `config` and `vectors`, which the model file keeps for every model."""

    @classmethod
    def from_state(cls, config: Any, vectors: Vectors | None, state: State) -> Self: ...
