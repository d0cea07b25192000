"""Seeded noise, added to the samples at a signal-to-noise ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import Features, Sound
from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import note_read
from htkwrap.frontends.audio.clips import hear
from htkwrap.frontends.audio.mfcc import mfccs
from htkwrap.recipe.audio import AudioSettings
from htkwrap.runner.keys import digest

TALKERS = 6
_MARGIN = 10 ** (15.9 / 10)  # ITU-T P.56 counts as speech what is within 15.9 dB of the speech's own level
_EXCERPTS = 100  # how many places in a file of noise are tried, to find one that is not silent


@dataclass(frozen=True, eq=False)
class Noise:
    """All that decides the noise, so that it can key a job. ``recording`` has the samples of a user's file."""

    snr_db: float
    seed: int
    babble: bool = False
    recording: NDArray[np.int16] | None = None

    @classmethod
    def of(cls, settings: AudioSettings, seed: int) -> "Noise | None":
        """None if the recipe adds none."""
        if settings.snr_db is None:
            return None
        if not isinstance(settings.noise, Path):
            return cls(settings.snr_db, seed, settings.noise == "babble")
        if not settings.noise.is_file():
            raise HtkwrapError(f"audio.noise: {settings.noise} is not a file. Give white, babble or a sound file.")
        note_read(settings.noise)
        return cls(settings.snr_db, seed, recording=hear(settings.noise, keep_samples=True).samples)


def noisy(sounds: Sequence[Sound], babble_from: Sequence[Sound], noise: Noise | None) -> list[Features]:
    """The MFCCs of each sound with the noise added. Babble is made of ``babble_from``, but never of the sound itself.

    A sound gets the same noise at every ratio, whatever other sounds come with it.
    """
    if noise is None:
        return list(sounds)
    babble = Babble(babble_from if noise.babble else ())
    return [Features(mfccs(mixed(sound, babble, noise)), sound.frame_rate, sound.shape_columns) for sound in sounds]


def mixed(sound: Sound, babble: "Babble", noise: Noise) -> NDArray[np.float32]:
    """(frames, samples a frame) of the sound and its noise."""
    samples = _samples(sound)
    random = np.random.default_rng([noise.seed, int(digest(samples), 16)])
    if noise.babble:
        added = babble.beside(samples, random)
    elif noise.recording is not None:
        added = _excerpt(noise.recording.ravel(), samples.size, random)
    else:
        added = random.standard_normal(samples.size, np.float32)
    gain = np.sqrt(speech_level(samples)[0] / 10 ** (noise.snr_db / 10) / (added.var() or 1))
    return samples + np.float32(gain) * added.reshape(samples.shape)


def speech_level(samples: NDArray) -> tuple[float, NDArray[np.bool_]]:
    """The mean power of the frames that hold speech, and which they are. Silence around it doesn't lower the level."""
    powers = np.square(samples - samples.mean(dtype=np.float32)).mean(axis=1, dtype=np.float64)
    active = np.ones(len(powers), bool)
    while (quiet := active & (powers < powers[active].mean() / _MARGIN)).any():
        active &= ~quiet
    return float(powers[active].mean()), active


class Babble:
    """Several talkers at one level, each saying these sounds one after another, without the silence at their ends."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        self._samples = [_samples(sound) for sound in sounds]
        self._speech = cache(self._find_speech)

    def beside(self, own: NDArray[np.int16], random: np.random.Generator) -> NDArray[np.float32]:
        """As many samples as ``own`` has, from the other sounds."""
        if all(np.array_equal(own, other) for other in self._samples):
            raise HtkwrapError("Babble needs at least two training utterances. Set audio.noise to white or to a file.")
        total = np.zeros(own.size, np.float32)
        for _ in range(TALKERS):
            done = 0
            while done < own.size:
                if np.array_equal(own, self._samples[chosen := int(random.integers(len(self._samples)))]):
                    continue
                speech, gain = self._speech(chosen)
                speech = speech[0 if done else random.integers(len(speech)) :][: own.size - done]
                total[done : done + len(speech)] += gain * speech
                done += len(speech)
        return total

    def _find_speech(self, number: int) -> tuple[NDArray[np.int16], np.float32]:
        level, active = speech_level(samples := self._samples[number])
        first, last = np.flatnonzero(active)[[0, -1]]
        return samples[first : last + 1].ravel(), np.float32((level or 1) ** -0.5)


def _excerpt(recording: NDArray[np.int16], count: int, random: np.random.Generator) -> NDArray[np.float32]:
    """``count`` samples from a random place. A recording that is too short is repeated."""
    for _ in range(_EXCERPTS):
        start = random.integers(len(recording) - count + 1 if len(recording) > 2 * count else len(recording))
        if np.ptp(excerpt := recording.take(np.arange(start, start + count), mode="wrap").astype(np.float32)):
            return excerpt
    raise HtkwrapError("audio.noise: the file is nearly all digital silence. Give one that is noisy throughout.")


def _samples(sound: Sound) -> NDArray[np.int16]:
    if sound.samples is None:
        raise HtkwrapError("audio.snr_db needs the corpus's samples. Read the corpus with audio.snr_db set.")
    return sound.samples
