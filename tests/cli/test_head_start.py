import subprocess
import sys

import pytest

from nmst.cli import head_start as module
from nmst.cli.head_start import head_start
from nmst.machine.jit import on_first_compiling
from tests.paths import ROOT

# A process of its own, since other tests call these kernels with other types.
LIST_SIGNATURES = """
import gc, nmst
from numba.core.registry import CPUDispatcher
from nmst.cli.late_kernels import compile_late_kernels
from nmst.machine.numba_internals import _DiskCache
{}
for kernel in gc.get_objects():
    if isinstance(kernel, CPUDispatcher) and type(kernel._cache) is _DiskCache:
        for signature in kernel.signatures:
            print(kernel.__name__, signature)
"""


def test_the_helper_compiles_for_the_types_that_a_parse_has():
    parse = "nmst.load('bundled')('zorbles the of , barked the . ( and who ' * 20)"
    helped, parsed = (
        subprocess.check_output([sys.executable, "-c", LIST_SIGNATURES.format(call)], cwd=ROOT)
        for call in ("compile_late_kernels()", parse)
    )
    assert b"_run_direction" in helped
    assert set(helped.splitlines()) <= set(parsed.splitlines())


@pytest.fixture
def helpers(monkeypatch):
    started, popen = [], subprocess.Popen

    def record(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    monkeypatch.setattr(module, "thread_count", lambda threads: threads or 2)
    return started


def test_the_helper_runs_nothing_from_the_current_folder(helpers, monkeypatch, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.setattr(sys, "path", [str(ROOT), *(p for p in sys.path if p not in ("", "."))])
    monkeypatch.chdir(tmp_path)
    with head_start(None):
        on_first_compiling[0]()
        assert helpers[0].wait() == 0


def test_the_helper_ends_with_the_run(helpers):
    with pytest.raises(KeyboardInterrupt), head_start(None):
        on_first_compiling[0]()
        raise KeyboardInterrupt
    assert helpers[0].returncode not in (None, 0)
    assert not on_first_compiling


def test_one_thread_has_no_helper(helpers):
    with head_start(1):
        assert not on_first_compiling
