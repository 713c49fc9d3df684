"""Hyperparameters of `joint`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from nmst.errors import UsageError
from nmst.models.config import LARGE_TREEBANK, Amount
from nmst.models.graph import GraphConfig

_WIDTHS = ("width", "units", "arc_width", "label_width", "tag_width")
_SHAPES = {
    "small": dict(zip(_WIDTHS, (64, 64, 64, 64, 64), strict=True), layers=2),
    "base": dict(zip(_WIDTHS, (128, 128, 128, 96, 64), strict=True), layers=2),
    "large": dict(zip(_WIDTHS, (192, 192, 192, 128, 128), strict=True), layers=3),
}
_EPOCHS = {"small": 36, "base": 36, "large": 28}  # on a large treebank
# For each size, the values at 20,000 words, at 200,000, and at two million with silver trees.
# With that much data, a model this small can learn little by heart, so it needs little dropout.
_RECIPE = {
    #                     small                base                 large
    # Pruning costs a small treebank half a point of LAS, which only `small` pays for speed.
    "density":           ((0.4, 0.4, 0.4),     (1.0, 0.4, 0.4),     (1.0, 1.0, 1.0)),
    # Dropout makes units back one another up, for which a pruned layer has no weights to spare.
    # So it falls mostly on the input, whose matrix is whole.
    "input_dropout":     ((0.24, 0.2, 0.1),    (0.4, 0.35, 0.1),    (0.43, 0.33, 0.1)),
    "dropout":           ((0.24, 0.04, 0.0),   (0.4, 0.13, 0.0),    (0.43, 0.33, 0.0)),
    "recurrent_dropout": ((0.1, 0.0, 0.0),     (0.2, 0.0, 0.0),     (0.2, 0.0, 0.0)),
    "word_dropout":      ((0.3, 0.25, 0.1),    (0.3, 0.25, 0.1),    (0.3, 0.2, 0.1)),
    "subword_dropout":   ((0.15, 0.2, 0.1),    (0.15, 0.2, 0.1),    (0.15, 0.2, 0.1)),
    "smoothing":         ((0.1, 0.05, 0.02),   (0.1, 0.05, 0.02),   (0.1, 0.0, 0.02)),
    "weight_decay":      ((0.05, 0.05, 0.04),  (0.05, 0.08, 0.04),  (0.05, 0.08, 0.04)),
    "table_rate_factor": ((0.2, 0.15, 0.15),   (0.2, 0.15, 0.15),   (0.2, 0.15, 0.15)),
    "neighbour_weight":  ((0.2, 0.2, 0.1),     (0.2, 0.2, 0.1),     (0.2, 0.2, 0.1)),
    "variation":         ((0.05, 0.15, 0.15),  (0.05, 0.15, 0.15),  (0.05, 0.15, 0.15)),
}  # fmt: skip


@dataclass(frozen=True)
class HeadsConfig(GraphConfig):
    """What `joint` has with any encoder."""

    POSITIVE: ClassVar[tuple[str, ...]] = (*GraphConfig.POSITIVE, *_WIDTHS, "layers", "density")
    SHAPE: ClassVar[tuple[str, ...]] = (
        "layers",
        "arc_width",
        "label_width",
        "tag_width",
        "use_tags",
    )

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
    SHAPE = (*HeadsConfig.SHAPE, "size", "width", "units", "density", "recase_vectors")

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
    def defaults(cls, amount: Amount, settings: Mapping[str, Any]) -> dict[str, Any]:
        size = settings.get("size", cls.size)
        column = list(_SHAPES).index(size)
        recipe = {name: round(amount.interpolate(*row[column]), 2) for name, row in _RECIPE.items()}
        epochs = round(_EPOCHS[size] * (LARGE_TREEBANK / amount.words) ** 0.33)
        batch_words = round(400 * 2 ** amount.interpolate(0, 1, 2))
        return {
            **_SHAPES[size],
            **recipe,
            "epochs": min(max(epochs, 10), 60),
            "batch_words": min(batch_words, max(amount.words // 10, 50)),
            # With little data, a capital is the main sign of a name, which titles would blur.
            "title_weight": round(0.25 * amount.interpolate(0, 1) ** 2, 2),
            # Until then, pruning is under way, and only luck lifts an epoch above the later ones.
            "early_share": 0.6,
            "recase_vectors": True,
        }
