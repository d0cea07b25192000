"""The recognisers behind results: one trained on a whole corpus, or the one that a fold of a run tested."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from htkwrap.engines.protocol import MIN_EXAMPLES
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.choices import chosen_rows
from htkwrap.experiment.experiment import Experiment, Result, Study
from htkwrap.experiment.format_1 import migrate
from htkwrap.experiment.grid import Grid
from htkwrap.experiment.run_tables import RunTables
from htkwrap.experiment.tasks import Fitted
from htkwrap.formats.text import listed
from htkwrap.recipe.loading import load_recipe
from htkwrap.recogniser.calibration import LEAST_HELD_OUT, UNCALIBRATED, calibrate
from htkwrap.recogniser.confidence import Calibration
from htkwrap.recogniser.recogniser import Recogniser
from htkwrap.recogniser.training import Trained
from htkwrap.runner.job import Workspace
from htkwrap.runner.manifest import STATE, VIDEO_CACHE, has_old_records
from htkwrap.runner.store import Store


@dataclass(frozen=True)
class Training:
    """``notes`` name the utterances that were left out and the models that had too few examples.

    ``chosen`` has what ``preset: auto`` chose, as overrides. ``files`` are those that were written for HTK.
    """

    reader: Recogniser
    speaker: str
    utterances: int
    notes: tuple[str, ...]
    chosen: tuple[str, ...]
    files: tuple[Path, ...] = ()


def train_whole(grid: Grid) -> Training:
    """The recogniser of a grid of one point that trains on all its utterances, with full features if it has any."""
    if len(names := grid.experiments[0].groups) > 1:
        raise HtkwrapError(
            f"The corpus has several speakers: {listed(names, 30)}. Choose one with --speaker "
            "(in Python, corpus.where(speaker=...)), or set model.speakers to pooled."
        )
    grid.track()
    with TemporaryDirectory(prefix="htkwrap-") as scratch, threadpool_limits(1):
        saved = grid.run_here({}, Path(scratch))
    [experiment] = grid.experiments
    result = min(experiment.results, key=lambda result: result.condition.examples.feature_set)
    (recogniser, trained), utterances = recogniser_of(grid, result), experiment.corpus.utterances
    recogniser = replace(recogniser, calibration=_calibration(experiment, result, saved))
    with suppress(HtkwrapError):  # compile the reading kernels now, so that the first transcription is quick
        recogniser.align(next(utterance for row, utterance in enumerate(utterances) if row not in trained.skipped))
    notes = [f"Left out {gone.utterance}: {gone.reason}" for gone in experiment.corpus.left_out]
    notes += [note for examples in experiment.examples.values() for note in examples.notes]
    if short := [utterances[row].name for row in trained.skipped]:
        notes.append(f"Left out, with fewer frames than states: {listed(short)}. Raise features.upsample.")
    if rare := [
        name for name, count in zip(trained.units.scored, trained.examples, strict=True) if count < MIN_EXAMPLES
    ]:
        notes.append(f"With under {MIN_EXAMPLES} examples, too few to train: {listed(rare)}.")
    if recogniser.calibration is None:
        notes.append(UNCALIBRATED)
    chosen = tuple(
        f"{key}={value}"
        for *place, key, value in chosen_rows(experiment)
        if place[1] == result.condition.examples.feature_set
    )
    return Training(recogniser, result.split.speaker, len(utterances) - len(short), tuple(notes), chosen)


def _calibration(
    experiment: Experiment, result: Result, saved: Mapping[str | None, bytes | None]
) -> Calibration | None:
    """Calibrate on a held-out fifth, with models trained on the rest. Tuning has often trained those already."""
    keyed, task = result.condition.examples, result.job.arguments
    if len(task.train) < 5 * LEAST_HELD_OUT:
        return None
    [inner] = experiment.held_out_fifth(result.split)
    task = replace(task, train=keyed.rows(inner.train), test=keyed.rows(inner.test))
    tuning = (
        job for job in experiment.queue.wanted.values() if replace(job.arguments, decodings=task.decodings) == task
    )
    kept, examples = next((saved.get(job.reuse_key) for job in tuning), None), keyed.examples
    with TemporaryDirectory(prefix="htkwrap-") as scratch, threadpool_limits(1):
        held_out = Fitted(examples, task, Workspace(Path(scratch, "job"), kept)).recogniser(task.decodings[0])
        parts = examples.frames, examples.labels, *([examples.sound.frames] if examples.sound else [])
        return calibrate(held_out, *([part[row] for row in task.test] for part in parts))  # type: ignore[arg-type]


def reopened(run: RunTables, study: Study) -> tuple[Grid, Store]:
    """A run's experiment, made again from its recipe and its records."""
    grid = Grid(study, load_recipe(run.recipe), run.folder / VIDEO_CACHE)
    grid.track()
    store = Store(run.folder / STATE, keep_all=False)
    grid.queue.migrate = partial(migrate, store) if has_old_records(run.manifest) else None
    grid.advance(store)
    return grid, store


def recogniser_of(
    grid: Grid, result: Result, saved: bytes | None = None, speaker: str | None = None
) -> tuple[Recogniser, Trained]:
    """A result's recogniser, from its ``saved`` models or else trained here, with the front end that new clips need."""
    task = result.job.arguments
    # One thread, since rounding must not depend on the number of cores.
    with TemporaryDirectory(prefix="htkwrap-") as scratch, threadpool_limits(1):
        fitted = Fitted(result.job.shared.value, task, Workspace(Path(scratch, "job"), saved))
        recogniser = fitted.recogniser(task.decodings[0], speaker)
    clips = grid.front_ends[0].for_new_clips(recogniser.clips, speaker or result.split.speaker)
    return replace(recogniser, clips=clips), fitted.trained
