"""From one clip to its track and its features. Needs only a loaded AAM: no menpo, and no cache."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Features
from htkwrap.formats.frame_folders import ASSUMED_RATE
from htkwrap.formats.video import VideoError, constant_rate, read_frames, ticks
from htkwrap.frontends.aam.features import measure
from htkwrap.frontends.aam.kernels import Floats
from htkwrap.frontends.aam.model import Aam, to_complex
from htkwrap.frontends.aam.tracking import Follower
from htkwrap.recipe.aam import AamSettings

_MIN_FRAME_SIDE = 16
_MIN_FRAME_RATE = 1.0
_HOLE_SECONDS = 0.125  # frames closer than this are a variable rate, which is no fault


@dataclass(frozen=True, eq=False)
class Track:
    """The best fit to each decoded frame, however poor.

    seconds: (frames,) from the first frame. points: (frames, points, 2) zero-based x, y in the upright picture.
    residuals: (frames,), as in ``tracking``. damaged: (frames,), whether the decoder reported damage.
    """

    seconds: NDArray[np.float64]
    points: Floats
    residuals: Floats
    damaged: NDArray[np.bool_]

    @property
    def frame_rate(self) -> float:
        return constant_rate(self.seconds)


@dataclass(frozen=True, eq=False)
class Verdict:
    """good: (frames,), where the face was found. ``missing`` frames have no picture. ``reason`` is empty if usable."""

    good: NDArray[np.bool_]
    missing: int
    longest_gap_seconds: float
    reason: str

    @property
    def lost(self) -> int:
        return int((~self.good).sum())


def track_clip(aam: Aam, clip: Path) -> tuple[Track, Floats]:
    """The track and the (frames, parameters) measurements, in one pass over the file. Raises VideoError."""
    follow = Follower(aam.tracking)
    rows, layout = bytearray(), None  # packed, at a few hundred bytes a frame
    for frame in read_frames(clip):
        picture = frame.grey()
        if min(picture.shape) < _MIN_FRAME_SIDE:
            raise VideoError(clip, f"has frames of {picture.shape[1]}x{picture.shape[0]}, too small to hold a face")
        points, residual = follow(picture)
        stored = points.astype(np.complex64)  # measured as stored, so that a cached track gives the same features
        values = measure(aam, picture, stored.astype(np.complex128))
        layout = layout or np.dtype(f"f8, ({len(points)}, 2)f4, f4, ?, ({len(values)},)f4")
        pairs = stored.view(np.float32).reshape(-1, 2)
        rows += np.array((frame.seconds, pairs, residual, frame.damaged, values), layout).tobytes()
    table = np.frombuffer(rows, layout)
    *columns, measurements = (table[f"f{column}"].copy() for column in range(5))
    return Track(*columns), measurements


def measure_clip(aam: Aam, clip: Path, track: Track) -> Floats:
    """(frames, parameters) measurements along a track that is already known."""
    measurements = np.empty((len(track.seconds), len(aam.features.spread)), np.float32)
    try:
        for row, points, frame in zip(measurements, track.points, read_frames(clip), strict=True):
            row[:] = measure(aam, frame.grey(), to_complex(points))
    except ValueError:
        raise VideoError(clip, "changed while it was being read") from None
    return measurements


def judge(track: Track, settings: AamSettings) -> Verdict:
    """Which frames are lost, and whether the gaps are short and few enough to bridge."""
    good = track.residuals <= settings.lost_residual
    rate, seconds = track.frame_rate, track.seconds
    skipped = np.maximum(np.rint(np.diff(seconds) * rate) - 1, 0)
    missing, holes = int(skipped.sum()), int(skipped[np.diff(seconds) > _HOLE_SECONDS].sum())
    bounds = np.r_[-1 / rate, seconds[good], seconds[-1] + 1 / rate]
    gaps = np.maximum(np.diff(bounds) - 1 / rate, 0)
    allowed = np.full(len(gaps), settings.max_gap_seconds)
    allowed[[0, -1]] *= 2  # clips start and end in silence
    worst = int((gaps - allowed).argmax())
    bad, total = int((~good).sum()) + holes, len(good) + missing
    if rate < _MIN_FRAME_RATE:
        reason = f"has only {rate:g} frames a second"
    elif not good.any():
        reason = (
            f"the speaker's face was not found in any frame (least residual {track.residuals.min():.1f}; "
            f"aam.lost_residual is {settings.lost_residual:g}). If it is there, label a few frames of this clip"
        )
    elif gaps[worst] > allowed[worst] + 0.1 / rate:
        start = bounds[worst] + 1 / rate
        reason = (
            f"the face is lost, hidden or damaged from {start:.2f} s to {start + gaps[worst]:.2f} s; "
            f"aam.max_gap_seconds bridges {allowed[worst]:g} s there"
        )
    elif bad > settings.max_lost_fraction * total:
        reason = (
            f"the face is lost, hidden or damaged in {bad} of {total} frames; "
            f"aam.max_lost_fraction is {settings.max_lost_fraction:g}"
        )
    else:
        reason = ""
    return Verdict(good, missing, float(gaps.max()), reason)


def bridge(track: Track, good: NDArray[np.bool_], values: Floats, frame_rate: float) -> Floats:
    """(frames, ...) values at a constant rate: linear between good frames, and held beyond the first and last."""
    known = values[good]
    at = np.interp(ticks(track.seconds[-1], frame_rate), track.seconds[good], np.arange(len(known))).round(6)
    before = at.astype(int)
    share = (at - before).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    return (1 - share) * known[before] + share * known[np.minimum(before + 1, len(known) - 1)]


def to_features(aam: Aam, track: Track, measurements: Floats, verdict: Verdict, frame_rate: float) -> Features:
    return Features(bridge(track, verdict.good, measurements, frame_rate), frame_rate, len(aam.features.shape_modes))


def retimed(track: Track, clip: Path, folder_rate: float | None) -> Track:
    """A folder's frames carry no times, so its track is made at the assumed rate and then given the user's."""
    return (
        replace(track, seconds=track.seconds * (ASSUMED_RATE / folder_rate)) if folder_rate and clip.is_dir() else track
    )


def clip_features(
    aam: Aam, clip: Path, settings: AamSettings, frame_rate: float | None = None, folder_rate: float | None = None
) -> Features:
    """A clip's features at ``frame_rate``, else the settings' rate, else its own. Raises VideoError if unusable."""
    track, measurements = track_clip(aam, clip)
    track = retimed(track, clip, folder_rate)
    verdict = judge(track, settings)
    if verdict.reason:
        raise VideoError(clip, verdict.reason)
    return to_features(aam, track, measurements, verdict, frame_rate or settings.frame_rate or track.frame_rate)
