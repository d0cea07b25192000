"""``htkwrap cluster`` and ``score``."""

from pathlib import Path
from typing import Any

import click

import htkwrap
from htkwrap.cli.options import FILE, PATH, force_option, labels_option


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--out", "-o", type=FILE, help="Write the maps to this CSV file.")
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Breaks ties.")
@click.option("--speaker", default="all", show_default=True, help="What goes in the speaker column.")
@labels_option("--vowels", "Vowels beyond those of BEEP, ARPAbet and the IPA.")
@labels_option("--consonants", "Consonants beyond those of the same sets.")
@labels_option("--ignore", "Labels to leave out, besides silences.")
@force_option
def cluster(files: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Cluster phonemes into visemes from confusion matrices.

    FILES hold the output of HResults -p, or CSV tables with true phonemes down the first column and recognised
    ones along the header. Their sum gives one map for every size down to two.
    """
    found = htkwrap.cluster(files, out, **options)
    click.echo("size      q  merged")
    for merge in found.merges:
        click.echo(f"{merge.size:4}  {merge.q:5.3f}  {{{' '.join(merge.left)}}} + {{{' '.join(merge.right)}}}")
    maps = f"maps of {max(found.maps)} down to 2 classes, of {len(found.confusions.labels)} phonemes"
    click.echo(f"Wrote {maps}: {out}" if out else f"Add --out maps.csv to write the {maps}.")


@click.command()
@click.argument("reference", type=PATH)
@click.argument("hypothesis", type=PATH)
@labels_option("--ignore", "Labels to remove from both sides, such as um,er.")
@click.option("--strict", is_flag=True, help="Match labels only as typed, and score silences, as HResults does.")
@click.option(
    "--ignore-case", is_flag=True, help="Ignore letter case even with --strict, or in phones such as SAMPA's."
)
@click.option("--characters", is_flag=True, help="Score characters, without spaces, in place of words.")
@click.option("--ids/--no-ids", default=None, help="Whether each line starts with an id.  [default: guessed]")
@click.option("--confusions", type=FILE, help="Write the confusion matrix as CSV.")
@force_option
def score(reference: Path, hypothesis: Path, **options: Any) -> None:
    """Count the errors in recognised transcripts, as HResults does.

    Each file is an MLF, "id words" lines, sclite's trn or CTM, or a sentence a line. Case, punctuation and silences
    don't count. A missing or empty hypothesis counts as deletions.
    """
    found = htkwrap.score(reference, hypothesis, **options)
    click.echo(found)
    for note in found.notes():
        click.echo(note, err=True)


COMMANDS = (cluster, score)
