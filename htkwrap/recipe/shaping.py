"""Preparing typed values for the schema, and putting the schema's complaints into plain words."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.base import beside
from htkwrap.recipe.document import Typed
from htkwrap.recipe.presets import AUTO, AUTO_KEYS
from htkwrap.recipe.schema import Recipe

Keys = tuple[str | int, ...]
_LISTS = (tuple, list, set, frozenset, Sequence)
_EMPTY = (None, "", "~", "null")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?!\d{3}$)\d+)")


@dataclass(frozen=True)
class Reader:
    """Brings values as people type them into the shapes that the schema expects, noting where each was typed."""

    places: dict[Keys, str] = field(default_factory=dict)
    folder: Path = Path()

    def shape(self, value: Any, annotation: Any, keys: Keys) -> Any:
        choices = choices_of(annotation)
        section = section_in(choices)
        items = next((get_args(choice) for choice in choices if get_origin(choice) in _LISTS), ())
        if keys[:1] == ("grid",) and isinstance(value, str | Path) and not isinstance(value, Typed):
            # A grid is validated only later, so its paths must become absolute here.
            value = Typed(str(value), self._place(("grid", str(keys[1]))), self.folder, quoted=True)
        if isinstance(value, Typed):
            self.places[keys] = value.place
            if not value.quoted and value in _EMPTY and (NoneType in choices or section or items):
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

    def _mapping(self, mapping: Mapping, choices: list[Any], keys: Keys) -> dict:
        section = section_in(choices)
        kind = next((get_args(choice)[1] for choice in choices if get_origin(choice) in (dict, Mapping)), Any)
        shaped: dict[str, Any] = {}
        for key, value in mapping.items():
            place = key.place if isinstance(key, Typed) else self._place(keys)
            name = _key(str(key), section, keys, place) if section else str(key)
            if name in shaped:
                raise HtkwrapError(f"{place}: {name} is given twice (also at {self.places[*keys, name]}). Keep one.")
            self.places[*keys, name] = place
            if isinstance(value, str) and value.lower() == AUTO and ".".join(map(str, (*keys, name))) in AUTO_KEYS:
                shaped[name] = AUTO
            elif section is Recipe and name == "grid":
                shaped[name] = {} if value in _EMPTY or not value else dict(self._axes(value, Recipe, ()))
            else:
                shaped[name] = self.shape(value, fields_of(section)[name] if section else kind, (*keys, name))
        return shaped

    def _axes(self, given: Any, section: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each dotted key of a grid, and its values by the names that results give them. Keys may also be nested."""
        if not isinstance(given, Mapping):
            raise HtkwrapError(f"{self._place(('grid',))}: grid should hold keys, as in {{model.mixtures: [1, 2]}}.")
        for key, values in given.items():
            place, annotation, names = getattr(key, "place", self._place(("grid",))), section, keys
            for part in str(key).split("."):
                if (inner := section_in(choices_of(annotation))) is None:
                    raise HtkwrapError(f"{place}: {'.'.join(names)} has no key {part:.80}.")
                names += (_key(part, inner, names, place),)
                annotation = fields_of(inner)[names[-1]]
            self.places["grid", axis := ".".join(names)] = place
            inner = section_in(choices_of(annotation))
            if inner and isinstance(values, Mapping) and _holds_keys(values, inner):
                yield from self._axes(values, inner, names)
                continue
            if isinstance(values, Typed) and not values.quoted:
                values = [Typed(part.strip(), values.place, values.folder) for part in values.split(",") if values]
            if not isinstance(values, Mapping):
                values = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
                if len(named := {as_typed(value): value for value in values}) < len(values):
                    raise HtkwrapError(f"{place}: grid: {axis} has a value twice. Keep one.")
                values = named
            yield (
                axis,
                {
                    str(name): AUTO
                    if value == AUTO and axis in AUTO_KEYS
                    else self.shape(value, annotation, ("grid", axis, str(name)))
                    for name, value in values.items()
                },
            )

    def _place(self, keys: Keys) -> str:
        return self.places.get(keys) or self._place(keys[:-1])

    def explain(self, error: ValidationError) -> str:
        """One line for each value at fault. A value that fits none of its choices has them joined by "or"."""
        faults: dict[Keys, list[Any]] = {}
        for fault in error.errors():
            keys: Keys = ()
            for key in fault["loc"]:  # The names of a union's members are mixed in with the keys.
                keys += (key,) if (*keys, key) in self.places or isinstance(key, int) else ()
            keys += fault["loc"][-1:] if fault["type"] == "missing" else ()
            faults.setdefault(keys, []).append(fault)
        parents = {keys[:-1] for keys in faults if keys and isinstance(keys[-1], int)}
        lines = [self._line(keys, found) for keys, found in faults.items() if keys not in parents]
        return "\n".join(lines[:20])

    def _line(self, keys: Keys, faults: list[Any]) -> str:
        name, first = ".".join(key for key in keys if isinstance(key, str)) or "the recipe", faults[0]
        if first["type"] == "missing":
            return f"{self._place(keys)}: {name} is missing. Add it."
        if first["type"] == "value_error":
            return f"{self._place(keys)}: {name}: {str(first['ctx']['error']).rstrip('.')}."
        wanted = " or ".join(dict.fromkeys(map(_wanted, faults)))
        return f"{self._place(keys)}: {name} is {first['input']!r:.80}, but should {wanted}."


def _wanted(fault: Any) -> str:
    known = {"model_type": "hold keys and their values", "tuple_type": "be a list", "path_type": "be one path"}
    return known.get(fault["type"]) or re.sub(r"^\w+ should |, (unable|got) .*| after validation.*", "", fault["msg"])


def _holds_keys(values: Mapping, section: type[BaseModel]) -> bool:
    """Whether a grid's mapping holds keys of a section, rightly spelt or not, rather than names for whole sections."""
    whole = all(isinstance(value, Mapping) or value in _EMPTY for value in values.values())
    return not whole or all(str(key).split(".")[0] in fields_of(section) for key in values)


def plain(value: Any) -> Any:
    """A value from Python as dictionaries, lists and scalars. It may hold NumPy's values, sets, ranges or sections."""
    if isinstance(value, BaseModel):
        return plain(value.model_dump(by_alias=True, exclude_unset=True))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)  # so that job keys are the same in every process
    return [*map(plain, value)] if isinstance(value, Iterable) and not isinstance(value, str) else value


def as_typed(value: Any) -> str:
    """A value much as a recipe spells it."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {as_typed(item)}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(as_typed, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)[:]


def choices_of(annotation: Any) -> list[Any]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) is Annotated:
        return choices_of(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in choices_of(member)]
    return [annotation]


def section_in(choices: list[Any]) -> type[BaseModel] | None:
    classes = (choice for choice in choices if get_origin(choice) is None and isinstance(choice, type))
    return next((choice for choice in classes if issubclass(choice, BaseModel)), None)


def fields_of(section: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info.annotation for name, info in section.model_fields.items()}


def _key(typed: str, section: type[BaseModel], keys: Keys, place: str) -> str:
    """The section's own spelling of a key."""
    names = {name: info.alias or name for name, info in section.model_fields.items()}
    names |= {alias: alias for alias in names.values()}
    folded = typed.lower().replace("-", "_")
    if folded in names:
        return names[folded]
    prefix = "".join(f"{key}." for key in keys if isinstance(key, str))
    near = [prefix + name for name in difflib.get_close_matches(folded[:100], fields_of(section), 1)]
    near = [name for name in _all_keys(Recipe) if f".{name}".endswith(f".{folded}")] or near
    advice = f"Did you mean {' or '.join(near)}?" if near else f"The keys here are: {', '.join(fields_of(section))}."
    if ":" in typed or "=" in typed:
        advice = "Write `key: value`, with a space after the colon."
    elif "." in typed:
        advice = "In a file, put each key under its section, indented."
    raise HtkwrapError(f"{place}: {prefix}{typed:.80} is not a recipe key. {advice}")


def _all_keys(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, annotation in fields_of(section).items():
        yield prefix + name
        if inner := section_in(choices_of(annotation)):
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
    if isinstance(value, Typed) and not value.quoted and not {Path, float} & set(choices_of(item)):
        return [Typed(part.strip(), value.place, value.folder) for part in value.split(",")]
    return [value]
