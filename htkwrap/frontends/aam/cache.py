"""A speaker's models, tracks and measurements, kept under keys of their content.

The tracking model's key covers the labelled frames, and a track's adds the clip's bytes. The keys of the feature
model and of measurements add the feature settings. All of them cover the code that computes them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from htkwrap.formats.landmarks import LabelledFrame, labelled_files, read_labelled_frames
from htkwrap.formats.outputs import file_digest
from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam.arrays import Floats
from htkwrap.frontends.aam.building import build_tracking_model
from htkwrap.frontends.aam.clips import Track, measure_clip, track_clip
from htkwrap.frontends.aam.features import build_feature_model
from htkwrap.frontends.aam.model import Aam, FeatureModel, TrackingModel
from htkwrap.frontends.cache import Cache, clip_digest, code_digest
from htkwrap.recipe.aam import AamSettings, FeatureModelSettings
from htkwrap.runner.keys import digest

Value = TypeVar("Value")
_OWN_SOURCES = "building clips common_space features kernels meshing model talker tracking"
_SOURCES = (
    *(f"frontends/aam/{name}" for name in _OWN_SOURCES.split()),
    *(f"formats/{name}" for name in ("containers", "frame_folders", "landmarks", "video")),
)


@dataclass(frozen=True, eq=False)
class _Measurements:
    frames: Floats


class SpeakerCache:
    """One speaker's model, tracks and measurements, each computed once."""

    def __init__(self, settings: AamSettings, cache: Path, landmarks: Path) -> None:
        self._settings, self._cache, self._files = settings, Cache(cache), labelled_files(landmarks)
        contents = [f"{path.suffix}{file_digest(path)}" for pair in self._files for path in pair]
        self._tracking_key = digest(code_digest(*_SOURCES), *contents)
        chosen = settings.model_dump_json(include=set(FeatureModelSettings.model_fields))
        self._features_key = digest(self._tracking_key, chosen)
        tracking = self._kept(TrackingModel, self._tracking_key, lambda: build_tracking_model(self._frames))
        features = self._kept(
            FeatureModel, self._features_key, lambda: build_feature_model(self._frames, tracking, settings)
        )
        self.aam = Aam(tracking, features)

    def measured(self, clip: Path) -> tuple[Track, Floats]:
        """A clip's track and (frames, parameters) measurements. Raises VideoError if it can't be read."""
        content, before = clip_digest(clip), clip.stat()
        track_key, frames_key = digest(self._tracking_key, content), digest(self._features_key, content)
        known, kept = self._cache.load(Track, track_key), self._cache.load(_Measurements, frames_key)
        if known and kept:
            return known, kept.frames
        track, frames = (known, measure_clip(self.aam, clip, known)) if known else track_clip(self.aam, clip)
        if clip.stat().st_mtime_ns != before.st_mtime_ns:
            raise VideoError(clip, "changed while it was being read")
        if not known:
            self._cache.save(track, track_key)
        self._cache.save(_Measurements(frames), frames_key)
        return track, frames

    @cached_property
    def _frames(self) -> list[LabelledFrame]:
        return read_labelled_frames(self._files)

    def _kept(self, kind: type[Value], key: str, compute: Callable[[], Value]) -> Value:
        with threadpool_limits(1):  # rounding must not depend on the number of cores
            return self._cache.kept(kind, key, compute)
