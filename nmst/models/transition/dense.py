"""Chen and Manning's (2014) 18 words, 18 tags and 12 labels, and the layers over them.

A word's embedding is its fixed vector, if there are vectors, plus a learned row, if words are
learned. So fine-tuning moves only the words of the treebank, and works for word pieces too.
An empty position adds nothing, and ROOT has only a tag.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.core.vocab import Vocab
from nmst.embeddings.normalising import zero_numerals
from nmst.embeddings.vectors import Vectors
from nmst.models.transition.arc_standard import LABELS, WORDS
from nmst.models.transition.config import EmbeddingConfig, HiddenConfig
from nmst.models.transition.greedy import DenseWeights
from nmst.models.transition.oracle import Derivations
from nmst.models.transition.positions import position_products
from nmst.nn.dense import dropout
from nmst.nn.embed import embed
from nmst.nn.param import Params, Weight, embeddings, normal
from nmst.nn.simd.floats import multiply_add, pack
from nmst.nn.simd.tiling import aligned_zeros

UNKNOWN_WORD = ROOT_TAG = 0  # the rows ahead of each vocabulary


def normalised_words(forms: Strings) -> Strings:
    """The spelling under which words are learned."""
    return forms.composed().map(lambda text: zero_numerals(text.lower()))


@dataclass(frozen=True, eq=False)
class DenseFeatures:
    config: EmbeddingConfig
    vectors: Vectors | None
    words: Vocab  # those with a learned row
    common: Vocab  # the FORMs whose products are made before parsing
    counts: Array | None = None  # in training: the uses of each learned row

    @classmethod
    def empty(cls, config: EmbeddingConfig, vectors: Vectors | None) -> "DenseFeatures":
        return cls(config, vectors, Vocab.empty(), Vocab.empty())

    @property
    def learns_words(self) -> bool:
        return self.vectors is None or self.config.fine_tune

    def grown(self, train: TypeCounts) -> "DenseFeatures":
        limit, words, forms = self.config.precomputed_words, self.words, train.column("form")
        if self.learns_words:
            words = words.extended(Vocab.count(normalised_words(forms), train.counts))
        counts = np.bincount(1 + words.ids(normalised_words(forms)), train.counts)
        common = self.common.extended(Vocab.count(forms, train.counts, limit))
        return replace(self, words=words, common=Vocab(common.strings[:limit]), counts=counts)

    def weights(self, tags: int, labels: int) -> dict[str, Weight]:
        config, found = self.config, {}
        actions = 1 + 2 * labels
        width, word_width, slope = actions, 0, 0.0
        if isinstance(config, HiddenConfig):
            # A cube has no slope at 0, so its input must not start small.
            width, word_width, slope = config.hidden, config.word_width, 0.3 / config.vector_scale
            found["output"] = normal(width, actions, deviation=0.5 / np.sqrt(width))
        if self.vectors is not None:
            word_width = self.vectors.dim
        if self.learns_words:
            deviation = config.vector_scale if self.vectors is None else 0.0
            found["words"] = embeddings(1 + len(self.words), word_width, deviation)
        found["tags"] = embeddings(1 + tags, config.symbol_width, config.vector_scale)
        found["labels"] = embeddings(labels, config.symbol_width, config.vector_scale)
        inputs = {"word": (WORDS, word_width), "tag": (WORDS, config.symbol_width)}
        for name, shape in (inputs | {"label": (LABELS, config.symbol_width)}).items():
            deviation = slope / np.sqrt(np.prod(shape))
            found[f"{name}_weights"] = normal(*shape, width, deviation=deviation)
        return found | {"bias": normal(width, deviation=0)}

    def tables(self, forms: Strings) -> dict[str, Array]:
        """What makes up the embeddings of these distinct FORMs."""
        tables = {"common": self.common.ids(forms)}
        if self.vectors is not None:
            tables["vectors"] = self.vectors.embed(forms) * np.float32(self.config.vector_scale)
        if self.learns_words:
            tables["learned"] = 1 + self.words.ids(normalised_words(forms))
        return tables

    @staticmethod
    def context_symbols(gold: Derivations, symbols: Array) -> Array:
        """The words, tags and labels (2R, 48) at the positions of the oracle's states."""
        seen = np.empty((len(gold.contexts), 2 * WORDS + LABELS), np.int32)
        for position, words in enumerate(gold.contexts[:, :WORDS].T):
            found = np.where(words[:, None] >= 0, symbols[gold.roots + words], -1)
            seen[:, position], seen[:, WORDS + position] = found.T
        seen[:, 2 * WORDS :] = gold.contexts[:, WORDS : WORDS + LABELS]
        return seen

    def scores(
        self, params: Params, batch: Batch, seen: Array, rng: np.random.Generator
    ) -> tuple[Array, Callable[[Array], None]]:
        """Symbols (N, 48) -> scores (N, A), and the backward pass."""
        config = self.config
        Z, backprop_words = self._word_products(params, batch, seen[:, :WORDS], rng)
        Z += params["bias"].value
        steps = []
        for name, ids in (("tag", seen[:, WORDS : 2 * WORDS]), ("label", seen[:, 2 * WORDS :])):
            table = params[f"{name}s"]
            products, backprop_products = position_products(
                params[f"{name}_weights"], table.value, ids
            )
            Z += products
            steps.append((table, backprop_products))

        def backprop_sum(dZ: Array) -> None:
            params["bias"].grad += dZ.sum(axis=0)
            backprop_words(dZ)
            for table, backprop_products in steps:
                table.grad += backprop_products(dZ)
                table.touched[:] = True

        if not isinstance(config, HiddenConfig):
            return Z, backprop_sum
        output = params["output"]
        squares, _ = dropout(Z * Z, config.dropout, rng)
        H = squares * Z

        def backprop(dY: Array) -> None:
            output.grad += H.T @ dY
            dZ = dY @ (3 * output.value.T)
            dZ *= squares
            backprop_sum(dZ)

        return H @ output.value, backprop

    def _word_products(
        self, params: Params, batch: Batch, ids: Array, rng: np.random.Generator
    ) -> tuple[Array, Callable[[Array], None]]:
        config, tables, W = self.config, batch.tables, params["word_weights"]
        types = np.unique(batch["symbols"][batch.words, 0])
        local = np.full(len(tables["common"]) + 1, -1, np.int32)  # the last keeps -1 as it is
        local[types] = np.arange(len(types))
        E = np.zeros((len(types), W.value.shape[1]), W.value.dtype)
        if self.vectors is not None:
            E += tables["vectors"][types]
        if self.learns_words:
            table, rows = params["words"], tables["learned"][types]
            assert self.counts is not None
            unknown_chances = config.rare_word_count / (config.rare_word_count + self.counts[rows])
            rows[rng.random(len(rows)) < unknown_chances] = UNKNOWN_WORD
            learned, backprop_learned = embed(table, rows[:, None])
            E += learned
        E, backprop_dropout = dropout(E, config.embedding_dropout, rng)
        Z, backprop_products = position_products(
            W, E, local[ids], learn_embeddings=self.learns_words
        )

        def backprop(dZ: Array) -> None:
            dE = backprop_products(dZ)
            if self.learns_words:
                backprop_learned(backprop_dropout(dE))

        return Z, backprop

    def state(self) -> State:
        state = State()
        state.put_strings("words", self.words.strings)
        state.put_strings("common", self.common.strings)
        return state

    @classmethod
    def from_state(
        cls, config: EmbeddingConfig, vectors: Vectors | None, state: State
    ) -> "DenseFeatures":
        return cls(config, vectors, state.vocab("words"), state.vocab("common"))


class PrecomputedProducts:
    """Embeddings times the weights of every position, made ahead so that parsing only adds."""

    def __init__(self, features: DenseFeatures, params: Params):
        values = {name: param.value for name, param in params.items()}
        self._learned = values["words"].copy() if features.learns_words else None
        self._panels = _pack_positions(values["word_weights"])
        self._width = len(values["bias"])
        common = np.arange(len(features.common))
        self.dense = DenseWeights(
            self.of_words(features.tables(features.common.strings), common),
            self._multiply(values["tags"], _pack_positions(values["tag_weights"]), WORDS),
            self._multiply(values["labels"], _pack_positions(values["label_weights"]), LABELS),
            values["bias"].copy(),
            pack(values["output"]) if "output" in values else NO_PRODUCTS,
        )

    def of_words(self, tables: dict[str, Array], types: Array) -> Array:
        """(types, WORDS, H)."""
        E = np.zeros((len(types), self._panels.shape[1]), np.float32)
        if "vectors" in tables:
            E += tables["vectors"][types]
        if self._learned is not None:
            E += self._learned[tables["learned"][types]]
        return self._multiply(E, self._panels, WORDS)

    def _multiply(self, E: Array, panels: Array, positions: int) -> Array:
        products = aligned_zeros((len(E), positions * self._width), np.float32)
        multiply_add(E, panels, products)
        return products.reshape(len(E), positions, self._width)


NO_PRODUCTS = np.zeros((0, 0, 0), np.float32)


def _pack_positions(W: Array) -> Array:
    return pack(np.concatenate(list(W), axis=1))
