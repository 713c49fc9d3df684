"""Settings for making vectors. This file stays light, since the command line shows them."""

from dataclasses import dataclass

SOURCES = ("text", "conllu", "vectors", "hub")
HUB_DIM = 128


@dataclass(frozen=True)
class CbowConfig:
    """The defaults are Libovický's; the rates, which he does not give, are word2vec's."""

    dim: int = 100
    window: int = 4
    min_count: int = 10
    max_words: int | None = None
    lowercase: bool = False
    epochs: int = 5
    negative: int = 5
    subsample: float = 1e-3
    first_rate: float = 0.05
    last_rate: float = 1e-4
    seed: int = 1
