"""The front end of a saved recogniser: it makes the features of its training clips from new ones."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.arrays import checked_array
from htkwrap.corpus.records import ClipKind, Features, Sound, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import VideoError, numbered_frames
from htkwrap.formats.picture_arrays import ARRAY_SUFFIXES, NoPictures
from htkwrap.formats.sound import SOUND_SUFFIXES
from htkwrap.formats.video import VIDEO_SUFFIXES, estimated_seconds
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.crops.clips import CropReader
from htkwrap.frontends.feature_files import read_like
from htkwrap.frontends.resampling import resampled
from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.audio import AudioSettings

MAX_SECONDS = 600
_SAME_RATE = 1e-3

Clip = str | Path | NDArray | list[NDArray] | Utterance
"""A file, a folder of frames, an utterance or an array. An array holds (frames, columns) features as they were before
the recipe's transforms. For a model of crops, it may hold the pictures instead."""


@dataclass(frozen=True, eq=False)
class ClipReader:
    """Gives a clip ``columns`` features at ``frame_rate``, of which the first ``kept`` are used.

    With an ``aam`` it makes them from video of a whole face, and with ``crops`` from pictures of the mouth.
    A model of pooled speakers has one of their AAMs as ``aam``, and the rest as ``other_aams``.
    If it ``hears``, the features are the MFCCs of a sound file or of a video's sound.
    """

    frame_rate: float
    columns: int
    column_names: tuple[str, ...] = ()
    kept: int | None = None
    aam: Aam | None = None
    tracking: AamSettings | None = None
    crops: CropReader | None = None
    other_aams: tuple[Aam, ...] = ()
    hears: bool = False
    max_mismatch_seconds: float = AudioSettings().max_mismatch_seconds

    @property
    def kind(self) -> ClipKind:
        """What it makes features from."""
        return "audio" if self.hears else "crops" if self.crops else "video" if self.aam else "features"

    def frames(self, clip: Clip, frame_rate: float | None = None) -> NDArray[np.float32]:
        """(frames, columns) at the reader's rate. ``frame_rate`` is that of a clip which carries none."""
        if frame_rate is not None and not frame_rate > 0:
            raise HtkwrapError(f"{title(clip)}: the frame rate is {frame_rate:g}, but should be above 0.")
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
            frames = resampled(frames, np.arange(len(frames)) / rate, self.frame_rate)
        return frames[:, : self.kept]

    def sound(self, clip: Clip, seconds: float | None = None) -> Sound:
        """The MFCCs of a sound file or a video. ``seconds`` is the length of pictures that are in another file."""
        from htkwrap.frontends.audio.clips import hear

        if isinstance(clip, Utterance) and (sound := clip.sound or clip.features) and isinstance(sound, Sound):
            return sound
        if not isinstance(clip, str | Path):
            raise HtkwrapError(f"{title(clip)}: has no sound, which the model needs. Give it a video or a sound file.")
        _check_length(Path(clip), self.frame_rate)
        heard = hear(Path(clip), seconds)
        if reason := heard.mismatch(self.max_mismatch_seconds):
            raise VideoError(Path(clip), reason)
        return heard.sound

    def _measure(self, clip: Clip, frame_rate: float) -> Features:
        if isinstance(clip, Utterance):
            return clip.sound if self.hears and clip.sound else clip.features
        if isinstance(clip, str | Path):
            return self._read(Path(clip), frame_rate)
        if self.crops and (np.ndim(clip[0]) > 1 if isinstance(clip, list) and clip else np.ndim(clip) > 2):
            return self.crops.features(self.crops.measured_array(clip, Path(title(clip))), self.frame_rate, frame_rate)
        return Features(checked_array(clip, title(clip)), frame_rate)

    def _read(self, clip: Path, frame_rate: float) -> Features:
        if self.hears and (clip.is_dir() or clip.suffix.lower() in SOUND_SUFFIXES | VIDEO_SUFFIXES):
            return self.sound(clip)
        if clip.suffix.lower() in SOUND_SUFFIXES:
            raise HtkwrapError(f"{clip}: is a sound file, but the model was trained on {self.kind}. Give it that.")
        if not (clip.is_dir() or clip.suffix.lower() in VIDEO_SUFFIXES):
            if self.crops and clip.suffix.lower() in ARRAY_SUFFIXES:
                with suppress(NoPictures):  # then it may hold features
                    return self.crops.features(self.crops.measured(clip), self.frame_rate, frame_rate)
            return read_like(clip, frame_rate, self.column_names)
        if self.kind == "features":
            raise HtkwrapError(f"{clip}: is a video, but the model was trained on features. Give it feature files.")
        _check_length(clip, frame_rate)
        if self.crops:
            return self.crops.features(self.crops.measured(clip), self.frame_rate, frame_rate)
        from htkwrap.frontends.aam.new_faces import features_of_any_face

        aams = cast(Aam, self.aam), *self.other_aams
        return features_of_any_face(aams, clip, self.tracking or AamSettings(), self.frame_rate, frame_rate)


def _check_length(clip: Path, frame_rate: float) -> None:
    seconds = numbered_frames(clip)[-1][0] / frame_rate if clip.is_dir() else estimated_seconds(clip)
    if seconds > MAX_SECONDS:
        raise HtkwrapError(f"{clip}: lasts {seconds:,.0f} s; the limit is {MAX_SECONDS} s. Cut it into sentences.")


def title(clip: Clip) -> str:
    """The clip as messages call it."""
    return clip.title if isinstance(clip, Utterance) else str(clip) if isinstance(clip, str | Path) else "The array"


def name(clip: Clip) -> str:
    """The clip as results call it."""
    return clip.name if isinstance(clip, Utterance) else Path(clip).stem if isinstance(clip, str | Path) else "clip"
