"""The whole recipe."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.base import Section
from htkwrap.recipe.corpus import CorpusSettings, FeatureSettings, FoldSettings
from htkwrap.recipe.recogniser import DecodingSettings, HtkSettings, LdaSettings, MapSettings, ModelSettings
from htkwrap.recipe.running import ClusterSettings, KeepSettings
from htkwrap.recipe.segments import ScoringSettings, SegmentSettings
from htkwrap.recipe.studies import StudyName, study_defaults
from htkwrap.recipe.viewers import ViewerSettings


class Recipe(Section):
    study: StudyName = "viseme-sweep"
    """The experiment to run."""
    engine: Literal["builtin", "htk"] = "builtin"
    """What trains and decodes."""
    seed: int = Field(1, ge=0)
    """Seeds the folds, ties in clustering and every other random choice."""
    grid: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Run every combination of these values, as in `{model.mixtures: [1, 2, 4]}`. See [grids](grids.md)."""
    corpus: CorpusSettings
    aam: AamSettings = AamSettings()
    features: FeatureSettings = FeatureSettings()
    lda: LdaSettings | None = None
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
        defaults = study_defaults(values)
        recipe = validate(
            {**values, **{n: values.get(n, {}) | own for n, own in defaults.items()}} if defaults else values
        )
        for name, own in defaults.items():
            getattr(recipe, name).model_fields_set.difference_update(own)
        return recipe

    @property
    def pooled(self) -> bool:
        """Whether one set of models serves all the speakers."""
        return self.segments.speakers == "pooled"

    def given(self) -> dict[str, Any]:
        """The values that were set, from which this recipe can be loaded again."""
        return self.model_dump(by_alias=True, exclude_unset=True)
