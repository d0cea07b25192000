"""One container for everything that htkwrap stores in binary: a zip of JSON and plain arrays, never pickle."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import replacing

MAX_ARCHIVE_BYTES = 2 << 30
_HEADER = "htkwrap.json"
_PLAIN_KINDS = "biuf"  # booleans, integers and floats
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError)

Arrays = dict[str, NDArray[Any]]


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


def read_archive(source: Path | IO[bytes], kind: str, version: int) -> tuple[Any, Arrays]:
    """What ``write_archive`` stored, if it has this ``kind`` and ``version``. The arrays are writable."""
    name = source if isinstance(source, Path) else getattr(source, "name", "The archive")
    try:
        with zipfile.ZipFile(source) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_ARCHIVE_BYTES:
                raise HtkwrapError(f"{name}: unpacks to {size:,} bytes; the limit is {MAX_ARCHIVE_BYTES:,}.")
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise HtkwrapError(f"{name}: is an htkwrap {header['kind']} file, not the {kind} file expected.")
            if header["version"] != version:
                remedy = "Upgrade htkwrap" if header["version"] > version else "Make the file again"
                raise HtkwrapError(
                    f"{name}: has {kind} format {header['version']}; this htkwrap reads format {version}. {remedy}."
                )
            arrays = {
                key: _array(archive.read(str(number)), **layout)
                for number, (key, layout) in enumerate(dict(header["arrays"]).items())
            }
            return header["data"], arrays
    except OSError as error:
        raise HtkwrapError(f"{name}: can't be read: {error.strerror or error}.") from None
    except _DAMAGE:
        raise HtkwrapError(f"{name}: is damaged, or is not an htkwrap {kind} file. Copy or make it again.") from None


def _array(content: bytes, dtype: str, shape: list[int]) -> NDArray[Any]:
    stored = np.dtype(dtype)
    if stored.kind not in _PLAIN_KINDS or math.prod(shape) * stored.itemsize != len(content):
        raise ValueError("not a plain array of the stated size")
    return np.frombuffer(content, stored).reshape(shape).astype(stored.newbyteorder("="))
