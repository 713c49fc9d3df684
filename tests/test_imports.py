"""The layer table in the manual, and who may import which library."""

import ast
import re
import subprocess
import sys

import pytest

import nmst
from tests.paths import ROOT

MANUAL = (ROOT / "docs" / "architecture.rst").read_text("utf-8")
LAYERS = {name: int(n) for n, name in re.findall(r"^(\d+) +``(\w+)", MANUAL, re.MULTILINE)}
LIBRARIES = {
    "numpy",
    "numba",
    "llvmlite",
    "conllu",
    "tqdm",
    "xopen",
    "safetensors",
    "threadpoolctl",
    "requests",
    "urllib3",
    "platformdirs",
    "filelock",
    "lark",
}
EXTRAS = {"dask", "distributed", "huggingface_hub", "tokenizers", "pandas", "pyarrow", "spacy"}
# The two files that stand above all layers are left out.
MODULES = {
    path.relative_to(ROOT / "nmst"): ast.parse(path.read_bytes())
    for path in sorted((ROOT / "nmst").rglob("*.py"))
    if path not in (ROOT / "nmst/__init__.py", ROOT / "nmst/__main__.py")
}


def imports(nodes):
    """Each imported name, split at its dots."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def layer_of(path):
    return path.parts[0].removesuffix(".py")


def test_the_table_lists_every_layer():
    assert {layer_of(path) for path in MODULES} == set(LAYERS)


def test_modules_import_from_their_own_folder_and_lower_layers():
    upward = [
        f"{path} imports {'.'.join(name)}"
        for path, tree in MODULES.items()
        for name in imports(ast.walk(tree))
        if name[0] == "nmst" and len(name) > 1 and name[1] in LAYERS.keys() - {layer_of(path)}
        if LAYERS[name[1]] >= LAYERS[layer_of(path)]
    ]
    assert upward == []


def test_architectures_do_not_import_one_another():
    folders = {p.parts[1] for p in MODULES if p.parts[0] == "models" and len(p.parts) > 2}
    assert len(folders) > 1
    sideways = [
        f"{path} imports {'.'.join(name)}"
        for path, tree in MODULES.items()
        if path.parts[0] == "models" and path.parts[1] in folders
        for name in imports(ast.walk(tree))
        if name[:2] == ["nmst", "models"] and name[2] in folders - {path.parts[1]}
    ]
    assert sideways == []


def test_only_declared_libraries_are_imported():
    stray = []
    for path, tree in MODULES.items():
        allowed = {"nmst", *sys.stdlib_module_names, *LIBRARIES}
        if layer_of(path) == "cli":
            allowed |= {"click", "colorama"}
        if layer_of(path) == "web":  # itself imported only on use
            allowed.add("aiohttp")
        if path.name == "cluster.py":  # itself imported only on use
            allowed.add("distributed")
        if path.name == "spacy_component.py":  # which spaCy alone imports
            allowed.add("spacy")
        stray += [(path, name) for name in imports(tree.body) if name[0] not in allowed]
        stray += [(path, n) for n in imports(ast.walk(tree)) if n[0] not in allowed | EXTRAS]
    assert stray == []


def test_public_names_resolve_and_others_do_not():
    assert all(callable(getattr(nmst, name)) for name in nmst.__all__)
    with pytest.raises(AttributeError):
        _ = nmst.parse


def test_importing_changes_no_global_setting():
    code = """
import logging, os, signal, numba, numpy, threadpoolctl
def settings():
    return (
        dict(os.environ), numpy.geterr(), logging.root.level, list(logging.root.handlers),
        signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGPIPE),
        numba.config.THREADING_LAYER, threadpoolctl.threadpool_info(),
    )
before = settings()
from nmst import *
assert settings() == before
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
