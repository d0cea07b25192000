"""Sound files and the sound tracks of videos, as one channel at any rate, lined up with the pictures."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.containers import RESET_SECONDS, decoded_frames, opened
from htkwrap.formats.frame_folders import VideoError

_SUFFIXES = "aac ac3 aif aifc aiff amr au caf flac m4a mka mp2 mp3 nist oga ogg opus snd sph w64 wav wma wv wv1 wv2"
SOUND_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
MAX_SECONDS = 3 * 3600
_JOINED_SAMPLES = 1 << 15
_JITTER_SECONDS = 0.015  # time stamps may be this far off with no sound missing

Samples = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SoundTrack:
    """``samples`` are about -1 to 1. They start with the file's first picture, or else with its first sound.

    gaps: the first and the end sample of each stretch that the file has no sound for, which holds zeros.
    picture_seconds: how long the file's pictures last, if it has any.
    """

    samples: Samples
    gaps: tuple[tuple[int, int], ...]
    picture_seconds: float | None


def read_sound_track(path: Path, rate: int) -> SoundTrack | None:
    """The mean of the first track's channels, or None for a clip without sound. Raises VideoError."""
    if path.is_dir():
        return None
    with _opened(path) as container:
        if not container.streams.audio:
            return None
        if container.streams.audio[0].codec_context is None:
            raise VideoError(path, "has no sound that FFmpeg can decode")
        _check_length(path, (container.duration or 0) / av.time_base)
        pictures = _Pictures(container)
        runs = list(_runs(path, decoded_frames(pictures.passing(container.streams.audio[0])), rate))
        if not runs:
            return None
        start, seconds = pictures.span() or (runs[0][0], None)
    return SoundTrack(*_placed(path, runs, start, rate), seconds)


def has_sound_track(path: Path) -> bool:
    with suppress(VideoError), _opened(path) as container:
        return bool(container.streams.audio)
    return False


def picture_seconds(path: Path) -> float | None:
    """How long a video's pictures last by their time stamps, without decoding them. Raises VideoError."""
    with _opened(path) as container:
        pictures = _Pictures(container)
        list(pictures.passing())
        return span[1] if (span := pictures.span()) else None


def _opened(path: Path) -> AbstractContextManager[Any]:
    """Open a file without FFmpeg's usual probing, which takes longer than making the features.

    Left alone, it would decode some pictures, and search a WAV file's plain samples for compressed sound.
    """
    search = {"max_probe_packets": "0", "probesize": "4096"} if path.suffix.lower() == ".wav" else {}
    return opened(path, "sound or video", {"codec_whitelist": "none", **search})


class _Pictures:
    """The time stamps of a file's pictures. Those before the first key frame can't be decoded, so they don't count."""

    def __init__(self, container: Any) -> None:
        self._container, self._stream = container, container.streams.best("video")
        if self._stream is not None and self._stream.disposition & av.stream.Disposition.attached_pic:
            self._stream = None  # the cover of an album
        self._stamps: list[tuple[int, int]] = []
        self._key: int | None = None

    def passing(self, *others: Any) -> Iterator[Any]:
        """The packets of the other streams. The pictures' are noted on the way."""
        in_order = self._container.format.name == "avi"  # AVI stores no display times, and FFmpeg guesses late ones
        for packet in self._container.demux(*others, *[self._stream] * (self._stream is not None)):
            if packet.stream.type != "video":
                yield packet
            elif (stamp := packet.dts if in_order or packet.pts is None else packet.pts) is not None:
                self._key = stamp if self._key is None and packet.is_keyframe else self._key
                if self._key is not None and not packet.is_discard:
                    self._stamps.append((stamp, packet.duration or 0))

    def span(self) -> tuple[float, float] | None:
        """The first picture's stamp, and the seconds from there to the end of the last."""
        if not self._stamps:
            return None
        unit = float(self._stream.time_base)
        starts, lengths = np.array(self._stamps).T * unit
        ends = starts + np.where(lengths > 0, lengths, np.ptp(starts) / max(len(starts) - 1, 1))
        cuts = [0, *np.flatnonzero(np.diff(starts) < -RESET_SECONDS) + 1, len(starts)]
        first = starts[: cuts[1]][starts[: cuts[1]] >= (self._key or 0) * unit].min(initial=starts[0])
        later = sum(ends[a:b].max() - starts[a:b].min() for a, b in pairwise(cuts[1:]))
        return float(first), float(ends[: cuts[1]].max() - first + later)


def _runs(path: Path, frames: Iterable[Any], rate: int) -> Iterator[tuple[float, Samples]]:
    """The time stamp and the samples of each stretch of sound with no gap and one format."""
    start, due, total = 0.0, None, 0.0

    def run_of(frame: Any) -> tuple[float, int, str, str]:
        nonlocal start, due, total
        stamp, seconds = (due or 0.0) if frame.time is None else frame.time, frame.samples / frame.sample_rate
        if due is None or not -RESET_SECONDS < stamp - due < _JITTER_SECONDS:
            start = due = stamp
        due, total = due + seconds, total + seconds
        _check_length(path, total)
        return start, frame.sample_rate, frame.layout.name, frame.format.name

    for (stamp, *_), run in groupby(frames, run_of):
        resampler = av.AudioResampler("flt", rate=rate)
        if len(samples := _mono(part for frame in chain(_joined(run), [None]) for part in resampler.resample(frame))):
            yield stamp, samples


def _joined(frames: Iterable[Any]) -> Iterator[Any]:
    """Frames of one format as a few long ones, which are resampled faster."""
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        waiting.write(frame)
        if waiting.samples > _JOINED_SAMPLES:
            yield waiting.read()
    if waiting.samples:
        yield waiting.read()


def _mono(frames: Iterable[Any]) -> Samples:
    """The mean of the channels of frames that hold interleaved floats."""
    values, channels = bytearray(), 1
    for frame in frames:
        channels = frame.layout.nb_channels
        values += np.frombuffer(frame.planes[0], np.float32, frame.samples * channels).data
    return np.frombuffer(values, np.float32).reshape(-1, channels) @ np.full(channels, 1 / channels, np.float32)


def _placed(
    path: Path, runs: list[tuple[float, Samples]], origin: float, rate: int
) -> tuple[Samples, tuple[tuple[int, int], ...]]:
    """The runs placed at their times from ``origin``, and the gaps. A run that starts too early follows the last."""
    parts, gaps, end = [], [], min(round((runs[0][0] - origin) * rate), 0)
    early = -end
    for stamp, samples in runs:
        _check_length(path, stamp - origin)
        if (missing := round((stamp - origin) * rate) - end) > 0:
            parts.append(np.zeros(missing, np.float32))
            gaps.append((max(end, 0), max(end + missing, 0)))
        elif missing < -RESET_SECONDS * rate:
            origin = stamp - end / rate
        parts.append(samples)
        end += max(missing, 0) + len(samples)
    return np.concatenate(parts)[early:], tuple(gaps)


def _check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise VideoError(path, f"lasts more than {MAX_SECONDS:,} s, which is the limit for sound. Cut it into parts")
