"""Arguments and options that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

recipe_argument = click.argument("recipe", type=PATH)
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a recipe value, as in --set model.mixtures=3. May be repeated.",
)
engine_option = click.option("--engine", type=click.Choice(["builtin", "htk"]), help="In place of the recipe's engine.")
force_option = click.option(
    "--force", is_flag=True, help="Replace files that were changed, or that htkwrap didn't write."
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Worker processes.  [default: one for each core]"
)


def labels_option(name: str, text: str) -> Callable:
    """An option that takes labels, separated by commas or spaces, and may be repeated."""
    return click.option(
        name, multiple=True, metavar="A,B,...", help=text, callback=lambda _context, _option, values: ",".join(values)
    )
