"""A cache of what front ends are slow to make. Each key is a hash of the inputs and of the code."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import av

from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Stored
from htkwrap.formats.frame_folders import VideoError, files_of
from htkwrap.formats.outputs import file_digest
from htkwrap.runner.keys import digest

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cache:
    """It stores dataclasses, in a folder for each class."""

    folder: Path

    def kept(self, kind: type[Value], key: str, compute: Callable[[], Value]) -> Value:
        value = self.load(kind, key)
        if value is None:
            self.save(value := compute(), key)
        return value

    def load(self, kind: type[Value], key: str) -> Value | None:
        with suppress(HtkwrapError):  # absent or damaged: compute it again
            return Stored(kind, kind.__name__, 1).read(self._path(kind, key))
        return None

    def save(self, value: object, key: str) -> None:
        Stored(type(value), type(value).__name__, 1).write(self._path(type(value), key), value)

    def _path(self, kind: type, key: str) -> Path:
        return self.folder / kind.__name__.strip("_").lower() / key


def clip_digest(clip: Path) -> str:
    """A hash of a file's bytes, or of a folder's frames with their names. Raises VideoError."""
    try:
        return digest([(f.name, file_digest(f)) for f in files_of(clip)]) if clip.is_dir() else file_digest(clip)
    except OSError as error:
        raise VideoError(clip, f"can't be read: {error.strerror}") from None


@cache
def code_digest(*modules: str) -> str:
    """A hash of the decoder's version and of these modules of htkwrap, such as ``formats/video``."""
    package = Path(__file__).parent.parent
    return digest(av.__version__, *(file_digest(package / f"{name}.py") for name in modules))
