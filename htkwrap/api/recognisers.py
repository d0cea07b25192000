"""Training, saving and using one recogniser."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from htkwrap.api.arguments import Labels, Overrides, RecipeSource, as_labels, as_workers, recipe_for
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
    return train_whole(_training_grid(recipe_for("train", *given, engine=engine)[0], Path(), corpus=corpus)).reader


def train(
    recipe: RecipeSource,
    out: str | Path,
    overrides: Overrides = (),
    *,
    speaker: str | None = None,
    adapt_from: str | Path | None = None,
    mmf: str | Path | None = None,
    cache: str | Path | None = None,
    engine: str | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> "Training":
    """Train a lip-reader on all of a speaker's utterances and save it as ``out``, and its HMMs as ``mmf``.

    With ``adapt_from``, that saved lip-reader is adapted to the speaker.
    """
    from htkwrap.experiment.fitting import train_whole
    from htkwrap.formats.outputs import check_output
    from htkwrap.recogniser.htk_files import tied_list_of, write_htk_files
    from htkwrap.recogniser.stored import RECOGNISER_FILE
    from htkwrap.runner.folder import RunFolder
    from htkwrap.runner.manifest import VIDEO_CACHE

    options: Mapping[str, Any] = {"engine": engine, "corpus.speakers": speaker and [speaker]}
    settings, files = recipe_for("train", recipe, overrides, **options)
    if mmf and Path(out).resolve() in (Path(mmf).resolve(), tied_list_of(Path(mmf)).resolve()):
        raise HtkwrapError(f"{out}: is taken. Choose another name for the MMF.")
    with ExitStack() as stack:
        folder = Path(cache or stack.enter_context(TemporaryDirectory(prefix="htkwrap-")))
        if adapt_from:
            corpus, inputs, work = _adapting(Path(adapt_from), settings, folder / VIDEO_CACHE, as_workers(jobs))
        else:
            grid = _training_grid(settings, folder / VIDEO_CACHE, as_workers(jobs))
            corpus, inputs, work = grid.experiments[0].corpus, grid.inputs, partial(train_whole, grid)
        files += inputs
        check_output(out, RECOGNISER_FILE.kind, force, files)
        if mmf:
            check_output(mmf, "MMF", force, files)
        if corpus.recorded or corpus.utterances[0].audio:
            stack.enter_context(RunFolder.open(folder, settings.keep))
        training = work()
    training.reader.save(out, force=force, inputs=files)
    return replace(training, files=write_htk_files(training.reader, Path(mmf), force, files)) if mmf else training


def times(
    recipe: RecipeSource,
    out: str | Path,
    overrides: Overrides = (),
    *,
    formats: Labels = (),
    jobs: int | None = None,
    force: bool = False,
) -> dict[tuple[str, str], "Alignment | str"]:
    """Find the times of a corpus's words and phones in its own sound, and write them to ``out`` as ``align`` does.

    Several speakers get a folder each. By speaker and name, it returns each utterance's times or why it has none.
    """
    from htkwrap.experiment.times import times_from_sound, whole_clips
    from htkwrap.formats.alignment_files import AlignmentFiles
    from htkwrap.formats.text import file_name, files_read

    settings, files = recipe_for(None, recipe, overrides)
    with files_read() as inputs:
        corpus = whole_clips(settings, sound_only=True, needs_classes=False)
    plans = {
        speaker: AlignmentFiles.plan(
            Path(out, file_name(speaker.name)) if len(corpus.speakers) > 1 else Path(out),
            as_labels(formats),
            [utterance.name for utterance in speaker.utterances],
            force,
            [*files, *inputs],
        )
        for speaker in corpus.speakers
    }
    found = times_from_sound(corpus, settings, as_workers(jobs))
    for speaker, plan in plans.items():
        plan.write([own for each in speaker.utterances if not isinstance(own := found[each.speaker, each.name], str)])
    return found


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


def _training_grid(recipe: "Recipe", cache: Path, workers: int | None = None, corpus: "Corpus | None" = None) -> "Grid":
    """The experiment that trains on every utterance. A sweep's recipe trains its phonemes."""
    from htkwrap.experiment.grid import Grid
    from htkwrap.recipe.studies import RECOGNITION, SWEEP
    from htkwrap.studies.registry import STUDIES

    recipe = recipe.model_copy(update={"study": RECOGNITION}) if recipe.study == SWEEP else recipe
    return Grid(STUDIES[recipe.study], recipe, cache, workers, corpus, whole=True)


def _adapting(
    model: Path, recipe: "Recipe", cache: Path, workers: int | None
) -> tuple["Corpus", set[Path], Callable[[], "Training"]]:
    """The corpus, the files that were read, and a function that adapts the model. The recipe only gives the clips."""
    from htkwrap.experiment.adapting import adapted_to, check_adaptable
    from htkwrap.experiment.times import list_timed
    from htkwrap.formats.text import files_read
    from htkwrap.frontends.loading import make_front_end

    old = load_model(model)
    recipe = recipe.model_copy(update={"streams": "audio"}) if old.clips.hears else recipe
    with files_read() as inputs:
        check_adaptable(old, corpus := list_timed(recipe, workers, needs_dictionary=False, needs_classes=False))
        (front_end := make_front_end(corpus, recipe, cache, workers, like=old.clips)).check()
    return corpus, {model, *inputs}, partial(adapted_to, old, corpus, front_end)
