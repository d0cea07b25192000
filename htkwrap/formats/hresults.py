"""What HResults prints: the totals and, with ``-p``, the confusion matrix.

The matrix is laid out for the eye. Column names run downwards and are cut to five characters, row names to four;
unused rows and columns are left out; counts from 1,000 touch their neighbours; and counts are 16-bit.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError

_TITLE = re.compile(r"-+ Confusion Matrix -+")
_TOTALS = re.compile(r"\s*(?:WORD|PHONE):.*\[H=(\d+), D=(\d+), S=(\d+), I=(\d+), N=\d+\]")
_LEGEND = re.compile(r"Del\s+\[\s*%c\s*/\s*%e\s*\]\s*$")
_ROW = re.compile(r"\s*(\S+)\s([-\d\s]+?)\s*(?:\[\s*(-?[\d.]+)\s*/[^]]*\])?\s*", re.ASCII)
_CELLS = [re.compile(r" [ \d]\d |   \d|  \d\d| \d{3}|[1-9]\d{3}| -\d{1,5} "), re.compile(r"[1-9]\d{4}")]
_MAX_LABELS = 200  # HResults' own limit
_MAX_READINGS = 256  # the most ways that are tried of splitting a row whose counts touch
_REMEDY = "Run HResults on fewer utterances at a time, or use `htkwrap score --confusions`."


@dataclass(frozen=True)
class Results:
    """One run of HResults. ``cells`` maps (true, recognised) to a count, and is None without ``-p``.

    ``labels`` are those that the matrix names, in a row or a column.
    """

    hits: int
    deletions: int
    substitutions: int
    insertions: int
    labels: tuple[str, ...] = ()
    cells: dict[tuple[str, str], int] | None = None

    def matrix(self, labels: Sequence[str]) -> NDArray[np.int64]:
        """(labels, labels) counts of true label (row) recognised as label (column)."""
        number = {label: index for index, label in enumerate(labels)}
        counts = np.zeros((len(labels), len(labels)), np.int64)
        for (true, recognised), count in (self.cells or {}).items():
            counts[number[true], number[recognised]] = count
        return counts


def is_hresults(text: str) -> bool:
    return "HTK Results Analysis" in text or _TITLE.search(text) is not None


def parse_hresults(text: str, source: str = "HResults' output") -> list[Results]:
    """Every run in the text, in order; none if nothing was scored. Each matrix is checked against its totals."""
    lines = text.splitlines()
    runs: list[Results] = []
    totals = None
    for number, line in enumerate(lines):
        if found := _TOTALS.match(line):
            totals = tuple(map(int, found.groups()))
            runs.append(Results(totals[0], totals[1], totals[2], totals[3]))
        elif _TITLE.search(line):
            run = _matrix(lines, number + 1, source)
            if totals:
                _check(run, runs.pop(), f"{source}, line {number + 1}")
            runs.append(run)
            totals = None
    return runs


def parse_bytes(content: bytes, source: str) -> list[Results]:
    """HResults lays out names a byte at a time, so names in UTF-8 are put together only once the matrix is read."""

    def whole(name: str) -> str:
        try:
            return name.encode("ascii", "surrogateescape").decode()
        except UnicodeDecodeError:
            raise HtkwrapError(
                f"{source}: HResults prints only four bytes of a name, and has cut one short. Make the matrix from the "
                "label files with `htkwrap score --strict --confusions`."
            ) from None

    return [
        replace(
            run, labels=(*map(whole, run.labels),), cells={(whole(a), whole(b)): n for (a, b), n in run.cells.items()}
        )
        for run in parse_hresults(content.decode("ascii", "surrogateescape"), source)
        if run.cells is not None
    ]


def _check(run: Results, stated: Results, place: str) -> None:
    found, expected = (f"H={r.hits}, D={r.deletions}, S={r.substitutions}, I={r.insertions}" for r in (run, stated))
    if found != expected:
        raise HtkwrapError(
            f"{place}: the matrix adds up to {found}, but the totals above it are {expected}. "
            f"Lines are missing, or a count passed 65,535. {_REMEDY}"
        )


def _matrix(lines: list[str], start: int, source: str) -> Results:
    legend = next((n for n in range(start, min(start + 12, len(lines))) if _LEGEND.search(lines[n])), None)
    if legend is None:
        raise HtkwrapError(f"{source}, line {start}: the confusion matrix has no header ending in 'Del [ %c / %e]'.")
    header = [*lines[start:legend], _LEGEND.sub("", lines[legend])]
    places = sorted({found.start() for line in header for found in re.finditer(r"\S", line)})
    columns = ["".join(line[place : place + 1].strip() for line in header) for place in places]
    if clash := [name for name, count in Counter(name[:4] for name in columns).items() if count > 1]:
        raise _cut_names(f"{source}, line {start + 1}", clash[0])
    whole_name = {name[:4]: name for name in columns}
    rows: dict[str, list[int]] = {}
    for number in range(legend + 1, len(lines)):
        place = f"{source}, line {number + 1}"
        if not lines[number].strip():
            continue
        if not (found := _ROW.fullmatch(lines[number])):
            break
        name = whole_name.get(found[1], found[1])
        if name == "Ins" and len(found[2].split()) <= len(columns):
            inserted = sum(_counts(found[2], len(columns), place))
            cells = {(r, c): n for r, row in rows.items() for c, n in zip(columns, row, strict=False) if n}
            hits = sum(count for (true, recognised), count in cells.items() if true == recognised)
            deleted, labels = sum(row[-1] for row in rows.values()), tuple(dict.fromkeys([*rows, *columns]))
            return Results(hits, deleted, sum(cells.values()) - hits, inserted, labels, cells)
        if name in rows:
            raise _cut_names(place, found[1])
        hit_column = columns.index(name) if name in columns else None
        rows[name] = _counts(found[2], len(columns) + 1, place, hit_column, float(found[3] or 100))
    raise HtkwrapError(f"{source}, line {start}: the confusion matrix is cut short: it has no 'Ins' row.")


def _cut_names(place: str, name: str) -> HtkwrapError:
    return HtkwrapError(
        f"{place}: several labels start with '{name}', and HResults prints only four characters of a name. "
        "Make the matrix from the label files with `htkwrap score --confusions`."
    )


def _counts(text: str, count: int, place: str, hit_column: int | None = None, correct: float = 0) -> list[int]:
    """A row's ``count`` numbers. Where touching digits can be split in several ways, the row's %c decides."""
    words = text.split()
    if len(words) == count and all(re.fullmatch(r"-?\d{1,9}", word) for word in words):
        readings = [tuple(words)]
    else:
        readings = _readings(text, count) if count <= _MAX_LABELS + 1 else []
    rows = [[int(cell) + 65536 * ("-" in cell) for cell in reading] for reading in readings]
    if len(rows) > 1 and hit_column is not None:
        rows = [row for row in rows if abs(100 * row[hit_column] / max(1, sum(row[:-1])) - correct) < 0.051]
    if len(rows) != 1 or len(readings) == _MAX_READINGS:
        raise HtkwrapError(f"{place}: can't be read as {count} counts, one for each column. {_REMEDY}")
    return rows[0]


@lru_cache(maxsize=4096)
def _readings(text: str, count: int) -> list[tuple[str, ...]]:
    """The ways to cut ``text`` into ``count`` cells as HResults pads them."""
    if not count or not text:
        return [] if count or text else [()]
    cells = [found[0] for pattern in _CELLS if (found := pattern.match(text))]
    return [(cell, *rest) for cell in cells for rest in _readings(text[len(cell) :], count - 1)][:_MAX_READINGS]
