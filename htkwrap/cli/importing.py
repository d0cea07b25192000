"""``htkwrap import``."""

from pathlib import Path
from typing import Any

import click

import htkwrap
from htkwrap.cli.options import PATH, force_option


@click.command("import")
@click.argument("mmfs", metavar="MMF...", nargs=-1, required=True, type=PATH)
@click.option("--list", "model_list", type=PATH, required=True, help="The list of models, which may be tied.")
@click.option("--dictionary", type=PATH, required=True, help="The dictionary, as HVite is given it.")
@click.option("--network", type=PATH, required=True, help="A lattice, a grammar or an ARPA bigram.")
@click.option("--out", "-o", type=PATH, required=True, help="The model file.")
@click.option("--scale", "-s", default=1.0, show_default=True, help="Multiplies the network's scores, as in HVite.")
@click.option("--penalty", "-p", default=0.0, show_default=True, help="Is added for each word, as in HVite.")
@click.option(
    "--context",
    type=click.Choice(["none", "word-internal"]),
    help="Whether the dictionary's phones get their contexts.  [default: if the list has any]",
)
@force_option
def import_(out: Path, **options: Any) -> None:
    """Make a lip-reader, for transcribe and align, from models that were trained with HTK.

    Give the MMFs in the order of HVite's -H options, such as macros and then hmmdefs.
    """
    reader = htkwrap.import_models(out=out, **options)
    for note in reader.notes:
        click.echo(note, err=True)
    click.echo(
        f"Wrote {out}: {len(reader.vocabulary.words):,} words, {len(reader.models.names):,} models and "
        f"{len(reader.models.weights):,} states. It reads {reader.clips.columns} features a frame, of the kind "
        f"{reader.clips.parameter_kind}."
    )


COMMANDS = (import_,)
