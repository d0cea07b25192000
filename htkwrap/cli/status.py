"""``htkwrap status``."""

from pathlib import Path

import click

from htkwrap import api
from htkwrap.cli.options import PATH


@click.command()
@click.argument("folder", type=PATH)
def status(folder: Path) -> None:
    """Show a run's progress and failures, also while it runs."""
    from htkwrap.runner.status import failure_digest

    found = api.status(folder)
    click.echo(f"{found.state}: {found}")
    if found.failures:
        click.echo(failure_digest(found.failures))
    if found.state not in ("running", "finished"):
        click.echo("Run the same command again to do what is missing.")


COMMANDS = [status]
