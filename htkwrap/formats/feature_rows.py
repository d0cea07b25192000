"""From a tracker's rows to evenly spaced frames: time stamps are honoured, and failed frames are bridged."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_columns import LEAST_ROWS, FrameTable, Role

# How much of a clip may be bridged. Tracked video has the same limits by default.
MAX_GAP_SECONDS = 0.3
MAX_LOST_FRACTION = 0.25
_UNITS = {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "ns": 1e-9, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0}
_SAME_RATE = 0.002
Floats = NDArray[np.float64]


class NoFrameRate(HtkwrapError):
    """A file that states no frame rate, where none was given."""


class TooManyLost(HtkwrapError):
    """A file whose gaps are too long or too many to bridge. A corpus leaves it out, for this ``reason``."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}."


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """frames: (frames, dimensions), evenly spaced. names: of the columns, if the file has a header or lost any.

    left_out: the columns that are no features, each with its role.
    failed, missing, repeated: how many rows the tracker failed on, frames have no row, and rows copy the one before.
    resampled: whether the time stamps gave other times than ``frame_rate`` does.
    kind: the parameter kind of an HTK file, such as ``MFCC_0``.
    """

    frames: NDArray
    frame_rate: float
    names: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    failed: int = 0
    missing: int = 0
    repeated: int = 0
    resampled: bool = False
    kind: str = ""


def needed_rate(path: Path, frame_rate: float | None) -> float:
    if frame_rate is None:
        raise NoFrameRate(f"{path}: this file states no frame rate. Set corpus.frame_rate in the recipe.")
    return frame_rate


def even_frames(table: FrameTable, roles: Mapping[str, Role], frame_rate: float | None) -> FeatureFile:
    """The table's features at ``frame_rate``, or else at the rate of its time stamps, from its first row on."""
    left_out = (*(f"{name} ({role})" for name, role in roles.items() if role != "feature"), *table.text)
    columns = dict(zip(table.labels, table.values.T, strict=True))
    names = tuple(name for name in columns if roles[name] == "feature")
    if not names:
        raise HtkwrapError(f"{table.path}: has no features, but only the columns {', '.join(left_out)}.")
    values = np.column_stack([columns[name] for name in names])
    good = _good_rows(values, columns, roles, bool(table.names))
    # A clock that stands still, as OpenFace's does for a folder of pictures, says nothing.
    timers = [
        name for role in ("clock", "counter") for name in columns if roles[name] == role and np.ptp(columns[name])
    ]
    points = next((columns[name] for name in columns if roles[name] == "point" and np.ptp(columns[name])), None)
    numbers = np.arange(len(values)) if points is None else np.cumsum(points == points[0])
    stamps = columns[timers[0]] if timers else numbers.astype(float)
    if not (np.isfinite(stamps).all() and (np.diff(stamps) >= 0).all()):
        raise HtkwrapError(
            f"{table.path}: the column {timers[0]} goes back or has a gap. Give one clip a file, in order."
        )
    if points is not None:
        values, names, good, stamps = _row_a_frame(table.path, values, names, good, stamps, points)
    copies = np.append(False, (values[1:] == values[:-1]).all(axis=1) & good[1:])
    for timer in timers if points is None else ():
        if (twice := np.append(False, np.diff(columns[timer]) == 0) & ~copies & good).any() and np.ptp(columns[timer]):
            raise HtkwrapError(
                f"{table.path}: has several rows where {timer} is {columns[timer][twice][0]:g}, as if it had a row for "
                "each landmark or face. Give it one row a frame."
            )
    fresh = np.append(True, np.diff(stamps) > 0)
    values, good, stamps = values[fresh], good[fresh], stamps[fresh] - stamps[0]
    unit = _unit(timers[0], stamps) if timers and roles[timers[0]] == "clock" else None
    seconds, period = _seconds(stamps, unit, table.path, frame_rate)
    rate = frame_rate or round(1 / period, 2) or 1 / period
    if abs(period * rate - 1) < _SAME_RATE:
        seconds, period = seconds / (period * rate), 1 / rate
    missing = max(round(seconds[-1] / period) + 1 - len(seconds), 0)
    _check_gaps(table.path, seconds, good, period, missing)
    ticks = np.arange(round(seconds[-1] * rate) + 1) / rate
    resampled = not np.allclose(seconds * rate, np.round(seconds * rate), atol=0.01) or abs(period * rate - 1) > 0.01
    if resampled or missing or not good.all():
        values = np.column_stack([np.interp(ticks, seconds[good], column) for column in values[good].T])
    found = FeatureFile(values, rate, names, left_out, int((~good).sum()), missing, int(copies.sum()), resampled)
    return found if table.names or len(names) != len(columns) else replace(found, names=())


def _good_rows(
    values: Floats, columns: Mapping[str, Floats], roles: Mapping[str, Role], named: bool
) -> NDArray[np.bool_]:
    """Trackers mark a failure by a flag, by a row with no numbers, or by 0 or -1 far from any real value."""
    good = np.ones(len(values), bool)
    if named:
        good &= ~np.isnan(values).all(axis=1)
    for name, column in columns.items():
        if roles[name] in ("success", "confidence"):
            good &= column > 0
        elif roles[name] == "failure":
            good &= column == 0
    blank = (values == 0).all(axis=1) | (values == -1).all(axis=1)
    if blank.any() and values.shape[1] > 1 and len(real := values[good & ~blank]) >= LEAST_ROWS:
        with np.errstate(all="ignore"):
            good &= ~(blank & (abs(real.mean(axis=0)) > 4 * real.std(axis=0)).any())
    return good


def _row_a_frame(
    path: Path, values: Floats, names: tuple[str, ...], good: NDArray[np.bool_], stamps: Floats, points: Floats
) -> tuple[Floats, tuple[str, ...], NDArray[np.bool_], Floats]:
    """A table with a row for each landmark of each frame, with those rows side by side."""
    frames, kinds = np.unique(stamps), np.unique(points)
    order = np.lexsort((points, stamps))
    if len(points) != len(frames) * len(kinds) or (points[order].reshape(len(frames), -1) != kinds).any():
        raise HtkwrapError(f"{path}: has a row for each landmark, but not every frame has each landmark once. Mend it.")
    wide = tuple(f"{name}_{point:g}" for point in kinds for name in names)
    return values[order].reshape(len(frames), -1), wide, ~np.isin(frames, stamps[~good]), frames


def _unit(heading: str, stamps: Floats) -> float | None:
    """Seconds in a clock's unit: the one in its heading, or else the one that gives from 2 to 1000 frames a second."""
    if stated := _UNITS.get(re.findall("[a-z]+", f"clock {heading}")[-1]):
        return stated
    step = np.median(np.diff(stamps))
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if step != 1 and 0.00099 < step * unit <= 0.5), None)


def _seconds(stamps: Floats, unit: float | None, path: Path, frame_rate: float | None) -> tuple[Floats, float]:
    """Each row's time, and the usual time between rows. Stamps that were only rounded become exactly even."""
    steps = np.diff(stamps)
    typical = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1
    step = steps[abs(steps / typical - 1) < 0.55].mean() if len(steps) else 1
    counts = np.append(0, np.cumsum(np.maximum(np.round(steps / step), 1)))
    if unit is None:
        period = 1 / needed_rate(path, frame_rate)
        return counts * period, period
    period = stamps[-1] * unit / counts[-1]
    if frame_rate and abs(stamps * unit * frame_rate - counts).max() < 0.35:
        period = 1 / frame_rate
    return counts * period if abs(stamps * unit / period - counts).max() < 0.35 else stamps * unit, period


def _check_gaps(path: Path, seconds: Floats, good: NDArray[np.bool_], period: float, missing: int) -> None:
    """At either end of a clip, the nearest good frame may be held for twice as long as a gap within it."""
    if not 1e-4 <= period <= 1 and len(seconds) > 1:
        raise HtkwrapError(f"{path}: its rows are {period:g} s apart. Check the unit in its time stamps' heading.")
    bounds = np.concatenate([[-period], seconds[good], [seconds[-1] + period]])
    gaps, allowed = np.diff(bounds) - period, np.full(len(bounds) - 1, MAX_GAP_SECONDS)
    allowed[[0, -1]] *= 2
    worst, bad, total = int((gaps - allowed).argmax()), int((~good).sum()) + missing, len(seconds) + missing
    if bad and gaps[worst] > allowed[worst] + 0.1 * period:
        start = bounds[worst] + period
        raise TooManyLost(
            path,
            f"frames are failed or missing from {start:.2f} s to {start + gaps[worst]:.2f} s, and at most "
            f"{allowed[worst]:g} s is bridged there",
        )
    if bad > MAX_LOST_FRACTION * total:
        raise TooManyLost(
            path, f"{bad} of {total} frames are failed or missing; at most {MAX_LOST_FRACTION:.0%} are bridged"
        )
