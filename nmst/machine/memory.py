"""Keeps the allocator from handing memory back between batches."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


def reuse_freed_memory() -> None:
    """Else each batch takes its arrays anew from the system, and page faults cost a third more.

    glibc would reach these values by itself after a large enough block, but not in a Dask
    worker, whose environment fixes them far lower.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)


def release_freed_memory() -> None:
    """Gives back the gaps in the heap, which batches of varying size leave more and more of."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
