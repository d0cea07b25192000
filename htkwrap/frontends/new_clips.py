"""The front end of a saved recogniser: it makes the features of its training clips from new ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.arrays import checked_array
from htkwrap.corpus.records import Features, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.feature_files import read_like
from htkwrap.recipe.aam import AamSettings

MAX_SECONDS = 600
_SAME_RATE = 1e-3

Clip = str | Path | NDArray | Utterance
"""A video, a feature file, an utterance, or (frames, columns) features as they were before the recipe's transforms."""


@dataclass(frozen=True, eq=False)
class ClipReader:
    """It takes ``columns`` features at ``frame_rate``, or video if it has an ``aam``, and keeps the first ``kept``."""

    frame_rate: float
    columns: int
    column_names: tuple[str, ...] = ()
    kept: int | None = None
    aam: Aam | None = None
    tracking: AamSettings | None = None

    def frames(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, columns) at the reader's rate. ``frame_rate`` is that of features which carry none."""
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
        if not isinstance(clip, str | Path):
            return Features(checked_array(clip, title(clip)), frame_rate)
        from htkwrap.formats.video import VIDEO_SUFFIXES, estimated_seconds

        if Path(clip).suffix.lower() not in VIDEO_SUFFIXES:
            return read_like(Path(clip), frame_rate, self.column_names)
        if self.aam is None:
            raise HtkwrapError(f"{clip}: is a video, but the model was trained on features. Give it feature files.")
        if (seconds := estimated_seconds(Path(clip))) > MAX_SECONDS:
            raise HtkwrapError(f"{clip}: lasts {seconds:,.0f} s; the limit is {MAX_SECONDS} s. Cut it into sentences.")
        from htkwrap.frontends.aam.clips import clip_features

        return clip_features(self.aam, Path(clip), self.tracking or AamSettings(), self.frame_rate)


def title(clip: Clip) -> str:
    """The clip as messages call it."""
    return clip.title if isinstance(clip, Utterance) else str(clip) if isinstance(clip, str | Path) else "The array"


def name(clip: Clip) -> str:
    """The clip as results call it."""
    return clip.name if isinstance(clip, Utterance) else Path(clip).stem if isinstance(clip, str | Path) else "clip"
