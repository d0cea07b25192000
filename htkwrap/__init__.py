"""Lip-reading experiments from one YAML recipe, on HTK or on a fast built-in engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from htkwrap.errors import HtkwrapError
from htkwrap.version import __version__

if TYPE_CHECKING:
    from htkwrap.api import (
        Run,
        align,
        build_report,
        check,
        cluster,
        compare,
        features,
        init,
        landmarks,
        load_model,
        load_recipe,
        modes,
        overlay,
        run,
        score,
        status,
        synth,
        train,
        transcribe,
    )

__all__ = [
    "HtkwrapError",
    "Run",
    "__version__",
    "align",
    "build_report",
    "check",
    "cluster",
    "compare",
    "features",
    "init",
    "landmarks",
    "load_model",
    "load_recipe",
    "modes",
    "overlay",
    "run",
    "score",
    "status",
    "synth",
    "train",
    "transcribe",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'htkwrap' has no attribute '{name}'")
    return getattr(import_module("htkwrap.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
