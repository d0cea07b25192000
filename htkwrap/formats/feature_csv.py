"""Features as text: one row a frame, perhaps under a header."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import MAX_BYTES, as_float, column_name, delimiter_of, read_cells
from htkwrap.formats.text import read_text

_COUNTER = re.compile(
    r"frames?[_.]?(?:#|no\.?|nr|num|number|id|idx|index)?|index|idx|unnamed:_0"
    r"|(?:frame_?)?time(?:_?stamp)?_?[(\[]?(?:s|secs?|seconds|ms)?[)\]]?"
)
_MOST_HEADER_ROWS = 50


def read_frames_csv(path: Path) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """(frames, columns), and the columns' names if a header gives each its own.

    Columns with no number in them are left out. So are those headed as a frame number or a time, which would tell
    the models where in the sentence they are.
    """
    text = read_text(path, MAX_BYTES)
    delimiter = delimiter_of(text)
    lines = text.split("\n")
    opening = read_cells(path, "\n".join(lines[:_MOST_HEADER_ROWS]), delimiter)
    headers = _headers([cells for _, cells in opening])
    if len(headers) == len(opening):
        raise HtkwrapError(f"{path}: has no rows of numbers. It should have one row a frame.")
    first_line, first = opening[len(headers)]
    headings = [[column_name(cell.lstrip("#")) for cell in cells if cell != "#"] for cells in headers]
    headings = [names for names in headings if len(names) == len(first)]
    counters = _counters(headings)
    with suppress(ValueError):  # Anything but a full grid of numbers is left to the slower way below.
        body = [line if delimiter == "," else line.replace(",", ".") for line in lines[first_line - 1 :]]
        frames = np.loadtxt(body, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
        columns = [column for column in range(frames.shape[1]) if column not in counters]
        return frames[:, columns], _names(headings, columns)
    rows = [(line, cells) for line, cells in read_cells(path, text, delimiter) if line >= first_line]
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell}
    columns = [column for column in sorted(filled - counters) if not (headings and _is_text(rows, column))]
    values = [[_value(cells, column, path, line) for column in columns] for line, cells in rows]
    return np.array(values), _names(headings, columns)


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


def _counters(headings: list[list[str]]) -> set[int]:
    counters = {column for names in headings for column, name in enumerate(names) if _COUNTER.fullmatch(name)}
    # pandas leaves the heading of its row numbers empty.
    if headings and len(first := headings[0]) > 1 and not first[0] and all(first[1:]):
        counters.add(0)
    return counters


def _names(headings: list[list[str]], columns: list[int]) -> tuple[str, ...]:
    """The first heading that tells the columns apart, which a row of units or of groups doesn't."""
    kept = (tuple("".join(names[column : column + 1]) for column in columns) for names in headings)
    return next((names for names in kept if all(names) and len(set(names)) == len(names)), ())


def _is_text(rows: list[tuple[int, list[str]]], column: int) -> bool:
    """Words, such as a label or a file's name. Numbers in a form that can't be read must not pass for text."""
    cells = [cells[column] for _, cells in rows if column < len(cells) and cells[column]]
    return all(cell[0].isalpha() and as_float(cell) is None for cell in cells)


def _value(cells: list[str], column: int, path: Path, line: int) -> float:
    cell = "".join(cells[column : column + 1])
    if (value := as_float(cell)) is None:
        found = f"{cell!r:.60}" if cell else "nothing"
        raise HtkwrapError(f"{path}, line {line}: expected a number in column {column + 1}, but found {found}.")
    return value
