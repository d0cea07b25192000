"""A report's content, and the writing of its page, figures and tables."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from htkwrap.formats.text import read_text, write_text
from htkwrap.report.figures import Figure
from htkwrap.report.tables import Table
from htkwrap.resources import render

PAGE = "report.html"
WRITTEN = ".report-files"
"""Lists the figures and tables of the last build, so that the next removes those that are stale and no others."""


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


@dataclass(frozen=True)
class Page:
    """finding: the result in a sentence or two, for the first screen and the terminal.
    details: further plain sentences for the first screen.
    cautions: what a reader must know before quoting the finding.
    banners: shown above everything else.
    """

    title: str
    finding: str
    sections: Sequence[Section]
    details: Sequence[str] = ()
    cautions: Sequence[str] = ()
    banners: Sequence[str] = ()
    synthetic: bool = False


def fragment(template: str, /, **values: object) -> Markup:
    """A block from a template named ``*.html.j2``, in which values are escaped."""
    return Markup(render(template, **values))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_page(page: Page, folder: Path) -> Path:
    """Write each file whole or not at all, the page last."""
    written: list[Path] = []
    images = {}
    for item in _exhibits(page):
        if isinstance(item, Table):
            written += item.write(folder / "tables")
        else:
            files = item.write(folder / "figures", page.synthetic)
            images[item.name] = base64.b64encode(files[0].read_bytes()).decode()
            written += files
    sections = [section for section in page.sections if section.blocks]
    write_text(folder / PAGE, render("report/page.html.j2", page=page, sections=sections, images=images))
    _remove_stale(folder, [path.relative_to(folder).as_posix() for path in written])
    return folder / PAGE


def _exhibits(page: Page) -> Iterator[Figure | Table]:
    for section in page.sections:
        for block in section.blocks:
            if isinstance(block, Choice):
                yield from block.options.values()
            elif isinstance(block, Figure | Table):
                yield block


def _remove_stale(folder: Path, names: list[str]) -> None:
    listing = folder / WRITTEN
    stale = set(read_text(listing).splitlines() if listing.is_file() else ()) - set(names)
    for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        if path.relative_to(folder).as_posix() in stale:
            path.unlink()
    write_text(listing, "".join(f"{name}\n" for name in names))
