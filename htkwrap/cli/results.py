"""``htkwrap status``, ``report`` and ``compare``."""

from pathlib import Path

import click

import htkwrap
from htkwrap.cli.options import PATH, force_option

_column_option = click.option(
    "--column-figures", is_flag=True, help="Also draw each figure for one column of a paper, in figures/column."
)


@click.command()
@click.argument("folder", type=PATH)
def status(folder: Path) -> None:
    """Show a run's progress and failures, also while it runs."""
    from htkwrap.runner.status import failure_digest

    found = htkwrap.status(folder)
    click.echo(f"{found.state}: {found}")
    if found.failures:
        click.echo(failure_digest(found.failures))
    if found.state not in ("running", "finished"):
        click.echo("Run the same command again to do what is missing.")


@click.command()
@click.argument("folder", type=PATH)
@_column_option
@force_option
def report(folder: Path, **options: bool) -> None:
    """Rebuild a run's report, figures and tables.

    Only FOLDER is read, and the run need not have finished.
    """
    _announce(htkwrap.build_report(folder, **options))


@click.command()
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, default="comparison", show_default=True, help="Folder for the comparison.")
@_column_option
@force_option
def compare(folders: tuple[Path, ...], out: Path, **options: bool) -> None:
    """Set runs side by side.

    Each is compared with the first, on the test utterances that they share.
    """
    _announce(htkwrap.compare(folders, out, **options))


def _announce(page: Path) -> None:
    click.echo(f"{htkwrap.Run(page.parent).headline}\nReport: {page}")


COMMANDS = (status, report, compare)
