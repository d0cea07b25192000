"""``htkwrap init``, ``check`` and ``run``."""

from pathlib import Path

import click

from htkwrap import api
from htkwrap.cli.options import PATH, jobs_option, recipe_argument, set_option
from htkwrap.recipe.engines import ENGINES
from htkwrap.resources import shipped_recipes

engine_option = click.option("--engine", type=click.Choice(list(ENGINES)), help="In place of the recipe's engine.")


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
    written = api.init(path, like)
    click.echo(f"Wrote {written}. Point its corpus section at your data, then: htkwrap check {written}")


@click.command()
@recipe_argument
@engine_option
@set_option
def check(recipe: Path, engine: str | None, overrides: tuple[str, ...]) -> None:
    """Validate a recipe and its corpus, and print the plan."""
    click.echo(api.check(recipe, overrides, engine=engine))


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
def run(
    recipe: Path,
    out: Path | None,
    engine: str | None,
    jobs: int | None,
    scheduler: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Run or resume a study.

    RECIPE is a file, or a shipped recipe's name such as demo. An installation's first run compiles the built-in engine,
    so its first jobs take up to a minute longer.
    """
    finished = api.run(recipe, out, overrides, engine=engine, jobs=jobs, scheduler=scheduler)
    click.echo(f"{finished.headline}\nReport: {finished.report}")


COMMANDS = (init, check, run)
