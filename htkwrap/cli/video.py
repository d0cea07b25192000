"""``htkwrap features``, ``landmarks``, ``overlay`` and ``modes``: from video to features."""

from pathlib import Path

import click

import htkwrap
from htkwrap.cli.options import PATH, force_option, jobs_option, recipe_argument, set_option


@click.command()
@recipe_argument
@click.option(
    "--out", "-o", type=PATH, required=True, help="A new folder, or a run folder, whose tracks are then shared."
)
@set_option
@jobs_option
@force_option
def features(recipe: Path, out: Path, overrides: tuple[str, ...], jobs: int | None, force: bool) -> None:
    """Measure a recipe's videos, crops or sound, and write HTK feature files and any tracking summary."""
    from htkwrap.frontends.aam.summary import TRACKING_TABLE
    from htkwrap.frontends.export import FEATURE_TABLE

    tracked = htkwrap.features(recipe, out, overrides, jobs=jobs, force=force)
    click.echo("\n".join(tracked.notes))
    for speaker in tracked.corpus.speakers:
        first = speaker.utterances[0].features
        shape, width = first.shape_columns or 0, first.frames.shape[1]
        columns = {
            "video": f"{shape} shape and {width - shape} appearance parameters",
            "crops": f"{width} {'pixels' if first.shape_columns is None else 'DCT coefficients'}",
            "audio": f"{width} MFCCs",
        }[tracked.corpus.clips]
        click.echo(
            f"{speaker.name}: {len(speaker.utterances)} files of {columns}, at {first.frame_rate:g} frames a second."
        )
    if tracked.table.name != FEATURE_TABLE:
        click.echo(f"{out / FEATURE_TABLE} has been changed or is read by the recipe, so it is kept as it is.")
    click.echo(f"Files: {tracked.table}")
    if tracked.outcomes:
        click.echo(f"Worst clips: {out / TRACKING_TABLE}\nModels and pictures: {out / 'aam'}")


@click.command()
@click.argument("videos", type=PATH, nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, required=True, help="The folder to give as corpus.landmarks.")
@click.option("--frames", type=click.IntRange(1, 500), default=30, show_default=True, help="How many to label.")
@click.option("--add", is_flag=True, help="Add to a folder that has files already. None of them is changed.")
def landmarks(videos: tuple[Path, ...], out: Path, frames: int, add: bool) -> None:
    """Pick varied frames of one speaker's VIDEOS (files or folders) and landmark them with dlib."""
    labelled = htkwrap.landmarks(videos, out, frames=frames, add=add)
    for fault in labelled.faults:
        click.echo(f"Skipped {fault}", err=True)
    click.echo(f"Wrote {len(labelled.files)} model-labelled frames to {out}.")
    click.echo(f"Look at {labelled.overview}, and correct or delete any .pts file that is wrong.")


@click.command()
@click.argument("model", type=PATH)
@click.argument("clip", type=PATH)
@click.option("--out", "-o", type=PATH, required=True, help="The MP4 file to write.")
@set_option
@force_option
def overlay(model: Path, clip: Path, out: Path, overrides: tuple[str, ...], force: bool) -> None:
    """Draw the tracked mesh on CLIP. MODEL is an .aam file or a folder of labelled frames."""
    verdict = htkwrap.overlay(model, clip, out, overrides, force=force)
    click.echo(f"Wrote {out}. The face was lost in {verdict.lost} of {len(verdict.good)} frames.")
    if verdict.reason:
        click.echo(f"The clip is unusable: {verdict.reason}.")


@click.command()
@click.argument("model", type=PATH)
@click.option("--out", "-o", type=PATH, required=True, help="The PNG, PDF or SVG file to write.")
@set_option
@force_option
def modes(model: Path, out: Path, overrides: tuple[str, ...], force: bool) -> None:
    """Draw an AAM's modes of shape and appearance. MODEL is an .aam file or a folder of labelled frames."""
    click.echo(f"Wrote {htkwrap.modes(model, out, overrides, force=force)}.")


COMMANDS = [features, landmarks, overlay, modes]
