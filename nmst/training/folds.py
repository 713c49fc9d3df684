"""Splits a treebank for cross-validation."""

import numpy as np

from nmst.core.arrays import Array

_PASSAGE = 10  # sentences. Neighbours share words, so separating them would inflate scores


def split_folds(sentence_count: int, k: int) -> list[Array]:
    """Short passages are dealt out in turn, so that every fold has some of each genre."""
    rounds = max(sentence_count // (k * _PASSAGE), 1)
    passages = np.array_split(np.arange(sentence_count), rounds * k)
    return [np.concatenate(passages[fold::k]) for fold in range(k)]
