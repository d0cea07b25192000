"""Building report.html, figures/ and tables/ from a run folder."""

from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.experiment.run_tables import RunTables
from htkwrap.recipe.studies import PHONES, RECOGNITION, SWEEP, WORDS
from htkwrap.report import grid, recognition, sweep
from htkwrap.report.hilder import page as hilder
from htkwrap.report.page import Page, write_page
from htkwrap.report.provenance import with_provenance
from htkwrap.report.sound import with_sound
from htkwrap.report.unseen import with_speakers
from htkwrap.runner.manifest import folder_outputs

PAGES = {SWEEP: sweep.page, RECOGNITION: recognition.page, WORDS: hilder.page, PHONES: hilder.page}


def build_report(folder: Path, force: bool = False, column_figures: bool = False) -> Path:
    """Write the report of a run, finished or not, into its folder. Returns the page's path."""
    return write_page(page_of(run := RunTables(folder)), folder_outputs(folder, force, run.files), column_figures)


def page_of(run: RunTables) -> Page:
    if (study := run.manifest["study"]) not in PAGES:
        raise HtkwrapError(f"{run.folder}: holds a study, {study!r}, that this htkwrap can't report. Upgrade htkwrap.")
    run.verify()
    return with_provenance(grid.page(run, _study_page) if run.points else _study_page(run), run)


def _study_page(run: RunTables) -> Page:
    return with_sound(with_speakers(PAGES[run.manifest["study"]](run), run), run)
