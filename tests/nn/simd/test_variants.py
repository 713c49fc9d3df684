"""numba fixes its target at import, so each variant is checked in a subprocess."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from nmst.nn.simd.target import AVX2, AVX2_VNNI, AVX512, PORTABLE, SDOT, VNNI

TARGETS = {
    VNNI: ("cascadelake", "+avx512vnni,+avx512f,+avx512bw,+avx512vl,+avx2,+avx,+fma"),
    AVX512: ("skylake-avx512", "+avx512f,+avx512bw,+avx512vl,+avx2,+avx,+fma"),
    AVX2_VNNI: ("alderlake", "+avxvnni,+avx2,+avx,+fma"),
    AVX2: ("haswell", "+avx2,+avx,+fma"),
    PORTABLE: ("generic", ""),
}


def run(check, variant, *arguments, **environment):
    name, features = TARGETS[variant]
    environment |= {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    done = subprocess.run(
        [sys.executable, "-m", "tests.nn.simd.on_target", check, variant, *arguments],
        cwd=Path(__file__).parents[3],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def runs_here(variant):
    needed = TARGETS[variant][1].split(",")
    present = llvm.get_host_cpu_features()
    return all(present.get(feature[1:]) for feature in needed if feature)


@pytest.mark.parametrize("variant", TARGETS)
def test_variant_agrees_with_numpy(variant):
    if not runs_here(variant):
        pytest.skip(f"this CPU lacks {variant}")
    run("results", variant)


@pytest.mark.parametrize("variant", [AVX512, AVX2])
def test_training_products_agree_with_numpy(variant):
    if not runs_here(variant):
        pytest.skip(f"this CPU lacks {variant}")
    run("training", variant)


@pytest.mark.parametrize("vnni", [VNNI, AVX2_VNNI, SDOT])
def test_vnni_tiles_agree_with_numpy_when_emulated(vnni, tmp_path):
    # Its own cache, or the emulation would replace the real kernels on disk.
    host = AVX2 if runs_here(AVX2) else PORTABLE
    run("emulated", host, vnni, NUMBA_CACHE_DIR=str(tmp_path))


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")
@pytest.mark.parametrize("vnni", [VNNI, AVX2_VNNI])
def test_vnni_compiles_to_vpdpbusd(vnni):
    run("vnni_assembly", vnni)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")
def test_a_kernel_can_ask_for_the_widest_vectors():
    run("widest_vectors", AVX512)


def test_portable_variant_compiles_to_neon():
    try:
        llvm.initialize_all_targets()
        llvm.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("this llvmlite has no ARM back end")
    run("arm_assembly", PORTABLE)
