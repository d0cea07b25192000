"""From one clip to its track and its features. Needs only a loaded AAM: no menpo, and no cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Features
from htkwrap.formats.frame_folders import ASSUMED_RATE
from htkwrap.formats.video import VideoError, constant_rate, read_frames
from htkwrap.frontends.aam.arrays import Floats, Picture, Shape
from htkwrap.frontends.aam.features import measure
from htkwrap.frontends.aam.model import Aam, to_complex
from htkwrap.frontends.aam.talker import SEVERAL_FACES, talker
from htkwrap.frontends.aam.tracking import SEARCH_RESIDUAL, Follower, without_face
from htkwrap.frontends.resampling import resampled
from htkwrap.recipe.aam import AamSettings

_MIN_FRAME_SIDE = 16
_MIN_FRAME_RATE = 1.0
_LOOK_FRAMES = 100  # another face is looked for once in this many frames
_MOST_FACES = 6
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
    """The talker's track and (frames, parameters) measurements. Raises VideoError.

    The file is read once for each face that the model fits, with the faces that were followed before blanked out.
    """
    followed: list[tuple[Track, Floats]] = []
    starts: list[Shape | None] = [None]
    while starts and len(followed) < _MOST_FACES:
        start, starts = starts[0], []
        followed.append(_follow(aam, clip, start, [track for track, _ in followed], starts.append))
    seen = [int((track.residuals <= SEARCH_RESIDUAL).sum()) for track, _ in followed]
    followed = [each for each, frames in zip(followed, seen, strict=True) if 2 * frames >= max(seen)]
    if len(followed) == 1:
        return followed[0]
    faces = [to_complex(track.points[track.residuals <= SEARCH_RESIDUAL]) for track, _ in followed]
    if (chosen := talker(faces)) is None or _jumps(faces[chosen]):
        raise VideoError(clip, SEVERAL_FACES)
    return followed[chosen]


def _jumps(face: Shape) -> bool:
    """Whether a (frames, points) track leaves one face for another."""
    return bool((np.abs(np.diff(face.mean(axis=1))) > 2 * face[0].std()).any())


def _follow(
    aam: Aam, clip: Path, start: Shape | None, earlier: list[Track], on_other_face: Callable[[Shape], None]
) -> tuple[Track, Floats]:
    follow, next_look = Follower(aam.tracking, start), 0
    rows, layout = bytearray(), None  # packed, at a few hundred bytes a frame
    for index, frame in enumerate(read_frames(clip)):
        picture = frame.grey()
        if min(picture.shape) < _MIN_FRAME_SIDE:
            raise VideoError(clip, f"has frames of {picture.shape[1]}x{picture.shape[0]}, too small to hold a face")
        points, residual = follow(rest := _without_faces(picture, earlier, index))
        if index >= next_look and residual <= SEARCH_RESIDUAL:
            next_look = index + _LOOK_FRAMES
            if (other := follow.other_face(rest, points)) is not None:
                on_other_face(other)
        stored = points.astype(np.complex64)  # measured as stored, so that a cached track gives the same features
        values = measure(aam, picture, stored.astype(np.complex128))
        layout = layout or np.dtype(f"f8, ({len(points)}, 2)f4, f4, ?, ({len(values)},)f4")
        pairs = stored.view(np.float32).reshape(-1, 2)
        rows += np.array((frame.seconds, pairs, residual, frame.damaged, values), layout).tobytes()
    table = np.frombuffer(rows, layout)
    *columns, measurements = (table[f"f{column}"].copy() for column in range(5))
    return Track(*columns), measurements


def _without_faces(picture: Picture, tracks: list[Track], index: int) -> Picture:
    for track in tracks:
        if index < len(track.residuals) and track.residuals[index] <= SEARCH_RESIDUAL:
            picture = without_face(picture, to_complex(track.points[index]))
    return picture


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
    return resampled(values[good], track.seconds[good], frame_rate, track.seconds[-1])


def to_features(aam: Aam, track: Track, measurements: Floats, verdict: Verdict, frame_rate: float) -> Features:
    return Features(bridge(track, verdict.good, measurements, frame_rate), frame_rate, len(aam.features.shape_modes))


def retimed(track: Track, clip: Path, folder_rate: float | None) -> Track:
    """A folder's frames carry no times, so its track is made at the assumed rate and then given the user's."""
    return (
        replace(track, seconds=track.seconds * (ASSUMED_RATE / folder_rate)) if folder_rate and clip.is_dir() else track
    )


def clip_features(aam: Aam, clip: Path, settings: AamSettings, frame_rate: float | None = None) -> Features:
    """A clip's features at ``frame_rate``, else the settings' rate, else its own. Raises VideoError if unusable."""
    return usable_features(aam, clip, *track_clip(aam, clip), settings, frame_rate)


def usable_features(
    aam: Aam,
    clip: Path,
    track: Track,
    measurements: Floats,
    settings: AamSettings,
    frame_rate: float | None,
    folder_rate: float | None = None,
) -> Features:
    """``clip_features`` of a clip that has been tracked."""
    track = retimed(track, clip, folder_rate)
    verdict = judge(track, settings)
    if verdict.reason:
        raise VideoError(clip, verdict.reason)
    return to_features(aam, track, measurements, verdict, frame_rate or settings.frame_rate or track.frame_rate)
