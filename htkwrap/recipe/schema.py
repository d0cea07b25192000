"""The whole recipe."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.base import Section
from htkwrap.recipe.corpus import CorpusSettings, FeatureSettings, FoldSettings
from htkwrap.recipe.engines import ENGINES
from htkwrap.recipe.lda import LdaSettings
from htkwrap.recipe.recogniser import DecodingSettings, HtkSettings, MapSettings, ModelSettings
from htkwrap.recipe.running import ClusterSettings, KeepSettings
from htkwrap.recipe.scoring import ScoringSettings
from htkwrap.recipe.segments import SegmentSettings
from htkwrap.recipe.studies import SEGMENT_STUDIES, STUDIES, with_study_defaults
from htkwrap.recipe.viewers import ViewerSettings


class Recipe(Section):
    study: Literal[*STUDIES] = "viseme-sweep"  # type: ignore[valid-type]
    """The experiment to run."""
    engine: Literal[*ENGINES] = "builtin"  # type: ignore[valid-type]
    """What trains and decodes."""
    seed: int = Field(1, ge=0)
    """Seeds the folds, ties in clustering and every other random choice."""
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

    @model_validator(mode="before")
    @classmethod
    def _study_defaults(cls, values: Any) -> Any:
        return with_study_defaults(values)

    @model_validator(mode="after")
    def _suits_the_study(self) -> Self:
        for_sentences = {
            "lda": self.lda,
            "decoding.grammar": self.decoding.grammar,
            "decoding.tune": self.decoding.tune,
            "model.silence_mixtures": self.model.silence_mixtures,
            "model.start": self.model.start != "even",
        }
        if self.study in SEGMENT_STUDIES and (key := next(filter(for_sentences.get, for_sentences), None)):
            raise ValueError(f"{key} is for the studies on sentences, not {self.study}; remove it")
        return self
