"""A fast and accurate dependency parser for CPUs. Only the names in `__all__` are public.

A module imports from its own folder and from lower layers:

7 cli          the commands; the only user of click
6 api          what this file exports
5 pipeline     reader -> models -> writer, streaming, in input order
5 training     the one training loop
4 models       a folder for each architecture
3 embeddings   training and importing word vectors
2 formats      readers and writers
2 evaluation   scores and their analysis
2 archive      model and vector files
1 nn           layers, optimisers and tuned matrix products
1 trees        Matrix-Tree theorem, Chu-Liu-Edmonds, tree losses
0 core         sentences, batches, vocabularies, errors
"""

import importlib
from typing import TYPE_CHECKING, Any

from nmst.core.errors import InputError

if TYPE_CHECKING:
    from nmst.api.evaluation import evaluate
    from nmst.api.parser import Parser, load
    from nmst.api.show import show
    from nmst.api.training import train

__version__ = "0.1.0"
__all__ = ["InputError", "Parser", "evaluate", "load", "show", "train"]

# Imported on first use, so that `nmst --help` starts without numpy and numba.
_MODULES = {
    "Parser": "parser",
    "load": "parser",
    "train": "training",
    "evaluate": "evaluation",
    "show": "show",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nmst' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nmst.api.{_MODULES[name]}"), name)
