"""Reads "TARGET NUMBER" lines, and answers each with that case's outcome, in JSON."""

import faulthandler
import json
import logging
import random
import resource
import shutil
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numba
from numba.core import event

from nmst import InputError
from tests.fuzz import targets

_CPU_SECONDS = 30
_WALL_SECONDS = 900  # for a deadlock, which uses no CPU
_MEMORY_BYTES = 3 << 30


class _FreeCompiling(event.Listener):
    def on_start(self, _):
        signal.setitimer(signal.ITIMER_PROF, 10 * _CPU_SECONDS)

    def on_end(self, _):
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)


def outcome(target, number, folder):
    """A case depends on its target and number alone. Its files stay in `folder`/case."""
    shutil.rmtree(folder / "case", ignore_errors=True)
    (folder / "case").mkdir()
    rng = random.Random(f"{target.__name__} {number}")
    # A signal that kills, since no Python handler runs while a kernel loops.
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    faulthandler.dump_traceback_later(_WALL_SECONDS, exit=True)
    try:
        target(targets.Case(rng, folder / "sound", folder / "case"))
    except InputError:
        return {"outcome": "refused"}
    except BaseException as error:  # a panic in a library's Rust is no Exception
        place = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        return {"outcome": "failed", "kind": kind, "details": traceback.format_exc(-6)[-3000:]}
    return {"outcome": "accepted"}


def main(folder):
    assert numba.config.BOUNDSCHECK
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    event.register("numba:compile", _FreeCompiling())
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    for line in sys.stdin:
        name, number = line.split()
        result = outcome(getattr(targets, name), number, folder)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
