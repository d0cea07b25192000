"""The ``audio`` section."""

from typing import Literal

from pydantic import Field

from htkwrap.recipe.base import RecipePath, Section


class AudioSettings(Section):
    """How the sound is read, and the noise that is added to it."""

    snr_db: float | None = Field(None, ge=-40, le=100)
    """Add noise that is this many decibels below the level of each utterance's speech. Unset: none is added."""
    noise: Literal["white", "babble"] | RecipePath = "white"
    """White noise, the babble of other training utterances, or a sound file."""
    max_mismatch_seconds: float = Field(0.2, ge=0, le=3600)
    """Sound is unusable if it differs from its pictures in length by more than this, or if more is missing."""
