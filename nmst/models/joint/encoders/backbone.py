"""A transformer's tokenizer, embeddings and layers: as published, or as a model file holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.state import State
from nmst.core.strings import byte_array
from nmst.embeddings.hub_files import ModelFiles
from nmst.embeddings.pretrained import Pretrained
from nmst.models.joint.encoders.pieces import PieceTokenizer, Sequences
from nmst.nn.norm import standardise
from nmst.nn.quantised_transformer import (
    SMOOTHING,
    check_layer,
    dequantised_weight,
    stored_smoothing,
)
from nmst.nn.storage import int8_rows
from nmst.nn.transformer import Shape

_LEAST_POSITIONS = 5
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Backbone:
    shape: Shape
    tokenizer: PieceTokenizer
    embeddings: dict[str, Array]
    weight: Callable[[int, str], Array]  # a layer's, in float32
    saved: State | None = None  # if it is from a model file

    def __post_init__(self) -> None:
        width, heads, hidden, epsilon = self.shape
        is_whole = all(type(size) is int and size > 0 for size in (width, heads, hidden))
        if not is_whole or width % heads or not 0 < epsilon < 1:
            raise ValueError(f"no transformer has {self.shape}")
        if len(self.embeddings["positions"]) < _LEAST_POSITIONS:
            raise ValueError("the transformer has too few positions")

    @classmethod
    def pretrained(cls, name: str, layers: int) -> Self:
        files = ModelFiles(name)
        with files.reporting_damage():
            model = Pretrained.open(files)
            tokenizer, table = model.tokenizer(), model.pieces()
            parts = [
                int8_rows(table[i:][:_ROWS_AT_ONCE]) for i in range(0, len(table), _ROWS_AT_ONCE)
            ]
            pieces, scales = map(np.concatenate, zip(*parts, strict=True))
            arrays = {"positions": np.array(model.positions()), "input_norm": model.input_norm()}
            if (projection := model.projection()) is not None:
                arrays["projection"] = projection
            arrays = _embeddings(
                State({}, arrays | {"pieces": pieces, "scales": scales}), model.shape
            )
            weight = files.reporting_damage()(model.weight)
            return cls(model.shape, PieceTokenizer(tokenizer, len(pieces)), arrays, weight)

    @classmethod
    def from_state(cls, state: State, layers: int) -> Self:
        shape, description = (
            Shape(*state.meta["shape"]),
            state.array("tokenizer", np.uint8, (None,)),
        )
        embeddings = _embeddings(state, shape)
        for layer in range(layers):
            check_layer(state.part(f"layer{layer}"), shape)
        stored_smoothing(state, f"output{SMOOTHING}", shape.width)

        def weight(layer: int, name: str) -> Array:
            return dequantised_weight(state.part(f"layer{layer}"), shape, name)

        tokenizer = PieceTokenizer(description.tobytes(), len(embeddings["pieces"]))
        return cls(shape, tokenizer, embeddings, weight, state)

    def state(self, layers: list[State], output_smoothing: Array) -> State:
        state = State({"shape": self.shape}, dict(self.embeddings))
        state.arrays["tokenizer"] = byte_array(self.tokenizer.description)
        state.arrays[f"output{SMOOTHING}"] = output_smoothing
        for number, layer in enumerate(layers):
            state.put_part(f"layer{number}", layer)
        return state

    def sequences(self, batch: Batch) -> Sequences:
        return self.tokenizer.sequences(batch, len(self.embeddings["positions"]))

    def inputs(self, pieces: Array, positions: Array) -> Array:
        e = self.embeddings
        X = e["pieces"][pieces] * e["scales"][pieces, None]
        X += e["positions"][positions]
        X, (gain, shift) = standardise(X, self.shape.epsilon)[0], e["input_norm"]
        X *= gain
        X += shift
        if "projection" in e:  # not by BLAS, whose rounding depends on the batch
            X = np.einsum("pe,ew->pw", X, e["projection"][:-1]) + e["projection"][-1]
        return X


def _embeddings(state: State, shape: Shape) -> dict[str, Array]:
    """A small ELECTRA's are narrower than its layers, and come with a projection."""
    is_projected = "projection" in state.arrays
    pieces = state.array("pieces", np.int8, (None, None if is_projected else shape.width))
    width = pieces.shape[1]
    found = {
        "pieces": pieces,
        "scales": state.array("scales", np.float32, (len(pieces),)),
        "positions": state.array("positions", np.float32, (None, width)),
        "input_norm": state.array("input_norm", np.float32, (2, width)),
    }
    if is_projected:
        found["projection"] = state.array("projection", np.float32, (width + 1, shape.width))
    return found
