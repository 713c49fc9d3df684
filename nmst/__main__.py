"""The `nmst` program: the settings of its process, then the command."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from nmst.cli import process
from nmst.cli.main import main
from nmst.machine.memory import reuse_freed_memory


def run() -> None:
    process.prepare()
    # Searching numba's modules for garbage as they load slows short runs by a tenth.
    gc.set_threshold(300_000)
    reuse_freed_memory()
    succeeded = False

    @atexit.register  # before the libraries' own handlers, and so run after them
    def skip_teardown() -> None:
        """Taking numba's modules apart would cost as much again."""
        if succeeded:
            sys.stdout.flush()
            os._exit(0)

    try:
        main(prog_name="nmst")
    except SystemExit as end:
        succeeded = not end.code
        with suppress(OSError):
            sys.stdout.flush()  # now, while a signal's deadline can still end a stalled write
        raise
    finally:
        gc.freeze()  # a failed command does tear down, but need not search for garbage


if __name__ == "__main__":
    run()
