"""From one file's sound to its MFCCs, which last as long as its pictures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Sound
from htkwrap.formats.frame_folders import VideoError
from htkwrap.formats.sound import SoundTrack, read_sound_track
from htkwrap.frontends.audio.mfcc import FRAME_RATE, FRAME_SAMPLES, FULL_SCALE, SAMPLE_RATE, mfccs

_QUIET_FRAMES = 5


@dataclass(frozen=True, eq=False)
class Heard:
    """frames: (frames, 13) MFCCs from the first picture on. samples: (frames, samples a frame), if they are kept.

    sound_seconds: where the file's sound ends. missing_seconds: how much of that it has no sound for.
    picture_seconds: how long the pictures last, if there are any. The frames last as long.
    """

    frames: NDArray[np.float32]
    samples: NDArray[np.int16] | None
    sound_seconds: float
    missing_seconds: float
    picture_seconds: float | None

    @property
    def sound(self) -> Sound:
        return Sound(self.frames, FRAME_RATE, 0, samples=self.samples)

    def mismatch(self, limit_seconds: float) -> str:
        """Why the sound doesn't go with the pictures, if it doesn't."""
        pictures = self.picture_seconds or self.sound_seconds
        extra, remedy = self.sound_seconds - pictures, "(the limit is audio.max_mismatch_seconds)"
        if abs(extra) > limit_seconds:
            return f"has {self.sound_seconds:.2f} s of sound for {pictures:.2f} s of pictures {remedy}"
        if (missing := self.missing_seconds + max(-extra, 0)) > limit_seconds:
            return f"has no sound for {missing:.2f} s of its {pictures:.2f} s, by its time stamps {remedy}"
        return ""


def hear(path: Path, picture_seconds: float | None = None, keep_samples: bool = False) -> Heard:
    """``picture_seconds`` is the length of pictures that are not in this file. Raises VideoError."""
    track = read_sound_track(path, SAMPLE_RATE)
    if track is None:
        raise VideoError(path, "has no sound")
    if not np.isfinite(track.samples).all():
        raise VideoError(path, "has samples that are not finite numbers")
    if (seconds := len(track.samples) / SAMPLE_RATE) < _QUIET_FRAMES / FRAME_RATE:
        raise VideoError(path, f"has only {seconds:.3f} s of sound")
    if np.ptp(track.samples) * FULL_SCALE < 4:
        raise VideoError(path, "has sound that is silent throughout")
    pictures = picture_seconds or track.picture_seconds
    samples = _filled(track, max(round((pictures or seconds) * FRAME_RATE), 1))
    missing = sum(end - first for first, end in track.gaps) / SAMPLE_RATE
    return Heard(mfccs(samples), samples if keep_samples else None, seconds, missing, pictures)


def _filled(track: SoundTrack, frames: int) -> NDArray[np.int16]:
    """(frames, samples a frame). What is missing is filled with a quiet stretch, since zeros would be outliers."""
    count, size = frames * FRAME_SAMPLES, _QUIET_FRAMES * FRAME_SAMPLES
    samples = np.pad(track.samples, (0, max(count - len(track.samples), 0)))
    if gaps := [(first, end) for first, end in (*track.gaps, (len(track.samples), count)) if first < end]:
        present = np.delete(samples, np.concatenate([np.arange(*gap) for gap in gaps]))
        stretches = np.resize(present, (max(len(present) // size, 1), size))
        # The very quietest may be a fade or a codec's zeros, so the quietest tenth is passed over.
        quiet = stretches[np.argsort(stretches.var(axis=1))[len(stretches) // 10]]
        for first, end in gaps:
            samples[first:end] = np.resize(quiet, end - first)
    samples *= (FULL_SCALE - 1) / max(float(samples.max()), -float(samples.min()), 1)  # floats may go beyond 1
    return samples.round(out=samples)[:count].astype(np.int16).reshape(frames, FRAME_SAMPLES)
