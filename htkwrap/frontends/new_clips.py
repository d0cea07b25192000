"""The front end of a saved recogniser: it makes the features of its training clips from new ones."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.arrays import checked_array
from htkwrap.corpus.records import Features, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import numbered_frames
from htkwrap.formats.picture_arrays import ARRAY_SUFFIXES, NoPictures
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.crops.clips import CropReader
from htkwrap.frontends.feature_files import read_like
from htkwrap.recipe.aam import AamSettings

MAX_SECONDS = 600
_SAME_RATE = 1e-3

Clip = str | Path | NDArray | list[NDArray] | Utterance
"""A video, a folder of frames, an array file, an utterance, or an array: (frames, columns) features as they were
before the recipe's transforms or, for a model of crops, their pictures."""


@dataclass(frozen=True, eq=False)
class ClipReader:
    """It takes ``columns`` features at ``frame_rate``, and keeps the first ``kept``.

    With an ``aam`` it makes them from video of a whole face, and with ``crops`` from pictures of the mouth.
    """

    frame_rate: float
    columns: int
    column_names: tuple[str, ...] = ()
    kept: int | None = None
    aam: Aam | None = None
    tracking: AamSettings | None = None
    crops: CropReader | None = None

    def frames(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, columns) at the reader's rate. ``frame_rate`` is that of a clip which carries none."""
        measured = self._measure(clip, self.frame_rate if frame_rate is None else frame_rate)
        frames, rate = measured.frames, measured.frame_rate
        if frames.shape[1] != self.columns:
            raise HtkwrapError(
                f"{title(clip)}: has {frames.shape[1]} features a frame, but the model was trained on {self.columns}. "
                "Give it features that were made in the same way."
            )
        if not 0 < len(frames) <= MAX_SECONDS * rate:
            raise HtkwrapError(
                f"{title(clip)}: has {len(frames):,} frames at {rate:g} a second; the limit is {MAX_SECONDS} s. "
                "Check the rate, or cut it into sentences."
            )
        if abs(rate / self.frame_rate - 1) > _SAME_RATE:
            from htkwrap.formats.video import ticks

            at = ticks((len(frames) - 1) / rate, self.frame_rate) * rate
            frames = np.column_stack([np.interp(at, np.arange(len(frames)), column) for column in frames.T])
        return frames[:, : self.kept]

    def _measure(self, clip: Clip, frame_rate: float) -> Features:
        if isinstance(clip, Utterance):
            return clip.features
        if isinstance(clip, str | Path):
            return self._read(Path(clip), frame_rate)
        if self.crops and len(clip := clip if isinstance(clip, list) else np.asarray(clip)) and np.ndim(clip[0]) > 1:
            return self.crops.features(self.crops.measured_array(clip, Path(title(clip))), self.frame_rate, frame_rate)
        return Features(checked_array(clip, title(clip)), frame_rate)

    def _read(self, clip: Path, frame_rate: float) -> Features:
        from htkwrap.formats.video import VIDEO_SUFFIXES, estimated_seconds

        if not (clip.is_dir() or clip.suffix.lower() in VIDEO_SUFFIXES):
            if self.crops and clip.suffix.lower() in ARRAY_SUFFIXES:
                with suppress(NoPictures):  # then it may hold features
                    return self.crops.features(self.crops.measured(clip), self.frame_rate, frame_rate)
            return read_like(clip, frame_rate, self.column_names)
        seconds = numbered_frames(clip)[-1][0] / frame_rate if clip.is_dir() else estimated_seconds(clip)
        if seconds > MAX_SECONDS:
            raise HtkwrapError(f"{clip}: lasts {seconds:,.0f} s; the limit is {MAX_SECONDS} s. Cut it into sentences.")
        if self.crops:
            return self.crops.features(self.crops.measured(clip), self.frame_rate, frame_rate)
        if self.aam is None:
            raise HtkwrapError(f"{clip}: is a video, but the model was trained on features. Give it feature files.")
        from htkwrap.frontends.aam.clips import clip_features

        return clip_features(self.aam, clip, self.tracking or AamSettings(), self.frame_rate, frame_rate)


def title(clip: Clip) -> str:
    """The clip as messages call it."""
    return clip.title if isinstance(clip, Utterance) else str(clip) if isinstance(clip, str | Path) else "The array"


def name(clip: Clip) -> str:
    """The clip as results call it."""
    return clip.name if isinstance(clip, Utterance) else Path(clip).stem if isinstance(clip, str | Path) else "clip"
