"""Maps from files: the published ones, and users' own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import yaml

from htkwrap.corpus.phonemes import is_vowel
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import read_cells, read_table
from htkwrap.formats.text import read_text
from htkwrap.visemes.maps import VisemeMap

PUBLISHED = {
    "lee": "Lee and Yook 2002",
    "jeffers": "Jeffers and Barley 1971",
    "neti": "Neti et al. 2000",
    "bozkurt": "Bozkurt et al. 2007",
}
"""Their memberships come from secondary copies, not from the original papers; each file names its copy."""

MAX_MAP_BYTES = 64 << 20
_ALIASES = {
    **dict.fromkeys(("viseme", "visemes", "visemeid", "visemeclass", "group"), "class"),
    **dict.fromkeys(("phonemes", "phone", "phones"), "phoneme"),
}
_NAMED = re.compile(r"([^:={/]+)[:=](.*)")
_PAIR = re.compile(r"""["']?([^\s,;="']+?)["']?(?:\s*(?:[,;=]|-+>)\s*|:?\s+)["']?([^\s,;="']+)["']?""")
Member = tuple[int, object, str]
"""A line's number, a class, and some of its phonemes as typed."""


def published_map(name: str) -> VisemeMap:
    if name.lower() not in PUBLISHED:
        raise HtkwrapError(f"There is no published map '{name}'. Choose from {', '.join(PUBLISHED)}, or give a file.")
    return replace(read_map(Path(__file__).with_name("published") / f"{name.lower()}.txt"), source=name)


def read_map(path: str | Path) -> VisemeMap:
    """Read a map in any of the forms of docs/visemes.md. Its classes keep the file's order."""
    path = Path(path)
    text = read_text(path, MAX_MAP_BYTES)
    if path.suffix.lower() == ".json" or re.match(r'\s*(?:\{\s*"[^"]*"\s*:|\[\s*\[\s*")', text):
        return _gather(path, _from_values(path, text, json.loads))
    if path.suffix.lower() in (".yaml", ".yml") or re.match(r"\s*\{\s*'[^']*'\s*:", text):
        return _gather(path, _from_values(path, text, lambda text: yaml.load(text, yaml.BaseLoader)))
    lines = _lines(text)
    if any(map(_is_header, islice(lines.values(), 50))):
        return _gather(path, _from_table(path))
    pairs = {number: found for number, line in lines.items() if (found := _PAIR.fullmatch(line))}
    by_pairs = _from_pairs([(n, found[1], found[2]) for n, found in pairs.items()]) if len(pairs) == len(lines) else []
    return _gather(path, by_pairs or _from_columns(path, text) or _from_lines(path, text))


def _from_values(path: Path, text: str, parse: Callable[[str], object]) -> list[Member]:
    """An object from classes to phonemes or from phonemes to classes, or a list of classes."""
    try:
        given = parse(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise HtkwrapError(f"{path}: is not valid JSON or YAML ({error}). Correct it.") from None
    items = list(given.items() if isinstance(given, dict) else enumerate(given if isinstance(given, list) else ()))
    members = [(name, each) for name, value in items for each in (value if isinstance(value, list) else [value])]
    if not all(isinstance(each, str | int) for _, each in members):
        raise HtkwrapError(f'{path}: should be like {{"lips": ["p", "b"]}} or {{"p": "lips", "b": "lips"}}.')
    pairs = [(1, str(name), str(each)) for name, each in members]
    single = len(pairs) == len(items) and not any(" " in each for _, _, each in pairs)
    return (_from_pairs(pairs) if single else []) or [*pairs]


def _from_pairs(pairs: list[tuple[int, str, str]]) -> list[Member]:
    """Pairs of a phoneme and its class, in either order. Empty if the two sides can't be told apart.

    The classes are the side that has repeats or, if neither has, a second side that is not of known phonemes.
    """
    sides = [first for _, first, _ in pairs], [second for _, _, second in pairs]
    repeats = [len(set(side)) < len(side) for side in sides]
    known = [2 * sum(is_vowel(name) is not None for name in side) > len(side) for side in sides]
    if repeats == [False, True] or (not any(repeats) and known == [True, False]):
        return [(line, name, phoneme) for line, phoneme, name in pairs]
    return [*pairs] if repeats == [True, False] else []


def _from_columns(path: Path, text: str) -> list[Member]:
    """A spreadsheet with the classes' names along its header and their phonemes below. Empty for anything else."""
    if not re.match(r"\s*[^\n:={\[(#]+[,;\t][^\n:={]+\n", text) or len(rows := read_cells(path, text)) < 2:
        return []
    (_, header), *body = rows
    below = [(line, column, cell) for line, cells in body for column, cell in enumerate(cells) if cell]
    names = sum(is_vowel(name) is None for name in header if name) / len(header)
    known = sum(is_vowel(cell.strip("/")) is not None for _, _, cell in below) / len(below)
    fits = all(column < len(header) and header[column] for _, column, _ in below)
    below.sort(key=lambda member: member[1])
    return [*below] if fits and names > 0.6 and known > 0.8 else []


def _gather(path: Path, entries: Iterable[Member]) -> VisemeMap:
    classes: dict[object, list[str]] = {}
    first: dict[str, tuple[int, object]] = {}
    for line, name, typed in entries:
        for symbol in re.findall(r"/([^/\s,]+)/", typed) or re.findall(r"[^\s,;\"\[\]()|]+", typed):
            phoneme = symbol[1:-1] if re.fullmatch("'.+'", symbol) else symbol
            if phoneme not in first:
                first[phoneme] = line, name
                classes.setdefault(name, []).append(phoneme)
            elif first[phoneme][1] != name:
                raise HtkwrapError(
                    f"{path}, line {line}: '{phoneme}' is already in another class, on line {first[phoneme][0]}. "
                    "Give each phoneme one class: write a class a line, or a table headed 'class,phoneme'."
                )
    if len(classes) < 2:
        raise HtkwrapError(f"{path}: a map needs two classes or more; found {len(classes)}. Write one class a line.")
    return VisemeMap(tuple(map(tuple, classes.values())), str(path))


def _is_header(line: str) -> bool:
    cells = re.split(r"[\t,;|]" if re.search(r"[\t,;|]", line) else " ", line)
    names = (re.sub(r"[\W_]", "", cell).lower() for cell in cells)
    return {"class", "phoneme"} <= {_ALIASES.get(name, name) for name in names}


def _from_table(path: Path) -> list[Member]:
    rows = read_table(path, ["class", "phoneme"], _ALIASES)
    for column in ("speaker", "fold", "size"):
        if len(values := {row[column] for row in rows}) > 1:
            raise HtkwrapError(
                f"{path}: holds several maps, for {len(values)} values of {column}. Copy the header and the rows "
                "of one map to a file of their own."
            )
    return [(row.line, row.text("class"), row.text("phoneme").strip("{}[]")) for row in rows]


def _lines(text: str) -> dict[int, str]:
    """The lines by number, without comments, and without lines that are empty but for a spreadsheet's delimiters."""
    stripped = (re.sub(r"(^|\s)#.*", "", line).strip(" \t,;") for line in text.split("\n"))
    return {number: line for number, line in enumerate(stripped, 1) if line}


def _bracketed(line: str) -> list[str]:
    """The classes of ``[p b] [f v]``. Brackets around single phones, as in ``[p] [b]``, make no classes."""
    groups = re.findall(r"[\[(]([^][()]*)[\])]", line)
    return groups if any(re.search(r"\S[, ]+\S", group) for group in groups) and line[0] in "[(" else []


def _from_lines(path: Path, text: str) -> Iterator[Member]:
    """Names are taken as such only if most lines have one, for a colon also marks a long vowel."""
    lines = _lines(text)
    named = {number: found for number, line in lines.items() if (found := _NAMED.fullmatch(line))}
    for number, line in lines.items():
        if len(named) * 2 <= len(lines):
            for index, group in enumerate(re.findall(r"{([^{}]*)}", line) or _bracketed(line) or [line]):
                yield number, (number, index), group
        elif number in named:
            yield number, named[number][1].strip(), named[number][2].strip(" \t{}[]")
        elif number > next(iter(named)):  # above the first class it is a title
            raise HtkwrapError(f"{path}, line {number}: '{line}' has no class name. Write it as 'name: p b m'.")
