"""``htkwrap synth``."""

from pathlib import Path

import click

from htkwrap import api
from htkwrap.cli.options import PATH


@click.command()
@click.argument("folder", type=PATH)
@click.option("--speakers", type=int, help="Number of speakers.  [default: 12]")
@click.option("--sentences", type=int, help="Sentences a speaker.  [default: 200]")
@click.option("--vocabulary", type=int, help="Words to make sentences from.  [default: 1000]")
@click.option("--dimensions", type=int, help="Features a frame.  [default: 40]")
@click.option("--sentence-length", type=float, help="Mean words a sentence, of about 28 frames each.  [default: 8.5]")
@click.option("--noise", type=float, help="Scales the noise; less is easier.  [default: 1]")
@click.option("--seed", type=int, help="Seeds the corpus.  [default: 1]")
def synth(folder: Path, **options: float | None) -> None:
    """Write a synthetic corpus with planted visemes, and its recipe, into a new FOLDER."""
    recipe = api.synth(folder, **options)
    click.echo(f"Wrote a synthetic corpus. Its recipe is {recipe}.")


COMMANDS = [synth]
