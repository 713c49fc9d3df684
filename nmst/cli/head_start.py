"""Shortens the first run: a second process compiles the kernels that a parse needs last."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from nmst.machine.threads import thread_count


@contextmanager
def head_start(threads: int | None) -> Iterator[None]:
    """The helper starts only if a kernel has to be compiled, and ends with the run."""
    from nmst.machine.jit import on_first_compiling

    def start() -> None:
        # With our own search path, and not the current folder, which may hold anything.
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", "nmst.cli.late_kernels"]
        nowhere = subprocess.DEVNULL
        with suppress(OSError):  # the run then compiles everything itself
            helper = subprocess.Popen(
                command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=variables
            )
            stack.enter_context(helper)
            stack.callback(helper.kill)

    with ExitStack() as stack:
        if min(thread_count(threads), thread_count(None)) > 1:
            on_first_compiling.append(start)
            stack.callback(on_first_compiling.remove, start)
        yield
