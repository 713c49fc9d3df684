"""The settings of nmst's own process: standard streams, BLAS and signals."""

import os
import signal
import sys
import threading
from types import FrameType
from typing import TextIO

_GRACE_SECONDS = 3
# Accelerate, which numpy uses on macOS, can be limited only this way, before it loads.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def prepare() -> None:
    # Our threads do the sharing out, and idle BLAS threads would spin beside them.
    for name in _BLAS_THREADS:
        os.environ.setdefault(name, "1")
    _fill_closed_streams()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()  # else older consoles print colours as codes


def _fill_closed_streams() -> None:
    """After `>&-`, the next file to be opened would become standard output.

    Input and output are opened the wrong way round, so that any use of them still fails.
    """
    streams = (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    )
    for name, flags, mode in streams:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)  # the lowest that is free
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))


def _stop(number: int, _: FrameType | None) -> None:
    """Unwind, so that unfinished files go and workers stop; but a stalled pipe cannot hold us."""

    def leave() -> None:
        from nmst.machine.files import discard_partial_files

        discard_partial_files()
        os._exit(128 + number)

    deadline = threading.Timer(_GRACE_SECONDS, leave)
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def silence(stream: TextIO) -> None:
    """For a stream that has failed. Else Python fails once more, noisily, when it exits."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)
