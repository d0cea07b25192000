"""``htkwrap viewers``: tests for human lip-readers."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import htkwrap
from htkwrap.cli.options import PATH, force_option, jobs_option, recipe_argument, set_option
from htkwrap.errors import HtkwrapError

_out_option = click.option("--out", type=PATH, required=True, help="The run folder, as for `htkwrap run`.")
_scripted_option = click.option("--scripted", is_flag=True, help="Mark the answers as not a person's.")
_one_phase_option = click.option("--phase", help="Only the answers of this phase.  [default: all]")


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
@force_option
def prepare(recipe: Path, out: Path, overrides: tuple[str, ...], **options: Any) -> None:
    """Choose the test clips and make the stimuli."""
    plan = htkwrap.prepare_viewers(recipe, out, overrides, **options)
    click.echo(f"{len(plan.numbers('test'))} test clips and {len(plan.numbers('train'))} training clips are ready.")
    click.echo(f"Trials for each participant: {', '.join(f'{name} {plan.length(name)}' for name in plan.phases)}.")


@viewers.command()
@_experiment_options
@click.option("--phase", help="Only this phase: test, pre, training or post.  [default: each in turn]")
@click.option("--host", default="127.0.0.1", show_default=True, help="Another address lets other computers in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes a free one.")
@_scripted_option
@jobs_option
def serve(recipe: Path | None, out: Path, overrides: tuple[str, ...], jobs: int | None, **options: Any) -> None:
    """Serve the tests and training to a browser."""
    _prepare(recipe, out, overrides, jobs=jobs)
    with htkwrap.serve_viewers(out, **options) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving {', '.join(server.sitting.phases)} at {server.url}")
        click.echo("Each answer is stored as it is given. Ctrl-C stops the server.")
        server.wait()


@viewers.command()
@_experiment_options
@click.option("--phase", help="pre or post, in an experiment with training.")
@click.option("--name", default="1", show_default=True, help="The group. Each has an order of its own.")
@click.option("--pause", type=click.IntRange(0, 600), default=5, show_default=True, help="Seconds to write an answer.")
@jobs_option
@force_option
def group(recipe: Path | None, out: Path, overrides: tuple[str, ...], jobs: int | None, **options: Any) -> None:
    """Make a group test's playlist and printable answer sheets."""
    _prepare(recipe, out, overrides, jobs=jobs)
    place = htkwrap.group_test(out, **options)
    click.echo(f"Project {place / 'playlist.html'}\nPrint   {place / 'sheet.html'}\nFill in {place / 'answers.csv'}")


@viewers.command()
@_experiment_options
@click.option("--answers", type=PATH, required=True, help="The table that the sheets were typed into.")
@click.option("--correct", is_flag=True, help="Let changed answers supersede the stored ones.")
@click.option("--allow-empty", is_flag=True, help="Take an empty cell or a missing row as no answer.")
@click.option("--dry-run", is_flag=True, help="Show what would be stored, and store nothing.")
@click.option("--accept", is_flag=True, help="Store a table that is in doubt.")
@_scripted_option
def read(recipe: Path | None, out: Path, overrides: tuple[str, ...], answers: Path, **options: bool) -> None:
    """Store the answers of a group test."""
    _prepare(recipe, out, overrides)
    found = htkwrap.read_answers(out, answers, **options)
    click.echo("\n".join(found.lines))
    click.echo(f"Answers: {found.new} new, {found.corrected} corrected, {found.unchanged} stored already.")
    if options["dry_run"]:
        click.echo("This was a dry run, so nothing was stored.")


@viewers.command()
@click.argument("participant")
@click.argument("to")
@_out_option
@_one_phase_option
def rename(participant: str, to: str, out: Path, phase: str | None) -> None:
    """Give PARTICIPANT's answers the code TO."""
    click.echo(f"The answers are now those of {htkwrap.rename_participant(out, participant, to, phase=phase)}.")


@viewers.command()
@click.argument("participant")
@_out_option
@_one_phase_option
def withdraw(participant: str, out: Path, phase: str | None) -> None:
    """Take PARTICIPANT's answers out of the scores and exports."""
    name = htkwrap.withdraw_participant(out, participant, phase=phase)
    click.echo(f'The answers are kept as "{name}". `htkwrap viewers rename` with that name restores them.')


@viewers.command()
@_experiment_options
@force_option
def export(recipe: Path | None, out: Path, overrides: tuple[str, ...], force: bool) -> None:
    """Show each participant's progress, and write the answers and their scores as CSV."""
    from htkwrap.viewers.folder import ViewerFolder

    _prepare(recipe, out, overrides)
    results = htkwrap.export_answers(out, force=force)
    for name, remark, counts in results.progress():
        done = (
            f"{phase} {n}/{results.plan.length(phase)}" for phase, n in zip(results.plan.phases, counts, strict=True)
        )
        click.echo(f"{name}{f' ({remark})' if remark else ''}: {', '.join(done)}")
    for path in ViewerFolder(out).export_files:
        click.echo(f"Wrote {path}")


def _prepare(recipe: Path | None, out: Path, overrides: tuple[str, ...], **options: Any) -> None:
    """Bring the folder up to date with the recipe, if there is one."""
    if recipe:
        htkwrap.prepare_viewers(recipe, out, overrides, **options)
    elif overrides:
        raise HtkwrapError("--set changes a recipe, so give the recipe too.")


COMMANDS = [viewers]
