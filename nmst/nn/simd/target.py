"""Which instructions the products may use. Compiles nothing."""

from functools import cache

from nmst.machine.numba_internals import target_cpu, target_features

VNNI = "avx512-vnni"
AVX512 = "avx512"
AVX2_VNNI = "avx2-vnni"
AVX2 = "avx2"
SDOT = "sdot"
PORTABLE = "portable"


@cache
def variant() -> str:
    """The kernel variant of this process: one of the names above."""
    # Ask numba, not the CPU: NUMBA_CPU_FEATURES can narrow the target, and LLVM aborts
    # the process on an instruction that the target lacks.
    features = target_features()
    if "+avx512vnni" in features:
        return VNNI
    if "+avx512bw" in features:
        return AVX512
    if "+avxvnni" in features:
        return AVX2_VNNI
    if "+dotprod" in features or target_cpu().startswith("apple-m"):  # macOS may list no features
        return SDOT
    return AVX2 if "+avx2" in features else PORTABLE
