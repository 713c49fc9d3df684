"""Hyperparameters of the five parsers. Each has those of the parts that it is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from nmst.models.config import LARGE_TREEBANK, Amount, Config


@dataclass(frozen=True)
class TransitionConfig(Config):
    SHAPE = (
        *("hidden", "word_width", "symbol_width", "fine_tune", "vector_scale"),
        *("precomputed_words", "clusters", "granularities"),
    )
    POSITIVE = (
        *Config.POSITIVE,
        *("min_count", "hidden", "word_width", "symbol_width", "vector_scale"),
        *("clusters", "granularities", "cluster_iterations"),
    )
    REFERENCE_EPOCHS: ClassVar[int] = 8

    optimizer: Literal["adamw", "adagrad", "sgd"] = "adagrad"
    learning_rate: float = 0.02
    table_rate_factor: float = 2.5  # for embeddings and sparse weights
    l2: float = 1e-8
    clip_norm: float = 0.0

    @classmethod
    def defaults(cls, amount: Amount, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Less data gets more epochs of smaller batches."""
        scale = math.sqrt(amount.words / LARGE_TREEBANK)
        return {
            "epochs": round(cls.REFERENCE_EPOCHS / min(max(math.sqrt(scale), 0.25), 1.5)),
            "batch_words": min(max(round(1000 * scale), 50), 2000),
        }


@dataclass(frozen=True)
class SparseConfig(TransitionConfig):
    min_count: int = 2  # rarer features are not kept
    full_row_share: float = 0.1  # a feature seen with this share of actions gets weights for all
    feature_dropout: float = 0.0


@dataclass(frozen=True)
class EmbeddingConfig(TransitionConfig):
    fine_tune: bool = False  # without vectors, words are learned whatever this says
    symbol_width: int = 32  # of tags and labels
    vector_scale: float = 0.1  # the deviation that embeddings start with
    embedding_dropout: float = 0.0
    rare_word_count: float = 1.0  # a word seen this often trains as an unknown one half the time
    precomputed_words: int = 2000


@dataclass(frozen=True)
class HiddenConfig(EmbeddingConfig):
    hidden: int = 200
    word_width: int = 50  # vectors bring their own
    dropout: float = 0.5


@dataclass(frozen=True)
class LinearConfig(SparseConfig):
    pass


@dataclass(frozen=True)
class NeuralConfig(HiddenConfig):
    fine_tune: bool = True


@dataclass(frozen=True)
class TurianConfig(SparseConfig, EmbeddingConfig):
    pass


@dataclass(frozen=True)
class GuoConfig(SparseConfig):
    clusters: int = 3000  # in the finest clustering
    granularities: int = 6  # clusterings, evenly spaced up to the finest
    cluster_iterations: int = 6


@dataclass(frozen=True)
class CombinedConfig(SparseConfig, HiddenConfig):
    pass
