"""From a recipe file and overrides, or from a dictionary, to a validated ``Recipe``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text
from htkwrap.recipe.document import MAX_BYTES, MAX_DEPTH, Typed, parse
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.shaping import Keys, Reader, choices_of, fields_of, section_in
from htkwrap.resources import RECIPES

_Section = TypeVar("_Section", bound=BaseModel)


def load_recipe(path: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """The recipe in a file, or the shipped one of that name, with overrides such as ``model.mixtures=3``.

    Paths in the file are relative to its folder, and those in overrides to the working directory.
    """
    file = find_recipe(path)
    folder = file.parent.resolve()
    document = parse(read_text(file, MAX_BYTES), str(file), folder)
    if not isinstance(document, dict):
        raise HtkwrapError(f"{file}: is not a recipe, which has lines such as `study: viseme-sweep` and `corpus:`.")
    return section_from(Recipe, document, str(file), folder, overrides)


def recipe_from(mapping: Mapping[str, Any], folder: str | Path = ".", overrides: Sequence[str] = ()) -> Recipe:
    """The recipe that a dictionary describes. Its paths are relative to ``folder``."""
    return section_from(Recipe, mapping, "recipe", Path(folder).resolve(), overrides)


def find_recipe(path: str | Path) -> Path:
    """The file itself, a folder's ``recipe.yaml``, or the shipped recipe of that bare name."""
    path = Path(path)
    shipped = {recipe.stem: recipe for recipe in sorted(RECIPES.glob("*.yaml"))}
    for found in (path, shipped.get(str(path)), path / "recipe.yaml"):
        if found and found.is_file():
            return found
    raise HtkwrapError(f"{path}: no such recipe file. The shipped recipes are: {', '.join(shipped)}.")


def section_from(
    section: type[_Section],
    document: Mapping[str, Any],
    source: str,
    folder: Path = Path(),
    overrides: Sequence[str] = (),
) -> _Section:
    """A whole recipe or one section, validated. Errors name ``source`` where a value has no place of its own."""
    reader = Reader({(): source})
    values = reader.shape(document, section, ())
    for override in overrides:
        _merge(values, reader.shape(_override(override), section, ()), section, reader.places, ())
    try:
        return section.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise HtkwrapError(reader.explain(error)) from None


def _override(override: str) -> dict[Typed, Any]:
    """``a.b=value`` as ``{a: {b: value}}``. Only a list, a mapping or quoted text is read as YAML."""
    place, folder = f"--set {override}", Path.cwd()
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals) or key.count(".") > MAX_DEPTH:
        raise HtkwrapError(f"{place}: expected KEY=VALUE, as in model.mixtures=3.")
    value: Any = Typed(text, place, folder)
    if text[:1] + text[-1:] in ("[]", "{}", "''", '""'):
        value = parse(text, place, folder, numbered=False)
    for name in reversed(key.split(".")):
        value = {Typed(name, place, folder): value}
    return value


def _merge(values: dict, changes: dict, annotation: Any, places: dict[Keys, str], keys: Keys) -> None:
    section = section_in(choices_of(annotation))
    for key, change in changes.items():
        if change is not None:
            for rival in getattr(section, "replaces", {}).get(key, ()):
                if rival != key and not places.get((*keys, rival), "").startswith("--set "):
                    values.pop(rival, None)
        if section and isinstance(change, dict) and isinstance(values.get(key), dict):
            _merge(values[key], change, fields_of(section)[key], places, (*keys, key))
        else:
            values[key] = change
