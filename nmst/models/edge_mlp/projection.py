"""The first layer. It is a sum over slots, so each word's share of it is computed once."""

from collections.abc import Callable

from nmst.core.arrays import Array
from nmst.models.edge_mlp.features import SLOTS, Inputs
from nmst.nn.embed import embed, sum_rows
from nmst.nn.param import Params, Table
from nmst.nn.simd.floats import Linear


def project(
    params: Params, network: str, role: str, inputs: Inputs
) -> tuple[Array, Callable[[Array], None]]:
    """Each row's share (R, H) of a network's first layer, in the role of dependent or head."""
    table, W = params[f"{network}_{role}"], params.get(f"{network}_{role}_vectors")
    assert isinstance(table, Table)
    Y, backprop_ones = embed(table, inputs.ones[role])
    if W is None:
        return Y, backprop_ones
    types = Table((inputs.vectors @ W.value).reshape(SLOTS * len(inputs.vectors), -1))
    from_vectors, backprop_windows = embed(types, inputs.windows)
    Y += from_vectors

    def backprop(dY: Array) -> None:
        backprop_ones(dY)
        backprop_windows(dY)
        W.grad += inputs.vectors.T @ types.grad.reshape(len(inputs.vectors), -1)

    return Y, backprop


class Projection:
    """`project` for parsing: it copies the weights, and adds in a fixed order."""

    def __init__(self, params: Params, network: str, role: str):
        W = params.get(f"{network}_{role}_vectors")
        self._role = role
        self._table = params[f"{network}_{role}"].value.copy()
        self._linear = None if W is None else Linear(W.value)

    def __call__(self, inputs: Inputs) -> Array:
        Y = sum_rows(self._table, inputs.ones[self._role])
        if self._linear is not None:
            types = self._linear(inputs.vectors).reshape(SLOTS * len(inputs.vectors), -1)
            Y += sum_rows(types, inputs.windows)
        return Y
