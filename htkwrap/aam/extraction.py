"""Features for a speaker's clips, on every core, through a cache that is keyed by content.

The tracking model's key covers the labelled frames, and a track's adds the clip's bytes. The keys of the feature
model and of measurements add the feature settings. All of them cover the code that computes them.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import av
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from htkwrap.aam.building import build_tracking_model
from htkwrap.aam.clips import Track, Verdict, bridge, judge, measure_clip, to_features, track_clip
from htkwrap.aam.features import build_feature_model
from htkwrap.aam.kernels import Floats
from htkwrap.aam.model import AAM_FORMAT, Aam, FeatureModel, TrackingModel, pack, unpack
from htkwrap.corpus.records import Features
from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import read_archive, write_archive
from htkwrap.formats.landmarks import LabelledFrame, labelled_files, read_labelled_frames
from htkwrap.formats.video import VideoError
from htkwrap.recipe.aam import AamSettings, FeatureModelSettings

Value = TypeVar("Value")
_SOURCES = (
    "aam/building aam/clips aam/features aam/kernels aam/meshing aam/model aam/tracking formats/landmarks formats/video"
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a clip fared. ``track`` and ``verdict`` are None if it couldn't be read. ``reason`` is empty if usable."""

    speaker: str
    clip: Path
    reason: str
    track: Track | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True, eq=False)
class _Measurements:
    frames: Floats


class SpeakerCache:
    """One speaker's model, tracks and measurements, each computed once."""

    def __init__(self, settings: AamSettings, cache: Path, landmarks: Path) -> None:
        self._settings, self._cache, self._files = settings, cache, labelled_files(landmarks)
        contents = [f"{path.suffix}{_file_digest(path)}" for pair in self._files for path in pair]
        self._tracking_key = _digest(_code_digest(), *contents)
        chosen = settings.model_dump_json(include=set(FeatureModelSettings.model_fields))
        self._features_key = _digest(self._tracking_key, chosen)
        tracking = self._kept(TrackingModel, self._tracking_key, lambda: build_tracking_model(self._frames))
        features = self._kept(
            FeatureModel, self._features_key, lambda: build_feature_model(self._frames, tracking, settings)
        )
        self.aam = Aam(tracking, features)

    def measured(self, clip: Path) -> tuple[Track, Floats]:
        """A clip's track and (frames, parameters) measurements. Raises VideoError if it can't be read."""
        try:
            before, content = clip.stat(), _file_digest(clip)
        except OSError as error:
            raise VideoError(clip, f"can't be read: {error.strerror}") from None
        track_key, frames_key = _digest(self._tracking_key, content), _digest(self._features_key, content)
        known, kept = self._load(Track, track_key), self._load(_Measurements, frames_key)
        if known and kept:
            return known, kept.frames
        track, frames = (known, measure_clip(self.aam, clip, known)) if known else track_clip(self.aam, clip)
        if clip.stat().st_mtime_ns != before.st_mtime_ns:
            raise VideoError(clip, "changed while it was being read")
        if not known:
            self._save(track, track_key)
        self._save(_Measurements(frames), frames_key)
        return track, frames

    @cached_property
    def _frames(self) -> list[LabelledFrame]:
        return read_labelled_frames(self._files)

    def _kept(self, kind: type[Value], key: str, compute: Callable[[], Value]) -> Value:
        value = self._load(kind, key)
        if value is None:
            with threadpool_limits(1):  # rounding must not depend on the number of cores
                value = compute()
            self._save(value, key)
        return value

    def _load(self, kind: type[Value], key: str) -> Value | None:
        with suppress(HtkwrapError):  # absent or damaged: compute it again
            return unpack(kind, *read_archive(self._path(kind, key), kind.__name__, AAM_FORMAT))
        return None

    def _save(self, value: object, key: str) -> None:
        write_archive(self._path(type(value), key), type(value).__name__, AAM_FORMAT, *pack(value))

    def _path(self, kind: type, key: str) -> Path:
        return self._cache / kind.__name__.strip("_").lower() / key


@dataclass
class Tracker:
    """The ``track`` argument of ``load_corpus``. It keeps each speaker's AAM and every outcome, for the summary."""

    settings: AamSettings
    cache: Path
    workers: int | None = None
    aams: dict[str, Aam] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)

    def __call__(self, speaker: str, landmarks: Path, clips: Sequence[Path]) -> Mapping[Path, Features | str]:
        """Each clip's features, all at one frame rate, or the reason why it is unusable."""
        store = SpeakerCache(self.settings, self.cache, landmarks)

        def examine(clip: Path) -> tuple[Outcome, Floats | None]:
            try:
                track, frames = store.measured(clip)
            except VideoError as error:
                return Outcome(speaker, clip, error.reason), None
            verdict = judge(track, self.settings)
            return Outcome(speaker, clip, verdict.reason, track, verdict), frames

        clips = list(dict.fromkeys(clips))
        with threadpool_limits(1), ThreadPoolExecutor(self.workers or os.cpu_count()) as pool:
            examined = pool.map(examine, clips)
            try:
                results = list(tqdm(examined, f"Tracking {speaker}", len(clips), unit="clip", disable=None, delay=1))
            finally:
                pool.shutdown(cancel_futures=True)
        self.aams[speaker] = store.aam
        self.outcomes += [outcome for outcome, _ in results]
        rates = Counter(outcome.track.frame_rate for outcome, _ in results if outcome.track and not outcome.reason)
        rate = self.settings.frame_rate or max(rates, key=lambda rate: (rates[rate], rate), default=0.0)
        return {
            outcome.clip: to_features(store.aam, outcome.track, frames, outcome.verdict, rate)
            if outcome.track and outcome.verdict and frames is not None and not outcome.reason
            else outcome.reason
            for outcome, frames in results
        }


def tracker(settings: AamSettings, cache: Path, workers: int | None = None) -> Tracker:
    return Tracker(settings, cache, workers)


def speaker_aam(settings: AamSettings, cache: Path, landmarks: Path) -> Aam:
    """The AAM of a folder of labelled frames."""
    return SpeakerCache(settings, cache, landmarks).aam


def tracked_points(settings: AamSettings, cache: Path, landmarks: Path, clip: Path) -> tuple[Floats, float]:
    """(frames, points, 2) x and y with gaps bridged, and their constant rate: frame i is at i / rate seconds.

    Raises VideoError if the clip is unusable.
    """
    track, _ = SpeakerCache(settings, cache, landmarks).measured(clip)
    verdict = judge(track, settings)
    if verdict.reason:
        raise VideoError(clip, verdict.reason)
    return bridge(track, verdict.good, track.points, track.frame_rate), track.frame_rate


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    return _digest(av.__version__, *(_file_digest(package / f"{name}.py") for name in _SOURCES.split()))
