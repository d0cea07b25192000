"""From one clip of crops, of any kind, to its features."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Features
from htkwrap.formats.frame_folders import VideoError, numbered_frames, read_frame
from htkwrap.formats.picture_arrays import (
    ARRAY_SUFFIXES,
    Pictures,
    checked_pictures,
    frames_seem_last,
    grey_frames,
    in_order,
    read_pictures,
)
from htkwrap.formats.video import constant_rate, estimated_seconds, read_frames
from htkwrap.frontends.crops.features import Floats, measure
from htkwrap.frontends.resampling import resampled
from htkwrap.recipe.aam import CropSettings

MAX_FRAMES, MAX_SECONDS = 100_000, 3600
_MOST_FILLED = 4  # filling the gaps in a clip's time stamps may give it this many times as many frames


@dataclass(frozen=True, eq=False)
class Measured:
    """frames: (frames, columns). times: (frames,) in seconds if the clip is ``timed``, and otherwise in frames."""

    frames: Floats
    times: NDArray[np.float64]
    timed: bool

    def own_rate(self, untimed_rate: float) -> float:
        return constant_rate(self.times) if self.timed else untimed_rate

    def at_rate(self, rate: float, untimed_rate: float) -> Floats:
        """The frames at a constant rate, with any that are missing interpolated."""
        return resampled(self.frames, self.times if self.timed else self.times / untimed_rate, rate)


@dataclass(frozen=True)
class CropReader:
    """``frames_first`` and ``frames_last`` list the suffixes of the array files that have their frames on that axis."""

    settings: CropSettings
    frames_first: tuple[str, ...] = ()
    frames_last: tuple[str, ...] = ()

    def measured(self, clip: Path) -> Measured:
        """Raises VideoError."""
        if clip.is_dir():
            times, files = zip(*numbered_frames(clip), strict=True)
            _check_count(clip, len(files))
            return Measured(measure(grey_frames(map(read_frame, files), clip), self.settings), np.array(times), False)
        if clip.suffix.lower() in ARRAY_SUFFIXES:
            return self.measured_array(read_pictures(clip), clip)
        if estimated_seconds(clip) > MAX_SECONDS:
            raise VideoError(clip, f"lasts more than {MAX_SECONDS:,} s, which is the limit. Cut it into parts")
        seconds: list[float] = []

        def pictures() -> Iterator[NDArray]:
            for frame in read_frames(clip):
                seconds.append(frame.seconds)
                _check_count(clip, max(len(seconds), 2))
                yield frame.grey()

        frames = measure(pictures(), self.settings)
        _check_count(clip, len(frames))
        if seconds[-1] * constant_rate(seconds) > _MOST_FILLED * len(frames):
            raise VideoError(clip, f"has only {len(frames)} frames in {seconds[-1]:.2f} s, so most are missing")
        return Measured(frames, np.array(seconds), True)

    def measured_array(self, pictures: Pictures, clip: Path) -> Measured:
        """``clip`` names the pictures in errors, and its suffix tells how such files are laid out."""
        pictures = checked_pictures(pictures, clip)
        frames = in_order(pictures, isinstance(pictures, np.ndarray) and self._are_last(pictures, clip.suffix.lower()))
        _check_count(clip, len(frames))
        return Measured(measure(grey_frames(frames, clip), self.settings), np.arange(float(len(frames))), False)

    def features(self, measured: Measured, rate: float, untimed_rate: float) -> Features:
        """DCT features get 0 shape columns, not None. That marks them as ordered, so that the first few may be kept."""
        return Features(measured.at_rate(rate, untimed_rate), rate, 0 if self.settings.features == "dct" else None)

    def _are_last(self, array: NDArray, suffix: str) -> bool:
        if self.settings.frame_axis and suffix:
            return self.settings.frame_axis == "last"
        if array.ndim == 3 and suffix in self.frames_first + self.frames_last:
            return suffix in self.frames_last
        seem_last = frames_seem_last(array)
        return suffix == ".mat" if seem_last is None else seem_last


def _check_count(clip: Path, count: int) -> None:
    if count < 2:
        raise VideoError(clip, f"has {count} frame{'s' * (count != 1)}, so it shows no movement")
    if count > MAX_FRAMES:
        raise VideoError(clip, f"has more than {MAX_FRAMES:,} frames, which is the limit. Cut it into parts")
