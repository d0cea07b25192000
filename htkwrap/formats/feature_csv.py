"""Features as text: one row a frame, perhaps under a header."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import MAX_BYTES, as_float, column_name, delimiter_of, read_cells
from htkwrap.formats.text import read_text

_COUNTERS = ("frame", "frames", "frame_number", "index", "time", "timestamp", "unnamed:_0")
_MOST_HEADER_ROWS = 50


def read_frames_csv(path: Path) -> NDArray[np.float64]:
    """(frames, columns), without empty columns or those headed as a frame number or a time.

    Those are no features: they would tell the models where in the sentence they are.
    """
    text = read_text(path, MAX_BYTES)
    delimiter = delimiter_of(text)
    lines = text.split("\n")
    opening = read_cells(path, "\n".join(lines[:_MOST_HEADER_ROWS]), delimiter)
    headers = _headers([cells for _, cells in opening])
    if len(headers) == len(opening):
        raise HtkwrapError(f"{path}: has no rows of numbers. It should have one row a frame.")
    first_line, first = opening[len(headers)]
    counters = _counters(headers, len(first))
    with suppress(ValueError):  # Anything but a full grid of numbers is left to the slower way below.
        body = [line if delimiter == "," else line.replace(",", ".") for line in lines[first_line - 1 :]]
        frames = np.loadtxt(body, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
        return np.delete(frames, [column for column in counters if column < frames.shape[1]], axis=1)
    rows = [(line, cells) for line, cells in read_cells(path, text, delimiter) if line >= first_line]
    columns = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell} - counters)
    return np.array([[_value(cells, column, path, line) for column in columns] for line, cells in rows])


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


def _counters(headers: list[list[str]], width: int) -> set[int]:
    counters = set()
    for number, cells in enumerate(headers):
        names = [column_name(cell.lstrip("#")) for cell in cells if cell != "#"]
        if len(names) == width:
            counters |= {column for column, name in enumerate(names) if name in _COUNTERS}
        # pandas leaves the heading of its row numbers empty.
        if number == 0 and width > 1 and len(names) == width and not names[0] and all(names[1:]):
            counters.add(0)
    return counters


def _value(cells: list[str], column: int, path: Path, line: int) -> float:
    cell = "".join(cells[column : column + 1])
    if (value := as_float(cell)) is None:
        found = f"{cell!r:.60}" if cell else "nothing"
        raise HtkwrapError(f"{path}, line {line}: expected a number in column {column + 1}, but found {found}.")
    return value
