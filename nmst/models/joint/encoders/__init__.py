"""What the heads of `joint` ask of an encoder, which turns words into vectors."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.type_counts import TypeCounts
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.nn.param import Param, Params, Weight
from nmst.nn.simd.int8 import Activations, Affine


class Int8Encoder(Protocol):
    """Each row is rounded and summed on its own, whatever else is in the batch."""

    def __call__(self, batch: Batch) -> Activations: ...

    def adapt_layer(self, W: Array, bias: Array) -> Affine:
        """Given a layer over the float vectors, the equivalent layer over these activations."""


class Encoder(Protocol):
    """It holds what it knows of words. Its weights are among the model's `params`."""

    @property
    def width(self) -> int: ...

    @classmethod
    def start(cls, config: Any, vectors: Vectors | None, state: State | None) -> Self:
        """The one that `put` saved in this state, or else one that knows no word yet."""

    def grown(self, config: Any, train: Corpus, gold: dict[str, Array]) -> Self:
        """Ready to learn from `train`. `gold` has the "tag" and "label" ids of its type counts."""

    def with_words(self, silver: TypeCounts) -> Self:
        """Ready to learn from silver trees too."""

    def weights(self) -> dict[str, Weight]: ...

    def prunable(self) -> list[str]: ...

    def encode(self, sentences: Sentences, gold: dict[str, Array]) -> Batch:
        """With the features in `gold`, which is empty in parsing."""

    def forward(
        self, params: Params, batch: Batch, rng: np.random.Generator | None
    ) -> tuple[Array, Callable[[Array], float]]:
        """The plain path: vectors (R, width), and a backward pass that gives any loss of its own.

        Without `rng`, nothing is dropped.
        """

    def quantised(self, params: Params) -> Int8Encoder: ...

    def compressed(self, params: Params, coarseness: float) -> tuple[Self, dict[str, Param]]:
        """Itself and all the model's weights, rounded for a file: see `compression.py`."""

    def put(self, state: State, params: Params) -> None:
        """Save what it knows, and any weights that the model does not: see `Weight.is_saved`."""
