"""How kernels are compiled and cached."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])
_HAS_KERNELS = re.compile(rb"^(from|import) (numba|htkwrap\.jit)\b|^@inner", re.MULTILINE)


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """``numba.njit`` with a cache that works from a read-only installation. Use bare or with options.

    Numba notices a change only in a kernel's own file, so the cache folder is named after the sources of all
    kernels in its package and those above: an edit to one that it calls can't leave stale machine code.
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
    folders = [folder for folder in (package, *package.parents) if folder.is_relative_to(Path(__file__).parent)]
    texts = [path.read_bytes() for folder in folders or [package] for path in sorted(folder.glob("*.py"))]
    sources = hashlib.sha256(b"".join(text for text in texts if _HAS_KERNELS.search(text)))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("htkwrap")
    return str(Path(root, f"{package.name}-{sources.hexdigest()[:16]}"))
