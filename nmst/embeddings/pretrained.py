"""A pretrained transformer's sizes, weights and tokenizer, under the names that we use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.embeddings.hub_files import ModelFiles
from nmst.embeddings.hub_tokenizer import tokenizer_json
from nmst.errors import InputError
from nmst.nn.transformer import Shape

_BERT_LAYER = {
    "attend": "attention.self.query attention.self.key attention.self.value",
    "mix": "attention.output.dense",
    "mix norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "contract norm": "output.LayerNorm",
}
_DISTILBERT_LAYER = {
    "attend": "attention.q_lin attention.k_lin attention.v_lin",
    "mix": "attention.out_lin",
    "mix norm": "sa_layer_norm",
    "expand": "ffn.lin1",
    "contract": "ffn.lin2",
    "contract norm": "output_layer_norm",
}
_DISTILBERT_SETTINGS = {
    "hidden_size": "dim",
    "num_attention_heads": "n_heads",
    "intermediate_size": "hidden_dim",
    "num_hidden_layers": "n_layers",
    "hidden_act": "activation",
}
_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_KINDS = ("bert", "distilbert", "electra", *_ROBERTAS)
# These approximate GELU to within 0.0005, which is far less than int8 rounds an activation by.
_GELU_VARIANTS = ("gelu_new", "gelu_fast", "gelu_accurate", "gelu_python", "gelu_pytorch_tanh")
# What is built here. A model that says otherwise would give nonsense.
_REQUIRED = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


@dataclass(frozen=True, eq=False)
class Pretrained:
    """Use it under `files.reporting_damage`."""

    files: ModelFiles
    config: dict[str, Any]

    @classmethod
    def open(cls, files: ModelFiles) -> "Pretrained":
        if not (config := files.json("config.json")):
            raise InputError("no model here: found no config.json", files.name)
        if (kind := config.get("model_type")) not in _KINDS:
            cause = f"a {kind} model cannot be an encoder; the kinds that can: {', '.join(_KINDS)}"
            raise InputError(cause, files.name)
        if kind == "distilbert":
            config |= {ours: config[theirs] for ours, theirs in _DISTILBERT_SETTINGS.items()}
        if config.get("hidden_act") in _GELU_VARIANTS:
            config["hidden_act"] = "gelu"
        for key, value in _REQUIRED.items():
            if config.get(key, value) != value:
                cause = f"this {kind} model has {key} {config[key]}, and only {value} is built"
                raise InputError(cause, files.name)
        return cls(files, config)

    @property
    def shape(self) -> Shape:
        keys = "hidden_size", "num_attention_heads", "intermediate_size"
        width, heads, hidden = (int(self.config[key]) for key in keys)
        return Shape(width, heads, hidden, float(self.config.get("layer_norm_eps", 1e-12)))

    @property
    def layers(self) -> int:
        return int(self.config["num_hidden_layers"])

    def tokenizer(self) -> bytes:
        return tokenizer_json(self.files)

    def pieces(self) -> Array:
        return self.files.tensor("embeddings.word_embeddings.weight")

    def positions(self) -> Array:
        """From the first that a piece can have, with the one segment's embedding added."""
        kind, table = self.config["model_type"], self._tensor("embeddings.position_embeddings")
        if kind != "distilbert":
            table = table + self._tensor("embeddings.token_type_embeddings")[0]
        return table[self.config.get("pad_token_id", 1) + 1 :] if kind in _ROBERTAS else table

    def input_norm(self) -> Array:
        return np.stack([self._tensor("embeddings.LayerNorm", part) for part in ("weight", "bias")])

    def projection(self) -> Array | None:
        """The weights, then a row of biases, that widen a small ELECTRA's embeddings."""
        if (
            self.config["model_type"] != "electra"
            or self.config["embedding_size"] == self.shape.width
        ):
            return None
        weights, bias = (self._tensor("embeddings_project", part) for part in ("weight", "bias"))
        return np.ascontiguousarray(np.vstack([weights.T, bias]))

    def weight(self, layer: int, name: str) -> Array:
        """One of `Shape.weights`."""
        product, _, part = name.partition("_")
        names = _DISTILBERT_LAYER if self.config["model_type"] == "distilbert" else _BERT_LAYER
        modules = names[f"{product} norm" if part in ("gain", "shift") else product].split()
        part = "bias" if part in ("bias", "shift") else "weight"
        found = np.concatenate([self._tensor(f"layer.{layer}.{m}", part) for m in modules]).T
        if found.shape != self.shape.weights()[name]:
            raise ValueError(f"{modules[0]} does not have the size that config.json gives")
        return np.ascontiguousarray(found)

    def _tensor(self, module: str, part: str = "weight") -> Array:
        oldest = {"weight": "gamma", "bias": "beta"}[part]  # as the first BERTs name their norms
        return self.files.tensor(f"{module}.{part}", f"{module}.{oldest}")
