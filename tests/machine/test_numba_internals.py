"""If these fail after an upgrade of numba, `nmst/machine/numba_internals.py` needs mending."""

import re
import subprocess
import sys

import numba
import numpy as np
import pytest

from nmst.machine.jit import allocating_kernel, kernel
from nmst.machine.numba_internals import (
    _NEEDLESS_PASSES,
    WITHOUT_ARRAYS_OF_ITS_OWN,
    target_features,
)
from tests.paths import ROOT

BROKEN = f"numba {numba.__version__} has changed the private API that nmst uses"


def double(number):
    return 2 * number


def count(size):
    return np.ones(size).sum()


def test_numba_stores_and_loads_kernels_through_our_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    first, second = allocating_kernel(count), allocating_kernel(count)
    assert first(3) == second(3) == 3
    assert [len(f.stats.cache_hits) for f in (first, second)] == [0, 1], BROKEN
    assert [file.suffix for file in tmp_path.glob("*/*")] == [".nbc"], BROKEN


def test_a_plain_kernel_is_compiled_without_numbas_allocator():
    with pytest.raises(Exception, match="NRT"):
        kernel(lambda size: np.empty(size))(3)


def test_numba_still_has_the_passes_that_we_leave_out_and_takes_our_optimiser():
    default, ours = numba.njit(double), numba.njit(double, **WITHOUT_ARRAYS_OF_ITS_OWN)
    assert default(2) == ours(2) == 4
    results = [function.overloads[function.signatures[0]] for function in (default, ours)]
    passes = [
        {name.partition("_")[2] for name in result.metadata["pipeline_times"]["nopython"]}
        for result in results
    ]
    assert passes[0] - passes[1] == _NEEDLESS_PASSES, BROKEN
    assert "alloca" not in ours.inspect_llvm(ours.signatures[0]).split("\n}")[0], BROKEN


def test_loading_the_kernels_of_a_parse_imports_no_part_of_numbas_compiler():
    parse = "import nmst, sys; nmst.load()('It works.'); print('numba.np.arrayobj' in sys.modules)"
    _, cached = (subprocess.check_output([sys.executable, "-c", parse], cwd=ROOT) for _ in range(2))
    assert cached.strip() == b"False", BROKEN


def test_numba_names_the_features_of_its_target():
    assert all(re.fullmatch(r"[+-][\w.-]+", feature) for feature in target_features()), BROKEN


def test_no_other_module_reaches_into_numba():
    # `types`, `cgutils` and `typeconv` are what numba's manual gives for writing extensions.
    private = re.compile(r"numba\.core\.(?!typeconv)|\b_nrt\b")
    users = [p.name for p in (ROOT / "nmst").rglob("*.py") if private.search(p.read_text("utf-8"))]
    assert users == ["numba_internals.py"]
