"""A run folder -> report.html, figures/ and tables/."""

import html
import re
from pathlib import Path
from pkgutil import resolve_name

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text
from htkwrap.recipe.studies import STUDIES
from htkwrap.report.folder import open_run
from htkwrap.report.page import PAGE, write_page
from htkwrap.report.provenance import with_provenance


def build_report(folder: Path) -> Path:
    """Write the report of a run, finished or not, into its folder. Returns the page's path."""
    run = open_run(folder)
    study = run.manifest["study"]
    if study not in STUDIES:
        raise HtkwrapError(f"{folder}: holds a study, {study!r}, that this htkwrap can't report. Upgrade htkwrap.")
    return write_page(with_provenance(resolve_name(STUDIES[study].page)(run), run), folder)


def headline(folder: Path) -> str:
    """The finding of the report in a folder, after its banners. The report is built if there is none."""
    page = folder / PAGE if (folder / PAGE).is_file() else build_report(folder)
    found = re.search(r'<meta name="description" content="([^"]*)">', read_text(page))
    return html.unescape(found[1]) if found else ""
