"""The first layer. It is a sum over slots, so each word's term is computed once."""

from collections.abc import Callable

import numpy as np

from nmst.core.arrays import Array
from nmst.models.edge_mlp.features import SLOTS, Inputs
from nmst.nn.embed import embed, sum_rows
from nmst.nn.param import Params
from nmst.nn.simd.floats import Linear


def project(
    params: Params, network: str, role: str, one_hots: Array, vectors: Array
) -> tuple[Array, Callable[[Array], None]]:
    """Each row's term (R, H) of a network's first layer, in the role of dependent or head.

    `one_hots` lists the one-hot inputs that are on, and `vectors` is (R, SLOTS * D).
    """
    table, W = params[f"{network}_{role}"], params.get(f"{network}_{role}_vectors")
    Y, backprop_one_hots = embed(table, one_hots)
    if W is None:
        return Y, backprop_one_hots
    Y += vectors @ W.value

    def backprop(dY: Array) -> None:
        backprop_one_hots(dY)
        W.grad += vectors.T @ dY

    return Y, backprop


class Projection:
    """`project` for parsing: once for each word type, in a fixed order. It copies the weights."""

    def __init__(self, params: Params, network: str, role: str):
        W = params.get(f"{network}_{role}_vectors")
        self._role = role
        self._table = params[f"{network}_{role}"].value.copy()
        self._by_slot = None if W is None else Linear(np.hstack(np.split(W.value, SLOTS)))

    def __call__(self, inputs: Inputs) -> Array:
        Y = sum_rows(self._table, inputs.one_hots[self._role])
        if self._by_slot is not None:
            types = self._by_slot(inputs.vectors).reshape(SLOTS * len(inputs.vectors), -1)
            Y += sum_rows(types, inputs.windows)
        return Y
