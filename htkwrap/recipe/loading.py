"""From a recipe's file or values, and overrides, to a validated ``Recipe``."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text
from htkwrap.recipe.document import MAX_BYTES, MAX_DEPTH, Typed, parse
from htkwrap.recipe.presets import AUTO, AUTO_KEYS
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.shaping import Keys, Reader, choices_of, fields_of, plain, section_in
from htkwrap.recipe.studies import RECOGNITION, SWEEP, dotted, is_read, studies_that_read
from htkwrap.resources import shipped_recipes

_Section = TypeVar("_Section", bound=BaseModel)


def load_recipe(
    source: str | Path | Mapping[str, Any] | Recipe, overrides: Sequence[str] = (), command: str | None = None
) -> Recipe:
    """The recipe, with overrides such as ``model.mixtures=3``.

    Paths in a file are relative to its folder, and all others to the working folder. If ``command`` is ``run`` or
    ``train``, a setting that the command would not read is an error.
    """
    if isinstance(source, Recipe | Mapping):
        name, folder, document = "recipe", Path.cwd(), plain(source)
    else:
        file = find_recipe(source)
        name, folder = str(file), file.parent.resolve()
        document = parse(read_text(file, MAX_BYTES), name, folder)
        if not isinstance(document, dict):
            raise HtkwrapError(f"{file}: is not a recipe, which has lines such as `study: viseme-sweep` and `corpus:`.")
    return changed_recipe(document, map(_override, overrides), name, folder, command)


def changed_recipe(
    document: Mapping[str, Any],
    changes: Iterable[Mapping],
    source: str,
    folder: Path = Path(),
    command: str | None = None,
) -> Recipe:
    """The recipe of ``document`` after nested ``changes``. Changing a key of the grid takes it out of the grid."""
    reader = Reader({(): source}, folder)
    values = reader.shape(document, Recipe, ())
    for change in changes:
        change = reader.shape(_with_named_value(change, values.get("grid", {})), Recipe, ())
        _merge(values, change, Recipe, reader.places, ())
        for key in [key for key, named in values.get("grid", {}).items() if _fixes(change, key, named)]:
            del values["grid"][key]
    for name, _, key in (each.rpartition(".") for each in AUTO_KEYS):  # `auto` leaves a key out
        if isinstance(section := values.get(name) if name else values, dict) and section.get(key) == AUTO:
            del section[key]
    recipe = _validated(Recipe, values, reader, folder)
    if command:
        _check_read(recipe, command, reader.places)
    return recipe


def section_from(section: type[_Section], values: Mapping[str, Any], source: str) -> _Section:
    """One section, validated. Errors name ``source``."""
    reader = Reader({(): source})
    return _validated(section, reader.shape(values, section, ()), reader, Path())


def find_recipe(path: str | Path) -> Path:
    """The file itself, a folder's ``recipe.yaml``, or the shipped recipe of that bare name."""
    path, shipped = Path(path), shipped_recipes()
    for found in (path, shipped.get(str(path)), path / "recipe.yaml"):
        if found and found.is_file():
            return found
    raise HtkwrapError(f"{path}: no such recipe file. The shipped recipes are: {', '.join(shipped)}.")


def nested(key: str, value: Any) -> dict[str, Any]:
    """``a.b`` and a value as ``{a: {b: value}}``. The names keep the place where the key was typed."""
    for name in reversed(key.split(".")):
        value = {Typed(name, key.place, key.folder) if isinstance(key, Typed) else name: value}
    return value


def _with_named_value(change: Mapping[str, Any], grid: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
    """An override may choose one of a grid's values by its name."""
    match list(dotted(change)):
        case [(key, Typed() as name)] if name in grid.get(key, ()):
            return nested(Typed(key, name.place, name.folder), grid[key][name])
    return change


def _fixes(change: Mapping[str, Any], key: str, named: Mapping[str, Any]) -> bool:
    """Whether a change sets what a key of the grid varies, or removes the section that holds it."""
    varied = {key, *(inner for value in named.values() for inner, _ in dotted({key: value}))}
    return any(name in varied or (value is None and key.startswith(f"{name}.")) for name, value in dotted(change))


def _validated(section: type[_Section], values: Any, reader: Reader, folder: Path) -> _Section:
    try:
        return section.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise HtkwrapError(reader.explain(error)) from None


def _check_read(recipe: Recipe, command: str, places: Mapping[Keys, str]) -> None:
    """Refuse keys that the command would not read, unless they have their defaults. ``train`` allows ``maps``."""
    training = command == "train"
    study = RECOGNITION if training and recipe.study == SWEEP else recipe.study
    defaults = dict(dotted(Recipe.model_validate({"study": study, "corpus": {}}).model_dump(by_alias=True)))
    given = dotted({name: value for name, value in recipe.given().items() if name != "grid"})
    keys = [
        key for key, value in given if value != defaults.get(key, ...) and not (value == {} and key not in defaults)
    ]
    lines = [
        f"{places.get(('grid', key)) or places.get(tuple(key.split('.')), places[()])}: {key} is for "
        f"`study: {'` and `study: '.join(studies_that_read(key))}`, and {study} would not read it. "
        "Remove it, or change the study."
        for key in dict.fromkeys([*keys, *recipe.grid])
        if not (is_read(key, study, recipe.viewers is not None) or (training and key.startswith("maps.")))
    ]
    if training and recipe.grid:
        first = next(iter(recipe.grid))
        lines.append(f"{places['grid', first]}: train makes one model, not a grid. Choose with --set {first}=VALUE.")
    if lines:
        raise HtkwrapError("\n".join(lines[:20]))


def _override(override: str) -> dict[str, Any]:
    """``KEY=VALUE`` as a nested change. Only a list, a mapping or quoted text is read as YAML."""
    place, folder = f"--set {override}", Path.cwd()
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals) or key.count(".") > MAX_DEPTH:
        raise HtkwrapError(f"{place}: expected KEY=VALUE, as in model.mixtures=3.")
    value: Any = Typed(text, place, folder)
    if text[:1] + text[-1:] in ("[]", "{}", "''", '""'):
        value = parse(text, place, folder, numbered=False)
    return nested(Typed(key, place, folder), value)


def _merge(values: dict, changes: dict, annotation: Any, places: dict[Keys, str], keys: Keys) -> None:
    section = section_in(choices_of(annotation))
    for key, change in changes.items():
        if change not in (None, AUTO):
            for rival in getattr(section, "replaces", {}).get(key, ()):
                if rival != key and not places.get((*keys, rival), "").startswith("--set "):
                    values.pop(rival, None)
        if section and isinstance(change, dict) and isinstance(values.get(key), dict) and (change or key != "grid"):
            _merge(values[key], change, fields_of(section)[key], places, (*keys, key))
        else:
            values[key] = change
