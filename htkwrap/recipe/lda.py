"""The ``lda`` section."""

from pydantic import Field

from htkwrap.recipe.base import Section


class LdaSettings(Section):
    """Train again on stacked frames, projected to tell apart the states of a first alignment."""

    context: int = Field(2, ge=0, le=20)
    """Frames stacked on each side, counted before upsampling. They take the place of `features.deltas`."""
    dimensions: int = Field(50, ge=1, le=500)
    """Features a frame after the projection; fewer if the stacked frames or the states give fewer."""
    first_columns: int = Field(24, ge=1, le=10_000)
    """The first alignment uses only this many of the first columns, with `features.deltas`."""
    ridge: float = Field(0.03, ge=1e-6, le=100)
    """Adds this fraction to each column's variance within states, so that rare directions don't dominate."""
    variance_floor: float = Field(1.0, gt=0, le=10)
    """Least variance after the projection, as a fraction of the variance within states."""
