"""Writes docs/recipe.md from the recipe's schema: python -m tests.docs.reference"""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from htkwrap.recipe.schema import Recipe

PAGE = Path(__file__).parents[2] / "docs" / "recipe.md"
OPENING = """\
# Recipe reference

Every key of a recipe. Only `corpus` is needed. Paths are relative to the recipe's file, and any value can be changed
for one command, as in `--set model.mixtures=3`. [Formats](formats.md#recipes) has the rules of the syntax.
This page is made from the schema by `python -m tests.docs.reference`.
"""
NOUNS = {int: "whole number", float: "number", str: "text", bool: "`true` or `false`", Path: "path"}


def choices(annotation):
    if get_origin(annotation) is Annotated:
        return choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in choices(member)]
    return [] if annotation is NoneType else [annotation]


def sections_in(annotation):
    for choice in choices(annotation):
        if get_origin(choice) is None and isinstance(choice, type) and issubclass(choice, BaseModel):
            yield choice
        elif get_origin(choice) not in (None, Literal):
            yield from (section for inner in get_args(choice) for section in sections_in(inner))


def kind(annotation):
    names = []
    for choice in choices(annotation):
        if get_origin(choice) is Literal:
            names += [f"`{value}`" for value in get_args(choice)]
        elif get_origin(choice) in (tuple, list):
            names.append(f"list ({kind(get_args(choice)[0])})")
        elif get_origin(choice) is not None:
            names.append(f"names, each with a {kind(get_args(choice)[1])}")
        else:
            names.append(NOUNS.get(choice, "section"))
    return ", ".join(names)


def bounds(field):
    limits = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "gt", "le") if hasattr(rule, name)
    }
    words = {"ge": "from", "gt": "above", "le": "up to"}
    return "".join(f" {words[name]} {limits[name]:,}" for name in words if name in limits)


def default(field):
    if field.is_required():
        return "needed"
    value = field.get_default(call_default_factory=True)
    if value is None or value in ((), {}) or isinstance(value, BaseModel):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def tables(section, prefix=""):
    rows, below = [], []
    for name, field in section.model_fields.items():
        key, inner = field.alias or name, list(sections_in(field.annotation))
        for each in inner:
            below += tables(each, f"{prefix}{key}.")
        if field.description or not inner:
            assert field.description, f"{prefix}{key} has no docstring"
            meaning = " ".join(field.description.split()).replace("|", "\\|")
            rows.append(f"| `{key}` | {kind(field.annotation)}{bounds(field)} | {default(field)} | {meaning} |")
    heading = f"## `{prefix[:-1]}`" if prefix else "## Top level"
    return ["", heading, "", "| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows, *below]


def page():
    return OPENING + "\n".join(tables(Recipe)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
