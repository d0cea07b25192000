"""``htkwrap report`` and ``htkwrap compare``."""

from pathlib import Path

import click

from htkwrap import api
from htkwrap.cli.options import PATH


@click.command()
@click.argument("folder", type=PATH)
def report(folder: Path) -> None:
    """Rebuild a run's report, figures and tables.

    Only FOLDER is read, and the run need not have finished.
    """
    _announce(api.build_report(folder))


@click.command()
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, default="comparison", show_default=True, help="Folder for the comparison.")
def compare(folders: tuple[Path, ...], out: Path) -> None:
    """Set runs side by side.

    Each is compared with the first, on the test utterances that they share.
    """
    _announce(api.compare(folders, out))


def _announce(page: Path) -> None:
    click.echo(f"{api.Run(page.parent).headline}\nReport: {page}")


COMMANDS = (report, compare)
