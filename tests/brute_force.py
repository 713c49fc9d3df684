"""Answers found by trying every tree of a short sentence. Shares no code with nmst."""

import functools
import itertools

import numpy as np


def is_tree(heads, single_root):
    """Whether every word reaches ROOT. heads[0] belongs to ROOT and is ignored."""
    heads = [int(head) for head in heads]
    reached = {0}
    for word in range(1, len(heads)):
        trail = set()
        while word not in reached:
            if word in trail or not 0 <= heads[word] < len(heads):
                return False
            trail.add(word)
            word = heads[word]
        reached |= trail
    return not single_root or heads[1:].count(0) <= 1


@functools.cache
def all_trees(words, single_root):
    """(trees, words + 1) heads, with -1 for ROOT."""
    choices = [[h for h in range(words + 1) if h != d] for d in range(1, words + 1)]
    candidates = itertools.product([-1], *choices)
    return np.array([heads for heads in candidates if is_tree(heads, single_root)], np.int32)


def total_score(block, trees):
    """The score of one tree, or of each of many, under block[dependent, head]."""
    return block.astype(np.float64)[np.arange(1, len(block)), trees[..., 1:]].sum(axis=-1)


def allowed_trees(block, single_root, given=None):
    """The trees that have no forbidden arc and all given heads, and their scores."""
    trees = all_trees(len(block) - 1, single_root)
    totals = total_score(block, trees)
    allowed = totals > -np.inf
    if given is not None:
        allowed &= ((trees == given) | (given < 0)).all(axis=1)
    return trees[allowed], totals[allowed]


def marginals(block, single_root, given=None):
    """log Z, and each arc's share of Z."""
    trees, totals = allowed_trees(block, single_root, given)
    shares = np.zeros(block.shape)
    if len(trees) == 0:
        return -np.inf, shares
    weights = np.exp(totals - totals.max())
    for word in range(1, len(block)):
        shares[word] = np.bincount(trees[:, word], weights, len(block))
    return totals.max() + np.log(weights.sum()), shares / weights.sum()
