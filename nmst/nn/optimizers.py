"""Weight updates. Every step works on one share of a Param's rows, so threads can split it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import fast_kernel
from nmst.nn.param import Param, Table

_EPSILON = np.float32(1e-8)
_ADAGRAD_EPSILON = np.float32(1e-12)


@dataclass(frozen=True)
class Optimiser:
    optimizer: Literal["adamw", "adagrad", "sgd"] = "adamw"
    learning_rate: float = 0.003
    table_rate_factor: float = 1.0  # embedding tables learn this many times as fast
    beta1: float = 0.9
    beta2: float = 0.95
    weight_decay: float = 0.0  # decoupled, on dense matrices
    l2: float = 0.0  # added to the gradient
    clip_norm: float = 2.0  # 0 turns clipping off

    def rate_of(self, group: str) -> float:
        return self.learning_rate * (self.table_rate_factor if group == "tables" else 1)


class Step(NamedTuple):
    optimiser: Optimiser
    number: int  # from 1
    pace: float  # multiplies the rates
    scale: float  # multiplies the gradient


class Update:
    """One Param with its replicas, and what the optimiser remembers about it."""

    def __init__(self, optimizer: str, replicas: list[Param]):
        self._optimizer, self._replicas = optimizer, replicas
        param = self._param = replicas[0]
        width = param.value.shape[-1]
        self.value = param.value.reshape(-1, width)
        self._grads = [replica.grad.reshape(-1, width) for replica in replicas]
        rows, shape = len(self.value), self.value.shape
        self._touched = [replica.touched for replica in replicas]
        adam_shapes = [(rows, 1)] if isinstance(param, Table) else [shape, shape]
        shapes = {"sgd": [], "adagrad": [shape], "adamw": adam_shapes}[optimizer]
        self.moments = [np.zeros(size, np.float32) for size in shapes]
        self._kept: Array | None = None

    def keep_only(self, blocks: Array) -> None:
        """From now on, the weights are zero wherever this coarser grid over them is false."""
        self._kept = np.repeat(blocks, len(self.value) // len(blocks), axis=0)
        for replica in self._replicas:
            replica.kept = blocks
        for array in [self.value, *self.moments]:
            array.reshape(*self._kept.shape, -1)[~self._kept] = 0

    def _share(self, part: int, parts: int) -> slice:
        return slice(len(self.value) * part // parts, len(self.value) * (part + 1) // parts)

    def _live(self, rows: slice, *arrays: Array) -> list[Array]:
        """Which of these rows are to be updated, and then those rows of each array.

        A pruned matrix is seen as rows of one block's width, so that its zeros cost nothing.
        """
        if self._kept is None:
            return [self._touched[0][rows], *(array[rows] for array in arrays)]
        width = self.value.shape[1] // self._kept.shape[1]
        return [self._kept[rows].ravel(), *(array[rows].reshape(-1, width) for array in arrays)]

    def collect(self, part: int, parts: int) -> float:
        """Move the replicas' gradients into the first. Gives the sum of its squares."""
        rows = self._share(part, parts)
        grad, touched = self._grads[0][rows], self._touched[0][rows]
        for other, other_touched in zip(self._grads[1:], self._touched[1:], strict=True):
            _move(other[rows], other_touched[rows], grad, touched)
            if isinstance(self._param, Table):
                other_touched[rows] = False
        live, grad = self._live(rows, self._grads[0])
        return _sum_squares(grad, live)

    def apply(self, step: Step, part: int, parts: int) -> None:
        """Change the weights and clear the gradient."""
        rows = self._share(part, parts)
        is_table = isinstance(self._param, Table)
        touched, value, grad, *moments = self._live(rows, self.value, self._grads[0], *self.moments)
        c = step.optimiser
        rate = step.pace * c.rate_of(self._param.group)
        shrink = 1 - rate * c.weight_decay * (not is_table and self._param.value.ndim > 1)
        variance_bias = np.sqrt(1 - c.beta2**step.number)
        common = [step.scale, c.l2, rate, shrink]
        if self._optimizer == "sgd":
            _sgd(value, grad, touched, np.array(common, np.float32))
        elif self._optimizer == "adagrad":
            _adagrad(value, grad, touched, moments[0], np.array(common, np.float32))
        elif is_table:
            settings = [step.scale, c.l2, rate * variance_bias, c.beta2]
            _row_rmsprop(value, grad, touched, moments[0], np.array(settings, np.float32))
        else:
            common[2] *= variance_bias / (1 - c.beta1**step.number)
            settings = [*common, c.beta1, c.beta2]
            _adam(value, grad, touched, moments[0], moments[1], np.array(settings, np.float32))
        if is_table:
            touched[:] = False


@fast_kernel
def _move(source: Array, source_touched: Array, grad: Array, touched: Array) -> None:
    for i in range(len(grad)):
        if source_touched[i]:
            touched[i] = True
            for j in range(grad.shape[1]):
                grad[i, j] += source[i, j]
                source[i, j] = 0


@fast_kernel
def _sum_squares(grad: Array, touched: Array) -> float:
    total = 0.0
    for i in range(len(grad)):
        if touched[i]:
            row_total = np.float32(0)
            for j in range(grad.shape[1]):
                row_total += grad[i, j] * grad[i, j]
            total += float(row_total)
    return total


@fast_kernel
def _sgd(value: Array, grad: Array, touched: Array, settings: Array) -> None:
    scale, l2, rate, shrink = settings
    for i in range(len(grad)):
        if touched[i]:
            for j in range(grad.shape[1]):
                value[i, j] = shrink * value[i, j] - rate * (scale * grad[i, j] + l2 * value[i, j])
                grad[i, j] = 0


@fast_kernel
def _adagrad(value: Array, grad: Array, touched: Array, squares: Array, settings: Array) -> None:
    scale, l2, rate, shrink = settings
    for i in range(len(grad)):
        if touched[i]:
            for j in range(grad.shape[1]):
                g = scale * grad[i, j] + l2 * value[i, j]
                squares[i, j] += g * g
                change = g / np.sqrt(squares[i, j] + _ADAGRAD_EPSILON)
                value[i, j] = shrink * value[i, j] - rate * change
                grad[i, j] = 0


@fast_kernel
def _adam(
    value: Array, grad: Array, touched: Array, means: Array, squares: Array, settings: Array
) -> None:
    scale, l2, rate, shrink, beta1, beta2 = settings
    for i in range(len(grad)):
        if not touched[i]:
            continue
        for j in range(grad.shape[1]):
            g = scale * grad[i, j] + l2 * value[i, j]
            mean = g + beta1 * (means[i, j] - g)
            square = g * g + beta2 * (squares[i, j] - g * g)
            means[i, j], squares[i, j] = mean, square
            value[i, j] = shrink * value[i, j] - rate * mean / (np.sqrt(square) + _EPSILON)
            grad[i, j] = 0


@fast_kernel
def _row_rmsprop(
    value: Array, grad: Array, touched: Array, squares: Array, settings: Array
) -> None:
    """Adam's stand-in for tables. Momentum would keep moving rows long after their use.

    One variance serves a row, and it decays at every step, as in dense Adam: so a rare
    row takes at once about the distance that Adam would spread over the next steps.
    """
    scale, l2, rate, beta2 = settings
    width = grad.shape[1]
    for i in range(len(grad)):
        squares[i, 0] = beta2 * squares[i, 0] if squares[i, 0] > 1e-30 else 0
        if touched[i]:
            total = np.float32(0)
            for j in range(width):
                grad[i, j] = scale * grad[i, j] + l2 * value[i, j]
                total += grad[i, j] * grad[i, j]
            squares[i, 0] += (1 - beta2) * total / width
            row_rate = rate / (np.sqrt(squares[i, 0]) + _EPSILON)
            for j in range(width):
                value[i, j] -= row_rate * grad[i, j]
                grad[i, j] = 0
