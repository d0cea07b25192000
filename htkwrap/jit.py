"""How kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """``numba.njit`` with a cache that works from a read-only installation. Use bare or with options.

    Numba notices a change only in a kernel's own file, so the cache folder is named after the sources
    of the kernel's whole package: an edit to a function that it calls can't leave stale machine code.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        users_choice = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent)  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # no folder is writable: compile in each process
            dispatcher.enable_caching()
        numba.config.CACHE_DIR = users_choice  # type: ignore[attr-defined]
        return cast(Function, dispatcher)

    return compile_lazily if function is None else compile_lazily(function)


@cache
def _cache_folder(package: Path) -> str:
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(package.glob("*.py"))))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("htkwrap")
    return str(Path(root, f"{package.name}-{sources.hexdigest()[:16]}"))
