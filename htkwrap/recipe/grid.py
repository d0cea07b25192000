"""The points of a recipe's grid: one recipe for each combination of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.loading import changed_recipe, nested
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import SEGMENT_STUDIES

MAX_POINTS = 256
_WHOLE_RUN = ("study", "grid", "keep", "cluster", "viewers")


@dataclass(frozen=True, eq=False)
class GridPoint:
    """``values`` are those of the grid's keys, as typed. A recipe with no grid has one point, with none."""

    values: Mapping[str, str]
    recipe: Recipe


def points(recipe: Recipe) -> list[GridPoint]:
    """Every combination, with the last key's values changing fastest."""
    if not recipe.grid:
        return [GridPoint({}, recipe)]
    for key, values in recipe.grid.items():
        if key.partition(".")[0] in _WHOLE_RUN:
            raise HtkwrapError(f"grid: {key} holds for a whole run folder, so it can't vary. Use `htkwrap compare`.")
        if key in ("features", "model") and recipe.study in SEGMENT_STUDIES:
            raise HtkwrapError(f"grid: this study's tables have a column {key} already. Vary the keys inside it.")
        if not values:
            raise HtkwrapError(f"grid: {key} has no values. List some, as in [1, 2], or remove it.")
    if (count := prod(map(len, recipe.grid.values()))) > MAX_POINTS:
        raise HtkwrapError(f"grid: has {count:,} combinations; the limit is {MAX_POINTS}. Try fewer values at a time.")
    found, shared = [], {key: value for key, value in recipe.given().items() if key != "grid"}
    for names in product(*recipe.grid.values()):
        values = dict(zip(recipe.grid, names, strict=True))
        changes = [nested(key, recipe.grid[key][name]) for key, name in values.items()]
        found.append(
            GridPoint(values, changed_recipe(shared, changes, f"grid, at {point_name(values)}", command="run"))
        )
    return found


def point_name(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
