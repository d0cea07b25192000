"""``htkwrap init``, ``synth``, ``check`` and ``run``."""

from pathlib import Path
from typing import Any

import click

import htkwrap
from htkwrap.cli.options import PATH, engine_option, force_option, jobs_option, recipe_argument, set_option
from htkwrap.resources import shipped_recipes


@click.command()
@click.argument("path", type=PATH, default="recipe.yaml")
@click.option(
    "--like",
    default="starter",
    metavar="NAME",
    show_default=True,
    help=f"The shipped recipe to copy: {', '.join(shipped_recipes())}.",
)
def init(path: Path, like: str) -> None:
    """Write a recipe to edit."""
    written = htkwrap.init(path, like)
    click.echo(f"Wrote {written}. Point its corpus section at your data, then: htkwrap check {written}")


@click.command()
@click.argument("folder", type=PATH)
@click.option("--speakers", type=int, help="Number of speakers.  [default: 12]")
@click.option("--sentences", type=int, help="Sentences for each speaker.  [default: 200]")
@click.option("--vocabulary", type=int, help="Words to make sentences from.  [default: 1000]")
@click.option("--dimensions", type=int, help="Features in each frame.  [default: 40]")
@click.option(
    "--sentence-length", type=float, help="Mean words in a sentence, of about 28 frames each.  [default: 8.5]"
)
@click.option("--noise", type=float, help="Scales the noise; less is easier.  [default: 1]")
@click.option("--seed", type=int, help="Seeds the corpus.  [default: 1]")
def synth(folder: Path, **options: float | None) -> None:
    """Write a synthetic corpus with planted visemes, and its recipe, into a new FOLDER."""
    recipe = htkwrap.synth(folder, **options)
    click.echo(f"Wrote a synthetic corpus. Its recipe is {recipe}.")


@click.command()
@recipe_argument
@engine_option
@set_option
def check(recipe: Path, engine: str | None, overrides: tuple[str, ...]) -> None:
    """Validate a recipe and its corpus, and print the plan."""
    click.echo(htkwrap.check(recipe, overrides, engine=engine))


@click.command()
@recipe_argument
@click.option(
    "--out",
    "-o",
    type=PATH,
    help="The run folder: new, empty, or one to resume.  [default: runs/NAME, beside NAME.yaml]",
)
@engine_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
@set_option
@force_option
def run(recipe: Path, out: Path | None, overrides: tuple[str, ...], **options: Any) -> None:
    """Run or resume a study.

    RECIPE is a file, or a shipped recipe's name such as demo. An installation's first run compiles the built-in engine,
    which takes about a quarter of a minute.
    """
    try:
        finished = htkwrap.run(recipe, out, overrides, **options)
    except KeyboardInterrupt as stop:
        resume = "Stopped. To resume, run the same command again: the jobs that have ended are kept."
        click.echo("\n".join(["", *getattr(stop, "__notes__", ()), resume]), err=True)
        raise click.exceptions.Exit(1) from None
    click.echo(f"{finished.headline}\nReport: {finished.report}")


COMMANDS = (init, synth, check, run)
