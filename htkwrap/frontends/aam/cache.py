"""A speaker's models, tracks and measurements, kept under keys of their content.

The tracking model's key covers the labelled frames, and a track's adds the clip's bytes. The keys of the feature
model and of measurements add the feature settings. All of them cover the code that computes them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import av
from threadpoolctl import threadpool_limits

from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Stored
from htkwrap.formats.landmarks import LabelledFrame, labelled_files, read_labelled_frames
from htkwrap.formats.outputs import file_digest
from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam.building import build_tracking_model
from htkwrap.frontends.aam.clips import Track, measure_clip, track_clip
from htkwrap.frontends.aam.features import build_feature_model
from htkwrap.frontends.aam.kernels import Floats
from htkwrap.frontends.aam.model import Aam, FeatureModel, TrackingModel
from htkwrap.recipe.aam import AamSettings, FeatureModelSettings
from htkwrap.runner.keys import digest

Value = TypeVar("Value")
_SOURCES = """
building clips features kernels meshing model tracking ../../formats/landmarks ../../formats/video
"""


@dataclass(frozen=True, eq=False)
class _Measurements:
    frames: Floats


class SpeakerCache:
    """One speaker's model, tracks and measurements, each computed once."""

    def __init__(self, settings: AamSettings, cache: Path, landmarks: Path) -> None:
        self._settings, self._cache, self._files = settings, cache, labelled_files(landmarks)
        contents = [f"{path.suffix}{file_digest(path)}" for pair in self._files for path in pair]
        self._tracking_key = digest(_code_digest(), *contents)
        chosen = settings.model_dump_json(include=set(FeatureModelSettings.model_fields))
        self._features_key = digest(self._tracking_key, chosen)
        tracking = self._kept(TrackingModel, self._tracking_key, lambda: build_tracking_model(self._frames))
        features = self._kept(
            FeatureModel, self._features_key, lambda: build_feature_model(self._frames, tracking, settings)
        )
        self.aam = Aam(tracking, features)

    def measured(self, clip: Path) -> tuple[Track, Floats]:
        """A clip's track and (frames, parameters) measurements. Raises VideoError if it can't be read."""
        try:
            before, content = clip.stat(), file_digest(clip)
        except OSError as error:
            raise VideoError(clip, f"can't be read: {error.strerror}") from None
        track_key, frames_key = digest(self._tracking_key, content), digest(self._features_key, content)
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
            return Stored(kind, kind.__name__, 1).read(self._path(kind, key))
        return None

    def _save(self, value: object, key: str) -> None:
        Stored(type(value), type(value).__name__, 1).write(self._path(type(value), key), value)

    def _path(self, kind: type, key: str) -> Path:
        return self._cache / kind.__name__.strip("_").lower() / key


@cache
def _code_digest() -> str:
    package = Path(__file__).parent
    return digest(av.__version__, *(file_digest(package / f"{name}.py") for name in _SOURCES.split()))
