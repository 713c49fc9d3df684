"""Finite differences, the independent check of every hand-written gradient."""

import numpy as np
import pytest

STEP = 1e-6


def assert_gradient(loss, value, grad, samples=25):
    """`grad` is the gradient of `loss()` in `value`, a float64 array that `loss` reads."""
    assert value.dtype == np.float64
    assert np.abs(grad).max() > 0
    rng = np.random.default_rng(0)
    # Tables are mostly untouched, so sample the entries with a gradient, and then any.
    chosen = [*rng.permutation(np.flatnonzero(grad))[:samples], *rng.permutation(grad.size)[:5]]
    for index in zip(*np.unravel_index(chosen, grad.shape), strict=True):
        centre, losses = value[index], []
        for step in (STEP, -STEP):
            value[index] = centre + step
            losses.append(loss())
        value[index] = centre
        assert grad[index] == pytest.approx(
            (losses[0] - losses[1]) / (2 * STEP), abs=2e-6, rel=1e-5
        )


def assert_model_gradients(model, batch, samples=8):
    """Check every Param of a model, in float64, with dropout fixed by its seed."""
    rng = np.random.default_rng(0)
    # Noise, since weights that start at zero would hide the gradients behind them.
    model.params = {
        name: type(param)(param.value + rng.normal(0, 0.1, param.value.shape))
        for name, param in model.params.items()
    }

    def loss():
        return model.backprop(batch, np.random.default_rng(1))

    loss()
    grads = {name: param.grad.copy() for name, param in model.params.items()}
    for name, param in model.params.items():
        try:
            assert_gradient(loss, param.value, grads[name], samples)
        except AssertionError as error:
            error.add_note(f"in {name}")
            raise
