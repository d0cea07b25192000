"""Confusion matrices in files: HResults' output, or a CSV with true labels down and recognised labels across."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import CONSONANTS, VOWELS, classify, is_arpabet
from htkwrap.errors import HtkwrapError
from htkwrap.formats.hresults import is_hresults, parse_bytes, parse_hresults
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.tables import as_float, parse_number, read_cells, write_table
from htkwrap.formats.text import read_text
from htkwrap.visemes.clustering import MAX_PHONEMES

CORNER = "true"
MAX_MATRIX_BYTES = 16 << 20
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_MARGINS = {"del", "ins", "deletions", "insertions", "total", "totals", "sum", "all"}


@dataclass(frozen=True, eq=False)
class Confusions:
    """counts: (labels, labels), true label (row) recognised as label (column): equation 1's K."""

    labels: tuple[str, ...]
    counts: NDArray

    def write(self, path: Path) -> None:
        rows = ([label, *row] for label, row in zip(self.labels, self.counts.tolist(), strict=True))
        write_table(path, [CORNER, *self.labels], rows)

    def vowels(self, vowels: Collection[str] = (), consonants: Collection[str] = ()) -> frozenset[str]:
        """The labels that are vowels, by the built-in lists and by those declared here."""
        if both := sorted(set(vowels) & set(consonants)):
            raise HtkwrapError(f"{', '.join(both)} can't be in both --vowels and --consonants.")
        kinds = classify(self.labels, vowels, consonants)
        if unknown := [name for name, kind in kinds.items() if kind is None]:
            raise HtkwrapError(
                f"Neither a known vowel nor a known consonant: {' '.join(unknown)}. "
                "Declare each with --vowels or --consonants, or leave it out with --ignore."
            )
        return frozenset(name for name, kind in kinds.items() if kind)


def sum_confusions(
    given: Any, labels: Sequence[str] | None = None, ignore: Collection[str] = (), declared: Collection[str] = ()
) -> Confusions:
    """The sum of a matrix or a list of them, matched by name, without silences, insertions and deletions.

    ``declared`` labels are phonemes even if they are named like a margin.
    """
    if isinstance(given, Iterable) and not (isinstance(given, str) or hasattr(given, "columns")):
        given = list(given)
        is_one_matrix = labels is not None and bool(given) and _as_array(given[0]).ndim == 1
        given = [given] if is_one_matrix else given
    matrices = [
        matrix
        for each in (given if isinstance(given, list) else [given])
        for matrix in _matrices(each, labels, declared)
    ]
    if not matrices:
        raise HtkwrapError("The list of matrices is empty. Give one or more.")
    spelling = _spellings([axis for rows, columns, _ in matrices for axis in (rows, columns)])
    kept = {name: label for name, label in spelling.items() if name.lower() not in SILENCES and label not in ignore}
    labels = sorted(set(kept.values()))
    if len(labels) > MAX_PHONEMES:
        raise HtkwrapError(f"The matrices name {len(labels):,} phonemes; clustering takes up to {MAX_PHONEMES}.")
    number = {name: labels.index(label) for name, label in kept.items()}
    total = np.zeros((len(labels) + 1, len(labels) + 1))  # the last row and column take what is left out
    for rows, columns, counts in matrices:
        total[np.ix_(*([number.get(name, -1) for name in axis] for axis in (rows, columns)))] += counts
    if len(labels) < 2 or not total[:-1, :-1].any():
        raise HtkwrapError("The matrices hold no counts for two or more phonemes, so there is nothing to cluster.")
    return Confusions(tuple(labels), total[:-1, :-1])


def _spellings(axes: Sequence[Sequence[str]]) -> dict[str, str]:
    """``AA`` and ``aa`` are one phoneme, spelt as first seen, unless case tells labels apart (as in SAMPA)."""
    caseless = all(len({name.lower() for name in axis}) == len(axis) and is_arpabet(axis) for axis in axes)
    known = VOWELS | CONSONANTS if caseless else frozenset()
    first: dict[str, str] = {}
    names = (name for axis in axes for name in axis)
    return {name: first.setdefault(name.lower(), name) if name.lower() in known else name for name in names}


def _matrices(
    given: Any, labels: Sequence[str] | None, declared: Collection[str]
) -> Iterator[tuple[Sequence[str], Sequence[str], NDArray]]:
    """Row names, column names and counts."""
    if isinstance(given, str | PathLike):
        yield from _in_file(Path(given), declared)
        return
    if isinstance(given, Confusions):
        given, labels = given.counts, given.labels
    rows, columns = (given.index, given.columns) if hasattr(given, "columns") else (labels, labels)
    rows, columns = ([] if axis is None else [*map(str, axis)] for axis in (rows, columns))
    counts = _as_array(given)
    named_once = counts.shape == (len(rows), len(columns)) == (len(set(rows)), len(set(columns)))
    if not named_once or counts.dtype.kind not in "fiu":
        raise HtkwrapError(
            f"A matrix of shape {counts.shape} needs numbers, and `labels` that name each row and column once."
        )
    if (counts < 0).any():
        raise HtkwrapError(f"A matrix holds {counts.min():g}, but counts can't be negative.")
    yield rows, columns, counts


def _as_array(given: Any) -> NDArray:
    try:
        return np.asarray(given)
    except ValueError:
        raise HtkwrapError("The rows of a matrix differ in length. Give each a count for every label.") from None


def _in_file(path: Path, declared: Collection[str]) -> Iterator[tuple[Sequence[str], Sequence[str], NDArray]]:
    text = read_text(path, MAX_MATRIX_BYTES)
    if not is_hresults(text):
        yield _grid(path, read_cells(path, text), declared)
        return
    runs = [
        run
        for run in (parse_hresults(text, str(path)) if text.isascii() else parse_bytes(path.read_bytes(), str(path)))
        if run.cells is not None
    ]
    if not runs:
        raise HtkwrapError(f"{path}: is HResults' output, but has no confusion matrix. Run HResults with -p.")
    yield from ((run.labels, run.labels, run.matrix(run.labels)) for run in runs)


def _grid(
    path: Path, lines: list[tuple[int, list[str]]], declared: Collection[str]
) -> tuple[list[str], list[str], NDArray]:
    lines = [(number, cells) for number, cells in lines if not cells[0].startswith("# ")]
    if len(lines) < 2 or not 2 <= len(lines[0][1]) <= 2 * MAX_PHONEMES:
        raise HtkwrapError(
            f"{path}: is neither HResults' output nor a table with 2 to {MAX_PHONEMES} recognised phonemes along its "
            "header and true phonemes down its first column."
        )
    (start, header), *body = lines
    if header[0] and all(len(cells) == len(header) + 1 for _, cells in body):
        header = ["", *header]  # R writes no corner cell
    # Deletions are never recognised as deletions, so a label del that is recognised as itself is a phoneme.
    hits = {cells[0]: cells[header.index(cells[0])] for _, cells in body if cells[0] in header[1 : len(cells)]}
    phonemes = {*declared, *(name for name, cell in hits.items() if name.lower() in ("del", "ins") and as_float(cell))}
    margins = {name for name in (*header, *(cells[0] for _, cells in body)) if name.lower() in _MARGINS} - phonemes
    body = [(number, cells) for number, cells in body if cells != header and cells[0] not in margins]
    side, places = _layout(header, [cells for _, cells in body], margins)
    if side is None:
        raise HtkwrapError(f"{path}: no column repeats the phonemes of line {start}. Name each row and each column.")
    for number, cells in body:
        unnamed = any(cell and not name for name, cell in list(zip_longest(header, cells))[side + 1 :])
        if len(cells) <= max([side, *places]) or not cells[side] or unnamed:
            raise HtkwrapError(f"{path}, line {number}: expected a phoneme, and a count for each name in line {start}.")
    rows, columns = [cells[side] for _, cells in body], [header[place] for place in places]
    for kind, names in (("rows", rows), ("columns", columns)):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise HtkwrapError(f"{path}: has two {kind} named {twice[0]}. Give one matrix a file, each phoneme once.")
    decimal = any("." in cells[p] and not _THOUSANDS.fullmatch(cells[p]) for _, cells in body for p in places)
    counts = [[_count(cells[p], f"{path}, line {number}", decimal) for p in places] for number, cells in body]
    return rows, columns, np.array(counts)


def _layout(header: list[str], body: list[list[str]], margins: Collection[str]) -> tuple[int | None, list[int]]:
    """The column that names the rows, and the columns of counts: not margins, nor notes without a digit."""
    columns = [[cells[p].lower() for cells in body if p < len(cells) and cells[p]] for p in range(len(header))]
    named = {name.lower() for name in header}
    words = {name for name in named if not name.isdigit()}  # a count may equal a phoneme named by a number
    side = next((place for place, column in enumerate(columns) if (words if place else named) & set(column)), None)
    return side, [
        place
        for place, (name, column) in enumerate(zip(header, columns, strict=True))
        if place != side and name and name not in margins
        if not column or name.lower() in columns[side or 0] or re.search(r"[\d-]", "".join(column))
    ]


def _count(cell: str, place: str, decimal: bool) -> float:
    """``decimal`` says that other cells show a point to be a decimal point."""
    if not decimal and _THOUSANDS.fullmatch(cell):
        raise HtkwrapError(f"{place}: {cell} is ambiguous. Write {cell.replace('.', '')} or {cell}0.")
    count = 0.0 if cell in ("", "-") else parse_number(cell, place)
    if not 0 <= count < 1e15:
        raise HtkwrapError(f"{place}: expected a count, but found {cell:.60}.")
    return count
