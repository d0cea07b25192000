"""The whole recipe."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from htkwrap.recipe.aam import AamSettings, CropSettings, crop_defaults
from htkwrap.recipe.audio import AudioSettings
from htkwrap.recipe.base import Section
from htkwrap.recipe.corpus import CorpusSettings, FeatureSettings, FoldSettings
from htkwrap.recipe.presets import AUTO, AUTO_KEYS
from htkwrap.recipe.recogniser import DecodingSettings, HtkSettings, LdaSettings, MapSettings, ModelSettings
from htkwrap.recipe.running import ClusterSettings, KeepSettings
from htkwrap.recipe.segments import ScoringSettings, SegmentSettings
from htkwrap.recipe.studies import RECOGNITION, SEGMENT_STUDIES, StudyName, dotted, is_read, map_series, study_defaults
from htkwrap.recipe.viewers import ViewerSettings


class Recipe(Section):
    study: StudyName = "viseme-sweep"
    """The experiment to run."""
    engine: Literal["builtin", "htk"] = "builtin"
    """What trains and decodes."""
    preset: Literal["auto", "classic"] = "auto"
    """What the keys that are left out get: values [chosen for the corpus](presets.md), or the HTK tutorial's."""
    seed: int = Field(1, ge=0)
    """Seeds the folds, ties in clustering and every other random choice."""
    grid: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Run every combination of these values, as in `{model.mixtures: [1, 2, 4]}`. See [grids](grids.md)."""
    streams: Literal["video", "audio", "both"] | None = None
    """What is recognised: the pictures, the [sound](sound.md), or both. Unset: `video`, unless there is only sound."""
    corpus: CorpusSettings
    aam: AamSettings = AamSettings()
    crops: CropSettings = CropSettings()
    audio: AudioSettings = AudioSettings()
    features: FeatureSettings = FeatureSettings()
    lda: LdaSettings | None = None
    """Train again on [stacked, projected frames](lip-reader.md#lda). `{}` takes the defaults; `null` turns it off."""
    folds: FoldSettings = FoldSettings()
    model: ModelSettings = ModelSettings()
    decoding: DecodingSettings = DecodingSettings()
    maps: MapSettings = MapSettings()
    segments: SegmentSettings = SegmentSettings()
    scoring: ScoringSettings = ScoringSettings()
    viewers: ViewerSettings | None = None
    htk: HtkSettings = HtkSettings()
    keep: KeepSettings = KeepSettings()
    cluster: ClusterSettings | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _with_study_defaults(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """A study's own defaults don't count as set, so they give way if an override names another study."""
        defaults = study_defaults(values) | crop_defaults(values)
        recipe = validate(
            {**values, **{n: values.get(n, {}) | own for n, own in defaults.items()}} if defaults else values
        )
        for name, own in defaults.items():
            getattr(recipe, name).model_fields_set.difference_update(own)
        return recipe

    @field_validator("model")
    @classmethod
    def _can_be_trained(cls, model: ModelSettings, info: ValidationInfo) -> ModelSettings:
        """Keys that ``auto`` has yet to choose are given the values that are likeliest to pass."""
        easiest = {"mixtures": 1, "passes": 200, "viseme_passes": 200} if info.data.get("preset") == AUTO else {}
        model.model_copy(update={k: v for k, v in easiest.items() if k not in model.model_fields_set}).check()
        return model

    @model_validator(mode="after")
    def _engine_has_the_streams(self) -> Self:
        if self.streams == "both" and self.engine == "htk":
            raise ValueError("the HTK engine doesn't weight two streams, as streams: both needs; use engine: builtin")
        return self

    @property
    def open_keys(self) -> list[str]:
        """The dotted keys that are left for ``auto`` to choose."""
        if self.preset != AUTO:
            return []
        given = {f"{name}.{key}" for name, part in self if isinstance(part, Section) for key in part.model_fields_set}
        given |= self.model_fields_set | ({"decoding.scale", "decoding.penalty"} if self.decoding.tune else set())
        if self.study in SEGMENT_STUDIES:
            given |= {"decoding.network", "decoding.scale"}  # their own defaults stand
        given |= {"model.context"} if "model.units" in given or self.study != RECOGNITION else set()
        given |= set() if self.streams == "both" else {"decoding.sound_weight"}
        given |= {"model.mixtures"} if self.segments.search.mixtures else set()
        given |= set() if self.pooled else {"model.adaptive_training"}
        given |= {"decoding.penalty"} if self.segments.search.penalties else set()
        given |= {"decoding.tune"} if {"decoding.scale", "decoding.penalty"} <= given else set()
        return [key for key in AUTO_KEYS if key not in given and is_read(key, self.study, False)]

    def chosen(self, values: Mapping[str, Any]) -> Self:
        """The recipe with those of these dotted values that it leaves open."""
        changes: dict[str, Any] = {}
        for key in (key for key in self.open_keys if key in values):
            name, _, inner = key.partition(".")
            changes[name] = (
                changes.get(name, getattr(self, name)).model_copy(update={inner: values[key]}) if inner else values[key]
            )
        return self.model_copy(update=changes)

    def by_key(self) -> dict[str, Any]:
        """The values by dotted key. The keys inside ``lda`` and ``decoding.tune`` are also there together."""
        values = self.model_dump(by_alias=True, exclude={"corpus", "grid", "viewers"})
        return dict(dotted(values)) | {"lda": values["lda"], "decoding.tune": values["decoding"]["tune"]}

    def written(self) -> dict[str, Any]:
        """Every setting as JSON data. One that is left open is ``auto``."""
        values = self.model_dump(mode="json", by_alias=True)
        for name, _, inner in (key.partition(".") for key in self.open_keys):
            values[name] = values[name] | {inner: AUTO} if inner else AUTO
        return values

    @property
    def map_series(self) -> list[str]:
        """The units of a sweep's curves, one for each of ``maps.methods``."""
        return map_series(AUTO if "maps.methods" in self.open_keys else self.maps.methods)

    @property
    def pooled(self) -> bool:
        """Whether one set of models serves all the speakers."""
        return self.model.speakers == "pooled" or (self.folds.leave_out or "").strip().casefold() == "speaker"

    def given(self) -> dict[str, Any]:
        """The values that were set, from which this recipe can be loaded again."""
        return self.model_dump(by_alias=True, exclude_unset=True)
