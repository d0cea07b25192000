"""Feature files: HTK's, NumPy's, MATLAB's and CSV, each holding one row a frame."""

import re
import struct
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_columns import FrameTable, Role, find_roles
from htkwrap.formats.feature_csv import read_frames_csv
from htkwrap.formats.feature_rows import FeatureFile, even_frames, needed_rate
from htkwrap.formats.labels import HTK_TICKS
from htkwrap.formats.layouts import refuse_other_layouts
from htkwrap.formats.text import listed, replacing

MAX_BYTES = 1 << 31
MAX_DIMENSIONS = 8191
"""The most features a frame that an HTK header can state."""
MAX_MAGNITUDE = 1e15
"""Squares of larger values, summed over a corpus, would overflow HTK's single precision."""

_KINDS = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
_COMPRESSED, _CHECKSUM, _VQ = 0o2000, 0o10000, 0o40000
_QUALIFIERS = {"E": 0o100, "0": 0o20000, "D": 0o400, "A": 0o1000, "T": 0o100000, "N": 0o200, "Z": 0o4000}
_HEADER = "iihH"
_CHECKSUM_MODULUS = 36897


def read_features(
    path: Path, frame_rate: float | None = None, features: Collection[str] | None = None
) -> tuple[NDArray[np.float32], float, tuple[str, ...]]:
    """The (frames, dimensions) array, finite and not empty, the frames a second, and any names of the columns.

    HTK files and tables with time stamps state their own rate; the others need ``frame_rate``. The columns named in
    ``features`` are kept whatever they look like.
    """
    found = open_features(path, frame_rate)
    if isinstance(found, FrameTable):
        found = table_features(found, find_roles([found], features), frame_rate)
    return found.frames, found.frame_rate, found.names


def open_features(path: Path, frame_rate: float | None) -> FeatureFile | FrameTable:
    """A file's features or, for text, the table that holds them among other columns.

    The suffix gives the format: .npy, .npz, .mat, .csv, .tsv or .txt, and HTK's for any other.
    """
    suffix = path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise HtkwrapError(f"{path}: has {size:,} bytes; the limit for a feature file is {MAX_BYTES:,}.")
        if suffix in (".csv", ".tsv", ".txt"):
            return read_frames_csv(path)
        if reader := {".npy": _read_npy, ".npz": _read_npz, ".mat": _read_mat}.get(suffix):
            return _array_features(reader(path), path, frame_rate)
        frames, rate, kind = _read_htk(path)
    except OSError as error:
        raise HtkwrapError(f"{path}: can't be read: {error.strerror or error}.") from None
    return FeatureFile(_checked(frames, path), rate, kind=kind)


def table_features(table: FrameTable, roles: Mapping[str, Role], frame_rate: float | None) -> FeatureFile:
    found = even_frames(table, roles, frame_rate)
    return replace(found, frames=_checked(found.frames, table.path, found.names))


def _array_features(array: NDArray, path: Path, frame_rate: float | None) -> FeatureFile:
    """Axes of one, such as an encoder's batch, are dropped. (frames, points, 2 or 3) are a tracker's landmarks."""
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    if not (array.ndim == 3 and array.shape[2] in (2, 3) and array.dtype.kind in "fiu" and array.size):
        return FeatureFile(_checked(array, path), needed_rate(path, frame_rate))
    names = tuple(f"{axis}_{point}" for point in range(array.shape[1]) for axis in "xyz"[: array.shape[2]])
    table = FrameTable(path, np.array(array, np.float64).reshape(len(array), -1), names)
    return replace(table_features(table, dict.fromkeys(names, "feature"), frame_rate), names=())


def write_htk(path: Path, frames: NDArray, frame_rate: float) -> None:
    """Write (frames, dimensions) as an uncompressed USER file, atomically."""
    with replacing(path) as partial:
        partial.write_bytes(htk_bytes(frames, frame_rate))


def htk_bytes(frames: NDArray, frame_rate: float) -> bytes:
    count, dimensions = frames.shape
    if dimensions > MAX_DIMENSIONS:
        raise HtkwrapError(f"An HTK file holds at most {MAX_DIMENSIONS} features a frame, not {dimensions}.")
    header = struct.pack(f">{_HEADER}", count, round(HTK_TICKS / frame_rate), 4 * dimensions, _KINDS.index("USER"))
    return header + frames.astype(">f4").tobytes()


def _checked(frames: NDArray, path: Path, names: tuple[str, ...] = ()) -> NDArray[np.float32]:
    if not frames.size:
        raise HtkwrapError(f"{path}: has no features (shape {frames.shape}). Write it again or remove the utterance.")
    if frames.dtype.kind not in "fiu" or frames.ndim not in (1, 2):
        raise HtkwrapError(
            f"{path}: holds {frames.dtype} of shape {frames.shape}, but should hold real numbers, one row a frame. "
            "Pictures of the mouth belong in corpus.crops."
        )
    frames = frames.reshape(len(frames), -1)
    if frames.shape[1] > MAX_DIMENSIONS:
        raise HtkwrapError(f"{path}: has {frames.shape[1]:,} features a frame; the limit is {MAX_DIMENSIONS:,}.")
    with np.errstate(over="ignore", invalid="ignore"):
        single = np.array(frames, np.float32, order="C")
        if not np.abs(single).max() <= MAX_MAGNITUDE:
            frame, column = np.argwhere(~(np.abs(single) <= MAX_MAGNITUDE))[0]
            value = "NaN or empty" if np.isnan(single[frame, column]) else f"{frames[frame, column]:.3g}"
            raise HtkwrapError(
                f"{path}: frame {frame + 1}, column {names[column] if names else column + 1} is {value}. "
                f"Features must be finite numbers under {MAX_MAGNITUDE:.0e}: mend the file or remove the utterance."
            )
    return single


def is_htk_file(path: Path) -> bool:
    """Whether a file has the header and the size of HTK's features, whatever its suffix."""
    if not path.is_file() or (size := path.stat().st_size) <= 12:
        return False
    with path.open("rb") as file:
        header = file.read(12)
    kinds = (struct.unpack(order + _HEADER, header)[3] for order in "><" if _stated_size(header, order) == size)
    return any(0 < kind & 0o77 < len(_KINDS) for kind in kinds)


def _read_htk(path: Path) -> tuple[NDArray, float, str]:
    data = path.read_bytes()
    if len(data) < 12 or len(data) not in (_stated_size(data, order) for order in "><"):
        refuse_other_layouts(path, data)
    if len(data) < 12:
        raise HtkwrapError(f"{path}: has only {len(data)} bytes, too few for an HTK header. Write it again.")
    # HTK writes big-endian files unless told otherwise; other programs often don't.
    order = next((order for order in "><" if _stated_size(data, order) == len(data)), ">")
    count, period, frame_bytes, kind = struct.unpack_from(order + _HEADER, data)
    if data[:200].isascii() and b"\0" not in data[:200]:
        raise HtkwrapError(
            f"{path}: is not an HTK feature file, but text. A table needs the suffix .csv, .tsv or .txt."
        )
    value_bytes = 2 if kind & _COMPRESSED else 4
    if kind & 0o77 >= len(_KINDS) or min(count, frame_bytes) < 0 or period <= 0 or not frame_bytes:
        raise HtkwrapError(
            f"{path}: is not an HTK feature file: its header gives {count % 2**32:,} frames of {frame_bytes} bytes, "
            f"period {period} and kind {kind}. Other formats need the suffix .npy, .npz, .mat or .csv."
        )
    name = _KINDS[kind & 0o77] + ("_V" if kind & _VQ else "")
    if name in ("WAVEFORM", "IREFC", "DISCRETE") or kind & _VQ:
        raise HtkwrapError(f"{path}: HTK's {name} files are not supported. Convert it to plain features with HCopy.")
    if _stated_size(data, order) != len(data) or frame_bytes % value_bytes or (kind & _COMPRESSED and count < 4):
        raise HtkwrapError(
            f"{path}: its header claims {count:,} frames of {frame_bytes} bytes, but {len(data) - 12:,} bytes "
            "follow. The file is truncated or damaged: write it again."
        )
    if kind & _CHECKSUM:
        words = np.frombuffer(data, f"{order}u2", offset=12)
        if _checksum(words[:-1]) != words[-1]:
            raise HtkwrapError(f"{path}: its checksum doesn't match, so the file is damaged. Write it again.")
    width = frame_bytes // value_bytes
    if kind & _COMPRESSED:
        scale, offset = np.frombuffer(data, f"{order}f4", 2 * width, 12).reshape(2, width)
        stored = np.frombuffer(data, f"{order}i2", (count - 4) * width, 12 + 8 * width).reshape(-1, width)
        with np.errstate(all="ignore"):
            frames = (stored + offset) / scale
    else:
        frames = np.frombuffer(data, f"{order}f4", count * width, 12).reshape(-1, width)
    # 166667 ticks stand for exactly 60 frames a second.
    rate = round(HTK_TICKS / period, 2)
    name += "".join(f"_{letter}" for letter, bit in _QUALIFIERS.items() if kind & bit)
    return frames, rate if rate and abs(HTK_TICKS / rate - period) < 1 else HTK_TICKS / period, name


def _stated_size(data: bytes, order: str) -> int:
    count, _, frame_bytes, kind = struct.unpack_from(order + _HEADER, data)
    return 12 + count * frame_bytes + (2 if kind & _CHECKSUM else 0)


def _checksum(words: NDArray) -> int:
    """The 16-bit words as one big number, modulo HTK's constant."""
    return int.from_bytes(words.astype(">u2").tobytes()) % _CHECKSUM_MODULUS


def _read_npy(path: Path) -> NDArray:
    try:
        # Mapping the file checks the header against its size before any memory is taken.
        return np.lib.format.open_memmap(path, "r")
    except Exception as error:  # The header's parser raises many kinds.
        _refuse_pickles(path, error)
        raise HtkwrapError(
            f"{path}: is not a whole .npy file of numbers ({error}). Write it with numpy.save."
        ) from None


def _read_npz(path: Path) -> NDArray:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename.removesuffix(".npy"): member.file_size for member in archive.infolist()}
        if sum(sizes.values()) > MAX_BYTES:
            raise HtkwrapError(f"{path}: holds more than the limit for a feature file, {MAX_BYTES:,} bytes.")
        with np.load(path, allow_pickle=False) as arrays:
            names = ["features"] if "features" in sizes else [name for name in sizes if arrays[name].ndim > 1]
            if len(names := names or list(sizes)) != 1:
                raise HtkwrapError(f"{path}: should hold one array, or one named features, but holds {listed(names)}.")
            return np.asarray(arrays[names[0]][...])
    except (HtkwrapError, OSError):
        raise
    except Exception as error:  # NumPy and zipfile raise many kinds on a damaged file.
        _refuse_pickles(path, error)
        raise HtkwrapError(
            f"{path}: is not a whole .npz file of numbers ({error}). Write it with numpy.savez."
        ) from None


def _refuse_pickles(path: Path, error: Exception) -> None:
    """Say what a file that NumPy would not load is, if that is known."""
    if re.search("Python objects|Object arrays", str(error)):
        raise HtkwrapError(
            f"{path}: holds pickled Python objects, and loading those can run code. Save one array of numbers, with "
            "NaN for a frame that has no landmarks."
        ) from None
    with path.open("rb") as file:
        if not (opening := file.read(200)).startswith(b"\x93NUMPY" if path.suffix.lower() == ".npy" else b"PK"):
            refuse_other_layouts(path, opening)


def _read_mat(path: Path) -> NDArray:
    from scipy.io import loadmat, whosmat

    try:
        numeric = ("double", "single", "int", "uint")
        arrays = {n: shape for n, shape, kind in whosmat(path) if kind.startswith(numeric)}
        matrices = [name for name, shape in arrays.items() if min(shape) > 1]
        matrices = matrices or [name for name, shape in arrays.items() if max(shape) > 1]
        names = ["features"] if "features" in arrays else matrices
        if len(names) != 1:
            found = ", ".join(names) or "none"
            raise HtkwrapError(f"{path}: should hold one matrix, or one named features, but holds {found}.")
        if 8 * np.prod(arrays[names[0]], dtype=float) > MAX_BYTES:
            raise HtkwrapError(f"{path}: holds more than the limit for a feature file, {MAX_BYTES:,} bytes.")
        return np.asarray(loadmat(path, variable_names=names)[names[0]])
    except HtkwrapError:
        raise
    except NotImplementedError:
        raise HtkwrapError(f"{path}: MATLAB's v7.3 files are not supported. Save it with -v7.") from None
    except Exception as error:  # SciPy raises many kinds on a damaged file.
        raise HtkwrapError(f"{path}: is not a whole MATLAB file ({error}). Save it again with -v7.") from None
