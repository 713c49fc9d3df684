"""Kernels for sparse features: hashing a state's templates, and summing their weights."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import allocating_kernel, int64, kernel
from nmst.models.transition.arc_standard import CONTEXT_SIZE, WORDS
from nmst.nn.simd.memory import prefetch

# One odd multiplier for each atom of a template. Model files depend on these values.
_MIX_0, _MIX_1 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_MIX_2, _MIX_3 = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0xC4CEB9FE1A85EC53)
NO_KEY = np.uint64(0)
_SLOT_SHIFT = np.uint64(32)
_INT16_PER_LINE = 32


class SparseWeights(NamedTuple):
    """A hash table of features, laid out so that each costs few cache misses."""

    templates: Array  # uint64 (F, 5): a seed and four atoms; F is 0 in a model without any
    table: Array  # uint64 (slots, 2): a key or NO_KEY, and its span: start << 32 | weight count
    weights: Array  # int16: a feature's weight for every action, or else (action, weight) pairs
    scale: np.float32


@kernel
def state_feature_keys(
    context: Array, attributes: Array, root: int, templates: Array, atoms: Array, keys: Array
) -> None:
    """Atoms are: a constant, the context past its words, then each attribute at each position."""
    atoms[0] = 1
    for i in range(WORDS, CONTEXT_SIZE):
        atoms[1 + i - WORDS] = context[i] + 2
    first_attribute = 1 + CONTEXT_SIZE - WORDS
    for position in range(WORDS):
        word = context[position]
        for column in range(attributes.shape[1]):
            # An empty position shows in its tag, column 0, and its other features are left out.
            value = attributes[root + word, column] if word >= 0 else column == 0
            atoms[first_attribute + column * WORDS + position] = value
    for i in range(len(templates)):
        first = atoms[templates[i, 1]]
        key = templates[i, 0] + first * _MIX_0 + atoms[templates[i, 2]] * _MIX_1
        key += atoms[templates[i, 3]] * _MIX_2 + atoms[templates[i, 4]] * _MIX_3
        keys[i] = key if first else NO_KEY


@allocating_kernel
def feature_keys(
    contexts: Array, attributes: Array, roots: Array, templates: Array, keys: Array
) -> None:
    """Fills in the keys (N, F) of N contexts, whose sentences start at the rows `roots`."""
    atoms = np.empty(CONTEXT_SIZE + attributes.shape[1] * WORDS, np.uint64)
    for i in range(len(contexts)):
        state_feature_keys(contexts[i], attributes, roots[i], templates, atoms, keys[i])


@kernel
def first_slot(table: Array, key: np.uint64) -> int:
    return int64(key * _MIX_0 >> _SLOT_SHIFT) & (len(table) - 1)


@kernel
def _probe(table: Array, key: np.uint64) -> int:
    slot = first_slot(table, key)
    while table[slot, 0] != key and table[slot, 0] != NO_KEY:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def fill_table(table: Array, keys: Array, spans: Array) -> None:
    for i in range(len(keys)):
        slot = _probe(table, keys[i])
        table[slot, 0], table[slot, 1] = keys[i], spans[i]


@kernel
def look_up_spans(table: Array, weights: Array, keys: Array, spans: Array) -> None:
    for i in range(len(keys)):
        span = spans[i] = int64(table[_probe(table, keys[i]), 1])
        start, pairs = span >> 32, span & 0xFFFF
        for index in range(start, start + pairs + _INT16_PER_LINE - 1, _INT16_PER_LINE):
            prefetch(weights, index)


@kernel
def sum_weights(weights: Array, spans: Array, totals: Array) -> None:
    for action in range(len(totals)):
        totals[action] = 0
    for i in range(len(spans)):
        start, pairs = spans[i] >> 32, spans[i] & 0xFFFF
        if pairs == len(totals):
            for action in range(len(totals)):
                totals[action] += weights[np.uintp(start + action)]
        else:
            for index in range(start, start + 2 * pairs, 2):
                totals[np.uintp(weights[index])] += weights[index + 1]
