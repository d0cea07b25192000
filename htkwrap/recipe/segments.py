"""The ``segments`` and ``scoring`` sections, for ``isolated-words`` and ``segmented-phones``."""

from collections import Counter
from typing import Annotated

from pydantic import Field, field_validator

from htkwrap.recipe.base import RecipePath, Section
from htkwrap.recipe.recogniser import PublishedMap
from htkwrap.recipe.viewers import FeatureSet


class SearchSettings(Section):
    """Each fold uses the combination with the best accuracy in a cross-validation of its own training clips."""

    states: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field((), max_length=32)
    """Values to try in place of `model.states`."""
    mixtures: tuple[Annotated[int, Field(ge=1, le=128)], ...] = Field((), max_length=32)
    """Values to try in place of `model.mixtures`."""
    penalties: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = Field((), max_length=32)
    """For `segmented-phones`: values to try in place of `decoding.penalty`."""
    inner_folds: int | None = Field(None, ge=2, le=100)
    """Folds of the inner cross-validation. Unset: the other folds, if 3 to 10 folds test each clip once; else 5."""


class SegmentSettings(Section):
    """For `isolated-words` and `segmented-phones`."""

    features: tuple[FeatureSet, ...] = ()
    """`shape`, `full` (shape and appearance) or both. Unset: all that the corpus has."""
    frames_per_gaussian: int = Field(10, ge=1, le=10_000)
    """A model gets fewer than `model.mixtures` Gaussians a state if each would have fewer training frames than this."""
    viterbi_rounds: int = Field(20, ge=1, le=1000)
    """Most rounds of HInit."""
    baum_welch_rounds: int = Field(20, ge=0, le=1000)
    """Most rounds of HRest."""
    search: SearchSettings = SearchSettings()


class ScoringSettings(Section):
    groups: tuple[tuple[str, ...], ...] = ()
    """Words of a closed test that also count as one class, as in `[[C, D, E]]`."""
    map: PublishedMap | RecipePath | None = None
    """The viseme map that phones are also scored under: `lee`, `jeffers`, `neti`, `bozkurt` or a map file."""

    @field_validator("groups")
    @classmethod
    def _apart(cls, groups: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        counts = Counter(word.casefold() for group in groups for word in group)
        if repeated := [word for word, count in counts.items() if count > 1]:
            raise ValueError(f"a word may be in one group only, but {', '.join(repeated)} is listed twice")
        return groups
