"""The Python interface: a function for each command, which ``htkwrap`` itself offers. Each imports what it needs."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from htkwrap.errors import HtkwrapError
from htkwrap.resources import shipped_recipes

if TYPE_CHECKING:
    from htkwrap.aam.clips import Verdict
    from htkwrap.aam.extraction import Outcome
    from htkwrap.aam.labelling import Labelled
    from htkwrap.aam.model import Aam
    from htkwrap.corpus.records import Corpus
    from htkwrap.formats.alignments import Alignment
    from htkwrap.hmm.score_files import Score
    from htkwrap.recipe.aam import AamSettings
    from htkwrap.recipe.schema import Recipe
    from htkwrap.recogniser.lip_reader import LipReader, Source
    from htkwrap.runner.status import Status
    from htkwrap.studies.whole import Training
    from htkwrap.visemes.cluster_files import Clustering

Paths = str | Path | Iterable[str | Path]
Labels = str | Iterable[str]
"""A list, or text such as ``"sil,sp"``."""
Overrides = str | Sequence[str] | Mapping[str, Any]
"""What ``--set`` takes, as ``{"model.mixtures": 3}`` or ``["model.mixtures=3"]``."""
RecipeSource = str | Path | Mapping[str, Any]
"""A recipe's file, a shipped recipe's name, or a dictionary whose paths are relative to the working folder."""


@dataclass(frozen=True, init=False)
class Run:
    """The results in a run folder. ``Run("runs/first")`` reads an earlier run's."""

    folder: Path

    def __init__(self, folder: str | Path) -> None:
        object.__setattr__(self, "folder", Path(folder))

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def headline(self) -> str:
        from htkwrap.report.build import headline

        return headline(self.folder)

    @property
    def results(self) -> list[dict[str, Any]]:
        """The rows of ``results.csv``, with counts and scores as numbers."""
        from htkwrap.formats.tables import read_own_table
        from htkwrap.studies.protocol import COUNT_COLUMNS

        kinds = dict.fromkeys(("size", *COUNT_COLUMNS), int) | {"correctness": float, "accuracy": float}
        rows = read_own_table(self.folder / "results.csv")
        return [{column: kinds.get(column, str)(cell) for column, cell in row.items()} for row in rows]


@dataclass(frozen=True, eq=False)
class Tracked:
    """A corpus's features from video, and how each clip's tracking went. ``table`` lists the files written."""

    corpus: "Corpus"
    outcomes: "Sequence[Outcome]"
    table: Path


def load_recipe(recipe: RecipeSource, overrides: Overrides = ()) -> "Recipe":
    """The validated recipe, with overrides such as ``model.mixtures=3``."""
    from htkwrap.recipe import loading

    if isinstance(recipe, Mapping):
        return loading.recipe_from(recipe, ".", _assignments(overrides))
    return loading.load_recipe(recipe, _assignments(overrides))


def check(recipe: RecipeSource, overrides: Overrides = (), *, engine: str | None = None) -> str:
    """Validate a recipe and its corpus, and return the plan."""
    from htkwrap.studies import conduct

    return "\n".join(conduct.check(load_recipe(recipe, _assignments(overrides, engine))))


def run(
    recipe: RecipeSource,
    out: str | Path | None = None,
    overrides: Overrides = (),
    *,
    engine: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run or resume a study in the folder ``out``, by default ``runs/NAME`` beside the recipe ``NAME.yaml``.

    Raises HtkwrapError unless every job finishes.
    """
    from htkwrap.studies.conduct import conduct

    settings = load_recipe(recipe, _assignments(overrides, engine))
    done = Run(_run_folder(recipe) if out is None else out)
    conduct(settings, done.folder, _workers(jobs), scheduler, build_report)
    return done


def status(folder: str | Path) -> "Status":
    """A run's state, progress and failures, also while it runs."""
    from htkwrap.runner.status import read_status

    return read_status(folder)


def train(
    recipe: RecipeSource,
    out: str | Path,
    overrides: Overrides = (),
    *,
    speaker: str | None = None,
    mmf: str | Path | None = None,
    cache: str | Path | None = None,
    engine: str | None = None,
    jobs: int | None = None,
) -> "Training":
    """Train a lip-reader on all of a speaker's utterances and save it as ``out``, and its HMMs as a new ``mmf``."""
    from htkwrap.hmm.model_files import write_models
    from htkwrap.recogniser.reader_files import check_replaceable, save_reader
    from htkwrap.studies.whole import train_reader

    settings = load_recipe(recipe, _assignments(overrides, engine))
    check_replaceable(Path(out))
    if mmf and (Path(mmf).exists() or Path(mmf).resolve() == Path(out).resolve()):
        raise HtkwrapError(f"{mmf}: is taken. Choose a new name for the MMF.")
    training = train_reader(settings, speaker, Path(cache) if cache else None, _workers(jobs))
    save_reader(Path(out), training.reader)
    if mmf:
        write_models(Path(mmf), training.reader.models)
    return training


def load_model(path: str | Path) -> "LipReader":
    """A saved lip-reader. Load it once to ``transcribe`` or ``align`` many clips."""
    from htkwrap.recogniser.reader_files import load_reader

    return load_reader(Path(path))


def transcribe(model: str | Path, clip: "Source", frame_rate: float | None = None) -> tuple[str, ...]:
    """The words of one video, feature file or array."""
    return load_model(model).transcribe(clip, frame_rate)


def align(
    model: str | Path, clip: "Source", text: str | Sequence[str] | None = None, frame_rate: float | None = None
) -> "Alignment":
    """The times of one clip's words and phones: those of ``text``, or else those that the model reads."""
    return load_model(model).align(clip, text, frame_rate)


def build_report(folder: str | Path) -> Path:
    """Build a run folder's report, and return its page."""
    from htkwrap.report import build

    return build.build_report(Path(folder))


def compare(folders: Paths, out: str | Path = "comparison") -> Path:
    """Compare runs with the first of them, and return the page."""
    from htkwrap.report.comparison import compare_runs

    return compare_runs(_paths(folders), Path(out))


def cluster(
    files: Paths,
    out: str | Path | None = None,
    *,
    seed: int = 1,
    speaker: str = "all",
    vowels: Labels = (),
    consonants: Labels = (),
    ignore: Labels = (),
) -> "Clustering":
    """Every viseme map of the summed confusion matrices in ``files``: CSV, or the output of ``HResults -p``."""
    from htkwrap.visemes.cluster_files import MAP_COLUMNS, cluster_files

    found = cluster_files(_paths(files), seed, _labels(vowels), _labels(consonants), _labels(ignore))
    if out:
        found.write(_own_table(out, ",".join(MAP_COLUMNS)), speaker)
    return found


def score(
    reference: str | Path,
    hypothesis: str | Path,
    *,
    ignore: Labels = (),
    ignore_case: bool = False,
    confusions: str | Path | None = None,
) -> "Score":
    """Score two MLFs or files of "id words" lines as HResults does. ``confusions`` is a CSV file to write."""
    from htkwrap.hmm.score_files import score_files
    from htkwrap.visemes.confusions import CORNER

    found = score_files(reference, hypothesis, _labels(ignore), ignore_case)
    if confusions:
        found.confusions().write(_own_table(confusions, f"{CORNER},"))
    return found


def synth(folder: str | Path, **settings: float | None) -> Path:
    """Write a synthetic corpus, with the settings of ``corpus.synthetic``, to a new folder. Returns its recipe."""
    from htkwrap.corpus.synthetic_files import write_synthetic
    from htkwrap.recipe.corpus import SyntheticSettings
    from htkwrap.recipe.loading import section_from

    given = {key: value for key, value in settings.items() if value is not None}
    return write_synthetic(Path(folder), section_from(SyntheticSettings, given, "htkwrap synth"))


def landmarks(videos: Paths, out: str | Path, *, frames: int = 30, add: bool = False) -> "Labelled":
    """Pick varied frames of one speaker's videos (files or folders), and landmark them with MediaPipe."""
    from htkwrap.aam.labelling import find_videos, label_videos, mediapipe_landmarker

    clips = find_videos(_paths(videos))
    with mediapipe_landmarker() as landmarker:
        return label_videos(clips, Path(out), landmarker, frames, add)


def features(recipe: RecipeSource, out: str | Path, overrides: Overrides = (), *, jobs: int | None = None) -> Tracked:
    """Track a recipe's videos, and write HTK feature files and a tracking summary to the folder ``out``."""
    from htkwrap.aam.export import FEATURE_TABLE, export_features
    from htkwrap.aam.extraction import Tracker
    from htkwrap.corpus.listing import list_corpus
    from htkwrap.runner.folder import RunFolder
    from htkwrap.studies.conduct import VIDEO_CACHE

    settings, out = load_recipe(recipe, overrides), Path(out)
    listing = list_corpus(settings.corpus, settings.seed, needs_transcripts=False)
    if not listing.video:
        name = "recipe" if isinstance(recipe, Mapping) else recipe
        raise HtkwrapError(f"{name}: has no video to track. Set corpus.video and corpus.landmarks.")
    track = Tracker(settings.aam, out / VIDEO_CACHE, _workers(jobs))
    with RunFolder.open(out):
        corpus = export_features(listing, settings.corpus, track, out)
    return Tracked(corpus, track.outcomes, out / FEATURE_TABLE)


def overlay(
    model: str | Path, clip: str | Path, out: str | Path, overrides: Overrides = (), *, force: bool = False
) -> "Verdict":
    """Draw the tracked mesh on a clip, as an MP4 file. ``model`` is an .aam file or a folder of labelled frames."""
    from htkwrap.aam.clips import judge, track_clip
    from htkwrap.aam.pictures import write_overlay

    clip, out = Path(clip), _new_picture(out, force, [".mp4"])
    if out.exists() and out.samefile(clip):
        raise HtkwrapError(f"{out}: is the clip itself. Choose another --out.")
    aam, settings = _aam(Path(model), overrides)
    track, _ = track_clip(aam, clip)
    verdict = judge(track, settings)
    write_overlay(out, aam, clip, track, verdict)
    return verdict


def modes(model: str | Path, out: str | Path, overrides: Overrides = (), *, force: bool = False) -> Path:
    """Draw an AAM's modes, as PNG, PDF or SVG. ``model`` is an .aam file or a folder of labelled frames."""
    from htkwrap.aam.pictures import write_modes

    out = _new_picture(out, force, [".png", ".pdf", ".svg"])
    write_modes(out, _aam(Path(model), overrides)[0])
    return out


def init(path: str | Path = "recipe.yaml", like: str = "starter") -> Path:
    """Copy a shipped recipe to a new file, or to ``recipe.yaml`` in a folder."""
    shipped = shipped_recipes()
    if like not in shipped:
        raise HtkwrapError(f"There is no shipped recipe '{like}'. Choose from {', '.join(shipped)}.")
    path = Path(path)
    if path.is_dir() or path.suffix not in (".yaml", ".yml"):
        path /= "recipe.yaml"
    if path.exists():
        raise HtkwrapError(f"{path}: exists already. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(shipped[like], path)
    return path


def _assignments(overrides: Overrides, engine: str | None = None) -> list[str]:
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={_as_typed(value)}" for key, value in overrides.items()]
    return [*([overrides] if isinstance(overrides, str) else overrides), *([f"engine={engine}"] if engine else [])]


def _as_typed(value: Any) -> str:
    """JSON, which is YAML, for a value that may hold paths, ranges or NumPy's numbers."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        return item.tolist() if hasattr(item, "tolist") else list(item)

    return json.dumps(value, ensure_ascii=False, default=plain)


def _paths(paths: Paths) -> list[Path]:
    listed = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not listed:
        raise HtkwrapError("The list of paths is empty. Give one or more.")
    return listed


def _labels(labels: Labels) -> list[str]:
    return labels.replace(",", " ").split() if isinstance(labels, str) else list(labels)


def _workers(jobs: int | None) -> int | None:
    if jobs is not None and jobs < 1:
        raise HtkwrapError(f"jobs is {jobs}. Give 1 or more, or None for one worker a core.")
    return jobs


def _run_folder(recipe: RecipeSource) -> Path:
    """Beside the recipe, so that two of one name don't share it. A shipped recipe's is in the working folder."""
    from htkwrap.recipe.loading import find_recipe

    if isinstance(recipe, Mapping):
        raise HtkwrapError("A recipe that is a dictionary has no name. Give the run folder as `out`.")
    file = find_recipe(recipe)
    return (Path() if file in shipped_recipes().values() else file.parent) / "runs" / file.stem


def _own_table(path: str | Path, header_start: str) -> Path:
    """A command may replace its own earlier output, and no other file."""
    path = Path(path)
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(header_start)) not in (b"", header_start.encode()):
                raise HtkwrapError(
                    f"{path}: exists, and is not an earlier output of this command. Choose another name."
                )
    return path


def _new_picture(out: str | Path, force: bool, suffixes: list[str]) -> Path:
    out = Path(out)
    if out.suffix.lower() not in suffixes:
        raise HtkwrapError(f"{out}: the name should end in {' or '.join(suffixes)}.")
    if out.exists() and not force:
        raise HtkwrapError(f"{out}: exists already. Choose another --out, or add --force to replace it.")
    return out


def _aam(model: Path, overrides: Overrides) -> tuple["Aam", "AamSettings"]:
    from htkwrap.aam.features import build_aam
    from htkwrap.aam.model_files import load_aam
    from htkwrap.recipe.aam import FeatureModelSettings

    settings = load_recipe({"corpus": {}}, overrides).aam
    if model.is_dir():
        return build_aam(model, settings), settings
    if fixed := settings.model_fields_set.intersection(FeatureModelSettings.model_fields):
        raise HtkwrapError(f"{model}: is built already, so aam.{min(fixed)} can't change. Give the labelled frames.")
    return load_aam(model), settings
