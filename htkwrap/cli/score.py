"""``htkwrap score``."""

from pathlib import Path

import click

from htkwrap.cli.cluster import labels_option, refuse_to_replace
from htkwrap.cli.options import PATH


@click.command()
@click.argument("reference", type=PATH)
@click.argument("hypothesis", type=PATH)
@labels_option("--ignore", "Labels to remove from both sides, such as sil,sp.")
@click.option("--ignore-case", is_flag=True, help="Count labels that differ only in letter case as the same.")
@click.option(
    "--confusions", type=click.Path(dir_okay=False, path_type=Path), help="Write the confusion matrix as CSV."
)
def score(reference: Path, hypothesis: Path, ignore: list[str], ignore_case: bool, confusions: Path | None) -> None:
    """Score recognised transcripts as HResults does.

    Both files are MLFs or "id words" lines. A missing or empty hypothesis counts as deletions.
    """
    from htkwrap.hmm.score_files import score_files
    from htkwrap.visemes.confusions import CORNER

    found = score_files(reference, hypothesis, ignore, ignore_case)
    if confusions:
        refuse_to_replace(confusions, f"{CORNER},")
        found.confusions().write(confusions)
    click.echo(found)
    for note in found.notes():
        click.echo(note, err=True)


COMMANDS = [score]
