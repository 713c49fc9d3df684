"""A pretrained transformer as the encoder. A word is the mean of its first and last pieces.

The table of pieces and the lowest layers stay as they are. Embeddings of each word's shape, and
of its tags if they are read, join in above those.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.type_counts import TypeCounts
from nmst.embeddings.vectors import Vectors
from nmst.errors import UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.models.joint.encoders.backbone import Backbone
from nmst.models.joint.encoders.transformer_config import PretrainedConfig
from nmst.models.joint.lexicon import Lexicon, WordTypes, embed_types
from nmst.nn.dense import dropout
from nmst.nn.embed import sum_by_index
from nmst.nn.param import Param, Params, Weight
from nmst.nn.quantised_transformer import SMOOTHING, QuantisedLayers, quantise_layer, smoothing
from nmst.nn.simd.int8 import Activations, Affine, padded, quantise_rows
from nmst.nn.simd.int8_tiles import GROUP
from nmst.nn.transformer import transformer_layer

_SAMPLE_WORDS = 3000  # that show how large each activation gets, for rounding
_PIECES_AT_ONCE = 384  # in parsing, so that their activations stay in the cache


@dataclass(frozen=True, eq=False)
class Transformer:
    config: PretrainedConfig
    backbone: Backbone
    lexicon: Lexicon
    sample: Sentences | None = None  # in training; else the backbone's weights are rounded already
    _fixed: dict[str, Param] = field(default_factory=dict)  # those not in training, once used

    @property
    def width(self) -> int:
        return self.backbone.shape.width

    @classmethod
    def start(cls, config: PretrainedConfig, vectors: Vectors | None, state: State | None) -> Self:
        if vectors is not None:
            raise UsageError("an --encoder brings its own vectors, so --vectors has no use")
        if state is None:
            backbone = Backbone.pretrained(config.encoder, config.layers)
        else:
            backbone = Backbone.from_state(state.part("transformer"), config.layers)
        return cls(config, backbone, Lexicon.start(["shapes"], config.use_tags, state))

    def grown(self, config: PretrainedConfig, train: Corpus, gold: dict[str, Array]) -> Self:
        lexicon, sample = self.lexicon.extended(train.type_counts, 1), train.sample(_SAMPLE_WORDS)
        sample = sample.select(np.flatnonzero(sample.offsets[:-1] < 2 * _SAMPLE_WORDS))
        return replace(self, config=config, lexicon=lexicon, sample=sample, _fixed={})

    def with_words(self, silver: TypeCounts) -> Self:
        return self

    def weights(self) -> dict[str, Weight]:
        found = self.lexicon.weights(self.width, deviation=0)
        for layer in range(self.config.frozen_layers, self.config.layers):
            for name, shape in self.backbone.shape.weights().items():
                start = partial(self._start, layer, name)
                found[f"layer{layer}.{name}"] = Weight(shape, start, is_saved=False)
        return found

    def _start(self, layer: int, name: str, *_: object) -> Param:
        return Param(self.backbone.weight(layer, name), "encoder")

    def _weight(self, params: Params, layer: int, name: str) -> Param:
        if (key := f"layer{layer}.{name}") in params:
            return params[key]
        if key not in self._fixed:
            self._fixed[key] = self._start(layer, name)
            self._fixed[key].product = params["shapes"].product
        return self._fixed[key]

    def prunable(self) -> list[str]:
        return []

    def encode(self, sentences: Sentences, gold: dict[str, Array]) -> Batch:
        types = WordTypes.find(sentences, self.config.use_tags)
        tables = self.lexicon.look_up(types) | {
            "pieces": self.backbone.tokenizer.table(types.forms)
        }
        return Batch.from_words(sentences.offsets, gold | {"type": types.of_word}, tables)

    def forward(
        self,
        params: Params,
        batch: Batch,
        rng: np.random.Generator | None,
        watch: Callable[[int, str, Array], None] = lambda layer, product, inputs: None,
    ) -> tuple[Array, Callable[[Array], float]]:
        c, sequences, backs = self.config, self.backbone.sequences(batch), []
        added, back_added = self.lexicon.embed(params, batch, {"shapes": 0}, c.tag_dropout, rng)

        def through(X: Array, layers: range, rng: np.random.Generator | None) -> Array:
            for layer in layers:
                X, back = transformer_layer(
                    partial(self._weight, params, layer), self.backbone.shape, X, sequences.offsets,
                    c.encoder_dropout, rng, partial(watch, layer),
                )  # fmt: skip
                if rng is not None:  # else its activations can go at once
                    backs.append(back)
            return X

        X = self.backbone.inputs(sequences.pieces, sequences.positions)
        X = through(X, range(c.frozen_layers), None) + added[sequences.rows]
        X = through(X, range(c.frozen_layers, c.layers), rng)
        Y, back_dropout = dropout(X[sequences.ends].mean(axis=1), c.dropout, rng)

        def backprop(dY: Array) -> float:
            halves = (back_dropout(dY) / 2).repeat(2, axis=0)
            dX = sum_by_index(halves, sequences.ends.ravel(), len(sequences.rows))
            while backs:
                dX = backs.pop()(dX)
            back_added(sum_by_index(dX, sequences.rows, batch.rows))
            return 0.0

        return Y, backprop

    def quantised(self, params: Params) -> "_Int8Transformer":
        return _Int8Transformer(self, params, self._quantised_state(params))

    def compressed(self, params: Params, coarseness: float) -> tuple[Self, dict[str, Param]]:
        return self, dict(params)  # `put` rounds the layers, and the rest is small beside them

    def put(self, state: State, params: Params) -> None:
        self.lexicon.put(state)
        state.put_part("transformer", self._quantised_state(params))

    def _quantised_state(self, params: Params) -> State:
        if self.sample is None:
            assert self.backbone.saved is not None
            return self.backbone.saved
        smoothings: list[dict[str, Array]] = [{} for _ in range(self.config.layers)]

        def value(layer: int, name: str) -> Array:
            return self._weight(params, layer, name).value

        def watch(layer: int, product: str, inputs: Array) -> None:
            smoothings[layer][product] = smoothing(inputs, value(layer, product))

        with threadpool_limits(1):  # so that the rounding of sums is always the same
            Y, _ = self.forward(params, self.encode(self.sample, {}), None, watch)
            layers = [
                quantise_layer(partial(value, n), found) for n, found in enumerate(smoothings)
            ]
        return self.backbone.state(layers, smoothing(Y))


class _Int8Transformer:
    def __init__(self, plain: Transformer, params: Params, rounded: State):
        self._backbone, self._added_at = plain.backbone, plain.config.frozen_layers
        self._tables = {name: Param(params[name].value.copy()) for name in plain.lexicon.indexes}
        layers = [rounded.part(f"layer{layer}") for layer in range(plain.config.layers)]
        self._layers = QuantisedLayers(plain.backbone.shape, layers)
        self._centres, self._sizes = rounded.arrays[f"output{SMOOTHING}"]

    def __call__(self, batch: Batch) -> Activations:
        added = embed_types(self._tables, batch.tables)[batch["type"]]
        pieces, positions, offsets, rows, ends = self._backbone.sequences(batch)
        Y = np.empty(added.shape, np.float32)
        # Whole sentences, whose windows all start with a piece of their ROOT.
        starts = np.append(
            offsets[rows[offsets[:-1]].searchsorted(batch.offsets[:-1])], offsets[-1]
        )
        first = 0
        while first < len(batch):
            stop = max(starts.searchsorted(starts[first] + _PIECES_AT_ONCE, "right") - 1, first + 1)
            span, words = slice(starts[first], starts[stop]), slice(*batch.offsets[[first, stop]])
            windows = offsets[
                offsets.searchsorted(span.start) : offsets.searchsorted(span.stop) + 1
            ]
            X = self._backbone.inputs(pieces[span], positions[span])
            X = self._layers(X, windows - span.start, added[rows[span]], self._added_at)
            Y[words], first = X[ends[words] - span.start].mean(axis=1), stop
        # Only a forged file could overflow, but decoding must never meet a NaN.
        Y = padded(np.nan_to_num((Y - self._centres) / self._sizes).clip(-1e4, 1e4), GROUP)
        found = Activations(np.empty(Y.shape, np.uint8), np.empty(len(Y), np.float32))
        quantise_rows(Y, *found)
        return found

    def adapt_layer(self, W: Array, bias: Array) -> Affine:
        return W * self._sizes[:, None], bias + np.einsum("k,kn->n", self._centres, W)
