"""CSV tables as we write them, and as people save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from htkwrap.formats.text import replacing

# A spreadsheet runs a cell that starts like this as a formula. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![0-9.]*$))")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table atomically, streaming its rows. Text stays text in a spreadsheet."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, columns))
        writer.writerows(map(_as_text, row) for row in rows)


def read_own_table(path: Path) -> Iterator[dict[str, str]]:
    """The rows of a file that ``write_table`` wrote."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = ([_as_typed(cell) for cell in row] for row in csv.reader(file))
        columns = next(rows, [])
        yield from (dict(zip(columns, row, strict=True)) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
