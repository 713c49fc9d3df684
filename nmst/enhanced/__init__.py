"""Enhanced dependencies from a basic tree, learned from a treebank's DEPS column."""

from nmst.enhanced.model import Enhancer

__all__ = ["Enhancer"]
