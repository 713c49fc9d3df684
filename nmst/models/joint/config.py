"""Hyperparameters of `joint`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from nmst.models.graph import GraphConfig

_WIDTHS = ("width", "units", "arc_width", "label_width", "tag_width")
_SIZES = {"small": (64, 64, 64, 64, 64), "base": (128, 128, 128, 96, 64)}
_SIZES["large"] = (192, 192, 192, 128, 128)
_LAYERS = {"small": 2, "base": 2, "large": 3}
_DROPOUT_SHIFT = {"small": -0.16, "base": 0.0, "large": 0.03}


@dataclass(frozen=True)
class JointConfig(GraphConfig):
    POSITIVE: ClassVar[tuple[str, ...]] = (*GraphConfig.POSITIVE, *_WIDTHS, "layers")

    learning_rate: float = 0.006
    table_rate_factor: float = 0.3
    weight_decay: float = 0.05

    size: Literal["small", "base", "large"] = "base"  # gives the defaults of the next six
    width: int = 128  # of the embeddings
    units: int = 128  # of an LSTM, each way
    layers: int = 2
    arc_width: int = 128
    label_width: int = 96
    tag_width: int = 64

    use_tags: bool = False
    tokenizer: bool = True  # learn one too, so that the model can read text
    tag_weight: float = 1.5  # of the tagging loss
    min_subword_count: int = 2
    dropout: float = 0.3
    word_dropout: float = 0.2  # for common words; rare ones are dropped more often
    subword_dropout: float = 0.1
    vector_dropout: float = 0.1
    tag_dropout: float = 0.1  # with use_tags: sentences that come untagged, as input may

    @classmethod
    def defaults(cls, words: int, settings: Mapping[str, Any]) -> dict[str, Any]:
        size = settings.get("size", cls.size)
        # 0 at 20,000 words and below, 1 at 200,000 and above.
        plenty = min(max(math.log10(words / 20_000), 0), 1)
        batch_words = min(round(400 * 2**plenty), max(words // 10, 50))
        return dict(zip(_WIDTHS, _SIZES[size], strict=True)) | {
            "layers": _LAYERS[size],
            "epochs": min(max(round(28 * (200_000 / words) ** 0.33), 10), 60),
            "batch_words": batch_words,
            "dropout": round(0.4 - 0.1 * plenty + _DROPOUT_SHIFT[size], 2),
            "word_dropout": round(0.3 - 0.1 * plenty, 2),
        }
