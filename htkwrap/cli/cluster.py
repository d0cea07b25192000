"""``htkwrap cluster``."""

from pathlib import Path
from typing import Any

import click

from htkwrap import api
from htkwrap.cli.options import FILE, PATH, labels_option


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--out", "-o", type=FILE, help="Write the maps to this CSV file.")
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Breaks ties.")
@click.option("--speaker", default="all", show_default=True, help="What goes in the speaker column.")
@labels_option("--vowels", "Vowels beyond those of BEEP, ARPAbet and the IPA.")
@labels_option("--consonants", "Consonants beyond those.")
@labels_option("--ignore", "Labels to leave out, besides silences.")
def cluster(files: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Cluster phonemes into visemes from confusion matrices.

    FILES hold the output of HResults -p, or CSV tables with true phonemes down the first column and recognised
    ones along the header. Their sum gives one map for every size down to two.
    """
    found = api.cluster(files, out, **options)
    click.echo("size      q  merged")
    for merge in found.merges:
        click.echo(f"{merge.size:4}  {merge.q:5.3f}  {{{' '.join(merge.left)}}} + {{{' '.join(merge.right)}}}")
    maps = f"maps of {max(found.maps)} down to 2 classes, of {len(found.confusions.labels)} phonemes"
    click.echo(f"Wrote {maps}: {out}" if out else f"Add --out maps.csv to write the {maps}.")


COMMANDS = [cluster]
