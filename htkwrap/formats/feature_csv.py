"""Features as text: one row a frame, perhaps under a header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from htkwrap.errors import HtkwrapError
from htkwrap.formats.feature_columns import FrameTable
from htkwrap.formats.tables import MAX_BYTES, as_float, column_name, delimiter_of, read_cells
from htkwrap.formats.text import read_text

_TRUTHS = {"true": 1.0, "false": 0.0}
_MOST_HEADER_ROWS = 50


def read_frames_csv(path: Path) -> FrameTable:
    """The columns that hold numbers. Under a header, an empty cell is NaN."""
    text = read_text(path, MAX_BYTES)
    delimiter = delimiter_of(text)
    lines = text.split("\n")
    opening = read_cells(path, "\n".join(lines[:_MOST_HEADER_ROWS]), delimiter)
    headers = _headers([cells for _, cells in opening])
    if len(headers) == len(opening):
        raise HtkwrapError(f"{path}: has no rows of numbers. It should have one row a frame.")
    first_line, first = opening[len(headers)]
    width = max(len(cells) for _, cells in opening[len(headers) :])
    headings = [_heading(cells) for cells in headers if not _is_remark(cells)]
    headings = [names for names in headings if len(names) in (len(first), width)]
    # pandas leaves the heading of its row numbers empty.
    if headings and len(top := headings[0]) > 1 and not top[0] and all(top[1:]):
        top[0] = "index"
    with suppress(ValueError):  # Anything but a full grid of numbers is left to the slower way below.
        body = [line if delimiter == "," else line.replace(",", ".") for line in lines[first_line - 1 :]]
        frames = np.loadtxt(body, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
        return _table(path, frames, headings, range(frames.shape[1]))
    rows = [(line, cells) for line, cells in read_cells(path, text, delimiter) if line >= first_line]
    filled = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    words = [column for column in filled if headings and _is_text(rows, column)]
    columns = [column for column in filled if column not in words]
    names = dict(zip(columns, _names(headings, columns), strict=False))
    values = [[_value(cells, column, names.get(column), path, line) for column in columns] for line, cells in rows]
    return _table(path, np.array(values), headings, columns, words)


def _table(
    path: Path, values: np.ndarray, headings: list[list[str]], columns: Sequence[int], words: Sequence[int] = ()
) -> FrameTable:
    own = tuple(tuple("".join(names[column : column + 1]) for names in headings) for column in columns)
    return FrameTable(
        path, values, _names(headings, columns), own, tuple(f"{name} (text)" for name in _names(headings, words))
    )


def _heading(cells: list[str]) -> list[str]:
    """Names in lower case, except where that would confuse two, as with OpenFace's ``X_0`` and ``x_0``."""
    typed = [cell.lstrip("#") for cell in cells if cell != "#"]
    taken = set(typed)
    return [name if name.lower() != name and name.lower() in taken else column_name(name) for name in typed]


def _is_remark(cells: list[str]) -> bool:
    """A comment with a number in it names no columns."""
    return cells[0].startswith("#") and any(as_float(cell) is not None for cell in cells)


def _headers(rows: list[list[str]]) -> list[list[str]]:
    """The rows above the first frame."""
    for number, cells in enumerate(rows):
        comment = cells[0] == "#" or cells[0].startswith("# ")
        # pandas heads columns that have no names with 0, 1, 2 and so on.
        named = [cell for cell in cells if cell]
        counted = named == list(map(str, range(len(named)))) and not all(map(str.isdigit, rows[-1]))
        if not (comment or counted) and any(as_float(cell) is not None for cell in cells):
            return rows[:number]
    return rows


def _names(headings: list[list[str]], columns: Sequence[int]) -> tuple[str, ...]:
    """The first heading that tells the columns apart, or else the last two together, as DeepLabCut's do."""
    kept = [tuple("".join(names[column : column + 1]) for column in columns) for names in headings]
    kept.append(tuple(map("_".join, zip(*kept[-2:], strict=True))))
    return next((names for names in kept if names and all(names) and len(set(names)) == len(names)), ())


def _is_text(rows: list[tuple[int, list[str]]], column: int) -> bool:
    """Words, such as a label or a file's name. Numbers in a form that can't be read must not pass for text."""
    cells = [cells[column] for _, cells in rows if column < len(cells) and cells[column]]
    return all(
        (cell.lstrip("'")[:1].isalpha() or re.search(r"\.[a-z]\w{2,3}$|^/", cell)) and _number(cell) is None
        for cell in cells
    )


def _number(cell: str) -> float | None:
    """Flags may be words, and time stamps may have minutes, hours and a date."""
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", cell):
        with suppress(ValueError):
            return (datetime.fromisoformat(cell).replace(tzinfo=None) - datetime(2000, 1, 1)).total_seconds()
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)", cell):
        return 3600 * float(clock[1] or 0) + 60 * float(clock[2]) + float(clock[3].replace(",", "."))
    return _TRUTHS.get(cell.lower(), as_float(cell))


def _value(cells: list[str], column: int, name: str | None, path: Path, line: int) -> float:
    cell = "".join(cells[column : column + 1])
    if name and cell in ("", "NA", "N/A", "#N/A", "None", "null"):
        return np.nan
    if (value := as_float(cell)) is None and (value := _number(cell)) is None:
        found = f"{cell!r:.60}" if cell else "nothing"
        raise HtkwrapError(f"{path}, line {line}: expected a number in column {name or column + 1}, but found {found}.")
    return value
