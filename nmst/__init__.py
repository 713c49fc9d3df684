"""A fast and accurate dependency parser for CPUs. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING, Any

from nmst.errors import InputError

if TYPE_CHECKING:
    from nmst.api.documents import Document, Phrase, Sentence, Word
    from nmst.api.evaluation import evaluate
    from nmst.api.parser import Parser, load
    from nmst.api.search import search
    from nmst.api.show import show
    from nmst.api.tables import to_pandas
    from nmst.api.training import train

__version__ = "0.2.0"
__all__ = [
    "Document",
    "InputError",
    "Parser",
    "Phrase",
    "Sentence",
    "Word",
    "evaluate",
    "load",
    "search",
    "show",
    "to_pandas",
    "train",
]

# Imported on first use, so that `nmst --help` starts without numpy and numba.
_MODULES = {
    "Parser": "parser",
    "load": "parser",
    "train": "training",
    "evaluate": "evaluation",
    "search": "search",
    "show": "show",
    "to_pandas": "tables",
    **dict.fromkeys(["Document", "Sentence", "Phrase", "Word"], "documents"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nmst' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nmst.api.{_MODULES[name]}"), name)
