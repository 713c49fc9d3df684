"""Hyperparameters of `joint` on a pretrained transformer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from nmst.embeddings.hub_files import ModelFiles
from nmst.embeddings.pretrained import Pretrained
from nmst.errors import UsageError
from nmst.models.config import LARGE_TREEBANK, Amount
from nmst.models.joint.config import HeadsConfig

_KEPT_LAYERS = 10  # the highest know more of guessing masked words than of syntax
_TRAINED_LAYERS = 7
_BASE_WIDTH = 768  # of the models that the defaults were found on


@dataclass(frozen=True)
class PretrainedConfig(HeadsConfig):
    SHAPE = (*HeadsConfig.SHAPE, "encoder", "frozen_layers", "match_width")
    RATES: ClassVar[tuple[str, ...]] = (*HeadsConfig.RATES, "encoder_rate")

    encoder: str = ""  # its name on the hub, or its folder
    frozen_layers: int = 0
    encoder_rate: float = 0.0001
    encoder_dropout: float = 0.0
    match_width: int = 128
    arc_width: int = 256
    label_width: int = 256
    tag_width: int = 128
    learning_rate: float = 0.002
    table_rate_factor: float = 0.2
    warmup_steps: int = 100
    beta2: float = 0.98
    weight_decay: float = 0.01
    tag_weight: float = 1.0
    smoothing: float = 0.03
    dropout: float = 0.15

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frozen_layers > self.layers:
            raise UsageError(f"frozen_layers must be {self.layers} at most, as layers is")

    def rate_of(self, group: str) -> float:
        return self.encoder_rate if group == "encoder" else super().rate_of(group)

    def match_size(self) -> int:
        return self.match_width

    @classmethod
    def defaults(cls, amount: Amount, settings: Mapping[str, Any]) -> dict[str, Any]:
        found = {
            "epochs": min(max(round(3 * (LARGE_TREEBANK / amount.words) ** 0.6), 2), 40),
            "batch_words": min(round(amount.interpolate(250, 400)), max(amount.words // 20, 50)),
            "dropout": round(amount.interpolate(0.25, 0.15), 2),
            "encoder_dropout": round(amount.interpolate(0.1, 0), 2),
        }
        if settings.keys() >= set(cls.SHAPE):  # as in fine-tuning, which needs no download
            return found
        files = ModelFiles(settings["encoder"])
        with files.reporting_damage():
            model = Pretrained.open(files)
            most, narrowness = model.layers, min(max(_BASE_WIDTH / model.shape.width, 0.5), 2)
        layers = settings.get("layers", min(most, max(_KEPT_LAYERS, most * 3 // 4)))
        if layers > most:
            raise UsageError(f"layers must be {most} at most: {files.name} has no more")
        # A narrow model knows less to begin with, and bears a higher rate.
        return found | {
            "layers": layers,
            "frozen_layers": max(layers - _TRAINED_LAYERS, 0),
            "encoder_rate": round(cls.encoder_rate * narrowness**1.5, 6),
            "epochs": round(found["epochs"] * max(narrowness, 1)),
        }
