"""Tests for human lip-readers. ``out`` is the run folder, and each function is one of ``htkwrap viewers``' commands."""

from pathlib import Path
from typing import TYPE_CHECKING

from htkwrap.api.arguments import Overrides, RecipeSource, as_workers, recipe_for
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.viewers.plan import Plan
    from htkwrap.viewers.results import Results
    from htkwrap.viewers.server import ViewerServer
    from htkwrap.viewers.sheets import Outcome


def prepare_viewers(
    recipe: RecipeSource, out: str | Path, overrides: Overrides = (), *, jobs: int | None = None, force: bool = False
) -> "Plan":
    """Choose the test clips and make the stimuli. The folder is then a run folder, even with no run of the machine."""
    import sys

    from htkwrap.formats.text import files_read
    from htkwrap.recipe.studies import SEGMENT_STUDIES
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.manifest import VIDEO_CACHE, read_manifest
    from htkwrap.version import __version__
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.preparing import Preparation

    (settings, files), folder = recipe_for(None, recipe, overrides), ViewerFolder(out := Path(out))
    if settings.study not in SEGMENT_STUDIES:
        name = files[0] if files else "recipe"
        raise HtkwrapError(f"{name}: viewer tests need `study: {'` or `study: '.join(SEGMENT_STUDIES)}`.")
    if (manifest := read_manifest(out)).get("study", settings.study) not in SEGMENT_STUDIES:
        raise HtkwrapError(
            f"{out}: holds a {manifest['study']} study, which has no viewer tests. Choose another --out."
        )
    with files_read() as inputs:
        preparation = Preparation(settings, folder, out / VIDEO_CACHE)
    shown = settings.model_dump(mode="json", by_alias=True, include={"study", "seed", "corpus", "scoring", "viewers"})

    def record_recipe() -> None:
        if (found := read_manifest(out)).get("engine", "none") == "none" and found.get("recipe") != shown:
            with RunFolder.open(out) as run:
                if read_manifest(out) == found:  # unless a machine run has written its own meanwhile
                    versions = {"htkwrap": __version__}
                    run.write_manifest(study=settings.study, engine="none", recipe=shown, versions=versions)

    if not manifest:
        record_recipe()
    notices = preparation.carry_out(folder.outputs(force, [*files, *inputs]), as_workers(jobs))
    record_recipe()  # only now, so that the report never states a design that was refused
    for notice in notices:
        print(notice, file=sys.stderr)
    return folder.plan()


def serve_viewers(
    out: str | Path, *, phase: str | None = None, host: str = "127.0.0.1", port: int = 8642, scripted: bool = False
) -> "ViewerServer":
    """Serve the tests in the background, at the result's ``url``, until its ``close`` or a ``with`` block ends."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.server import ViewerServer
    from htkwrap.viewers.sitting import Sitting

    return ViewerServer(Sitting(ViewerFolder(Path(out)), phase, scripted=scripted), host, port)


def group_test(
    out: str | Path, *, phase: str | None = None, name: str = "1", pause: int = 5, force: bool = False
) -> Path:
    """Make a group test's playlist and printable answer sheets, and return their folder."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.group import write_group_test

    return write_group_test(ViewerFolder(Path(out)), phase, str(name), pause, force)


def read_answers(
    out: str | Path,
    answers: str | Path,
    *,
    correct: bool = False,
    allow_empty: bool = False,
    scripted: bool = False,
    accept: bool = False,
    dry_run: bool = False,
) -> "Outcome":
    """Store the answers of a group test, from the table that its sheets were typed into."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.sheets import read_sheets

    options = {"correct": correct, "allow_empty": allow_empty, "scripted": scripted}
    return read_sheets(ViewerFolder(Path(out)), Path(answers), accept=accept, dry_run=dry_run, **options)


def rename_participant(out: str | Path, participant: str, to: str, *, phase: str | None = None) -> str:
    """Give a participant's answers, in one phase or all, another code. Returns that code as it is stored."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.participants import rename

    return rename(ViewerFolder(Path(out)), participant, str(to or ""), phase)


def withdraw_participant(out: str | Path, participant: str, *, phase: str | None = None) -> str:
    """Take a participant's answers out of the scores and exports. Renaming the name that is returned restores them."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.participants import rename

    return rename(ViewerFolder(Path(out)), participant, None, phase)


def export_answers(out: str | Path, *, force: bool = False) -> "Results":
    """Write the answers and their scores as CSV, and return them as ``answers`` and ``rows``."""
    from htkwrap.viewers.folder import ViewerFolder
    from htkwrap.viewers.results import export_results, read_results

    results = read_results(folder := ViewerFolder(Path(out)))
    export_results(results, folder.outputs(force))
    return results
