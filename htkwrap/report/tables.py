"""A table of the report, as the page, a spreadsheet and LaTeX show it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import write_text
from htkwrap.report.latex import TextColumn, latex_table


def percent(fraction: float) -> str:
    return f"{100 * fraction:z.1f}".replace("-", "−")


def points(difference: float) -> str:
    return f"{100 * difference:+z.1f}".replace("-", "−")


def number(value: float) -> str:
    return (f"{value:,}" if isinstance(value, int) else f"{value:z,.2f}").replace("-", "−")


def whole(value: float) -> str:
    return number(round(value))


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def shown(value: Any, style: Callable[[Any], str] = str) -> str:
    """A cell's text. An estimate has its interval after it; None and NaN are a dash."""
    if isinstance(value, Estimate):
        interval = "" if _absent(value.low) else f" ({style(value.low)} to {style(value.high)})"
        return shown(value.value, style) + interval
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "–" if _absent(value) else style(value)


@dataclass(frozen=True)
class Column:
    """style: ``str`` for text, or ``percent``, ``points``, ``number`` and the like, which align to the right.
    key: the column's name in the CSV; by default the title in lower case, with underscores.
    """

    title: str
    style: Callable[[Any], str] = str
    key: str = ""

    @property
    def numeric(self) -> bool:
        return self.style is not str

    @property
    def heading(self) -> str:
        return self.title + {percent: " (%)", points: " (points)"}.get(self.style, "")


@dataclass(frozen=True)
class Table:
    """Written as ``tables/<name>.csv`` and ``.tex``. Cells are plain values or estimates; the CSV keeps fractions.

    page_rows: the most rows that the page shows; the files have all.
    folded: whether the page shows only the caption until the reader opens it.
    empty: what the page and LaTeX say in place of a table with no rows.
    """

    name: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    page_rows: int = 600
    folded: bool = False
    empty: str = "There are none."

    def text_rows(self, limit: int | None = None) -> list[list[str]]:
        styles = [column.style for column in self.columns]
        return [[shown(*cell) for cell in zip(row, styles, strict=True)] for row in self.rows[:limit]]

    def write(self, outputs: Outputs, marks: Sequence[str] = ()) -> list[Path]:
        """Both files show the page's ``marks``, since they may be used without the page."""
        csv, tex = (outputs.folder / "tables" / f"{self.name}.{suffix}" for suffix in ("csv", "tex"))
        marked = [["data_note", *["; ".join(marks)] * len(self.rows)]] * bool(marks)
        header, *rows = zip(*self._csv_columns(), *marked, strict=True)
        with outputs.writing(csv) as partial:
            write_table(partial, header, rows)
        with outputs.writing(tex) as partial:
            write_text(partial, self._latex(marks))
        return [csv, tex]

    def _csv_columns(self) -> Iterator[list[Any]]:
        for index, column in enumerate(self.columns):
            key = column.key or re.sub(r"\W+", "_", column.title.lower()).strip("_")
            cells = [row[index] for row in self.rows]
            yield [key, *(_plain(getattr(cell, "value", cell)) for cell in cells)]
            if any(isinstance(cell, Estimate) for cell in cells):
                for suffix, field in ("se", "error"), ("low", "low"), ("high", "high"):
                    yield [f"{key}_{suffix}", *(_plain(getattr(cell, field, None)) for cell in cells)]

    def _latex(self, marks: Sequence[str]) -> str:
        if not (rows := self.text_rows()):
            return latex_table(self.caption, [TextColumn("Result", [self.empty], numeric=False)], marks)
        columns = [
            TextColumn(column.heading, [row[index] for row in rows], column.numeric)
            for index, column in enumerate(self.columns)
        ]
        return latex_table(self.caption, columns, marks)


def _absent(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _plain(value: Any) -> Any:
    if _absent(value):
        return ""
    if isinstance(value, bool):
        return shown(value)
    return round(float(value), 6) if isinstance(value, float) else value
