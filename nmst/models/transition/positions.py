"""A layer over the embeddings found at fixed positions of a state."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import allocating_kernel
from nmst.nn.embed import embed
from nmst.nn.param import Param, Table


def position_products(
    W: Param, E: Array, ids: Array, *, learn_embeddings: bool = True
) -> tuple[Array, Callable[[Array], Array]]:
    """The sum over positions p of E[ids[:, p]] @ W[p], for E (V, D), W (P, D, H) and ids (N, P).

    An id of -1 adds nothing. A symbol stays at one position for many states, so each product of a
    symbol and a position is made once. The backward pass gives the gradient of E.
    """
    rows, symbols = np.empty(ids.shape, np.int32), np.empty(ids.size, np.int32)
    bounds = np.zeros(ids.shape[1] + 1, np.int64)
    _number_pairs(np.ascontiguousarray(ids), len(E), rows, symbols, bounds)
    spans = [slice(*span) for span in pairwise(bounds.tolist())]
    symbols = symbols[: bounds[-1]]
    X, products = E[symbols], Table(np.empty((len(symbols), W.value.shape[2]), E.dtype))
    for position, span in enumerate(spans):
        np.matmul(X[span], W.value[position], out=products.value[span])
    Y, backprop_sum = embed(products, rows)

    def backprop(dY: Array) -> Array:
        backprop_sum(dY)
        dE = np.zeros_like(E)
        for position, span in enumerate(spans):
            W.grad[position] += X[span].T @ products.grad[span]
            if learn_embeddings:
                dE[symbols[span]] += products.grad[span] @ W.value[position].T
        return dE

    return Y, backprop


@allocating_kernel
def _number_pairs(ids: Array, size: int, rows: Array, symbols: Array, bounds: Array) -> None:
    """Number the distinct pairs of a position and a symbol, position by position."""
    latest, count = np.full(size, -1, np.int64), 0
    for position in range(ids.shape[1]):
        for i in range(len(ids)):
            symbol = ids[i, position]
            if symbol >= 0 and latest[symbol] < bounds[position]:
                latest[symbol], symbols[count] = count, symbol
                count += 1
            rows[i, position] = latest[symbol] if symbol >= 0 else -1
        bounds[position + 1] = count
