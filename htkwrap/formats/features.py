"""Feature files: HTK's, NumPy's, MATLAB's and CSV, each holding one row a frame."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_csv import read_frames_csv
from htkwrap.formats.labels import HTK_TICKS
from htkwrap.formats.text import replacing

MAX_BYTES = 1 << 31
MAX_DIMENSIONS = 8191
"""The most that an HTK header can state."""
MAX_MAGNITUDE = 1e15
"""Squares of larger values, summed over a corpus, would overflow HTK's single precision."""

_KINDS = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
_COMPRESSED, _CHECKSUM, _VQ = 0o2000, 0o10000, 0o40000
_HEADER = "iihH"
_CHECKSUM_MODULUS = 36897


def read_features(path: Path, frame_rate: float | None = None) -> tuple[NDArray[np.float32], float, tuple[str, ...]]:
    """The (frames, dimensions) array, finite and not empty, the frames a second, and any names of the columns.

    The suffix gives the format: .npy, .mat, .csv, .tsv or .txt, and HTK's for any other. An HTK file states
    its own rate; the others need ``frame_rate``.
    """
    frames: NDArray
    names: tuple[str, ...] = ()
    suffix = path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise HtkwrapError(f"{path}: has {size:,} bytes; the limit for a feature file is {MAX_BYTES:,}.")
        if suffix in (".csv", ".tsv", ".txt"):
            frames, names = read_frames_csv(path)
        elif suffix in (".npy", ".mat"):
            frames = _read_npy(path) if suffix == ".npy" else _read_mat(path)
        else:
            frames, frame_rate = _read_htk(path)
    except OSError as error:
        raise HtkwrapError(f"{path}: can't be read: {error.strerror or error}.") from None
    if frame_rate is None:
        raise HtkwrapError(f"{path}: this format has no frame rate. Set corpus.frame_rate in the recipe.")
    return _checked(frames, path), frame_rate, names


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


def _checked(frames: NDArray, path: Path) -> NDArray[np.float32]:
    if not frames.size:
        raise HtkwrapError(f"{path}: has no features (shape {frames.shape}). Write it again or remove the utterance.")
    if frames.dtype.kind not in "fiu" or frames.ndim not in (1, 2):
        raise HtkwrapError(
            f"{path}: holds {frames.dtype} of shape {frames.shape}, but should hold real numbers, one row a frame."
        )
    frames = frames.reshape(len(frames), -1)
    if frames.shape[1] > MAX_DIMENSIONS:
        raise HtkwrapError(f"{path}: has {frames.shape[1]:,} features a frame; the limit is {MAX_DIMENSIONS:,}.")
    with np.errstate(over="ignore", invalid="ignore"):
        single = np.array(frames, np.float32, order="C")
        if not np.abs(single).max() <= MAX_MAGNITUDE:
            frame, column = np.argwhere(~(np.abs(single) <= MAX_MAGNITUDE))[0]
            value = "NaN" if np.isnan(single[frame, column]) else f"{frames[frame, column]:.3g}"
            raise HtkwrapError(
                f"{path}: frame {frame + 1}, column {column + 1} is {value}. Features must be finite numbers under "
                f"{MAX_MAGNITUDE:.0e}: mend the file or remove the utterance."
            )
    return single


def _read_htk(path: Path) -> tuple[NDArray, float]:
    data = path.read_bytes()
    if len(data) < 12:
        raise HtkwrapError(f"{path}: has only {len(data)} bytes, too few for an HTK header. Write it again.")
    # HTK writes big-endian files unless told otherwise; other programs often don't.
    order = next((order for order in "><" if _stated_size(data, order) == len(data)), ">")
    count, period, frame_bytes, kind = struct.unpack_from(order + _HEADER, data)
    value_bytes = 2 if kind & _COMPRESSED else 4
    if kind & 0o77 >= len(_KINDS) or min(count, frame_bytes) < 0 or period <= 0 or not frame_bytes:
        raise HtkwrapError(
            f"{path}: is not an HTK feature file: its header gives {count % 2**32:,} frames of {frame_bytes} bytes, "
            f"period {period} and kind {kind}. Other formats need the suffix .npy, .mat or .csv."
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
    return frames, rate if rate and abs(HTK_TICKS / rate - period) < 1 else HTK_TICKS / period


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
        raise HtkwrapError(
            f"{path}: is not a whole .npy file of numbers ({error}). Write it with numpy.save."
        ) from None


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
