"""The one serialiser of all that htkwrap stores in binary: a zip of JSON and plain arrays, never pickle."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import IO, Any, Generic, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.layouts import refuse_other_layouts
from htkwrap.formats.text import replacing

MAX_ARCHIVE_BYTES = 2 << 30
_HEADER, _CLASS = "htkwrap.json", "class"
_hints = cache(get_type_hints)
_PLAIN_KINDS = "biuf"  # booleans, integers and floats
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError)

Arrays = dict[str, NDArray[Any]]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Stored(Generic[Value]):
    """A dataclass as a kind of file.

    is_sound: checks a value that was read. Kernels don't check bounds, so sizes and indices must be checked here.
    upgrades: for each earlier version, a function from its data and arrays to this version's data.
    """

    holds: type[Value]
    kind: str
    version: int
    is_sound: Callable[[Value], bool] = lambda value: True
    upgrades: Mapping[int, Callable[[Any, Arrays], Any]] = field(default_factory=dict)

    def write(self, target: Path | IO[bytes], value: Value) -> None:
        write_archive(target, self.kind, self.version, *pack(value))

    def read(self, source: Path | IO[bytes]) -> Value:
        data, arrays, version = read_archive(source, self.kind, self.version, self.upgrades)
        with suppress(*_DAMAGE, LookupError, OverflowError, AttributeError):
            data = data if version == self.version else self.upgrades[version](data, arrays)
            if self.is_sound(value := _unpack(self.holds, data, arrays)):
                return value
        raise HtkwrapError(f"{_title(source)}: is a damaged {self.kind} file. Copy or make it again.")


def pack(value: Any) -> tuple[Any, Arrays]:
    """Nested dataclasses, recipe sections, tuples, arrays and plain values as JSON data, and the arrays it names."""
    arrays: Arrays = {}

    def store(part: Any, name: str) -> Any:
        if is_dataclass(part):
            inner = {each.name: store(getattr(part, each.name), f"{name}/{each.name}") for each in fields(part)}
            return {_CLASS: type(part).__name__, **inner}
        if isinstance(part, tuple):
            return [store(item, f"{name}/{index}") for index, item in enumerate(part)]
        if isinstance(part, np.ndarray):
            arrays[name] = np.stack([part.real, part.imag], axis=-1) if np.iscomplexobj(part) else part
            return name
        return part.model_dump(mode="json") if hasattr(part, "model_dump") else part

    return store(value, ""), arrays


def _unpack(hint: Any, part: Any, arrays: Arrays) -> Any:
    """The inverse of ``pack``, led by type hints. A field that the data lacks keeps its default."""
    if get_origin(hint) in (UnionType, Union):
        choices = {choice.__name__: choice for choice in get_args(hint) if choice is not NoneType}
        if part is None and NoneType in get_args(hint):
            return None
        hint = choices[part[_CLASS]] if len(choices) > 1 else choices.popitem()[1]
    if is_dataclass(hint) and isinstance(hint, type):
        return hint(
            **{name: _unpack(inner, part[name], arrays) for name, inner in _hints(hint).items() if name in part}
        )
    if get_origin(hint) is tuple:
        return tuple(_unpack(get_args(hint)[0], item, arrays) for item in part)
    if hint in (int, float, str, bool):
        return hint(part)
    if hasattr(hint, "model_validate"):
        return hint.model_validate(part)
    last = (get_args(hint) or (None,))[-1]  # NumPy 2.5 gives the scalar type; earlier releases give np.dtype[scalar]
    dtype = (get_args(last) or (last,))[0]
    if dtype is np.complex128:
        return np.ascontiguousarray(arrays[part], np.float64).view(dtype)[..., 0]
    return np.ascontiguousarray(arrays[part], dtype if dtype in np.sctypeDict.values() else None)


def write_archive(
    target: Path | IO[bytes], kind: str, version: int, data: Any, arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Store JSON ``data`` and numeric ``arrays``. A path is replaced atomically; equal input gives equal bytes."""
    if isinstance(target, Path):
        with replacing(target) as partial, partial.open("wb") as file:
            write_archive(file, kind, version, data, arrays)
        return
    contents = {}
    with zipfile.ZipFile(target, "w") as archive:
        for number, (name, array) in enumerate(arrays.items()):
            if array.dtype.kind not in _PLAIN_KINDS:
                raise TypeError(f"array {name!r} holds {array.dtype}, not numbers")
            contents[name] = {"dtype": array.dtype.str, "shape": array.shape}
            archive.writestr(zipfile.ZipInfo(str(number)), array.tobytes())
        header = {"kind": kind, "version": version, "data": data, "arrays": contents}
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))


def read_archive(
    source: Path | IO[bytes], kind: str, version: int, earlier: Collection[int] = ()
) -> tuple[Any, Arrays, int]:
    """The data, writable arrays and version that ``write_archive`` stored, if it is this or an ``earlier`` one."""
    name = _title(source)
    try:
        with zipfile.ZipFile(source) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_ARCHIVE_BYTES:
                raise HtkwrapError(f"{name}: unpacks to {size:,} bytes; the limit is {MAX_ARCHIVE_BYTES:,}.")
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise HtkwrapError(f"{name}: is an htkwrap {header['kind']} file, not the {kind} file expected.")
            if header["version"] not in (version, *earlier):
                remedy = "Upgrade htkwrap" if header["version"] > version else "Make the file again"
                raise HtkwrapError(
                    f"{name}: has {kind} format {header['version']}; this htkwrap reads format {version}. {remedy}."
                )
            arrays = {
                key: _array(archive.read(str(number)), **layout)
                for number, (key, layout) in enumerate(dict(header["arrays"]).items())
            }
            return header["data"], arrays, header["version"]
    except OSError as error:
        raise HtkwrapError(f"{name}: can't be read: {error.strerror or error}.") from None
    except _DAMAGE:
        if isinstance(source, Path):
            with source.open("rb") as file:
                refuse_other_layouts(source, file.read(200), "archive")
        raise HtkwrapError(f"{name}: is damaged, or is not an htkwrap {kind} file. Copy or make it again.") from None


def _title(source: Path | IO[bytes]) -> object:
    return source if isinstance(source, Path) else getattr(source, "name", "The archive")


def _array(content: bytes, dtype: str, shape: list[int]) -> NDArray[Any]:
    stored = np.dtype(dtype)
    if stored.kind not in _PLAIN_KINDS or math.prod(shape) * stored.itemsize != len(content):
        raise ValueError("not a plain array of the stated size")
    return np.frombuffer(content, stored).reshape(shape).astype(stored.newbyteorder("="))
