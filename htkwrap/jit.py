"""How kernels are compiled, cached and called.

A ``kernel`` is called from Python. An ``inner`` function is called only from compiled code. Numba would optimise it
and make machine code of it once for itself and again for every caller above it, so here it is only translated, and
the kernel that needs it is optimised as a whole.

This module and ``engines/builtin/vectors.py`` use Numba's internals, which is why pyproject.toml bounds its version.
"""

import gc
import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import caching, cgutils, codegen, compiler, registry
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from platformdirs import user_cache_dir

from htkwrap import signals
from htkwrap.errors import HtkwrapError

Function = TypeVar("Function", bound=Callable[..., Any])
_HAS_KERNELS = re.compile(rb"^(from|import) numba\b|^@(kernel|inner|inline|leaf)\b", re.MULTILINE)
_PACKAGE = Path(__file__).parent
_PARTS = {"aam": "the face tracker", "segments": "the training of isolated words and phones"}
_PATIENCE_SECONDS = 120  # for another process's compiling; after that, this one compiles for itself

_rehearsals: dict[Path, Callable[[], None]] = {}
_announced: set[Path] = set()
_turn = threading.local()


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """``numba.njit`` with a cache that works from a read-only installation. Use bare or with options.

    Numba notices a change only in a kernel's own file, so the cache folder is named after the sources of all
    kernels in its package and those above: an edit to one that it calls can't leave stale machine code.
    """

    def compile_lazily(function: Function) -> Function:
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _InTurn}
        dispatcher = numba.njit(**settings, **options)(function)  # type: ignore[call-overload]
        dispatcher.__class__ = _Kernel
        users_choice = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = str(_cache_folder(_package_of(function)))  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # no folder is writable: compile in each process
            dispatcher._cache = _Cache(function)
        numba.config.CACHE_DIR = users_choice  # type: ignore[attr-defined]
        return cast(Function, dispatcher)

    return compile_lazily if function is None else compile_lazily(function)


def inner(function: Function | None = None, /, **options: Any) -> Any:
    """A function that only compiled code calls, with positional arguments. Use bare or with ``njit``'s options."""

    def define(function: Function) -> Function:
        @cache
        def translated(*kinds: Any) -> Any:
            target, flags = registry.cpu_target, cast(Any, compiler.Flags())
            target.options.parse_as_flags(flags, {"nopython": True, "error_model": "numpy", **options})
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
            library = _Translation(target.target_context.codegen(), function.__name__)
            signals.deliver_held()
            contexts = target.typing_context, target.target_context
            return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, library)

        def typer(_: Any, *kinds: Any) -> Any:
            callee = translated(*map(types.unliteral, kinds))

            def call(context: Any, builder: Any, _: Any, values: Any) -> Any:
                context.add_linking_libs([callee.library])
                arguments = cgutils.unpack_tuple(builder, values[0])
                return context.call_internal(builder, callee.fndesc, callee.signature, arguments)

            return callee.signature.return_type(types.StarArgTuple(callee.signature.args)), call

        typer.__name__, typer.__doc__ = function.__name__, function.__doc__
        return cast(Function, intrinsic(typer))

    return define if function is None else define(function)


leaf = inner(_nrt=False)
"""An inner function that allocates nothing, so that arrays pass with no reference counting."""
inline = inner(_nrt=False, forceinline=True)
"""The same, but copied into each caller, where constant arguments simplify it."""


def rehearsal(function: Callable[[], None]) -> Callable[[], None]:
    """Mark a tiny job that calls its package's usual kernels. The process that compiles one of them runs it.

    That one process then compiles them all, and translates the inner functions that they share only once.
    """
    _rehearsals[_package_of(function)] = function
    return function


class _Cache(caching.FunctionCache):
    """Numba would first import all that it can compile, SciPy's BLAS included. Cached code needs only its allocator."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():  # type: ignore[attr-defined]
            return self._load_overload(sig, target_context)  # type: ignore[attr-defined]


class _NotCached(BaseException):
    """Raised in place of compiling, unless it is this thread's turn. Numba passes on only what is no ``Exception``."""


class _InTurn(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        if not getattr(_turn, "taken", False):
            raise _NotCached
        _announce(_package_of(func))
        if not self.state.flags.nrt:
            self.state.library = _Whole(self.state.targetctx.codegen(), func.__name__)
            self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _Whole(codegen.JITCodeLibrary):
    """A kernel that counts no references, with all that it calls. One round of optimising is enough for it."""

    def add_ir_module(self, ir_module: Any) -> None:
        """Most of these loops go round only a few times, so unrolling one of unknown length would slow it down."""
        hint = ir_module.add_metadata([ir_module.add_metadata(["llvm.loop.unroll.runtime.disable"])])
        hint.operands = hint, *hint.operands  # LLVM wants a loop's hints to start with themselves
        for block in (block for function in ir_module.functions for block in function.blocks):
            if block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", hint)
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _Translation(_Whole):
    """An inner function as LLVM's instructions, neither optimised nor made into machine code."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # a large function compiles faster, and runs as fast, by itself
        super().add_ir_module(ir_module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Kernel(registry.CPUDispatcher):
    """A kernel that Ctrl-C can't crash. Calls from other kernels don't pass through ``__call__``.

    Numba runs Python code to build a result, which is where a signal that came during the kernel is handled. It
    doesn't check that code for an exception: a KeyboardInterrupt there ends in a segmentation fault or a SystemError.
    One that is raised while LLVM calls back into Python is lost.
    """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with suppress(_NotCached):
            return signals.call_holding(super().__call__, arguments, keywords)
        package = _package_of(self.py_func)
        with _turn_to_compile(package):
            signals.call_holding(self._compile_or_explain, arguments, keywords)
            if package in _announced:  # and not found in the cache, where another process had just put it
                _rehearsals.pop(package, lambda: None)()
        return self(*arguments, **keywords)

    def _compile_or_explain(self, *arguments: Any, **keywords: Any) -> None:
        try:
            self._compile_for_args(*arguments, **keywords)  # type: ignore[attr-defined]
        except (HtkwrapError, MemoryError):
            raise
        except Exception as error:
            raise _cannot_compile(self.py_func, error) from error

    def compile(self, sig: Any) -> Any:
        """One kernel may compile several others. Ctrl-C takes effect between them."""
        signals.deliver_held()
        compiled = super().compile(sig)
        signals.deliver_held()
        return compiled


@contextmanager
def _turn_to_compile(package: Path) -> Iterator[None]:
    """Wait while another process compiles this package's kernels. Without a lock to be had, go ahead."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError):  # which a timeout is too
            stack.enter_context(FileLock(_cache_folder(package) / "lock", _PATIENCE_SECONDS, fallback_to_soft=False))
        if gc.isenabled():  # looking for garbage among Numba's many objects would slow compiling down
            stack.callback(gc.enable)
            gc.disable()
        stack.callback(setattr, _turn, "taken", False)
        _turn.taken = True
        yield


def _announce(package: Path) -> None:
    """Say once that the wait is for compiling. A worker shares its standard error with the command that started it."""
    if package not in _announced and package.is_relative_to(_PACKAGE):
        clear_bar = "\r\033[K" if os.isatty(2) else ""
        what = _PARTS.get(package.name, "the built-in engine")
        with suppress(OSError):
            os.write(2, f"{clear_bar}Compiling {what} for this machine. This is done only once.\n".encode())
    _announced.add(package)


def _cannot_compile(function: Callable[..., Any], error: Exception) -> HtkwrapError:
    from importlib.metadata import requires, version

    folder = _cache_folder(_package_of(function))
    tested = " ".join(f"'{each}'" for each in requires("htkwrap") or () if each.startswith(("numba", "llvmlite")))
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return HtkwrapError(
        f"Compiling {function.__name__} failed with numba {version('numba')} and llvmlite {version('llvmlite')} "
        f"({cause}). Install the tested releases with: pip install {tested}. If you have those, delete {folder} and "
        "check that its disk has room, or choose another folder with NUMBA_CACHE_DIR."
    )


def _package_of(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@cache
def _cache_folder(package: Path) -> Path:
    folders = [folder for folder in (package, *package.parents) if folder.is_relative_to(_PACKAGE)]
    texts = [path.read_bytes() for folder in folders or [package] for path in sorted(folder.glob("*.py"))]
    sources = hashlib.sha256(b"".join(text for text in texts if _HAS_KERNELS.search(text)))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("htkwrap")
    return Path(root, f"{package.name}-{sources.hexdigest()[:16]}")
