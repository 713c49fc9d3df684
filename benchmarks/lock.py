"""The share of a parse that holds Python's lock, which bounds what more threads can gain.

`python -m benchmarks.lock TEXT` parses the text, and then its tokens as CoNLL-U, on one thread.
A timer interrupts the parse, and a compiled signal handler notes whether the lock is held.
"""

import argparse
import ctypes
import os
import signal
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType

import numba
import numpy as np

import nmst
from benchmarks.common import print_table

_INTERVAL_SECONDS = 0.0005
_CORES = 16
_HELD = 1  # the index of that count

_counts = np.zeros(2, np.int64)
_holds_lock = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
_call_python_handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(
    ("PyErr_SetInterruptEx", ctypes.pythonapi)
)


def _compiled_handler() -> "numba.core.ccallback.CFunc":
    """A handler in Python would run only once the lock is held again."""
    address, python_signal = _counts.ctypes.data, int(signal.SIGUSR1)

    @numba.extending.intrinsic
    def counts_pointer(_):
        kind = numba.types.CPointer(numba.int64)

        def generate(context, builder, *_):
            constant = context.get_constant(numba.uintp, address)
            return builder.inttoptr(constant, context.get_value_type(kind))

        return kind(), generate

    @numba.cfunc("void(int32)")
    def handler(_):
        is_held = _holds_lock()
        counts_pointer()[is_held] += 1
        if is_held:
            _call_python_handler(python_signal)

    return handler


def lock_share(work: Callable[[], None]) -> tuple[float, Counter[str]]:
    """The share of samples that found the lock held, and how many each function of nmst had."""
    functions: Counter[str] = Counter()
    attributed = 0

    def attribute(_: int, frame: FrameType | None) -> None:
        nonlocal attributed
        while frame is not None and not frame.f_globals["__name__"].startswith("nmst."):
            frame = frame.f_back
        if frame is not None:
            name = f"{frame.f_globals['__name__']}.{frame.f_code.co_name}"
            functions[name] += int(_counts[_HELD]) - attributed
        attributed = int(_counts[_HELD])

    handler = _compiled_handler()
    signal.signal(signal.SIGUSR1, attribute)
    ctypes.CDLL(None).signal(int(signal.SIGALRM), ctypes.c_void_p(handler.address))
    _counts[:] = 0
    signal.setitimer(signal.ITIMER_REAL, _INTERVAL_SECONDS, _INTERVAL_SECONDS)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return _counts[_HELD] / _counts.sum(), functions


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("text", type=Path)
    arguments.add_argument("--functions", type=int, default=0, help="list the costliest N")
    args = arguments.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder, "tokens.conllu")
        nmst.load().parse_file(args.text, tokens, format="text", threads=1)
        for format, path in ("text", args.text), ("conllu", tokens):
            parser = nmst.load()  # a new one, which remembers no words
            parser("Its tables are made on first use, Zorbled.")
            parse = partial(parser.parse_file, path, os.devnull, format=format, retag=True)
            share, functions = lock_share(partial(_on_this_thread, parser, parse))
            rows.append([format, 100 * share, min(_CORES, 1 / share)])
            for name, count in functions.most_common(args.functions):
                print(f"{100 * share * count / functions.total():5.2f}%  {format}  {name}")
    print_table("Python's lock", ["Input", "Held, %", f"Most gain on {_CORES} cores"], rows)


def _on_this_thread(parser: "nmst.Parser", parse: Callable[[], None]) -> None:
    parser._small_bytes = 1 << 62
    parse()


if __name__ == "__main__":
    main()
