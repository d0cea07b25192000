"""The ``viewers`` section."""

from htkwrap.recipe.base import Section


class ViewerSettings(Section):
    """Tests for human lip-readers."""
