"""Checking a study, and running it into a run folder."""

import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from htkwrap.corpus.arrays import write_corpus
from htkwrap.corpus.records import Corpus
from htkwrap.corpus.splits import POOLED
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.choices import as_comments, forecast
from htkwrap.experiment.format_1 import migrate
from htkwrap.experiment.grid import Grid
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.outputs import Outputs, file_digest
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import write_text
from htkwrap.recipe.grid import point_name
from htkwrap.recipe.loading import load_recipe
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.writing import recipe_text
from htkwrap.runner.execute import Runner
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Job
from htkwrap.runner.keys import digest
from htkwrap.runner.manifest import folder_outputs, is_of_report, read_manifest
from htkwrap.version import __version__

RECIPE, INPUTS = "recipe.yaml", "inputs.csv"
_FIRST_SAVE_SECONDS = 5
_SAVING_SHARE = 0.01
_PACKAGE = Path(__file__).parents[1]


def describe(grid: Grid) -> list[str]:
    """The plan of a run, as ``htkwrap check`` prints it. Of a grid, it describes the first point."""
    first = grid.experiments[0]
    recipe, corpus = first.recipe, first.corpus
    lines = [f"Study {recipe.study} on the {recipe.engine} engine{', synthetic data' if corpus.synthetic else ''}"]
    if first.point.values:
        lines.append(f"A grid of {len(grid.points)} points. The first is {point_name(first.point.values)}")
    for speaker in corpus.speakers:
        frames = [utterance.features.frames for utterance in speaker.utterances]
        size = corpus.clips if corpus.recorded else f"{sum(map(len, frames)):,} frames of {frames[0].shape[1]} features"
        lines.append(f"{speaker.name}: {len(frames):,} utterances, {size}")
    lines += [f"Left out: {gone.speaker} {gone.utterance}: {gone.reason}" for gone in corpus.left_out]
    notes = [*([] if corpus.recorded else grid.front_ends[0].notes()), *first.notes()]
    return [*lines, *dict.fromkeys(notes), *grid.study.plan(first), *forecast(first), f"Up to {len(grid.queue):,} jobs"]


def run_study(
    grid: Grid,
    out: Path,
    report: Callable[[Path], object],
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    recipe_files: Iterable[Path] = (),
) -> None:
    """Run the jobs that ``out`` lacks and write its tables, also if the run is cut short; then ``report`` on it."""
    recipe = grid.recipe
    if (out / "viewers").is_dir() and (held := read_manifest(out).get("study", recipe.study)) != recipe.study:
        raise HtkwrapError(f"{out}: holds the viewer tests of a study of {held}. Choose another folder for this one.")
    with RunFolder.open(out, recipe.keep) as folder:
        outputs = folder_outputs(folder.path, force, [*grid.inputs, *recipe_files])
        try:
            grid.track()
        finally:  # the summary matters most if no clip is usable
            _say(grid.front_ends[0].notes())
            grid.front_ends[0].write_summary(outputs)
        grid.queue.migrate = partial(migrate, folder.store) if folder.has_old_records else None
        writer = _Writer(folder, outputs, grid)
        try:
            with Runner(folder, workers, scheduler, recipe.cluster) as runner:
                grid.advance(folder.store)
                while jobs := grid.queue.take():
                    runner.expect(len(grid.queue))
                    runner.run(writer.now_and_then(jobs))
                    if grid.queue.waiting:
                        grid.advance()
            writer.write_tables()
            report(folder.path)
        except BaseException as error:
            with suppress(OSError, HtkwrapError):  # a full disk must not hide the first error
                grid.advance()
                writer.write_tables()
                if isinstance(error, KeyboardInterrupt) and RunTables(folder.path).rows("results.csv", "n"):
                    _say(["Writing the report so far. Press Ctrl-C again to skip it."])
                    error.add_note(f"Report so far: {report(folder.path)}")
            raise
        runner.raise_failures()


def with_saved_corpus(recipe: Recipe, corpus: Corpus, out: Path, force: bool) -> Recipe:
    """Save a corpus in a run folder, and give the recipe that reads it there, so that the run can be repeated."""
    with RunFolder.open(out) as folder:
        section = write_corpus(corpus, folder_outputs(folder.path, force), folder.path / "corpus")
    declared = recipe.corpus.model_dump(include={"vowels", "consonants"})
    return load_recipe(recipe.given() | {"corpus": section | declared})


class _Writer:
    """Writes how the run is made, and then its tables: at the end, and along the way, so that it can be reported."""

    def __init__(self, folder: RunFolder, outputs: Outputs, grid: Grid) -> None:
        self._folder, self._outputs, self._grid = folder, outputs, grid
        self._due = time.monotonic() + _FIRST_SAVE_SECONDS
        self._begin()

    def now_and_then(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            if time.monotonic() > self._due and job.key not in self._folder.store:
                start = time.monotonic()
                self.write_tables()
                self._due = time.monotonic() + max(_FIRST_SAVE_SECONDS, (time.monotonic() - start) / _SAVING_SHARE)
            yield job

    def write_tables(self) -> None:
        from htkwrap.experiment.tables import run_tables

        names = []
        for name, (columns, rows) in run_tables(self._grid.experiments).items():
            with self._outputs.writing(path := self._place(name), mend=True) as partial:
                write_table(partial, columns, rows)
            names.append(path.relative_to(self._folder.path).as_posix())
        if (chosen := as_comments(self._grid.experiments)) and self._outputs.may_replace(
            path := self._folder.path / RECIPE
        ):
            with self._outputs.writing(path) as partial:
                write_text(partial, recipe_text(self._grid.recipe) + chosen)
        self._folder.write_manifest(tables=names)

    def _place(self, name: str) -> Path:
        """A run may read its folds or its recipe from its own folder. That file stays, and ours gets another name."""
        path = self._folder.path / name
        return (
            path.with_stem(f"{path.stem}-used")
            if name in ("folds.csv", RECIPE) and self._outputs.is_input(path)
            else path
        )

    def _begin(self) -> None:
        """The tables and report of another recipe or other inputs go first, lest they be taken for this run's."""
        folder, outputs, grid = self._folder, self._outputs, self._grid
        files = [(str(path), file_digest(path)) for path in sorted(grid.inputs) if not path.is_relative_to(_PACKAGE)]
        corpus, earlier = grid.experiments[0].corpus, read_manifest(folder.path)
        fields = {"recipe": grid.recipe.written(), "inputs": _fingerprints(corpus, files)}
        same, tables = all(earlier.get(name) == value for name, value in fields.items()), earlier.get("tables", [])
        report = [path for path in outputs.files if is_of_report(path.relative_to(folder.path))]
        stale = [] if same else [path for path in outputs.files if path.relative_to(folder.path).as_posix() in tables]
        stale = [path for path in stale if not (path.name == "folds.csv" and outputs.is_input(path))]
        repeats = _repeats(folder.path / RECIPE, grid)
        outputs.check(*report, *stale, self._place("folds.csv"), *[self._place(RECIPE)] * (not repeats))
        for path in (*stale, *report * (not same or earlier.get("state") != "finished")):
            outputs.remove(path)
        if repeats or self._place(RECIPE).name == RECIPE:
            outputs.remove(folder.path / "recipe-used.yaml")
        if not repeats:
            with outputs.writing(self._place(RECIPE)) as partial:
                write_text(partial, recipe_text(grid.recipe))
        with outputs.writing(folder.path / INPUTS, mend=True) as partial:
            write_table(partial, ("file", "sha256"), files)
        notes = list(dict.fromkeys(note for experiment in grid.experiments for note in experiment.notes()))
        _say(notes)
        libraries = {name: version(name) for name in ("numpy", "numba")}
        folder.write_manifest(
            study=grid.recipe.study,
            engine=" and ".join(dict.fromkeys(point.recipe.engine for point in grid.points)),
            synthetic=any(experiment.corpus.synthetic for experiment in grid.experiments),
            clips=corpus.clips,
            versions={"htkwrap": __version__, "Python": platform.python_version(), **libraries, **grid.versions},
            **fields,
            points=[point.recipe.written() for point in grid.points if point.values],
            notes=notes,
            unseen_speakers=any(
                each.is_unseen(split) for each in grid.experiments for split in each.splits.get(POOLED, ())
            ),
            tables=tables if same else [],
        )


def _say(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def _repeats(file: Path, grid: Grid) -> bool:
    """Whether a file is this very recipe already, as it is when a run is started from its own folder."""
    with suppress(HtkwrapError):
        return file.is_file() and recipe_text(load_recipe(file)) == recipe_text(grid.recipe)
    return False


def _fingerprints(corpus: Corpus, files: list[tuple[str, str]]) -> dict[str, object]:
    speakers = {
        speaker.name: {
            "features": digest([(u.name, u.features.frames) for u in speaker.utterances]),
            "transcripts": digest([(u.name, u.words) for u in speaker.utterances]),
        }
        for speaker in corpus.speakers
    }
    return {
        "speakers": speakers,
        "dictionary": digest(corpus.dictionary),
        "files": digest(sorted(sha for _, sha in files)),
    }
