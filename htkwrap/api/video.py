"""From video to features: labelled frames, tracking, and pictures of how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from htkwrap.api.arguments import Overrides, Paths, RecipeSource, as_paths, as_workers, recipe_for
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.corpus.records import Corpus
    from htkwrap.frontends.aam.clips import Verdict
    from htkwrap.frontends.aam.labelling import Labelled
    from htkwrap.frontends.aam.model import Aam
    from htkwrap.frontends.aam.summary import Outcome
    from htkwrap.recipe.aam import AamSettings


@dataclass(frozen=True, eq=False)
class Tracked:
    """A corpus's features from pictures or sound, and how each clip's tracking went. ``table`` lists the files written.

    Crops and sound are not tracked, so they have no ``outcomes``. ``notes`` are what the command prints.
    """

    corpus: "Corpus"
    outcomes: "Sequence[Outcome]"
    table: Path
    notes: tuple[str, ...] = ()


def landmarks(videos: Paths, out: str | Path, *, frames: int = 30, add: bool = False) -> "Labelled":
    """Pick varied frames of one speaker's videos (files or folders), and landmark them with dlib."""
    from htkwrap.frontends.aam.labelling import find_videos, label_videos
    from htkwrap.frontends.aam.landmarker import dlib_landmarker

    return label_videos(find_videos(as_paths(videos)), Path(out), dlib_landmarker(), frames, add)


def features(
    recipe: RecipeSource, out: str | Path, overrides: Overrides = (), *, jobs: int | None = None, force: bool = False
) -> Tracked:
    """Measure a recipe's videos, crops or sound, and write HTK feature files and any tracking summary to ``out``.

    Under ``streams: both`` they are the pictures' features. Sound is written without noise.
    """
    from htkwrap.experiment.times import list_timed
    from htkwrap.formats.text import files_read
    from htkwrap.frontends.aam.front_end import AamFrontEnd
    from htkwrap.frontends.export import export_features
    from htkwrap.frontends.loading import make_front_end, with_features
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.manifest import VIDEO_CACHE, folder_outputs

    (settings, files), out = recipe_for(None, recipe, overrides), Path(out)
    with files_read() as inputs:
        # Whatever the study, features need no times but those that cut words.
        listed = list_timed(settings, as_workers(jobs), for_study=False, needs_transcripts=False)
        if not listed.recorded:
            raise HtkwrapError(
                f"{files[0] if files else 'recipe'}: has no video to track. Set corpus.video or corpus.crops, "
                "or set streams to audio for the sound."
            )
        front_end = make_front_end(listed, settings, out / VIDEO_CACHE, as_workers(jobs))
    with RunFolder.open(out):
        outputs = folder_outputs(out, force, [*files, *inputs])
        try:
            corpus = with_features(listed, front_end)
        finally:  # the summary matters most if no clip is usable
            front_end.write_summary(outputs)
        outcomes = front_end.outcomes if isinstance(front_end, AamFrontEnd) else []
        notes = list(front_end.notes())
        if settings.streams == "both":
            notes.append(
                "These are the pictures' features. For the sound's, set streams to audio and give another folder."
            )
        elif corpus.clips == "audio" and settings.audio.snr_db is not None:
            notes.append("These features are of the clean sound: noise is added only for training and testing.")
        return Tracked(corpus, outcomes, export_features(corpus, outputs), tuple(notes))


def overlay(
    model: str | Path, clip: str | Path, out: str | Path, overrides: Overrides = (), *, force: bool = False
) -> "Verdict":
    """Draw the tracked mesh on a clip, as an MP4 file. ``model`` is an .aam file or a folder of labelled frames."""
    from htkwrap.formats.outputs import output_file
    from htkwrap.frontends.aam.clips import judge, track_clip
    from htkwrap.frontends.aam.pictures import write_overlay

    inputs = _check_picture(Path(out), [".mp4"], force, Path(model), Path(clip))
    aam, settings = _aam(Path(model), overrides)
    track, _ = track_clip(aam, Path(clip))
    verdict = judge(track, settings)
    with output_file(out, "picture", force, inputs) as partial:
        write_overlay(partial, aam, Path(clip), track, verdict)
    return verdict


def modes(model: str | Path, out: str | Path, overrides: Overrides = (), *, force: bool = False) -> Path:
    """Draw an AAM's modes, as PNG, PDF or SVG. ``model`` is an .aam file or a folder of labelled frames."""
    from htkwrap.formats.outputs import output_file
    from htkwrap.frontends.aam.pictures import write_modes

    inputs = _check_picture(Path(out), [".png", ".pdf", ".svg"], force, Path(model))
    aam, _ = _aam(Path(model), overrides)
    with output_file(out, "picture", force, inputs) as partial:
        write_modes(partial, aam)
    return Path(out)


def _check_picture(out: Path, suffixes: list[str], force: bool, model: Path, *clips: Path) -> list[Path]:
    """Refuse a picture that can't be written, before any work. Returns the command's inputs."""
    from htkwrap.formats.landmarks import labelled_files
    from htkwrap.formats.outputs import check_output

    if out.suffix.lower() not in suffixes:
        raise HtkwrapError(f"{out}: the name should end in {' or '.join(suffixes)}.")
    inputs = [*clips, *([path for pair in labelled_files(model) for path in pair] if model.is_dir() else [model])]
    check_output(out, "picture", force, inputs)
    return inputs


def _aam(model: Path, overrides: Overrides) -> tuple["Aam", "AamSettings"]:
    from htkwrap.frontends.aam.features import build_aam
    from htkwrap.frontends.aam.model_files import AAM_FILE
    from htkwrap.recipe.aam import FeatureModelSettings

    settings = recipe_for(None, {"corpus": {}}, overrides)[0].aam
    if model.is_dir():
        return build_aam(model, settings), settings
    if fixed := settings.model_fields_set.intersection(FeatureModelSettings.model_fields):
        raise HtkwrapError(f"{model}: is built already, so aam.{min(fixed)} can't change. Give the labelled frames.")
    return AAM_FILE.read(model), settings
