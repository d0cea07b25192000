"""How kernels are compiled, cached and called."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher
from platformdirs import user_cache_dir

from htkwrap import signals

Function = TypeVar("Function", bound=Callable[..., Any])
_HAS_KERNELS = re.compile(rb"^(from|import) (numba|htkwrap\.jit)\b|^@inner", re.MULTILINE)


class _Kernel(CPUDispatcher):
    """A kernel that Ctrl-C can't crash. Calls from other kernels don't pass through ``__call__``.

    Numba runs Python code to build a result, which is where a signal that came during the kernel is handled. It
    doesn't check that code for an exception: a KeyboardInterrupt there ends in a segmentation fault or a SystemError.
    One that is raised while LLVM calls back into Python is lost.
    """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return signals.call_holding(super().__call__, arguments, keywords)

    def compile(self, sig: Any) -> Any:
        """The first call of a kernel may compile dozens. Ctrl-C takes effect between them."""
        signals.deliver_held()
        compiled = super().compile(sig)
        signals.deliver_held()
        return compiled


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """``numba.njit`` with a cache that works from a read-only installation. Use bare or with options.

    Numba notices a change only in a kernel's own file, so the cache folder is named after the sources of all
    kernels in its package and those above: an edit to one that it calls can't leave stale machine code.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        dispatcher.__class__ = _Kernel
        users_choice = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent)  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # no folder is writable: compile in each process
            dispatcher.enable_caching()
        numba.config.CACHE_DIR = users_choice  # type: ignore[attr-defined]
        return cast(Function, dispatcher)

    return compile_lazily if function is None else compile_lazily(function)


@cache
def _cache_folder(package: Path) -> str:
    folders = [folder for folder in (package, *package.parents) if folder.is_relative_to(Path(__file__).parent)]
    texts = [path.read_bytes() for folder in folders or [package] for path in sorted(folder.glob("*.py"))]
    sources = hashlib.sha256(b"".join(text for text in texts if _HAS_KERNELS.search(text)))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("htkwrap")
    return str(Path(root, f"{package.name}-{sources.hexdigest()[:16]}"))
