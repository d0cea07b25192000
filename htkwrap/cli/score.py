"""``htkwrap score``."""

from pathlib import Path
from typing import Any

import click

from htkwrap import api
from htkwrap.cli.options import FILE, PATH, labels_option


@click.command()
@click.argument("reference", type=PATH)
@click.argument("hypothesis", type=PATH)
@labels_option("--ignore", "Labels to remove from both sides, such as sil,sp.")
@click.option("--ignore-case", is_flag=True, help="Count labels that differ only in letter case as the same.")
@click.option("--confusions", type=FILE, help="Write the confusion matrix as CSV.")
def score(reference: Path, hypothesis: Path, **options: Any) -> None:
    """Score recognised transcripts as HResults does.

    Both files are MLFs or "id words" lines. A missing or empty hypothesis counts as deletions.
    """
    found = api.score(reference, hypothesis, **options)
    click.echo(found)
    for note in found.notes():
        click.echo(note, err=True)


COMMANDS = [score]
