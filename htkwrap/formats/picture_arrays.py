"""A clip's pictures as an array in a .npy, .npz or .mat file."""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.frame_folders import VideoError
from htkwrap.formats.text import listed

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
MAX_BYTES = 1 << 31
MIN_SIDE = 5
"""A shorter axis of a picture would be taken for its colours."""
_MAX_VALUE = 1e15
_USUAL_NAMES = ("data", "video", "vid", "frames")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

Pictures = NDArray[Any] | Sequence[NDArray[Any]]
"""One array with its frames on the first or the last axis, or a list of frames, whose sizes may differ."""


class NoPictures(VideoError):
    """An array that has too few axes to hold pictures. It may hold features."""


def read_pictures(path: Path) -> Pictures:
    """Raises VideoError."""
    read = {".npy": _read_npy, ".npz": _read_npz, ".mat": _read_mat}[path.suffix.lower()]
    try:
        _check_size(path, path.stat().st_size)
        return checked_pictures(read(path), path)
    except VideoError:
        raise
    except NotImplementedError:
        raise VideoError(path, "is a MATLAB v7.3 file, which is not supported. Save it with -v7") from None
    except Exception as error:  # NumPy and SciPy raise many kinds on a damaged file.
        if isinstance(error, OSError) and error.strerror:
            raise VideoError(path, f"can't be read: {error.strerror}") from None
        if re.search("pickle|Python objects", str(error)):
            raise VideoError(path, "holds pickled objects, which could run code. Save plain arrays") from None
        raise VideoError(path, f"is not a whole {path.suffix} file ({error})") from None


def checked_pictures(pictures: Pictures, path: Path) -> Pictures:
    """Axes of length one are dropped, such as a batch's or a grey picture's one channel."""
    if isinstance(pictures, np.ndarray):
        pictures = pictures.squeeze()
        if pictures.ndim < 3:
            raise NoPictures(
                path,
                f"holds an array of shape {pictures.shape}, not (frames, height, width). "
                "If its rows are features, give it as corpus.features",
            )
        if pictures.ndim == 3 and pictures.shape[2] in (2, 3):
            raise NoPictures(
                path, f"holds an array of shape {pictures.shape}, which seems to be landmarks or one colour picture"
            )
        if pictures.ndim == 4 and pictures.shape[0] == 3 and min(pictures.shape[1:]) > 3:  # PyTorch's order
            return list(np.moveaxis(pictures, 0, -1))
    return pictures


def frames_seem_last(array: NDArray[Any]) -> bool | None:
    """Whether the frames lie along the last axis and not the first, or None if the array doesn't show it.

    Pictures of one mouth differ far less from each other than their rows or their columns do.
    """
    first, *middle, last = array.shape
    if array.ndim != 3:
        return None if array.ndim != 4 else middle[1] < MIN_SIDE
    if min(first, last) < MIN_SIDE <= max(first, last):
        return last < MIN_SIDE
    if first != last and middle[0] in (first, last):  # square pictures
        return first == middle[0]
    if array.dtype.kind not in "buif" or not array.size:
        return None
    sample = np.asarray(array[tuple(slice(None, None, -(-side // 32)) for side in array.shape)], np.float64)
    with np.errstate(all="ignore"):
        along_first, along_last = sample.var(axis=0).mean(), sample.var(axis=2).mean()
    return True if 0 < 2 * along_last < along_first else False if 0 < 2 * along_first < along_last else None


def in_order(pictures: Pictures, frames_last: bool) -> Pictures:
    """The pictures with their frames first."""
    return np.moveaxis(pictures, -1, 0) if frames_last and isinstance(pictures, np.ndarray) else pictures


def grey_frames(frames: Iterable[Any], path: Path) -> Iterator[NDArray[np.float32]]:
    """(height, width) brightness of grey or colour pictures, with their channels first or last."""
    for number, frame in enumerate(frames, 1):
        picture = np.asarray(frame).squeeze()
        if picture.dtype.kind not in "buif":
            raise VideoError(path, f"holds {picture.dtype} values, not the real numbers of pictures")
        if picture.ndim == 3 and picture.shape[0] in (3, 4) and picture.shape[2] >= MIN_SIDE:
            picture = np.moveaxis(picture, 0, -1)
        if picture.ndim == 3 and picture.shape[2] in (3, 4):
            picture = picture[..., :3] @ _LUMA
        if picture.ndim != 2 or min(picture.shape) < MIN_SIDE:
            raise VideoError(
                path,
                f"has a frame of shape {np.shape(frame)}, which is not a grey or colour picture of at least "
                f"{MIN_SIDE}x{MIN_SIDE} pixels",
            )
        if not -_MAX_VALUE < float(picture.min()) <= float(picture.max()) < _MAX_VALUE:  # false for a NaN too
            raise VideoError(path, f"has a value in frame {number} that is not a finite number")
        yield np.ascontiguousarray(picture, np.float32)


def _read_npy(path: Path) -> Pictures:
    return np.lib.format.open_memmap(path, "r")  # mapping checks the header against the file's size


def _read_npz(path: Path) -> Pictures:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as members:
        arrays = dict(members)  # each look-up in the file would unpack the array again
    numbered = [re.fullmatch(r"(\D*)(\d+)", name) for name in arrays]
    if len(numbered) > 1 and all(numbered) and len({found[1] for found in numbered if found}) == 1:
        return [arrays[name] for _, name in sorted((int(found[2]), found[0]) for found in numbered if found)]
    return arrays[_the_pictures(path, {name: array.shape for name, array in arrays.items()})]


def _read_mat(path: Path) -> Pictures:
    from scipy.io import loadmat, whosmat

    variables = whosmat(path)
    _check_size(path, sum(math.prod(shape) for _, shape, _ in variables))
    shapes, arrays = {name: shape for name, shape, _ in variables}, loadmat(path)
    if {"vid", "siz"} <= shapes.keys() and len(shapes["vid"]) == 2:  # AVLetters has a column of pixels for each frame
        height, width = map(int, arrays["siz"].ravel()[:2])
        if height * width != len(arrays["vid"]):
            raise VideoError(path, f"has {len(arrays['vid']):,} pixels a frame in vid, but siz says {height}x{width}")
        return list(arrays["vid"].T.reshape(-1, width, height).swapaxes(1, 2))
    lists = {name: (math.prod(shape), 2, 2) for name, shape, kind in variables if kind == "cell"}
    lists |= {name: (arrays[name].size, 2, 2) for name in shapes if "cdata" in (arrays[name].dtype.names or ())}
    found = arrays[name := _the_pictures(path, shapes | lists)]
    return list((found["cdata"] if found.dtype.names else found).ravel()) if name in lists else found


def _the_pictures(path: Path, shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The name of the one array that can hold pictures."""
    names = [name for name, shape in shapes.items() if sum(side > 1 for side in shape) >= 3]
    names = [name for name in names if name in _USUAL_NAMES] or names
    if not names:
        found = listed((f"{name} {shape}" for name, shape in shapes.items()), 4)
        raise NoPictures(path, f"holds no array of pictures, such as (frames, height, width). Its arrays: {found}")
    if len(names) > 1:
        raise VideoError(path, f"holds several arrays of pictures ({listed(names, 4)}). Keep one, or name it data")
    return names[0]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise VideoError(path, f"holds {size:,} bytes or more; the limit for an array of pictures is {MAX_BYTES:,}")
