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
        command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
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


def compile_late_kernels() -> None:
    """Each on one word, with the types that a parse has."""
    import numpy as np

    from nmst.core.strings import Strings
    from nmst.trees.chu_liu_edmonds import best_trees
    from nmst.trees.repair import Choices, repair_trees
    from nmst.trees.violations import Constraints, find_violations
    from nmst.words.edit_rules import EditRules, Rule
    from nmst.words.lemmatizer.analogies import Analogies

    offsets, zero, floats = np.arange(2), np.zeros(1, np.int64), np.zeros(1, np.float32)
    best_trees(floats.repeat(4), 2 * offsets, True)
    pairs, singles = np.zeros((1, 1), bool), np.zeros(1, bool)
    shapes = Constraints(pairs, pairs, singles, singles)
    faults, may_improve = find_violations(offsets, zero, zero, shapes)
    word, contexts = Strings.from_list(["a"]), np.zeros((1, 2), np.uint64)
    Analogies.of(word, contexts, zero, None).suggestions(word, contexts, word)
    EditRules([Rule()], word, floats).choose(word, contexts)
    choices = Choices(offsets, zero, floats[None], floats)
    repair_trees(offsets, zero, zero, faults, may_improve, choices, shapes, True, 1, 1)


if __name__ == "__main__":
    compile_late_kernels()
