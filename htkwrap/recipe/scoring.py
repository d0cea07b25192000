"""The ``scoring`` section, which machine and human answers share."""

from collections import Counter

from pydantic import field_validator

from htkwrap.recipe.base import RecipePath, Section
from htkwrap.recipe.recogniser import PublishedMap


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
