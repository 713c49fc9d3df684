"""The kernel that parses: it takes the best legal action until each sentence is a tree."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import allocating_kernel, int64, kernel
from nmst.models.transition.arc_standard import (
    CAN_SHIFT,
    CONTEXT_SIZE,
    LABELS,
    LEFT,
    NO_ACTION,
    NODE_FIELDS,
    NODE_HEAD,
    NODE_LABEL,
    SHIFT,
    WORDS,
    allowed_moves,
    extract_context,
    reduce,
    reset_state,
)
from nmst.models.transition.feature_table import (
    SparseWeights,
    first_slot,
    look_up_spans,
    state_feature_keys,
    sum_weights,
)
from nmst.nn.simd.floats import multiply_add
from nmst.nn.simd.memory import prefetch


class DenseWeights(NamedTuple):
    """Embeddings times their weights, as (symbols, positions, H), and the layer above."""

    words: Array  # the commonest
    tags: Array
    labels: Array
    bias: Array  # (H,); H is 0 in a model without embeddings
    output: Array  # packed (H, A); empty if the products are themselves scores


@kernel
def _sum_products(
    context: Array, symbols: Array, root: int, dense: DenseWeights, rare_words: Array, total: Array
) -> None:
    words, tags, labels, bias, _ = dense
    for j in range(len(total)):
        total[j] = bias[j]
    for position in range(WORDS):
        if context[position] < 0:
            continue
        word, tag = symbols[root + context[position], 0], symbols[root + context[position], 1]
        if word >= len(words):
            for j in range(len(total)):
                total[j] += rare_words[np.uintp(word - len(words)), position, j]
        elif word >= 0:
            for j in range(len(total)):
                total[j] += words[np.uintp(word), position, j]
        if tag >= 0:
            for j in range(len(total)):
                total[j] += tags[np.uintp(tag), position, j]
    for position in range(LABELS):
        label = context[WORDS + position]
        if label >= 0:
            for j in range(len(total)):
                total[j] += labels[np.uintp(label), position, j]


@kernel
def _best_legal(scores: Array, legal: Array) -> int:
    """Legal even if the scores have overflowed, so that the output is always a tree."""
    best, best_score = NO_ACTION, np.float32(0)
    for action in range(len(scores)):
        if legal[action] and (best == NO_ACTION or scores[action] > best_score):
            best, best_score = action, scores[action]
    return best


@allocating_kernel
def parse_greedily(
    words: Arrays,
    sparse: SparseWeights,
    dense: DenseWeights,
    legal: Array,
    single_root: bool,
    arcs: Array,
) -> None:
    """Write each row's head and label to arcs (R, 2).

    symbols (R, 2) holds a word and a tag. Words count on from `dense.words` into `rare_words`.
    """
    offsets, attributes, symbols, rare_words = words
    rows, (templates, table, weights, scale) = offsets[-1] - offsets[0], sparse
    nodes, stack = np.empty((rows, NODE_FIELDS), np.int64), np.empty(rows, np.int64)
    context, atoms = (
        np.empty(CONTEXT_SIZE, np.int64),
        np.empty(CONTEXT_SIZE + attributes.shape[1] * WORDS, np.uint64),
    )
    keys, spans = np.empty(len(templates), np.uint64), np.empty(len(templates), np.int64)
    totals = np.empty(legal.shape[1], np.int32)
    H, Y = np.empty((1, len(dense.bias)), np.float32), np.empty((1, legal.shape[1]), np.float32)
    hidden, scores = H[0], Y[0]
    for sentence in range(len(offsets) - 1):
        root, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence] - 1
        reset_state(nodes, stack, length)
        depth = front = int64(1)
        for _ in range(2 * length):
            action, moves = SHIFT, allowed_moves(depth, length + 1 - front, single_root)
            if moves != CAN_SHIFT:
                extract_context(nodes, stack, depth, front, length, context)
                # The sparse and dense steps alternate, so that each hides the other's waits.
                if len(keys):
                    state_feature_keys(context, attributes, root, templates, atoms, keys)
                for i in range(len(keys)):
                    prefetch(table, 2 * first_slot(table, keys[i]))
                if len(hidden):
                    _sum_products(context, symbols, root, dense, rare_words, hidden)
                look_up_spans(table, weights, keys, spans)
                for a in range(len(scores)):
                    scores[a] = hidden[a] if len(hidden) and not len(dense.output) else 0
                if len(dense.output):
                    for j in range(len(hidden)):
                        hidden[j] *= hidden[j] * hidden[j]
                    multiply_add(H, dense.output, Y)
                sum_weights(weights, spans, totals)
                for a in range(len(scores)):
                    scores[a] += scale * np.float32(totals[a])
                action = _best_legal(scores, legal[moves])
            if action == SHIFT:
                stack[depth] = front
                depth, front = depth + 1, front + 1
            else:
                reduce(nodes, stack, depth, LEFT + (action - 1) % 2, (action - 1) // 2)
                depth -= 1
        for word in range(1, length + 1):
            arcs[root + word, 0], arcs[root + word, 1] = (
                nodes[word, NODE_HEAD],
                nodes[word, NODE_LABEL],
            )
