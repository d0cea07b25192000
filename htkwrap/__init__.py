"""Lip-reading experiments from one YAML recipe, on HTK or on a fast built-in engine."""

from htkwrap.errors import HtkwrapError

__version__ = "0.1.0"
__all__ = ["HtkwrapError", "__version__"]
