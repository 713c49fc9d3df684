"""The default encoder: embeddings under BiLSTM layers, each but the first added to its input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.memo import Memo
from nmst.core.sentences import Columns, Sentences
from nmst.core.state import State
from nmst.core.type_counts import TypeCounts
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.models.joint.compression import compressed
from nmst.models.joint.config import JointConfig
from nmst.models.joint.encoders.neighbours import OUTPUTS, Neighbours, neighbour_loss
from nmst.models.joint.lexicon import (
    ROOT_KEY,
    Lexicon,
    WordTypes,
    distinct_words,
    embed_types,
    identities,
)
from nmst.nn.dense import dropout
from nmst.nn.norm import layer_norm, standardise
from nmst.nn.packing import pack_sequences
from nmst.nn.param import Param, Params, Weight, constant, uniform
from nmst.nn.quantised import QuantisedLSTM, quantised_inputs
from nmst.nn.simd.floats import Linear
from nmst.nn.simd.int8 import Activations, Affine, unit_scales
from nmst.nn.sparse_layers import bilstm

_SILVER_ROWS = 20_000  # that each table may gain, which bounds the file
_FEW_EPOCHS = 15
_MEMO_BITS = 16


def _names(layer: int) -> list[str]:
    return [f"lstm{layer}_{name}" for name in ("input", "hidden", "bias")]


@dataclass(frozen=True, eq=False)
class LSTM:
    config: JointConfig
    vectors: Vectors | None
    lexicon: Lexicon
    neighbours: Neighbours | None = None  # in training

    @property
    def width(self) -> int:
        return 2 * self.config.units

    @classmethod
    def start(cls, config: JointConfig, vectors: Vectors | None, state: State | None) -> Self:
        return cls(config, vectors, Lexicon.start(["words", "subwords"], config.use_tags, state))

    def grown(self, config: JointConfig, train: Corpus, gold: dict[str, Array]) -> Self:
        lexicon = self.lexicon.extended(train.type_counts, config.min_subword_count)
        neighbours = Neighbours.rank(gold, train.type_counts)
        return replace(self, config=config, lexicon=lexicon, neighbours=neighbours)

    def with_words(self, silver: TypeCounts) -> Self:
        return replace(self, lexicon=self.lexicon.extended_within(silver, _SILVER_ROWS))

    def weights(self) -> dict[str, Weight]:
        c = self.config
        # In a short run, rare rows would keep their random start as noise. In a long one, that
        # noise guards against overfitting. Each way gains about half a point of LAS.
        is_short = c.epochs <= _FEW_EPOCHS
        found = self.lexicon.weights(c.width, deviation=0.1, rare_rows_at_zero=is_short)
        if self.vectors is not None:
            found["vector_projection"] = uniform(self.vectors.dim, c.width, gain=0.3)
        found |= {"gain": constant(1, c.width), "gain_bias": constant(0, c.width)}
        for layer in range(c.layers):
            inputs, gates = 2 * c.units if layer else c.width, 4 * c.units
            weights = uniform(2, inputs, gates), uniform(2, c.units, gates), constant(0, 2 * gates)
            found |= zip(_names(layer), weights, strict=True)
        return found | {"neighbours": constant(0, 2, c.units, OUTPUTS)._replace(is_saved=False)}

    def prunable(self) -> list[str]:
        """The first layer's input matrix is met by word types only, and stays whole."""
        return [name for layer in range(self.config.layers) for name in _names(layer)[:2]][1:]

    def encode(self, sentences: Sentences, gold: dict[str, Array]) -> Batch:
        types, of_word = distinct_words(sentences, self.config.use_tags)
        if not gold:  # the int8 encoder remembers most types, and looks up only the others
            return Batch.from_words(sentences.offsets, {"type": of_word}, types=types)
        if self.neighbours:
            gold = gold | {"neighbours": self.neighbours.classes(gold, sentences.offsets)}
        return Batch.from_words(sentences.offsets, gold | {"type": of_word}, self.tables(types))

    def tables(self, words: Columns) -> dict[str, Array]:
        """What is embedded for each of these distinct words, and then for ROOT."""
        types = WordTypes.find(words, self.config.use_tags)
        tables = self.lexicon.look_up(types)
        if self.vectors is not None:
            forms = self.vectors.recased(types.forms) if self.config.recase_vectors else types.forms
            vectors = self.vectors.embed(forms)
            tables["vectors"] = np.concatenate([vectors, self.vectors.sentence_end[None]])
        return tables

    def forward(
        self, params: Params, batch: Batch, rng: np.random.Generator | None
    ) -> tuple[Array, Callable[[Array], float]]:
        if batch.types is not None:
            batch = replace(batch, tables=self.tables(batch.types))
        c, packing = self.config, pack_sequences(batch.offsets[:-1], np.diff(batch.offsets))
        rates = {"words": c.word_dropout, "subwords": c.subword_dropout}
        X, back_embeddings = self.lexicon.embed(params, batch, rates, c.tag_dropout, rng)
        if self.vectors is not None:
            vectors, _ = dropout(batch.tables["vectors"][batch["type"]], c.vector_dropout, rng)
            X += vectors @ params["vector_projection"].value
        X, back_norm = layer_norm(params["gain"], params["gain_bias"], X)
        X, back_first_dropout = dropout(X, c.input_dropout, rng)
        drop_weights, layers = partial(dropout, rate=c.recurrent_dropout, rng=rng), []
        for layer in range(c.layers):
            Wx, Wh, b = (params[name] for name in _names(layer))
            Y, back_lstm = bilstm(Wx, Wh, b, X, packing, drop_weights)
            X, back_dropout = dropout(X + Y if layer else Y, c.dropout, rng)
            layers.append((layer, Y, back_lstm, back_dropout))

        def backprop(dX: Array) -> float:
            loss = 0.0
            for layer, Y, back_lstm, back_dropout in reversed(layers):
                dY = back_dropout(dX)
                if not layer and c.neighbour_weight:
                    W, classes = params["neighbours"], batch["neighbours"]
                    loss, d_states = neighbour_loss(W, Y, classes, c.neighbour_weight)
                    dY = dY + d_states
                dX = back_lstm(dY)
                if layer:
                    dX += dY
            dX = back_norm(back_first_dropout(dX))
            back_embeddings(dX)
            if self.vectors is not None:
                params["vector_projection"].grad += vectors.T @ dX
            return loss

        return X, backprop

    def quantised(self, params: Params) -> "_Int8LSTM":
        return _Int8LSTM(self, params)

    def recounted(self, text: TypeCounts) -> Self:
        return replace(self, lexicon=self.lexicon.recounted(text))

    def compressed(self, params: Params, coarseness: float) -> tuple[Self, dict[str, Param]]:
        if not self.lexicon.counts:  # it is from a file, and so rounded already
            return self, dict(params)
        lexicon, rounded = compressed(self.lexicon, params, coarseness)
        return replace(self, lexicon=lexicon), rounded

    def put(self, state: State, params: Params) -> None:
        self.lexicon.put(state)


class _Int8LSTM:
    def __init__(self, plain: LSTM, params: Params):
        self._tables = {name: params[name] for name in plain.lexicon.indexes}
        p = {name: param.value for name, param in params.items() if name not in self._tables}
        self._vectors = Linear(p["vector_projection"]) if "vector_projection" in p else None
        layers = [[p[name] for name in _names(layer)] for layer in range(plain.config.layers)]
        # The layer norm's gain and bias are folded into the first layer.
        Wx, Wh, b = layers[0]
        b = b + np.einsum("i,sig->sg", p["gain_bias"], Wx).ravel()
        layers[0] = [p["gain"][:, None] * Wx, Wh, b]
        self._lstm, self._depth = QuantisedLSTM(layers), len(layers)
        self._plain, self._inputs = plain, Memo(_MEMO_BITS)

    def __call__(self, batch: Batch) -> Activations:
        if batch.types is None:
            inputs = self._embedded(batch.tables)
        else:
            inputs = self._remembered(batch.types)
        rounded = self._lstm(inputs, batch["type"] % len(inputs.scales), batch.offsets)
        return Activations(rounded, unit_scales(batch.rows))

    def _remembered(self, types: Columns) -> Activations:
        keys = np.concatenate([identities(types, self._plain.config.use_tags), [ROOT_KEY]])

        def make(missing: Array) -> list[Array]:
            words = missing[missing < len(keys) - 1]
            new = Columns({name: column[words] for name, column in types.columns.items()})
            return [rows[: len(missing)] for rows in self._embedded(self._plain.tables(new))]

        return Activations(*self._inputs.rows(keys, make))

    def _embedded(self, tables: dict[str, Array]) -> Activations:
        vectors = None if self._vectors is None else self._vectors(tables["vectors"])
        return quantised_inputs(standardise(embed_types(self._tables, tables, vectors))[0])

    def adapt_layer(self, W: Array, bias: Array) -> Affine:
        """The LSTM gives its output divided by its depth."""
        return self._lstm.padded_for_output(self._depth * W), bias
