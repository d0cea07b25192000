"""Maps from files: the published ones, and users' own."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import read_table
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
_ALIASES = {"viseme": "class", "visemes": "class", "phonemes": "phoneme", "phone": "phoneme", "phones": "phoneme"}
_NAMED = re.compile(r"([^:={/]+)[:=](.*)")


def published_map(name: str) -> VisemeMap:
    if name.lower() not in PUBLISHED:
        raise HtkwrapError(f"There is no published map '{name}'. Choose from {', '.join(PUBLISHED)}, or give a file.")
    return read_map(Path(__file__).with_name("published") / f"{name.lower()}.txt")


def read_map(path: str | Path) -> VisemeMap:
    """A table with ``class`` and ``phoneme`` columns, or text with one class a line. Classes keep the file's order."""
    path = Path(path)
    text = read_text(path, MAX_MAP_BYTES)
    is_table = any(map(_is_header, islice(_lines(text).values(), 50)))
    return _gather(path, _from_table(path) if is_table else _from_lines(path, text))


def _gather(path: Path, entries: Iterable[tuple[int, object, str]]) -> VisemeMap:
    """From (line, class, phonemes as typed)."""
    classes: dict[object, list[str]] = {}
    first: dict[str, tuple[int, object]] = {}
    for line, name, typed in entries:
        for phoneme in re.findall(r"/([^/\s,]+)/", typed) or re.findall(r"[^\s,;\"]+", typed):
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
    return VisemeMap(tuple(map(tuple, classes.values())))


def _is_header(line: str) -> bool:
    cells = re.split(r"[\t,;|]", line) if len(line.split()) != 2 else re.split(r"[\s,;|]", line)
    names = (cell.strip(' "').lower() for cell in cells)
    return {"class", "phoneme"} <= {_ALIASES.get(name, name) for name in names}


def _from_table(path: Path) -> list[tuple[int, object, str]]:
    rows = read_table(path, ["class", "phoneme"], _ALIASES)
    for column in ("speaker", "fold", "size"):
        if len(values := {row[column] for row in rows}) > 1:
            raise HtkwrapError(
                f"{path}: holds several maps, for {len(values)} values of {column}. Copy the header and the rows "
                "of one map to a file of their own."
            )
    return [(row.line, row.text("class"), row.text("phoneme").strip("{}[]")) for row in rows]


def _lines(text: str) -> dict[int, str]:
    """By number, without comments, and without lines that are empty but for a spreadsheet's delimiters."""
    stripped = (re.sub(r"(^|\s)#.*", "", line).strip(" \t,;") for line in text.split("\n"))
    return {number: line for number, line in enumerate(stripped, 1) if line}


def _from_lines(path: Path, text: str) -> Iterator[tuple[int, object, str]]:
    """Names are taken as such only if most lines have one, for a colon also marks a long vowel."""
    lines = _lines(text)
    named = {number: found for number, line in lines.items() if (found := _NAMED.fullmatch(line))}
    for number, line in lines.items():
        if len(named) * 2 <= len(lines):
            for index, group in enumerate(re.findall(r"{([^{}]*)}", line) or [line]):
                yield number, (number, index), group
        elif number in named:
            yield number, named[number][1].strip(), named[number][2].strip(" \t{}[]")
        elif number > next(iter(named)):  # above the first class it is a title
            raise HtkwrapError(f"{path}, line {number}: '{line}' has no class name. Write it as 'name: p b m'.")
