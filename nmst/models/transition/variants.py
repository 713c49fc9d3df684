"""The five parsers of the paper's Figure 1."""

from nmst.models.transition.config import (
    CombinedConfig,
    GuoConfig,
    LinearConfig,
    NeuralConfig,
    TurianConfig,
)
from nmst.models.transition.model import TransitionParser


class Linear(TransitionParser):
    """Logistic regression over sparse features."""

    Config = LinearConfig


class Neural(TransitionParser):
    """Embeddings under a cube layer."""

    Config = NeuralConfig


class Turian(TransitionParser):
    """Sparse features, and embeddings that feed the output layer directly."""

    Config = TurianConfig
    needs_vectors = True


class Guo(TransitionParser):
    """Sparse features, with more of them made from clusters of the word vectors."""

    Config = GuoConfig
    needs_vectors = True


class Combined(TransitionParser):
    """Sparse features beside the cube layer."""

    Config = CombinedConfig
