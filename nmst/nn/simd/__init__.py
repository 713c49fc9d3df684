"""Matrix products written as LLVM IR and compiled by numba for the CPU at hand.

Each output is summed in one fixed order, so a row's result never depends on the rows
that share its call.

numba's cache misses edits to the modules that a kernel draws on. After changing one
here, delete the package's ``__pycache__`` folders.
"""
