"""Keeps the allocator from handing memory back between batches."""

import numpy as np


def reuse_freed_memory() -> None:
    """glibc keeps freed memory in proportion to the largest block it has seen, up to 32 MB.

    Without such a block, each batch takes its arrays anew from the system, and the page
    faults cost a third of the time. The block is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)
