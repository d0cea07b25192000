"""YAML as dictionaries, lists and text, where every key and value knows where it was typed.

No scalar is given a type here, so ``08`` and ``no`` stay as typed until the schema says what they are.
"""

from itertools import count
from pathlib import Path
from typing import Any

import yaml

from htkwrap.errors import HtkwrapError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000


class Typed(str):
    """A key or value, the place to name in an error, and the folder that it is relative to if it is a path."""

    place: str
    folder: Path
    quoted: bool

    def __new__(cls, text: str, place: str, folder: Path, quoted: bool = False) -> "Typed":
        self = super().__new__(cls, text)
        self.place, self.folder, self.quoted = place, folder, quoted
        return self


class _Composer(yaml.BaseLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"nests more than {MAX_DEPTH} deep", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def parse(text: str, source: str, folder: Path, *, numbered: bool = True) -> Any:
    """The one document in ``text``, or None if there is none. ``source`` names it in errors."""
    values = count()

    def place(line: int) -> str:
        return f"{source}, line {line + 1}" if numbered else source

    def convert(node: yaml.Node, depth: int) -> Any:
        here = place(node.start_mark.line)
        if depth > MAX_DEPTH or next(values) > MAX_VALUES:
            raise HtkwrapError(f"{here}: aliases expand past the limit of {MAX_VALUES:,} values, {MAX_DEPTH} deep.")
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map", "int", "float", "bool"):
            raise HtkwrapError(f"{here}: recipes take no tags such as {node.tag}. If it is text, put it in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return Typed(node.value, here, folder, quoted=node.style is not None)
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        return _mapping([(convert(key, depth + 1), convert(value, depth + 1)) for key, value in node.value], here)

    try:
        root = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise HtkwrapError(f"{place(line)}: is not valid YAML: {error.problem}.{_hint(text, line)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise HtkwrapError(f"{place(line)}: has a control character. Save the recipe as plain UTF-8 text.") from None
    except (ValueError, OverflowError):
        raise HtkwrapError(f"{source}: has a bad escape. Put text with backslashes in single quotes.") from None
    return None if root is None else convert(root, 0)


def _mapping(pairs: list[tuple[Any, Any]], here: str) -> dict[Typed, Any]:
    own: dict[Typed, Any] = {}
    merged: dict[Typed, Any] = {}
    for key, value in pairs:
        if not isinstance(key, Typed):
            raise HtkwrapError(f"{here}: a key must be a word. Put a value that has {{ or [ in quotes.")
        if key in own:
            first = next(other for other in own if other == key)
            raise HtkwrapError(f"{key.place}: {key} is given twice (also at {first.place}). Keep one.")
        parents = value if isinstance(value, list) else [value]
        if key == "<<" and all(isinstance(parent, dict) for parent in parents):
            merged = {name: item for parent in reversed(parents) for name, item in parent.items()}
        else:
            own[key] = value
    return own | {key: value for key, value in merged.items() if key not in own}


def _hint(text: str, line: int) -> str:
    typed = "".join(text.split("\n")[line : line + 1])
    if "\t" in typed or "\xa0" in text:
        return " Use plain spaces, not tabs or no-break spaces."
    if any(mark in typed for mark in ("{speaker}", "{utterance}", "*")):
        return " Put a pattern in quotes if it starts with { or *, or stands inside { } or [ ]."
    return ""
