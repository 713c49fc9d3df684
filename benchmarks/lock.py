"""The share of a parse that holds Python's lock, which bounds what more threads can gain.

`python -m benchmarks.lock TEXT` parses the text, and then its tokens as CoNLL-U, on one thread.
A timer interrupts the parse, and a compiled signal handler notes whether the lock is held.
A long run on many cores hands its parts to other processes, so the last columns count only what
the main process then keeps: reading, tokenising and packing.
"""

import argparse
import ctypes
import os
import pickle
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
from nmst.pipeline.jobs import PackedPart
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.paths import find_inputs
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import Report
from nmst.pipeline.workers import Threads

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


def sampled(work: Callable[[], None]) -> tuple[int, int, Counter[str]]:
    """The number of samples, of those that found the lock held, and of these by function."""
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
    return int(_counts.sum()), int(_counts[_HELD]), functions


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
            options = Options(format, retag=True)
            samples, held, functions = sampled(partial(_parse, _new_models(), options, path))
            _, held_in_main, _ = sampled(partial(_read_and_pack, _new_models(), options, path))
            shares = held / samples, held_in_main / samples
            gains = [min(_CORES, 1 / max(share, 1e-9)) for share in shares]
            rows.append([format, 100 * shares[0], gains[0], 100 * shares[1], gains[1]])
            for name, count in functions.most_common(args.functions):
                print(f"{100 * count / samples:5.2f}%  {format}  {name}")
    gain = f"Most gain on {_CORES} cores"
    print_table("Python's lock", ["Input", "One process, %", gain, "Main process, %", gain], rows)


def _new_models() -> Models:
    """They remember no words, but have built the tables that are made on first use."""
    models = Models()
    nmst.Parser(models)("They can't be zorbling.")
    return models


def _parse(models: Models, options: Options, path: Path) -> None:
    with Threads(models, options, Report(), 0) as threads:
        threads.run.parse_files(find_inputs([path], os.devnull, options.format), os.devnull)


def _read_and_pack(models: Models, options: Options, path: Path) -> None:
    reader, (entry,) = Reader(models, options, Report()), find_inputs([path], os.devnull, None)
    for part in reader.read([reader.open(entry, False)]):
        if part.sentences is not None:
            packed = pickle.dumps(PackedPart.of(part))
            pickle.loads(packed)  # which stands for the answer, of about that size


if __name__ == "__main__":
    main()
