"""``htkwrap features``, ``landmarks``, ``overlay`` and ``modes``: from video to features."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from htkwrap.cli.options import PATH, jobs_option, recipe_argument, set_option
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.aam.model import Aam
    from htkwrap.recipe.aam import AamSettings

_force_option = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


@click.command()
@recipe_argument
@click.option("--out", type=PATH, required=True, help="A new folder, or a run folder, whose tracks are then shared.")
@set_option
@jobs_option
def features(recipe: Path, out: Path, overrides: tuple[str, ...], jobs: int | None) -> None:
    """Track a recipe's videos, and write HTK feature files and a tracking summary."""
    from htkwrap.aam.export import FEATURE_TABLE, TRACKING_TABLE, export_features
    from htkwrap.aam.extraction import tracker
    from htkwrap.aam.summary import tracking_digest
    from htkwrap.corpus.listing import list_corpus
    from htkwrap.recipe.loading import load_recipe
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.process import available_cores
    from htkwrap.studies.conduct import VIDEO_CACHE

    settings = load_recipe(recipe, overrides)
    listing = list_corpus(settings.corpus, settings.seed, needs_transcripts=False)
    if not listing.video:
        raise HtkwrapError(f"{recipe}: has no video to track. Set corpus.video and corpus.landmarks.")
    with RunFolder.open(out):
        track = tracker(settings.aam, out / VIDEO_CACHE, jobs or available_cores())
        corpus = export_features(listing, settings.corpus, track, out)
    click.echo(tracking_digest(track.outcomes))
    for speaker in corpus.speakers:
        first = speaker.utterances[0].features
        shape, width = first.shape_columns or 0, first.frames.shape[1]
        click.echo(
            f"{speaker.name}: {len(speaker.utterances)} files of {shape} shape and {width - shape} appearance "
            f"parameters, at {first.frame_rate:g} frames a second."
        )
    click.echo(f"Files: {out / FEATURE_TABLE}\nWorst clips: {out / TRACKING_TABLE}\nModels and pictures: {out / 'aam'}")


@click.command()
@click.argument("videos", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder to give as corpus.landmarks.")
@click.option("--frames", type=click.IntRange(1, 500), default=30, show_default=True, help="How many to label.")
@click.option("--add", is_flag=True, help="Add to a folder that has files already. None of them is changed.")
def landmarks(videos: tuple[Path, ...], out: Path, frames: int, add: bool) -> None:
    """Pick varied frames of one speaker's VIDEOS (files or folders) and landmark them with MediaPipe."""
    from htkwrap.aam.labelling import find_videos, label_videos, mediapipe_landmarker

    clips = find_videos(videos)
    with mediapipe_landmarker() as landmarker:
        labelled = label_videos(clips, out, landmarker, frames, add)
    for fault in labelled.faults:
        click.echo(f"Skipped {fault}", err=True)
    click.echo(f"Wrote {len(labelled.files)} model-labelled frames to {out}.")
    click.echo(f"Look at {labelled.overview}, and correct or delete any .pts file that is wrong.")


@click.command()
@click.argument("model", type=PATH)
@click.argument("clip", type=PATH)
@click.option("--out", type=PATH, required=True, help="The MP4 file to write.")
@set_option
@_force_option
def overlay(model: Path, clip: Path, out: Path, overrides: tuple[str, ...], force: bool) -> None:
    """Draw the tracked mesh on CLIP. MODEL is an .aam file or a folder of labelled frames."""
    from htkwrap.aam.clips import judge, track_clip
    from htkwrap.aam.pictures import write_overlay

    _check_output(out, force, [".mp4"])
    if out.exists() and out.samefile(clip):
        raise HtkwrapError(f"{out}: is the clip itself. Choose another --out.")
    aam, settings = _model(model, overrides)
    track, _ = track_clip(aam, clip)
    verdict = judge(track, settings)
    write_overlay(out, aam, clip, track, verdict)
    click.echo(f"Wrote {out}. The face was lost in {verdict.lost} of {len(track.seconds)} frames.")
    if verdict.reason:
        click.echo(f"The clip is unusable: {verdict.reason}.")


@click.command()
@click.argument("model", type=PATH)
@click.option("--out", type=PATH, required=True, help="The PNG, PDF or SVG file to write.")
@set_option
@_force_option
def modes(model: Path, out: Path, overrides: tuple[str, ...], force: bool) -> None:
    """Draw an AAM's modes of shape and appearance. MODEL is an .aam file or a folder of labelled frames."""
    from htkwrap.aam.pictures import write_modes

    _check_output(out, force, [".png", ".pdf", ".svg"])
    write_modes(out, _model(model, overrides)[0])
    click.echo(f"Wrote {out}.")


def _check_output(out: Path, force: bool, suffixes: list[str]) -> None:
    if out.suffix.lower() not in suffixes:
        raise HtkwrapError(f"{out}: the name should end in {' or '.join(suffixes)}.")
    if out.exists() and not force:
        raise HtkwrapError(f"{out}: exists already. Choose another --out, or add --force to replace it.")


def _model(model: Path, overrides: tuple[str, ...]) -> tuple["Aam", "AamSettings"]:
    from htkwrap.aam.features import build_aam
    from htkwrap.aam.model import load_aam
    from htkwrap.recipe.aam import FeatureModelSettings
    from htkwrap.recipe.loading import recipe_from

    settings = recipe_from({"corpus": {}}, overrides=overrides).aam
    if model.is_dir():
        return build_aam(model, settings), settings
    if fixed := settings.model_fields_set.intersection(FeatureModelSettings.model_fields):
        raise HtkwrapError(f"{model}: is built already, so aam.{min(fixed)} can't change. Give the labelled frames.")
    return load_aam(model), settings


COMMANDS = [features, landmarks, overlay, modes]
