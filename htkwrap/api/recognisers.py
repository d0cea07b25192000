"""Training, saving and using one recogniser."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from htkwrap.api.arguments import Overrides, RecipeSource, as_workers, recipe_for
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.corpus.records import Corpus
    from htkwrap.experiment.fitting import Training
    from htkwrap.experiment.grid import Grid
    from htkwrap.formats.alignments import Alignment
    from htkwrap.frontends.new_clips import Clip
    from htkwrap.recipe.schema import Recipe
    from htkwrap.recogniser.recogniser import Recogniser


def fit(corpus: "Corpus", settings: "Overrides | Recipe" = (), *, engine: str | None = None) -> "Recogniser":
    """A recogniser trained on all of a corpus. ``settings`` are overrides of the defaults, or a loaded recipe."""
    from htkwrap.experiment.fitting import train_whole
    from htkwrap.recipe.schema import Recipe

    given: tuple[Any, Any] = (settings, ()) if isinstance(settings, Recipe) else ({"corpus": {}}, settings)
    return train_whole(_whole(recipe_for("train", *given, engine=engine)[0], Path(), corpus=corpus)).reader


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
    force: bool = False,
) -> "Training":
    """Train a lip-reader on all of a speaker's utterances and save it as ``out``, and its HMMs as ``mmf``."""
    from htkwrap.experiment.fitting import train_whole
    from htkwrap.formats.outputs import check_output, output_file
    from htkwrap.hmm.model_files import write_models
    from htkwrap.recogniser.stored import RECOGNISER_FILE
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.manifest import VIDEO_CACHE

    chosen: Mapping[str, Any] = {"engine": engine, "corpus.speakers": speaker and [speaker]}
    settings, files = recipe_for("train", recipe, overrides, **chosen)
    if mmf and Path(mmf).resolve() == Path(out).resolve():
        raise HtkwrapError(f"{mmf}: is taken. Choose another name for the MMF.")
    with ExitStack() as stack:
        folder = Path(cache or stack.enter_context(TemporaryDirectory(prefix="htkwrap-")))
        grid = _whole(settings, folder / VIDEO_CACHE, as_workers(jobs))
        files += grid.inputs
        for path, kind in [(out, RECOGNISER_FILE.kind)] + [(mmf, "MMF")] * bool(mmf):
            check_output(path or "", kind, force, files)
        if grid.experiments[0].corpus.recorded:
            stack.enter_context(RunFolder.open(folder, settings.keep))
        training = train_whole(grid)
    training.reader.save(out, force=force, inputs=files)
    if mmf:
        with output_file(mmf, "MMF", force, files) as partial:
            write_models(partial, training.reader.models)
    return training


def load_model(path: str | Path) -> "Recogniser":
    """A saved lip-reader. Load it once to ``transcribe`` or ``align`` many clips."""
    from htkwrap.recogniser.stored import RECOGNISER_FILE

    return RECOGNISER_FILE.read(Path(path))


def transcribe(model: str | Path, clip: "Clip", frame_rate: float | None = None) -> tuple[str, ...]:
    """The words of one video, feature file or array."""
    return load_model(model).transcribe(clip, frame_rate)


def align(
    model: str | Path, clip: "Clip", text: str | Sequence[str] | None = None, frame_rate: float | None = None
) -> "Alignment":
    """The times of one clip's words and phones: those of ``text``, or else those that the model reads."""
    return load_model(model).align(clip, text, frame_rate)


def _whole(recipe: "Recipe", cache: Path, workers: int | None = None, corpus: "Corpus | None" = None) -> "Grid":
    """A sweep's recipe is taken as one of recognition."""
    from htkwrap.experiment.grid import Grid
    from htkwrap.recipe.studies import RECOGNITION, SWEEP
    from htkwrap.studies.registry import STUDIES

    recipe = recipe.model_copy(update={"study": RECOGNITION}) if recipe.study == SWEEP else recipe
    return Grid(STUDIES[recipe.study], recipe, cache, workers, corpus, whole=True)
