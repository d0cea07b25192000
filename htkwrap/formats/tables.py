"""CSV tables as we write them, and as people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text, replacing

MAX_BYTES = 1 << 28
ALIASES = {
    **dict.fromkeys(("id", "utt", "utteranceid", "uttid"), "utterance"),
    **dict.fromkeys(("words", "transcript", "transcription"), "text"),
    **dict.fromkeys(("speakerid", "speakername", "speakerno", "speakernumber", "spk", "spkid", "spkr"), "speaker"),
}
"""Other headings of the columns that tables of utterances share."""
# In order of preference: a file with decimal commas is split by something else.
_DELIMITERS = "\t;|, "
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 50, 1 << 18
_SPACE_AFTER_QUOTE = re.compile(r'(?<=[^"])" +(?=[\t;|,\n]|$)')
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
        rows = ([as_typed_cell(cell) for cell in row] for row in csv.reader(file))
        columns = next(rows, [])
        yield from (dict(zip(columns, row, strict=True)) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_typed_cell(cell: str) -> str:
    """A cell without the apostrophe that ``write_table`` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class Row:
    """``cells`` has every column of the header, by its name in lower case."""

    path: Path
    line: int
    cells: Mapping[str, str]

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    def __getitem__(self, column: str) -> str:
        """The cell's text; empty if the table has no such column."""
        return self.cells.get(column, "")

    def text(self, column: str) -> str:
        """The text of a cell that must be filled."""
        if not self[column]:
            raise HtkwrapError(f"{self.place}: the {column} cell is empty. Fill it in or remove the row.")
        return self[column]

    def number(self, column: str) -> float:
        return parse_number(self.text(column), f"{self.place}, column {column}")


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None, text: str | None = None
) -> list[Row]:
    """The rows below the first line that names every ``required`` column, whatever the delimiter.

    Column names are put in lower case with ``_`` for spaces, then renamed by ``aliases``, whose keys have only
    letters and digits. Cells are stripped. Empty rows, and repeats of the header, are dropped.
    """
    text = read_text(path, MAX_BYTES) if text is None else text

    def names(cells: list[str]) -> list[str]:
        typed = [*map(column_name, cells)]
        renamed = [known_as(name, aliases or {}) for name in typed]
        return [name if alias in typed else alias for name, alias in zip(typed, renamed, strict=True)]

    headers = [
        (line, delimiter == " ", -len(cells), delimiter, cells)
        for delimiter in _DELIMITERS
        if delimiter in text or delimiter == ","
        for line, cells in _sample(text, delimiter)
        if set(required) <= set(names(cells))
    ]
    if not headers:
        found = text.lstrip()[:100].partition("\n")[0]
        raise HtkwrapError(f"{path}: needs a header with the columns {', '.join(required)}, but starts {found!r}.")
    start, _, _, delimiter, header = min(headers)
    columns = names(header)
    if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise HtkwrapError(f"{path}, line {start}: has two columns named {twice[0]}. Rename one.")
    rows = []
    for line, cells in _split(path, text, delimiter):
        if line <= start or cells == header:
            continue
        if any(cells[len(columns) :]):
            raise HtkwrapError(
                f"{path}, line {line}: has {len(cells)} cells, but the header has {len(columns)}. "
                f"Put a cell that holds {delimiter!r} in double quotes."
            )
        named = {name: cell for name, cell in zip_longest(columns, cells, fillvalue="") if name}
        rows.append(Row(path, line, named))
    return rows


def read_cells(path: Path, text: str | None = None, delimiter: str = "") -> list[tuple[int, list[str]]]:
    """Each row's line number and stripped cells, for grids such as matrices, whose header has no set names.

    Empty rows, and titles of one cell above a wider grid, are dropped.
    """
    text = read_text(path, MAX_BYTES) if text is None else text
    rows = list(_split(path, text, delimiter or delimiter_of(text)))
    start = next((number for number, (_, cells) in enumerate(rows) if any(cells[1:])), 0)
    return rows[start:]


def delimiter_of(text: str) -> str:
    """The first delimiter that splits most of the opening rows; a space if none does."""
    for delimiter in (mark for mark in _DELIMITERS[:-1] if mark in text):
        split = []
        for _, cells in _sample(text, delimiter):
            split.append(len(cells) > 1)
            if 2 * sum(split) >= _SAMPLE_ROWS:
                break
        if any(split) and (2 * sum(split) >= len(split) or all(split[-2:])):
            return delimiter
    return " "


def column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def known_as(heading: str, aliases: Mapping[str, str]) -> str:
    """The name that a heading in lower case stands for, whatever its spaces and punctuation."""
    return aliases.get(re.sub(r"[\W_]", "", heading), heading)


def parse_number(cell: str, place: str) -> float:
    """A finite number with a decimal point or comma. ``1,234`` could be either of two, and is refused."""
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
        raise HtkwrapError(f"{place}: {cell} is ambiguous. Write {cell.replace(',', '.')} or {cell.replace(',', '')}.")
    number = as_float(cell)
    if number is None or not math.isfinite(number):
        raise HtkwrapError(f"{place}: expected a number, but found {cell!r:.60}.")
    return number


def as_float(cell: str) -> float | None:
    """The cell's number, with any comma taken as the decimal mark; None if it holds none."""
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _sample(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The opening rows, as far as they can be split by this delimiter."""
    with suppress(HtkwrapError):
        yield from islice(_split(Path(), text[:_SAMPLE_CHARACTERS], delimiter), _SAMPLE_ROWS)


def _split(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    text = _SPACE_AFTER_QUOTE.sub('"', text) if '" ' in text else text
    lines = map(str.strip, io.StringIO(text.replace("\t", " "))) if delimiter == " " else io.StringIO(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, has_apostrophes = 1, "'" in text
    try:
        for row in reader:
            cells = [*map(str.strip, row)]
            if any(cells):
                yield line, [*map(as_typed_cell, cells)] if has_apostrophes and "'" in "".join(cells) else cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise HtkwrapError(f"{path}, line {line}: is not valid CSV ({error}). Check its double quotes.") from None
