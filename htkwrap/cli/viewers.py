"""``htkwrap viewers``: tests for human lip-readers."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from htkwrap.cli.options import PATH, jobs_option, recipe_argument, set_option
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.viewers.folder import ViewerFolder

_out_option = click.option("--out", type=PATH, required=True, help="The run folder, as for `htkwrap run`.")
_scripted_option = click.option("--scripted", is_flag=True, help="Mark the answers as not a person's.")


def _experiment_options(command: Callable) -> Callable:
    return click.argument("recipe", type=PATH, required=False)(_out_option(set_option(command)))


@click.group()
def viewers() -> None:
    """Test and train human lip-readers.

    Given a RECIPE, each command first does what `prepare` does. Without one, it uses the folder as it was prepared.
    """


@viewers.command()
@recipe_argument
@_out_option
@set_option
@jobs_option
def prepare(recipe: Path, out: Path, overrides: tuple[str, ...], jobs: int | None) -> None:
    """Choose the test clips and make the stimuli."""
    plan = _open(recipe, out, overrides, jobs).plan()
    click.echo(f"{len(plan.numbers('test'))} test clips and {len(plan.numbers('train'))} training clips are ready.")
    click.echo(f"Trials for each participant: {', '.join(f'{name} {plan.length(name)}' for name in plan.phases)}.")


@viewers.command()
@_experiment_options
@click.option("--phase", help="Only this phase: test, pre, training or post.  [default: each in turn]")
@click.option("--host", default="127.0.0.1", show_default=True, help="Another address lets other computers in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes a free one.")
@_scripted_option
def serve(
    recipe: Path | None, out: Path, overrides: tuple[str, ...], phase: str | None, host: str, port: int, scripted: bool
) -> None:
    """Serve the tests and training to a browser."""
    from htkwrap.viewers.server import ViewerServer
    from htkwrap.viewers.sitting import Sitting

    sitting = Sitting(_open(recipe, out, overrides), phase, scripted=scripted)
    with ViewerServer(sitting, host, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving {', '.join(sitting.phases)} at {server.url}")
        click.echo("Each answer is stored as it is given. Ctrl-C stops the server.")
        server.serve_forever()


@viewers.command()
@_experiment_options
@click.option("--phase", help="pre or post, in an experiment with training.")
@click.option("--name", default="1", show_default=True, help="The group. Each has an order of its own.")
@click.option("--pause", type=click.IntRange(0, 600), default=5, show_default=True, help="Seconds to write an answer.")
def group(recipe: Path | None, out: Path, overrides: tuple[str, ...], phase: str | None, name: str, pause: int) -> None:
    """Make a group test's playlist and printable answer sheets."""
    from htkwrap.viewers.group import write_group_test

    place = write_group_test(_open(recipe, out, overrides), phase, name, pause)
    click.echo(f"Project {place / 'playlist.html'}\nPrint   {place / 'sheet.html'}\nFill in {place / 'answers.csv'}")


@viewers.command()
@_experiment_options
@click.option("--answers", type=PATH, required=True, help="The table that the sheets were typed into.")
@click.option("--correct", is_flag=True, help="Let changed answers supersede the stored ones.")
@click.option("--allow-empty", is_flag=True, help="Take an empty cell or a missing row as no answer.")
@_scripted_option
def read(recipe: Path | None, out: Path, overrides: tuple[str, ...], answers: Path, **options: bool) -> None:
    """Store the answers of a group test."""
    from htkwrap.formats.text import listed
    from htkwrap.viewers.sheets import read_sheets

    found = read_sheets(_open(recipe, out, overrides), answers, **options)
    click.echo(f"Participants: {listed(found.participants, 50)}.")
    click.echo(f"Answers: {found.new} new, {found.corrected} corrected, {found.unchanged} stored already.")


@viewers.command()
@_experiment_options
def export(recipe: Path | None, out: Path, overrides: tuple[str, ...]) -> None:
    """Show each participant's progress, and write the answers and their scores as CSV."""
    from htkwrap.viewers.results import export_results, read_results

    folder = _open(recipe, out, overrides)
    results = read_results(folder)
    for name, remark, counts in results.progress():
        done = (
            f"{phase} {n}/{results.plan.length(phase)}" for phase, n in zip(results.plan.phases, counts, strict=True)
        )
        click.echo(f"{name}{f' ({remark})' if remark else ''}: {', '.join(done)}")
    for path in export_results(results, folder):
        click.echo(f"Wrote {path}")


def _open(recipe_file: Path | None, out: Path, overrides: tuple[str, ...], jobs: int | None = None) -> "ViewerFolder":
    """The folder, brought up to date with the recipe if there is one. It is a run folder even with no machine run."""
    from htkwrap.viewers.folder import ViewerFolder

    folder = ViewerFolder(out)
    if recipe_file is None:
        if overrides:
            raise HtkwrapError("--set changes a recipe, so give the recipe too.")
        return folder
    from htkwrap.recipe.loading import load_recipe
    from htkwrap.recipe.studies import SEGMENT_STUDIES
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.manifest import read_manifest
    from htkwrap.studies.conduct import VIDEO_CACHE
    from htkwrap.version import __version__
    from htkwrap.viewers.preparing import Preparation

    recipe, manifest = load_recipe(recipe_file, overrides), read_manifest(out)
    if recipe.study not in SEGMENT_STUDIES:
        raise HtkwrapError(f"{recipe_file}: viewer tests need `study: {'` or `study: '.join(SEGMENT_STUDIES)}`.")
    if manifest.get("study", recipe.study) not in SEGMENT_STUDIES:
        raise HtkwrapError(
            f"{out}: holds a {manifest['study']} study, which has no viewer tests. Choose another --out."
        )
    preparation = Preparation(recipe, folder, out / VIDEO_CACHE)
    settings = recipe.model_dump(mode="json", by_alias=True, include={"study", "seed", "corpus", "scoring", "viewers"})
    if manifest.get("engine", "none") == "none" and manifest.get("recipe") != settings:
        with RunFolder.open(out) as run:
            if read_manifest(out) == manifest:  # unless a machine run has written its own meanwhile
                run.write_manifest(
                    study=recipe.study, engine="none", recipe=settings, versions={"htkwrap": __version__}
                )
    for notice in preparation.carry_out(jobs):
        click.echo(notice, err=True)
    return folder


COMMANDS = [viewers]
