"""Labelled frames: ``.pts`` or ``.ljson`` files beside images. In memory, points are zero-based x, y."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import IMAGE_SUFFIXES, as_bytes, read_image
from htkwrap.formats.text import read_text

MAX_POINTS = 1000
MIN_FACE_PIXELS = 12
_MAX_BYTES = 1 << 22
_LANDMARK_SUFFIXES = (".pts", ".ljson")

Points = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    """picture: (height, width) brightness. points: (points, 2)."""

    path: Path
    picture: NDArray[np.uint8]
    points: Points


def labelled_files(folder: Path) -> list[tuple[Path, Path]]:
    """Each landmark file of a folder with its image, by name."""
    remedy = "`htkwrap landmarks` makes labelled frames from videos."
    if not folder.is_dir():
        raise HtkwrapError(f"{folder}: is not a folder. {remedy}")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    images = {path.stem: path for suffix in IMAGE_SUFFIXES[::-1] for path in files if path.suffix.lower() == suffix}
    pairs: dict[str, tuple[Path, Path]] = {}
    for path in files:
        if path.suffix.lower() in _LANDMARK_SUFFIXES:
            if path.stem not in images:
                raise HtkwrapError(f"{path}: has no image beside it, such as {path.stem}.png. Add one or remove it.")
            if path.stem in pairs:
                raise HtkwrapError(f"{path}: labels the same image as {pairs[path.stem][0].name}. Remove one of them.")
            pairs[path.stem] = path, images[path.stem]
    if not pairs:
        raise HtkwrapError(f"{folder}: has no .pts or .ljson files. {remedy}")
    return list(pairs.values())


def read_labelled_frames(files: Sequence[tuple[Path, Path]]) -> list[LabelledFrame]:
    """The frames of ``labelled_files``, which must have the same number of points, lying on their images."""
    frames = [LabelledFrame(path, _read_picture(image), read_points(path)) for path, image in files]
    usual = Counter(len(frame.points) for frame in frames).most_common(1)[0][0]
    for frame in frames:
        if len(frame.points) != usual:
            raise HtkwrapError(
                f"{frame.path}: has {len(frame.points)} points, but the other files have {usual}. "
                "Label it again or remove it."
            )
        height, width = frame.picture.shape
        if (np.abs(frame.points / (width, height) - 0.5) > 0.6).any():
            raise HtkwrapError(
                f"{frame.path}: has points well outside its {width}x{height} image. Label it again or remove it."
            )
    return frames


def read_points(path: Path) -> Points:
    """(points, 2). A ``.pts`` file holds one-based x, y; an ``.ljson`` file holds zero-based y, x."""
    text = read_text(path, _MAX_BYTES)
    points = _parse_pts(path, text) if path.suffix.lower() == ".pts" else _parse_ljson(path, text)
    if not 3 <= len(points) <= MAX_POINTS:
        raise HtkwrapError(f"{path}: has {len(points)} points; a mesh needs from 3 to {MAX_POINTS}.")
    if len(unset := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        raise HtkwrapError(f"{path}: point {unset[0] + 1} has no position. Place every point, or remove the file.")
    if np.ptp(points, axis=0).max() < MIN_FACE_PIXELS or np.linalg.matrix_rank(points - points[0], tol=0.5) < 2:
        raise HtkwrapError(
            f"{path}: its points are all at one place or on one line, so they outline no face. "
            "Label it again, in pixels, or remove it."
        )
    return points


def format_pts(points: Points) -> str:
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in points + 1)
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def _parse_pts(path: Path, text: str) -> Points:
    rows: list[tuple[float, float]] = []
    stated = None
    for number, line in enumerate(text.split("\n"), 1):
        content = re.sub(r"(#|//).*|[{}]", "", line).strip()
        if count := re.fullmatch(r"n_points\s*:\s*(\d{1,9})", content, re.IGNORECASE):
            stated = int(count[1])
        elif content and (rows or ":" not in content):
            try:
                x, y = map(float, content.split())
            except ValueError:
                raise HtkwrapError(
                    f"{path}, line {number}: found {content[:40]!r}; expected x and y, as in 141.5 219.25."
                ) from None
            rows.append((x - 1, y - 1))
    if stated not in (None, len(rows)):
        raise HtkwrapError(f"{path}: says n_points: {stated} but lists {len(rows)} points. Label it again.")
    return np.array(rows).reshape(-1, 2)


def _parse_ljson(path: Path, text: str) -> Points:
    try:
        content = json.loads(text)
        if content["version"] == 1:
            rows = [mark["point"] for group in content["groups"] for mark in group["landmarks"]]
        else:
            groups = [content] if content["version"] == 2 else list(content["groups"].values())
            if len(groups) != 1:
                raise HtkwrapError(f"{path}: has {len(groups)} groups of landmarks. Keep only the face's.")
            rows = groups[0]["landmarks"]["points"]
        return np.array([(x, y) for y, x in rows], dtype=float).reshape(-1, 2)
    except json.JSONDecodeError as error:
        raise HtkwrapError(f"{path}, line {error.lineno}: is not valid JSON: {error.msg}.") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise HtkwrapError(f"{path}: is not an LJSON file (version 1, 2 or 3) of 2-D points.") from None


def _read_picture(path: Path) -> NDArray[np.uint8]:
    if (brightness := read_image(path)) is None:
        raise HtkwrapError(f"{path}: can't be read as an image. Save it again as PNG, or remove it.")
    return as_bytes(brightness)
