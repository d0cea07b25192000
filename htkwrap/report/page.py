"""A report's content, and the writing of its page, figures and tables."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from htkwrap.evaluation.bootstrap import Estimate
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import write_text
from htkwrap.report.figures import COLUMN_FOLDER, Figure
from htkwrap.report.tables import Table
from htkwrap.resources import render
from htkwrap.runner.manifest import PAGE, SUMMARY, is_of_report


@dataclass(frozen=True)
class Choice:
    """Figures or tables of which the page shows one at a time, chosen by name from a menu."""

    label: str
    options: Mapping[str, Figure | Table]


Block = str | Markup | Figure | Table | Choice
"""A ``str`` is a paragraph of plain text; ``Markup`` comes from ``fragment``."""


@dataclass(frozen=True)
class Section:
    """A section with no blocks is left off the page."""

    title: str
    blocks: Sequence[Block]


class Difference(NamedTuple):
    """``first`` less ``second`` in one ``measure``, for the speaker or test in ``scope``. ``p`` is corrected."""

    scope: str
    first: str
    second: str
    measure: str
    estimate: Estimate
    p: float


@dataclass(frozen=True)
class Page:
    """finding: the result in a sentence or two, for the first screen and the terminal.
    details: further plain sentences for the first screen.
    cautions: what a reader must know before quoting the finding.
    banners: shown above everything else.
    marks: the banners in a few words, which every figure's and table's files carry.
    differences: gives every comparison that the page tests.
    """

    title: str
    finding: str
    sections: Sequence[Section]
    details: Sequence[str] = ()
    cautions: Sequence[str] = ()
    banners: Sequence[str] = ()
    marks: Sequence[str] = ()
    differences: Callable[[], Iterable[Difference]] = tuple

    @property
    def headline(self) -> str:
        return " ".join([*self.banners, self.finding])


def fragment(template: str, /, **values: object) -> Markup:
    """A block from a template named ``*.html.j2``, in which values are escaped."""
    return Markup(render(template, **values))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_page(page: Page, outputs: Outputs, column_figures: bool = False) -> Path:
    """Write each file whole or not at all, the page last. Then remove those of earlier builds that are stale.

    A folder that has figures of a column's width keeps getting them, since a paper may include them.
    """
    folder, images, written = outputs.folder, {}, [outputs.folder / PAGE, outputs.folder / SUMMARY]
    column_figures = column_figures or (folder / COLUMN_FOLDER).is_dir()
    for item in _exhibits(page):
        written += (files := item.write(outputs, page.marks))
        if isinstance(item, Figure):
            images[item.name] = base64.b64encode(files[0].read_bytes()).decode()
            written += item.write_for_column(outputs, page.marks) if column_figures else []
    sections = [section for section in page.sections if section.blocks]
    with outputs.writing(folder / SUMMARY) as partial:
        write_text(partial, json.dumps({"headline": page.headline}) + "\n")
    with outputs.writing(folder / PAGE) as partial:
        values = {"images": images, "numbered": _numbered(page), "column_figures": column_figures}
        write_text(partial, render("report/page.html.j2", page=page, sections=sections, **values))
    for path in set(outputs.files) - set(written):
        if is_of_report(path.relative_to(folder)):
            outputs.remove(path)
    return folder / PAGE


def _numbered(page: Page) -> dict[str, Figure | Table]:
    """The papers' figures and tables, by the number that opens their caption. A choice gives its first option."""
    found = dict[str, Figure | Table]()
    for item in _exhibits(page):
        if number := re.match(r"(Figure|Table) \d\w*(?=\.)", item.caption):
            found.setdefault(number[0], item)
    return dict(sorted(found.items()))


def _exhibits(page: Page) -> Iterator[Figure | Table]:
    for section in page.sections:
        for block in section.blocks:
            if isinstance(block, Choice):
                yield from block.options.values()
            elif isinstance(block, Figure | Table):
                yield block
