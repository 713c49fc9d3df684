"""How every numba kernel of the package is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets LLVM vectorise sums, yet keeps infinities, which mark forbidden arcs.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}

log = logging.getLogger(__name__)


class _CompileNotice(event.Listener):
    """Explains the wait, once. numba sends the event only when its cache has no answer."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith("nmst."):
            self.given = True
            log.info("compiling kernels for this machine; later runs start at once")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def _compile(function: Function, **options: Any) -> Function:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, so each run compiles anew
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    numba's cache misses edits to a callee in another file, so kernels that call one
    another belong in one module.
    """
    return _compile(function, fastmath=False)  # else it inherits its first caller's choice


def fast_kernel(function: Function) -> Function:
    """A `kernel` that may reorder and fuse floating-point operations."""
    return _compile(function, fastmath=_REORDERING)
