"""All use of numba's private API. A test says when a new numba breaks it."""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import BuiltinFunctionType, SimpleNamespace
from typing import Any, ClassVar

import llvmlite
import numba
from llvmlite import binding
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.targetconfig import ConfigStack

from nmst.machine.sources import source_digest

# numba's passes for closures, `with`, array expressions and branches on types, which kernels lack.
_NEEDLESS_PASSES = {
    "with_lifting", "inline_closure_likes", "rewrite_semantic_constants", "dead_branch_prune",
    "make_function_op_code_to_jit_function", "inline_inlinables", "find_literally",
    "literal_unroll", "LiteralPropagation", "inline_overloads", "nopython_rewrites",
}  # fmt: skip


class _LeanCompiler(Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [p for p in pipeline.passes if p[0].name() not in _NEEDLESS_PASSES]
        state: Any = self.state
        state.typingctx = _RememberingTyper(state.typingctx)
        state.library = _LeanCode(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.flags = state.flags
        state.library.enable_object_caching()
        # A callee is compiled once for each set of flags that it finds here.
        callers: Any = ConfigStack().top()
        callers.forceinline, callers.no_cpython_wrapper = False, True
        return [pipeline]


class _RememberingTyper:
    """A typing context that finds an operator's signature once for each set of operands."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any):
        self._context = context

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if keywords or not isinstance(getattr(function, "typing_key", None), BuiltinFunctionType):
            return self._context.resolve_function_type(function, args, keywords)
        key = function, *args
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, args, keywords)
        return self._signatures[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class _LeanCode(JITCodeLibrary):
    """Optimised once, where numba takes three passes to be rid of reference counts."""

    flags: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        module = self._final_module
        if self.flags.no_cpython_wrapper:  # only its callers need machine code for it
            self._shared_module = module.clone()
            for own, shared in zip(module.functions, self._shared_module.functions, strict=True):
                if not own.is_declaration and own.linkage == binding.Linkage.external:
                    own.linkage, shared.linkage = "internal", "linkonce_odr"
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        # Our loops are short, so copies of their bodies gain only where sums may be reordered.
        tuning.loop_unrolling, tuning.loop_interleaving = False, bool(self.flags.fastmath)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(module, builder)


# The options of a kernel that allocates nothing.
WITHOUT_ARRAYS_OF_ITS_OWN: Any = {"_nrt": False, "pipeline_class": _LeanCompiler}


@cache
def _target() -> tuple[str, str, str]:
    """The platform, the CPU and its features."""
    return cpu_target.target_context.codegen().magic_tuple()


def target_cpu() -> str:
    return _target()[1]


def target_features() -> list[str]:
    """What numba compiles for, such as `+avx2`. NUMBA_CPU_FEATURES can narrow it."""
    return _target()[2].split(",")


def cache_on_disk(dispatcher: Any, allocates: bool, on_miss: Callable[[], None]) -> None:
    """In place of `cache=True`, which notices changes to a kernel's own file only."""
    dispatcher._cache = _DiskCache(dispatcher.py_func, allocates, on_miss)


class _DiskCache(NullCache):
    """Opened on first use, and never a reason to fail."""

    def __init__(self, function: Callable[..., Any], allocates: bool, on_miss: Callable[[], None]):
        self._function, self._allocates, self._on_miss = function, allocates, on_miss
        # Now, since by the first call an upgrade may have replaced the files that were imported.
        self._sources = source_digest(function.__code__.co_filename)

    @cached_property
    def _cache(self) -> Any:
        try:
            opened: Any = FunctionCache(self._function)
        except RuntimeError:  # no folder is writable, so each run compiles anew
            return NullCache()
        name = f"{self._function.__module__.rpartition('.')[2]}.{self._function.__name__}"
        opened._cache_file = _SealedFiles(Path(opened.cache_path, name), self._sources)
        return opened

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._allocates:
            rtsys.initialize(target_context)
        found = self._cache.load_overload(sig, _ForLoading(target_context))
        if found is None:
            self._on_miss()
        return found

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError):  # a full disk
            self._cache.save_overload(sig, cres._replace(library=_ForSaving(cres.library)))


class _SealedFiles:
    """A file for each signature and CPU, led by a hash of its code and of all that made it.

    So a file that is stale, cut or damaged is simply missed. With no index to share, processes
    that compile at once cannot mix up their files.
    """

    def __init__(self, stem: Path, sources: str):
        self._stem = stem
        self._origin = f"{sources} {numba.__version__} {llvmlite.__version__}".encode()

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            seal, _, code = self._path(key).read_bytes().partition(b"\n")
            if seal == self._seal(code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        path, code = self._path(key), dumps(data)
        draft = path.with_suffix(f".{secrets.token_hex(6)}.partial")
        try:
            draft.write_bytes(self._seal(code) + b"\n" + code)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        signature, target, _ = key
        variety = signature, target, sys.implementation.cache_tag, os.getenv("NUMBA_BOUNDSCHECK")
        return Path(f"{self._stem}.{hashlib.sha256(repr(variety).encode()).hexdigest()[:16]}.nbc")

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._origin + code).hexdigest().encode()


class _ForSaving:
    """A kernel's code, saved with the names that it defines, for `_LoadedCode`."""

    def __init__(self, library: Any):
        self._library = library
        if isinstance(library, _LeanCode):
            # numba finds its callees' environments here, and would import their modules on loading.
            # Only code that handles Python objects needs them.
            self._final_module = SimpleNamespace(global_variables=[])

    def serialize_using_object_code(self) -> tuple[str, bytes, bytes, list[str]]:
        name, _, (machine_code, bitcode) = self._library.serialize_using_object_code()
        module = self._library._get_module_for_linking()
        values = [*module.functions, *module.global_variables]
        return name, machine_code, bitcode, [v.name for v in values if not v.is_declaration]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library, name)


class _LoadedCode(JITCodeLibrary):
    """Parses its LLVM bitcode only if a caller has to be compiled, which halves the loading."""

    def __init__(
        self, codegen: Any, name: str, machine_code: bytes, bitcode: bytes, symbols: list[str]
    ):
        super().__init__(codegen, name)
        self._bitcode = bitcode
        self.enable_object_caching()
        self._set_compiled_object(machine_code)
        self._finalize_final_module()
        codegen._engine._defined_symbols.update(symbols)

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            self._shared_module = binding.parse_bitcode(self._bitcode)
        return self._shared_module


class _Loader:
    """A code generator that loads what `_ForSaving` saved."""

    def __init__(self, codegen: Any):
        self._codegen = codegen

    def magic_tuple(self) -> tuple[str, str, str]:
        return _target()

    def unserialize_library(self, saved: tuple[str, bytes, bytes, list[str]]) -> _LoadedCode:
        return _LoadedCode(self._codegen, *saved)


class _ForLoading:
    """A target context that skips importing numba's compiler, a third of our start-up."""

    def __init__(self, context: Any):
        self._context = context

    def refresh(self) -> None:
        pass

    def codegen(self) -> _Loader:
        return _Loader(self._context.codegen())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)
