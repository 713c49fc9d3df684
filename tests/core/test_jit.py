import os
import subprocess
import sys

from tests.paths import ROOT

USE_A_KERNEL = """
import logging
import numpy as np
from nmst.core.hashing import hash_span

logging.basicConfig(level="INFO")
print(hash_span(np.frombuffer(b"a", np.uint8), 0, 1))
"""
FNV_OF_A = 0xAF63DC4C8601EC8C


def run(**variables):
    command = [sys.executable, "-c", USE_A_KERNEL]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True)
    assert int(done.stdout) == FNV_OF_A
    return done.stderr.count(b"compiling")


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    assert [run(NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == [1, 0]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()  # no folder can be made below a file, even by root
    variables = {
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert [run(**variables) for _ in range(2)] == [1, 1]
