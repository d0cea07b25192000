"""The ``aam`` section."""

from typing import Literal

from htkwrap.recipe.base import Section


class AamSettings(Section):
    parameters: Literal["shape", "appearance", "both"] = "both"
    """Which parameters make the features."""
