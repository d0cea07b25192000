"""From a recipe file and overrides, or from a dictionary, to a validated ``Recipe``."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text
from htkwrap.recipe.base import beside
from htkwrap.recipe.document import MAX_BYTES, MAX_DEPTH, Typed, parse
from htkwrap.recipe.schema import Recipe
from htkwrap.resources import RECIPES

_Section = TypeVar("_Section", bound=BaseModel)
_Keys = tuple[str | int, ...]
_LISTS = (tuple, list, set, frozenset, Sequence)
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?!\d{3}$)\d+)")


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
    reader = _Reader({(): source})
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


def _merge(values: dict, changes: dict, annotation: Any, places: dict[_Keys, str], keys: _Keys) -> None:
    section = _section(_choices(annotation))
    for key, change in changes.items():
        if change is not None:
            for rival in getattr(section, "replaces", {}).get(key, ()):
                if rival != key and not places.get((*keys, rival), "").startswith("--set "):
                    values.pop(rival, None)
        if section and isinstance(change, dict) and isinstance(values.get(key), dict):
            _merge(values[key], change, _fields(section)[key], places, (*keys, key))
        else:
            values[key] = change


@dataclass(frozen=True)
class _Reader:
    """Brings values as people type them into the shapes that the schema expects, noting where each was typed."""

    places: dict[_Keys, str] = field(default_factory=dict)

    def shape(self, value: Any, annotation: Any, keys: _Keys) -> Any:
        choices = _choices(annotation)
        section = _section(choices)
        items = next((get_args(choice) for choice in choices if get_origin(choice) in _LISTS), ())
        if isinstance(value, Typed):
            self.places[keys] = value.place
            if not value.quoted and value in ("", "~", "null") and (NoneType in choices or section or items):
                value = {} if section and not value else None
        if value is None:
            return None if NoneType in choices else {} if section else () if items else None
        if isinstance(value, Mapping):
            return self._mapping(value, choices, keys)
        if not isinstance(value, list | tuple | range):
            single = _single(value, choices)
            if not items or _takes_one(single, choices):
                return single
            value = _listed(value, items[0])
        kinds = items if len(items) == len(value) and Ellipsis not in items else (items[:1] or (Any,)) * len(value)
        return [self.shape(item, kinds[number], (*keys, number)) for number, item in enumerate(value)]

    def _mapping(self, mapping: Mapping, choices: list[Any], keys: _Keys) -> dict:
        section = _section(choices)
        kind = next((get_args(choice)[1] for choice in choices if get_origin(choice) in (dict, Mapping)), Any)
        shaped = {}
        for key, value in mapping.items():
            place = key.place if isinstance(key, Typed) else self._place(keys)
            name = _key(str(key), section, keys, place) if section else str(key)
            if name in shaped:
                raise HtkwrapError(f"{place}: {name} is given twice (also at {self.places[*keys, name]}). Keep one.")
            self.places[*keys, name] = place
            shaped[name] = self.shape(value, _fields(section)[name] if section else kind, (*keys, name))
        return shaped

    def _place(self, keys: _Keys) -> str:
        return self.places.get(keys) or self._place(keys[:-1])

    def explain(self, error: ValidationError) -> str:
        """One line for each value at fault. A value that fits none of its choices has them joined by "or"."""
        faults: dict[_Keys, list[Any]] = {}
        for fault in error.errors():
            keys: _Keys = ()
            for key in fault["loc"]:  # The names of a union's members are mixed in with the keys.
                keys += (key,) if (*keys, key) in self.places or isinstance(key, int) else ()
            keys += fault["loc"][-1:] if fault["type"] == "missing" else ()
            faults.setdefault(keys, []).append(fault)
        parents = {keys[:-1] for keys in faults if keys and isinstance(keys[-1], int)}
        lines = [self._line(keys, found) for keys, found in faults.items() if keys not in parents]
        return "\n".join(lines[:20])

    def _line(self, keys: _Keys, faults: list[Any]) -> str:
        name, first = ".".join(key for key in keys if isinstance(key, str)) or "the recipe", faults[0]
        if first["type"] == "missing":
            return f"{self._place(keys)}: {name} is missing. Add it."
        if first["type"] == "value_error":
            return f"{self._place(keys)}: {name}: {str(first['ctx']['error']).rstrip('.')}."
        wanted = " or ".join(dict.fromkeys(map(_wanted, faults)))
        return f"{self._place(keys)}: {name} is {first['input']!r:.80}, but should {wanted}."


def _wanted(fault: Any) -> str:
    plain = {"model_type": "hold keys and their values", "tuple_type": "be a list", "path_type": "be one path"}
    return plain.get(fault["type"]) or re.sub(r"^\w+ should |, (unable|got) .*| after validation.*", "", fault["msg"])


def _choices(annotation: Any) -> list[Any]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _section(choices: list[Any]) -> type[BaseModel] | None:
    classes = (choice for choice in choices if get_origin(choice) is None and isinstance(choice, type))
    return next((choice for choice in classes if issubclass(choice, BaseModel)), None)


def _fields(section: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info.annotation for name, info in section.model_fields.items()}


def _key(typed: str, section: type[BaseModel], keys: _Keys, place: str) -> str:
    """The section's own spelling of a key."""
    names = {name: info.alias or name for name, info in section.model_fields.items()}
    names |= {alias: alias for alias in names.values()}
    plain = typed.lower().replace("-", "_")
    if plain in names:
        return names[plain]
    prefix = "".join(f"{key}." for key in keys if isinstance(key, str))
    near = [prefix + name for name in difflib.get_close_matches(plain[:100], _fields(section), 1)]
    near = [name for name in _all_keys(Recipe) if f".{name}".endswith(f".{plain}")] or near
    advice = f"Did you mean {' or '.join(near)}?" if near else f"The keys here are: {', '.join(_fields(section))}."
    if ":" in typed or "=" in typed:
        advice = "Write `key: value`, with a space after the colon."
    elif "." in typed:
        advice = "In a file, put each key under its section, indented."
    raise HtkwrapError(f"{place}: {prefix}{typed:.80} is not a recipe key. {advice}")


def _all_keys(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, annotation in _fields(section).items():
        yield prefix + name
        if inner := _section(_choices(annotation)):
            yield from _all_keys(inner, f"{prefix}{name}.")


def _literals(choices: list[Any]) -> list[Any]:
    return [option for choice in choices if get_origin(choice) is Literal for option in get_args(choice)]


def _single(value: Any, choices: list[Any]) -> Any:
    """One value, ready for validation."""
    if not isinstance(value, str):
        return str(value) if choices[0] is str and type(value) is int else value
    for option in _literals(choices):
        if str(option).lower() == value.lower().replace("_", "-") or option == value:
            return option
    if Path in choices and isinstance(value, Typed) and not (int in choices and value.isdigit()):
        return beside(value.folder, value) if value else None
    if float in choices and _DECIMAL_COMMA.fullmatch(value):
        return value.replace(",", ".")
    return value[:]  # Plain text, which can be pickled.


def _takes_one(value: Any, choices: list[Any]) -> bool:
    return value in _literals(choices) or any(get_origin(c) is None and c is not NoneType for c in choices)


def _listed(value: Any, item: Any) -> list[Any]:
    """One value as a list. Unquoted names or whole numbers may be separated by commas."""
    if isinstance(value, Typed) and not value.quoted and not {Path, float} & set(_choices(item)):
        return [Typed(part.strip(), value.place, value.folder) for part in value.split(",")]
    return [value]
