"""The arguments that several functions take, in the forms in which people give them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.recipe.schema import Recipe

Paths = str | Path | Iterable[str | Path]
Labels = str | Iterable[str]
"""A list, or text such as ``"sil,sp"``."""
Overrides = str | Sequence[str] | Mapping[str, Any]
"""What ``--set`` takes, as ``{"model.mixtures": 3}`` or ``["model.mixtures=3"]``."""
RecipeSource: TypeAlias = "str | Path | Mapping[str, Any] | Recipe"
"""A file, a shipped recipe's name, a loaded recipe, or a dictionary whose paths are relative to the working folder."""


def recipe_for(
    command: str | None, recipe: RecipeSource, overrides: Overrides = (), **options: Any
) -> tuple["Recipe", list[Path]]:
    """The recipe, and the file that it came from, if any. ``options`` that are not None are further overrides."""
    from htkwrap.formats.text import files_read
    from htkwrap.recipe.loading import load_recipe

    given = {key: value for key, value in options.items() if value is not None}
    with files_read() as files:
        return load_recipe(recipe, [*_assignments(overrides), *_assignments(given)], command), list(files)


def _assignments(overrides: Overrides) -> list[str]:
    if isinstance(overrides, Mapping):
        return [f"{key}={_as_typed(value)}" for key, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else list(overrides)


def _as_typed(value: Any) -> str:
    """A value as ``--set`` takes it. JSON is also YAML."""
    from htkwrap.recipe.shaping import plain

    return json.dumps(plain(value), ensure_ascii=False, default=os.fspath)


def as_paths(paths: Paths) -> list[Path]:
    listed = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not listed:
        raise HtkwrapError("The list of paths is empty. Give one or more.")
    return listed


def as_labels(labels: Labels) -> list[str]:
    return labels.replace(",", " ").split() if isinstance(labels, str) else list(labels)


def as_workers(jobs: int | None) -> int | None:
    if jobs is not None and jobs < 1:
        raise HtkwrapError(f"jobs is {jobs}. Give 1 or more, or None for one worker a core.")
    return jobs
