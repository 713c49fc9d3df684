"""Hyperparameters of `joint`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from nmst.errors import UsageError
from nmst.models.config import PLENTY
from nmst.models.graph import GraphConfig

_WIDTHS = ("width", "units", "arc_width", "label_width", "tag_width")
_SIZES = {"small": (64, 64, 64, 64, 64), "base": (128, 128, 128, 96, 64)}
_SIZES["large"] = (192, 192, 192, 128, 128)
_LAYERS = {"small": 2, "base": 2, "large": 3}
_EPOCHS = {"small": 36, "base": 36, "large": 28}  # at 200,000 words
# From little data to plenty.
_BY_PLENTY = {
    # Pruning costs a small treebank half a point of LAS, which only `small` pays for speed.
    "density": {"small": (0.4, 0.4), "base": (1.0, 0.4), "large": (1.0, 1.0)},
    # Dropout makes units back one another up, for which a pruned layer has no weights to spare:
    # so it falls mostly on the input, whose matrix is whole.
    "input_dropout": {"small": (0.24, 0.2), "base": (0.4, 0.35), "large": (0.43, 0.33)},
    "dropout": {"small": (0.24, 0.04), "base": (0.4, 0.13), "large": (0.43, 0.33)},
    "word_dropout": {"small": (0.3, 0.25), "base": (0.3, 0.25), "large": (0.3, 0.2)},
    "recurrent_dropout": {"small": (0.1, 0.0), "base": (0.2, 0.0), "large": (0.2, 0.0)},
    "smoothing": {"small": (0.1, 0.05), "base": (0.1, 0.05), "large": (0.1, 0.0)},
    "subword_dropout": dict.fromkeys(_SIZES, (0.15, 0.2)),
    "table_rate_factor": dict.fromkeys(_SIZES, (0.2, 0.15)),
    "weight_decay": {"small": (0.05, 0.05), "base": (0.05, 0.08), "large": (0.05, 0.08)},
}
# With two million words or more, a model this small can learn little by heart.
_TAUGHT = {
    "input_dropout": 0.1, "dropout": 0.0, "word_dropout": 0.1, "subword_dropout": 0.1,
    "smoothing": 0.02, "weight_decay": 0.04, "neighbour_weight": 0.1,
}  # fmt: skip


def plenty_of(words: int) -> float:
    """0 at 20,000 words and below, 1 at 200,000 and above."""
    return min(max(math.log10(words / 20_000), 0), 1)


@dataclass(frozen=True)
class HeadsConfig(GraphConfig):
    """What `joint` has with any encoder."""

    POSITIVE: ClassVar[tuple[str, ...]] = (*GraphConfig.POSITIVE, *_WIDTHS, "layers", "density")
    LOSS_SETTINGS: ClassVar[tuple[str, ...]] = (
        *GraphConfig.LOSS_SETTINGS, "tag_weight", "neighbour_weight", "smoothing", "variation",
        "title_weight",
    )  # fmt: skip

    layers: int = 2
    arc_width: int = 128
    label_width: int = 96
    tag_width: int = 64
    use_tags: bool = False
    tokenizer: bool = True  # learn one too, so that the model can read text
    tag_weight: float = 1.5  # of the tagging loss
    smoothing: float = 0.0  # of the targets of labels and tags
    dropout: float = 0.3  # of the encoder's output, and after each layer of an LSTM
    tag_dropout: float = 0.1  # with use_tags: sentences that come untagged, as input may
    variation: float = 0.0  # see `varied_shares`
    title_weight: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("density", "smoothing", "variation"):
            if getattr(self, name, 0) > 1:
                raise UsageError(f"{name} must be 1 at most")

    def columns_read(self) -> list[str]:
        return ["FORM", "UPOS", "FEATS"] if self.use_tags else ["FORM"]

    def varied_shares(self) -> tuple[float, float]:
        return self.variation, self.title_weight

    def match_size(self) -> int:
        """Of the two vectors whose dot product adds to an arc's score."""
        return 0


@dataclass(frozen=True)
class JointConfig(HeadsConfig):
    learning_rate: float = 0.006
    size: Literal["small", "base", "large"] = "base"  # gives the widths, layers and density
    width: int = 128  # of the embeddings
    units: int = 128  # of an LSTM, each way
    density: float = 1.0  # the share of the large matrices that pruning leaves
    neighbour_weight: float = 0.0  # of the side task in `neighbours.py`
    min_subword_count: int = 2
    input_dropout: float = 0.3
    recurrent_dropout: float = 0.0
    word_dropout: float = 0.2  # for common words; rare ones are dropped more often
    subword_dropout: float = 0.1
    vector_dropout: float = 0.1
    recase_vectors: bool = False  # see `Vectors.recased`

    @classmethod
    def defaults(cls, words: int, settings: Mapping[str, Any]) -> dict[str, Any]:
        size = settings.get("size", cls.size)
        plenty = plenty_of(words)
        batch_words = min(round(400 * 2**plenty), max(words // 10, 50))
        found = dict(zip(_WIDTHS, _SIZES[size], strict=True)) | {
            "layers": _LAYERS[size],
            "epochs": min(max(round(_EPOCHS[size] * (200_000 / words) ** 0.33), 10), 60),
            "batch_words": batch_words,
            "neighbour_weight": 0.2,
            "variation": round(0.05 + 0.1 * plenty, 2),
            # With little data, a capital is the main sign of a name, which titles would blur.
            "title_weight": round(0.25 * plenty**2, 2),
            "recase_vectors": True,
        }
        for name, by_size in _BY_PLENTY.items():
            most, least = by_size[size]
            found[name] = round(most + (least - most) * plenty, 2)
        return found

    @classmethod
    def taught_defaults(cls, words: int, settings: Mapping[str, Any]) -> dict[str, Any]:
        found = super().taught_defaults(words, settings)
        glut = min(max(math.log10(words / PLENTY), 0), 1)
        for name, least in _TAUGHT.items():
            found[name] = round(found[name] + (least - found[name]) * glut, 2)
        return found | {"batch_words": round(found["batch_words"] * 2**glut)}
