"""``htkwrap cluster``."""

from collections.abc import Callable
from pathlib import Path

import click

from htkwrap.cli.options import PATH
from htkwrap.errors import HtkwrapError


def labels_option(name: str, text: str) -> Callable:
    """An option that takes labels, separated by commas or spaces, and may be repeated."""
    return click.option(
        name,
        multiple=True,
        metavar="A,B,...",
        help=text,
        callback=lambda _context, _option, values: " ".join(values).replace(",", " ").split(),
    )


def refuse_to_replace(path: Path, header_start: str) -> None:
    """A command may replace its own earlier output, and no other file."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(header_start)) not in (b"", header_start.encode()):
                raise HtkwrapError(
                    f"{path}: exists, and is not an earlier output of this command. Choose another name."
                )


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The CSV file of maps.")
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Breaks ties.")
@click.option("--speaker", default="all", show_default=True, help="What goes in the speaker column.")
@labels_option("--vowels", "Vowels beyond those of BEEP, ARPAbet and the IPA.")
@labels_option("--consonants", "Consonants beyond those.")
@labels_option("--ignore", "Labels to leave out, besides silences.")
def cluster(
    files: tuple[Path, ...],
    out: Path,
    seed: int,
    speaker: str,
    vowels: list[str],
    consonants: list[str],
    ignore: list[str],
) -> None:
    """Cluster phonemes into visemes from confusion matrices.

    FILES hold the output of HResults -p, or CSV tables with true phonemes down the first column and recognised
    ones along the header. Their sum gives one map for every size down to two.
    """
    from htkwrap.visemes.cluster_files import MAP_COLUMNS, cluster_files

    found = cluster_files(files, seed, vowels, consonants, ignore)
    refuse_to_replace(out, ",".join(MAP_COLUMNS))
    found.write(out, speaker)
    click.echo("size      q  merged")
    for merge in found.merges:
        click.echo(f"{merge.size:4}  {merge.q:5.3f}  {{{' '.join(merge.left)}}} + {{{' '.join(merge.right)}}}")
    click.echo(f"Wrote maps of {max(found.maps)} down to 2 classes, of {len(found.confusions.labels)} phonemes: {out}")


COMMANDS = [cluster]
