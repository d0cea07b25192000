"""Making recipes and corpora, and checking and running studies."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from htkwrap.api.arguments import Overrides, RecipeSource, as_workers, recipe_for
from htkwrap.api.collecting import rarely_collecting
from htkwrap.api.results import Run, build_report
from htkwrap.errors import HtkwrapError
from htkwrap.resources import shipped_recipes

if TYPE_CHECKING:
    from htkwrap.corpus.records import Corpus
    from htkwrap.recipe.schema import Recipe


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


def synth(folder: str | Path, **settings: float | None) -> Path:
    """Write a synthetic corpus, with the settings of ``corpus.synthetic``, to a new folder. Returns its recipe."""
    from htkwrap.corpus.synthetic_files import write_synthetic
    from htkwrap.recipe.corpus import SyntheticSettings
    from htkwrap.recipe.loading import section_from

    given = {key: value for key, value in settings.items() if value is not None}
    return write_synthetic(Path(folder), section_from(SyntheticSettings, given, "htkwrap synth"))


def load_recipe(recipe: RecipeSource, overrides: Overrides = ()) -> "Recipe":
    """The validated recipe, with overrides such as ``model.mixtures=3``. Every function takes it as its recipe."""
    return recipe_for(None, recipe, overrides)[0]


def make_corpus(
    features: Sequence[Any] | Mapping[str, Any],
    transcripts: Sequence[Any] | Mapping[str, Any],
    dictionary: Any = None,
    *,
    frame_rate: float,
    speakers: Sequence[object] | None = None,
    shape_columns: int | None = None,
    columns: Mapping[str, Sequence[object]] | None = None,
) -> "Corpus":
    """A corpus of (frames, columns) arrays and their transcripts: two lists, or two dictionaries by utterance.

    dictionary: a file, several, or pronunciations such as ``{"BLUE": "b l uw"}``.
    speakers, columns: each utterance's speaker, and values for ``Corpus.where`` and ``folds.leave_out``.
    """
    from htkwrap.corpus.arrays import corpus_from_arrays
    from htkwrap.recipe.corpus import CorpusSettings
    from htkwrap.recipe.loading import section_from

    spelt = dictionary if isinstance(dictionary, Mapping) else None
    given = {
        "frame_rate": frame_rate,
        "shape_columns": shape_columns,
        "dictionary": dictionary if spelt is None else None,
    }
    settings = section_from(CorpusSettings, given, "make_corpus")
    return corpus_from_arrays(features, transcripts, spelt, settings, speakers, columns or {})


def read_corpus(recipe: RecipeSource, overrides: Overrides = (), *, jobs: int | None = None) -> "Corpus":
    """A recipe's corpus, with its features and any sound. Video is tracked each time, unlike in ``features``."""
    from dataclasses import replace

    from htkwrap.experiment.times import list_timed
    from htkwrap.frontends.loading import has_sound, make_front_end, with_features, with_sound

    settings = load_recipe(recipe, overrides)
    workers = as_workers(jobs)
    listed = list_timed(settings, workers, needs_dictionary=bool(settings.corpus.dictionary), needs_classes=False)
    with TemporaryDirectory(prefix="htkwrap-") as cache:
        corpus = with_features(listed, make_front_end(listed, settings, Path(cache), workers))
        corpus = with_sound(corpus, settings, Path(cache), workers) if has_sound(corpus) else corpus
    return replace(corpus, clips="features") if corpus.video else corpus


@rarely_collecting()
def check(
    recipe: RecipeSource, overrides: Overrides = (), *, engine: str | None = None, corpus: "Corpus | None" = None
) -> str:
    """Validate a recipe and its corpus, and return the plan."""
    from htkwrap.experiment.grid import Grid
    from htkwrap.experiment.running import describe
    from htkwrap.studies.registry import STUDIES

    settings, _ = recipe_for("run", _with_corpus(recipe, corpus), overrides, engine=engine)
    return "\n".join(describe(Grid(STUDIES[settings.study], settings, Path(), corpus=corpus)))


@rarely_collecting()
def run(
    recipe: RecipeSource,
    out: str | Path | None = None,
    overrides: Overrides = (),
    *,
    engine: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    corpus: "Corpus | None" = None,
) -> Run:
    """Run or resume a study in the folder ``out``, by default ``runs/NAME`` beside the recipe ``NAME.yaml``.

    A ``corpus`` takes the place of the recipe's, and is saved in the folder. Raises HtkwrapError unless every job ends.
    """
    from htkwrap.experiment.grid import Grid
    from htkwrap.experiment.running import run_study, with_saved_corpus
    from htkwrap.runner.manifest import VIDEO_CACHE
    from htkwrap.studies.registry import STUDIES
    from htkwrap.viewers.exclusions import update_who_counts
    from htkwrap.viewers.folder import ViewerFolder

    settings, files = recipe_for("run", _with_corpus(recipe, corpus), overrides, engine=engine)
    workers = as_workers(jobs)
    done, study = Run(_run_folder(files) if out is None else out), STUDIES[settings.study]
    if corpus is not None:
        Grid(study, settings, Path(), corpus=corpus)  # check it first, so that a mistake leaves no folder behind
        settings = with_saved_corpus(settings, corpus, done.folder, force)
    update_who_counts(ViewerFolder(done.folder), settings.viewers)
    grid = Grid(study, settings, done.folder.absolute() / VIDEO_CACHE, workers)
    run_study(grid, done.folder, lambda folder: build_report(folder, force=force), workers, scheduler, force, files)
    return done


def _with_corpus(recipe: RecipeSource, corpus: "Corpus | None") -> RecipeSource:
    return {"corpus": {}, **recipe} if corpus is not None and isinstance(recipe, Mapping) else recipe


def _run_folder(files: Sequence[Path]) -> Path:
    """Beside the recipe, so that two of one name don't share it. A shipped recipe's is in the working folder."""
    if not files:
        raise HtkwrapError("A recipe that is not a file has no name. Give the run folder as `out`.")
    return (Path() if files[0] in shipped_recipes().values() else files[0].parent) / "runs" / files[0].stem
