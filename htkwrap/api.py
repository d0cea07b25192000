"""The Python interface. ``htkwrap`` itself offers these names."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from htkwrap.errors import HtkwrapError
from htkwrap.resources import RECIPES

if TYPE_CHECKING:
    from htkwrap.formats.alignments import Alignment
    from htkwrap.recipe.schema import Recipe
    from htkwrap.recogniser.lip_reader import LipReader, Source
    from htkwrap.studies.whole import Training

RecipeSource = str | Path | Mapping[str, Any]
"""A recipe's file, a shipped recipe's name, or a dictionary whose paths are relative to the working folder."""


@dataclass(frozen=True)
class Run:
    """A finished run. ``report`` is its page."""

    folder: Path
    report: Path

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


def load_recipe(recipe: RecipeSource, overrides: Sequence[str] = ()) -> "Recipe":
    """The validated recipe, with overrides such as ``model.mixtures=3``."""
    from htkwrap.recipe import loading

    if isinstance(recipe, Mapping):
        return loading.recipe_from(recipe, ".", overrides)
    return loading.load_recipe(recipe, overrides)


def check(recipe: RecipeSource, overrides: Sequence[str] = (), *, engine: str | None = None) -> str:
    """Validate a recipe and its corpus, and return the plan."""
    from htkwrap.studies import conduct

    return "\n".join(conduct.check(load_recipe(recipe, _with_engine(overrides, engine))))


def run(
    recipe: RecipeSource,
    out: str | Path,
    overrides: Sequence[str] = (),
    *,
    engine: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run or resume a study in the folder ``out``. Raises HtkwrapError unless every job finishes."""
    from htkwrap.studies.conduct import conduct

    conduct(load_recipe(recipe, _with_engine(overrides, engine)), Path(out), jobs, scheduler, build_report)
    return Run(Path(out), Path(out, "report.html"))


def train(
    recipe: RecipeSource,
    out: str | Path,
    overrides: Sequence[str] = (),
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

    settings = load_recipe(recipe, _with_engine(overrides, engine))
    check_replaceable(Path(out))
    if mmf and (Path(mmf).exists() or Path(mmf).resolve() == Path(out).resolve()):
        raise HtkwrapError(f"{mmf}: is taken. Choose a new name for the MMF.")
    training = train_reader(settings, speaker, Path(cache) if cache else None, jobs)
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


def init(path: str | Path = "recipe.yaml", like: str = "starter") -> Path:
    """Copy a shipped recipe to a new file, or to ``recipe.yaml`` in a folder."""
    shipped = {recipe.stem: recipe for recipe in sorted(RECIPES.glob("*.yaml"))}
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


def _with_engine(overrides: Sequence[str], engine: str | None) -> list[str]:
    return [*overrides, *([f"engine={engine}"] if engine else [])]
