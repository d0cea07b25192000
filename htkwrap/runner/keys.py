"""Job keys: the same for the same content, on any machine and in any process."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Set
from pathlib import PurePath
from typing import Any

import numpy as np

from htkwrap.recipe.base import Section


def digest(*parts: object) -> str:
    """SHA-256, in hexadecimal, of plain values, sequences, sets, mappings, arrays, dataclasses and recipe sections.

    A setting or field left at its default is not hashed, so a new option changes no key. A path is hashed as its name,
    not as the file's content.
    """
    hashed = hashlib.sha256()
    _feed(hashed.update, parts)
    return hashed.hexdigest()


def _feed(update: Callable[[Any], None], value: object) -> None:
    """Every value is tagged with its kind and length, so that no two run together alike."""
    if isinstance(value, str):
        update(f"s{len(value)}:{value}".encode(errors="surrogatepass"))
    elif isinstance(value, tuple | list | range):
        update(b"(%d:" % len(value))
        for item in value:
            _feed(update, item)
    elif isinstance(value, np.generic):
        _feed(update, value.item())
    elif value is None or isinstance(value, int | float):
        update(f"n{value!r};".encode())
    elif isinstance(value, bytes):
        update(b"b%d:" % len(value))
        update(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        update(f"a{value.dtype.str}{value.shape}".encode())
        update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif isinstance(value, Mapping):
        update(b"m")
        _feed(update, sorted(digest(*item) for item in value.items()))
    elif isinstance(value, Set):
        update(b"e")
        _feed(update, sorted(map(digest, value)))
    elif isinstance(value, PurePath):
        _feed(update, value.as_posix())
    elif isinstance(value, Section):
        defaults = {name: f.get_default(call_default_factory=True) for name, f in type(value).model_fields.items()}
        _feed(update, {name: setting for name, setting in value if setting != defaults[name]})
    elif dataclasses.is_dataclass(value):
        update(b"d")
        _feed(
            update,
            [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value) if _is_set(value, field)],
        )
    else:
        raise TypeError(f"A job key can't be made from a {type(value).__name__}.")


def _is_set(value: object, field: dataclasses.Field) -> bool:
    found = getattr(value, field.name)
    return type(found) is not type(field.default) or found != field.default
