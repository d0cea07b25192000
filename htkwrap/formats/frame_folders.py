"""A clip as a folder of numbered images, and the reading of one image."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import listed

ASSUMED_RATE = 25.0
"""Frames a second of folders and arrays, which carry no rate, unless the user gives one."""
MAX_FRAME_PIXELS = 8192 * 4320
IMAGE_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".jpg", ".jpeg")
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_ANNOTATIONS = (".json", ".ljson", ".pts", ".txt", ".xml")
_LEAST_PRESENT = 0.5  # of the frames that the numbers span


class VideoError(HtkwrapError):
    """A clip that can't be used. ``reason`` is the message without the path."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.reason}."


def is_frame_folder(path: Path) -> bool:
    """Whether this is one clip: a folder in which most files are numbered images, apart from any annotations."""
    return path.is_dir() and 2 * len(_images(path)) > sum(f.suffix.lower() not in _ANNOTATIONS for f in _files(path))


def files_of(clip: Path) -> list[Path]:
    """The files that a clip is read from: itself, or a folder's numbered images."""
    return _images(clip) if clip.is_dir() else [clip]


def numbered_frames(folder: Path) -> list[tuple[float, Path]]:
    """Each image in order, with its time in frames from the first. A gap in the numbers is a gap in time."""
    series: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for path in _images(folder):
        if found := _NUMBERED.fullmatch(path.stem):
            series[f"{found[1]}N{found[3]}"].append((int(found[2]), path))
    # Depth cameras save a second series beside the pictures.
    series = {name: own for name, own in series.items() if "depth" not in name.lower()} or series
    if not series:
        raise VideoError(folder, "holds no numbered images, such as 001.png")
    if len(series) > 1:
        raise VideoError(folder, f"holds several series of images ({listed(series, 4)}). Give each its own folder")
    frames = sorted(*series.values())
    for (number, path), (following, other) in pairwise(frames):
        if number == following:
            raise VideoError(folder, f"has frame {number} twice, as {path.name} and {other.name}. Remove one")
    steps = sorted(following - number for (number, _), (following, _) in pairwise(frames))
    first, last, step = frames[0][0], frames[-1][0], steps[(len(steps) - 1) // 2] if steps else 1
    if len(frames) < _LEAST_PRESENT * (last - first) / step:
        raise VideoError(folder, f"has only {len(frames)} of the frames from {first} to {last}")
    return [((number - first) / step, path) for number, path in frames]


def read_image(path: Path, colour: bool = False) -> NDArray[Any] | None:
    """(height, width) float32 brightness in the file's own range, or None if it is no image that can be read.

    With ``colour``, a colour image is (height, width, 3) bytes instead.
    """
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG", "BMP", "TIFF", "PPM", "JPEG"]) as image:
            if image.width * image.height > MAX_FRAME_PIXELS:
                return None
            return np.asarray(image.convert("RGB" if colour and image.mode[0] not in "IF" else "F"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def read_frame(path: Path, colour: bool = False) -> NDArray[Any]:
    """``read_image`` for one frame of a folder. Raises VideoError."""
    if (picture := read_image(path, colour)) is None:
        raise VideoError(path.parent, f"has a frame, {path.name}, that is damaged or larger than 8192x4320")
    return picture


def as_bytes(brightness: NDArray[Any]) -> NDArray[np.uint8]:
    """Values above 255, as in a 16-bit image, are scaled down to fit."""
    return np.rint(brightness * (255 / max(255, brightness.max()))).astype(np.uint8)


def _files(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise VideoError(folder, f"can't be read: {error.strerror}") from None


def _images(folder: Path) -> list[Path]:
    """VidTIMIT's JPEG files have a number for a name, and no suffix."""
    return [
        path
        for path in _files(folder)
        if (path.name.isdecimal() or (path.suffix.lower() in IMAGE_SUFFIXES and _NUMBERED.fullmatch(path.stem)))
        and path.is_file()
    ]
