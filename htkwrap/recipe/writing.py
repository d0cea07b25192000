"""A recipe as the text of a file that repeats its run."""

import re
from typing import Any

import yaml

from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.shaping import as_typed
from htkwrap.recipe.studies import is_read

_OPENING = "# Every setting of this run. `htkwrap run` on this file repeats it. inputs.csv has the files' hashes.\n"


def recipe_text(recipe: Recipe) -> str:
    """Every setting that the study reads, with absolute paths."""

    def read(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        kept = {
            key: read(value, f"{prefix}{key}.") if isinstance(value, dict) else value
            for key, value in values.items()
            if isinstance(value, dict) or is_read(prefix + key, recipe.study, recipe.viewers is not None)
        }
        return {key: value for key, value in kept.items() if value != {}}

    values = recipe.written()
    grid = {key: _axis(named) for key, named in values.pop("grid").items()}
    values = read(values, "") | ({"grid": grid} if grid else {})
    return _OPENING + yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=1000)


def _axis(named: dict[str, Any]) -> Any:
    """A list, unless a value is no longer spelt as it was typed, as a relative path isn't."""
    if any(name != as_typed(value) for name, value in named.items()):
        return named
    return [int(value) if re.fullmatch(r"0|-?[1-9]\d*", name) else value for name, value in named.items()]
