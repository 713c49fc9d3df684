"""Hyperparameters: a network's shape, which a model file holds, and the recipe of one run."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Literal, Self, get_args

from nmst.errors import UsageError
from nmst.nn.optimizers import Optimiser

_SWITCHES = {"true": True, "on": True, "yes": True, "1": True}
_SWITCHES |= {"false": False, "off": False, "no": False, "0": False}
# The most that users may set, by the last word of a setting's name.
_LIMITS = {"width": 4096, "units": 4096, "hidden": 4096, "layers": 64, "granularities": 64}
_DEFAULT_LIMIT = 10**9
LARGE_TREEBANK = 200_000  # words: the largest that the defaults were tuned on


@dataclass(frozen=True)
class Amount:
    """Of training data, in words."""

    gold: int
    silver: int = 0

    @property
    def words(self) -> int:
        return self.gold + self.silver

    def interpolate(self, small: float, large: float, taught: float | None = None) -> float:
        """A setting for this amount of data, interpolated on a log scale.

        It is `small` at 20,000 words, `large` at 200,000, and `taught` at two million with silver.
        """
        decades = math.log10(self.words / LARGE_TREEBANK)
        if decades > 0 and self.silver and taught is not None:
            return large + (taught - large) * min(decades, 1)
        return large + (small - large) * min(max(-decades, 0), 1)


@dataclass(frozen=True)
class Config(Optimiser):
    """Fields are int, float, bool, str or Literal. No number is negative."""

    SHAPE: ClassVar[tuple[str, ...]] = ()  # the settings that parsing needs; the rest is recipe
    POSITIVE: ClassVar[tuple[str, ...]] = ("epochs", "batch_words", "learning_rate")
    RATES: ClassVar[tuple[str, ...]] = ("learning_rate",)

    epochs: int = 10
    batch_words: int = 800
    schedule: Literal["linear", "constant"] = "linear"  # linear: flat for a third, then down to 0
    warmup_steps: int = 50
    early_share: float = 0.0  # of the epochs: none of these first ones is kept, whatever dev says
    may_keep_init: bool = False  # the --init model counts as epoch 0, and wins if it is best on dev

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if field.type in (int, float) and not (math.isfinite(value) and value >= 0):
                raise UsageError(f"{name} must be a finite number, 0 or more")
            if name in self.POSITIVE and not value:
                raise UsageError(f"{name} must be above 0")
            if field.type is float and ("dropout" in name or "beta" in name) and value >= 1:
                raise UsageError(f"{name} must be below 1")
        if self.early_share > 1:
            raise UsageError("early_share must be 1 at most")

    def columns_read(self) -> list[str]:
        return ["FORM", "UPOS"]

    def varied_shares(self) -> tuple[float, float]:
        """The share of sentences that data augmentation changes, and title case's weight in it."""
        return 0.0, 0.0

    def shape(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key in self.SHAPE}

    def recipe(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in self.SHAPE}

    @classmethod
    def defaults(cls, amount: Amount, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that depend on the amount of data, or on the user's settings."""
        return {}

    @classmethod
    def for_training(
        cls, words: int, settings: Mapping[str, Any], silver: int = 0,
        start: Self | None = None, start_words: int = 0,
    ) -> Self:  # fmt: skip
        """The settings of a run: the user's, over the defaults for this much data.

        `start` is the config of the --init model, of which only the shape carries over.
        `start_words` is how many words of this language that model was trained on.
        """
        chosen, amount = _within_limits(cls.typed(settings)), Amount(words, silver)
        shape = {} if start is None else start.shape()
        for key in chosen.keys() & shape.keys():
            if chosen[key] != shape[key]:
                raise UsageError(f"{key} is fixed by the --init model, at {shape[key]}")
        values = asdict(cls()) | cls.defaults(amount, shape | chosen)
        if amount.silver and amount.words > LARGE_TREEBANK:
            usual = cls.defaults(Amount(LARGE_TREEBANK), shape | chosen)["epochs"]
            values["epochs"] = max(round(usual * (LARGE_TREEBANK / amount.words) ** 0.6), 1)
        if start is not None:
            # The smaller the share of new data, the lower the rates, the dropout and the epochs.
            novelty = math.sqrt(amount.words / (amount.words + start_words))
            values |= {key: values[key] * max(novelty, 0.1) / 2 for key in cls.RATES}
            values |= {key: values[key] * max(novelty, 0.5) for key in values if "dropout" in key}
            values["epochs"] = math.ceil(values["epochs"] * max(novelty, 0.25))
        return cls(**(values | shape | chosen))

    @classmethod
    def from_saved(cls, shape: Mapping[str, Any]) -> Self:
        return cls(**cls.typed(shape))

    @classmethod
    def typed(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Check the keys, and convert the values, which may be strings."""
        types = {field.name: field.type for field in fields(cls)}
        for key in settings:
            if key not in types:
                known = ", ".join(sorted(types))
                raise UsageError(f"this architecture has no setting {key!r}; it has {known}")
        return {key: _convert(key, str(value), types[key]) for key, value in settings.items()}


def _within_limits(settings: dict[str, Any]) -> dict[str, Any]:
    for key, value in settings.items():
        most = _LIMITS.get(key.rpartition("_")[2], _DEFAULT_LIMIT)
        if type(value) is int and value > most:
            raise UsageError(f"{key} must be {most:,} at most")
    return settings


def _convert(key: str, text: str, kind: Any) -> Any:
    if kind in (int, float, str):
        try:
            return kind(text)
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise UsageError(f"{key} must be {wanted}, not {text!r}") from None
    choices = _SWITCHES if kind is bool else {choice: choice for choice in get_args(kind)}
    if text.lower() not in choices:
        raise UsageError(f"{key} must be one of {', '.join(choices)}, not {text!r}")
    return choices[text.lower()]
