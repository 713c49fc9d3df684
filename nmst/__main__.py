"""The `nmst` program: the settings of its process, then the command."""

import gc
import os

from nmst.cli.main import main


def run() -> None:
    # Our threads do the sharing out, and idle BLAS threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching numba's modules for garbage, as they load and at exit, slows short runs by a fifth.
    gc.set_threshold(100_000)
    try:
        main(prog_name="nmst")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
