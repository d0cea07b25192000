"""Writes docs/recipe.md from the recipe's schema: python -m tests.docs.reference"""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from types import NoneType
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from htkwrap.recipe.base import Section
from htkwrap.recipe.presets import AUTO_KEYS
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.shaping import choices_of

PAGE = Path(__file__).parents[2] / "docs" / "recipe.md"
OPENING = """\
# Recipe reference

Every key of a recipe. Only `corpus` is needed. Paths are relative to the recipe's file, and any value can be changed
for one command, as in `--set model.mixtures=3`. [Formats](formats.md#recipes) has the rules of the syntax.

Where the default is `auto`, the value is [chosen for the corpus](presets.md), and `preset: classic` gives the value in
brackets. The [studies of isolated words and phones](isolated-words.md) have a few defaults of their own.

This page is made from the schema by `python -m tests.docs.reference`.
"""
NOUNS = {int: "whole number", float: "number", str: "text", bool: "`true` or `false`", Path: "path"}


def choices(annotation):
    return [choice for choice in choices_of(annotation) if choice is not NoneType]


def docstrings(section):
    """The text below each field in the source. Pydantic can collect these, but that slows every command's start."""
    classes = (each for each in section.__mro__ if issubclass(each, Section))
    bodies = (ast.parse(inspect.getsource(each)).body[0].body for each in classes)
    return {
        field.target.id: below.value.value
        for body in bodies
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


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
            names.append("mapping")
        else:
            names.append(NOUNS.get(choice, "section"))
    return ", ".join(names)


def bounds(field):
    limits = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "gt", "le") if hasattr(rule, name)
    }
    words = {"ge": "from", "gt": "above", "le": "up to"}
    return "".join(f" {words[name]} {limits[name]:,}" for name in words if name in limits)


def default(key, field):
    if key in AUTO_KEYS:
        return f"`auto` ({classic_default(field) or 'unset'})"
    return classic_default(field)


def classic_default(field):
    if field.is_required():
        return "needed"
    value = field.get_default(call_default_factory=True)
    if value is None or value in ((), {}) or isinstance(value, BaseModel):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def tables(section, prefix=""):
    rows, below, meanings = [], [], docstrings(section)
    for name, field in section.model_fields.items():
        key, inner = field.alias or name, list(sections_in(field.annotation))
        for each in inner:
            below += tables(each, f"{prefix}{key}.")
        if name in meanings or not inner:
            assert name in meanings, f"{prefix}{key} has no docstring"
            meaning = " ".join(meanings[name].split()).replace("|", "\\|")
            takes = kind(field.annotation) + bounds(field)
            rows.append(f"| `{key}` | {takes} | {default(prefix + key, field)} | {meaning} |")
    heading = f"## `{prefix[:-1]}`" if prefix else "## Top level"
    return ["", heading, "", "| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows, *below]


def page():
    return OPENING + "\n".join(tables(Recipe)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
