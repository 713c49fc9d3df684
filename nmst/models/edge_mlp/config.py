"""Hyperparameters of edge-mlp."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nmst.errors import UsageError
from nmst.models.config import Amount
from nmst.models.graph import GraphConfig

_RATES = {"adamw": 0.003, "adagrad": 0.03, "sgd": 0.5}
# A second layer costs its width squared for every pair of words.
_TWO_LAYER_WIDTH = 128
MAX_WIDTH = 4096


@dataclass(frozen=True)
class EdgeConfig(GraphConfig):
    SHAPE = ("use_position", "use_tags", "use_lemmas", "lemmas", "layers", "width", "label_width")
    POSITIVE = (*GraphConfig.POSITIVE, "label_width")

    use_position: bool = True
    use_tags: bool = True
    use_lemmas: bool = True
    lemmas: int = 200  # how many of the commonest
    layers: int = 1  # hidden layers of the arc scorer; with 0 it is linear
    width: int = 0  # of each of those; 0 for half the input size
    label_width: int = 128
    lemma_dropout: float = 0.25
    vector_dropout: float = 0.4
    table_rate_factor: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers > 2:
            raise UsageError("layers must be 0, 1 or 2")

    def columns_read(self) -> list[str]:
        return ["FORM", *["LEMMA"] * self.use_lemmas, *["UPOS"] * self.use_tags]

    @classmethod
    def defaults(cls, amount: Amount, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "epochs": min(30, max(4, round(120 / amount.words**0.25))),
            "batch_words": 100 * min(8, max(1, round(math.sqrt(amount.words) / 50))),
            "learning_rate": _RATES[settings.get("optimizer", cls.optimizer)],
            "width": _TWO_LAYER_WIDTH if settings.get("layers") == 2 else 0,
        }
