"""Checking a recipe, and running its study into a run folder."""

import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from htkwrap.corpus.listing import Listing, list_corpus
from htkwrap.corpus.loading import add_features
from htkwrap.corpus.records import Corpus, Features, Speaker, Utterance
from htkwrap.engines.choice import engine_versions
from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import write_table
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import STUDIES
from htkwrap.runner.execute import Runner
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Job
from htkwrap.runner.keys import digest
from htkwrap.runner.manifest import STATE, read_manifest
from htkwrap.studies.protocol import Study, Table
from htkwrap.version import __version__

VIDEO_CACHE = f"{STATE}/video"
_FIRST_SAVE_SECONDS = 5
_SAVING_SHARE = 0.01


def check(recipe: Recipe) -> list[str]:
    """Validate all that a run would before training, short of tracking video, and describe the run."""
    engine_versions(recipe.engine, recipe.study)
    kind, listing = _listed(recipe)
    corpus = _untracked(listing) if listing.video else add_features(listing, recipe.corpus)
    lines = [f"Study {recipe.study} on the {recipe.engine} engine{', synthetic data' if corpus.synthetic else ''}"]
    for speaker in corpus.speakers:
        frames = [utterance.features.frames for utterance in speaker.utterances]
        size = "video" if listing.video else f"{sum(map(len, frames)):,} frames of {frames[0].shape[1]} features"
        lines.append(f"{speaker.name}: {len(frames):,} utterances, {size}")
    lines += [f"Left out: {gone.speaker} {gone.utterance}: {gone.reason}" for gone in corpus.left_out]
    return lines + kind(recipe, corpus).plan()


def conduct(
    recipe: Recipe, out: Path, workers: int | None, scheduler: str | None, report: Callable[[Path], object]
) -> None:
    """Run the jobs that ``out`` lacks and write its tables, also if the run is cut short; then ``report`` on it."""
    versions = _versions(recipe)
    kind, listing = _listed(recipe)
    if (out / "viewers").is_dir() and (held := read_manifest(out).get("study", recipe.study)) != recipe.study:
        raise HtkwrapError(f"{out}: holds the viewer tests of a study of {held}. Choose another folder for this one.")
    study = None
    if not listing.video:  # a mistake in the corpus then leaves no folder behind
        corpus = add_features(listing, recipe.corpus)
        study = kind(recipe, corpus)
    with RunFolder.open(out, recipe.keep) as folder:
        if study is None:
            corpus = _tracked(recipe, listing, folder.path, workers)
            study = kind(recipe, corpus)
        _begin(folder, recipe, corpus, versions)
        saver = _Saver(folder, study, corpus)
        try:
            with Runner(folder, workers, scheduler, recipe.cluster) as runner:
                for total, jobs in study.stages(folder.record):
                    runner.expect(total)
                    runner.run(saver.now_and_then(jobs))
        except BaseException:
            with suppress(OSError, HtkwrapError):  # a full disk must not hide the first error
                saver.save()
            raise
        saver.save()
        folder.write_manifest()
        report(folder.path)
        runner.raise_failures()


def _tracked(recipe: Recipe, listing: Listing, folder: Path, workers: int | None) -> Corpus:
    """The corpus from its video. How tracking went is left in the run folder, also if no clip is usable."""
    from htkwrap.aam.export import write_tracking_summary
    from htkwrap.aam.extraction import Tracker
    from htkwrap.aam.summary import tracking_digest

    track = Tracker(recipe.aam, folder / VIDEO_CACHE, workers)
    try:
        return add_features(listing, recipe.corpus, track)
    finally:
        if track.outcomes:
            print(tracking_digest(track.outcomes), file=sys.stderr)
            write_tracking_summary(folder, track)


def _listed(recipe: Recipe) -> tuple[type[Study], Listing]:
    kind = resolve_name(STUDIES[recipe.study].code)
    needs = {"needs_dictionary": kind.needs_dictionary, "needs_classes": kind.needs_classes(recipe)}
    return kind, list_corpus(recipe.corpus, recipe.seed, **needs)


def _untracked(listing: Listing) -> Corpus:
    """A video corpus whose utterances have no frames, once its labelled frames have been checked."""
    from htkwrap.formats.landmarks import labelled_files, read_labelled_frames

    nothing, speakers = Features(np.empty((0, 0), np.float32), 0.0), []
    for speaker in listing.speakers:
        read_labelled_frames(labelled_files(speaker.landmarks_folder()))
        utterances = (
            Utterance(c.name, c.words, nothing, c.source, c.span_seconds, c.word_marks, c.phone_marks, c.columns)
            for c in speaker.clips
        )
        speakers.append(Speaker(speaker.name, tuple(utterances), speaker.absent))
    return Corpus(tuple(speakers), listing.dictionary, listing.vowels, listing.synthetic, listing.left_out)


def _versions(recipe: Recipe) -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba")}
    programs = engine_versions(recipe.engine, recipe.study)
    return {"htkwrap": __version__, "Python": platform.python_version(), **libraries, **programs}


def _begin(folder: RunFolder, recipe: Recipe, corpus: Corpus, versions: dict[str, str]) -> None:
    """Write the manifest. The tables of another recipe or corpus go first, lest they be taken for this one's."""
    speakers = {
        speaker.name: {
            "features": digest([(u.name, u.features.frames) for u in speaker.utterances]),
            "transcripts": digest([(u.name, u.words) for u in speaker.utterances]),
        }
        for speaker in corpus.speakers
    }
    fields = {
        "recipe": recipe.model_dump(mode="json", by_alias=True),
        "inputs": {"speakers": speakers, "dictionary": digest(corpus.dictionary)},
    }
    earlier = read_manifest(folder.path)
    written = earlier.get("tables", [])
    if any(earlier.get(name) != value for name, value in fields.items()):
        for name in (*written, "report.html") if written else ():
            path = (folder.path / name).resolve()
            # folds.csv stays, since the recipe may be reading its folds from it.
            if path.is_relative_to(folder.path.resolve()) and path.suffix in (".csv", ".html") and name != "folds.csv":
                path.unlink(missing_ok=True)
        written = []
    described = {"study": recipe.study, "engine": recipe.engine, "synthetic": corpus.synthetic, "versions": versions}
    folder.write_manifest(**described, **fields, tables=written)


class _Saver:
    """Writes the tables: at the end, and along the way, so that a running or killed study can be reported."""

    def __init__(self, folder: RunFolder, study: Study, corpus: Corpus) -> None:
        self._folder, self._study, self._corpus = folder, study, corpus
        self._due = time.monotonic() + _FIRST_SAVE_SECONDS

    def now_and_then(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            if time.monotonic() > self._due and job.key not in self._folder.store:
                self.save()
            yield job

    def save(self) -> None:
        start, names = time.monotonic(), []
        for name, columns, rows in self._tables():
            write_table(self._folder.path / name, columns, rows)
            names.append(name)
        self._folder.write_manifest(tables=names)
        self._due = time.monotonic() + max(_FIRST_SAVE_SECONDS, (time.monotonic() - start) / _SAVING_SHARE)

    def _tables(self) -> Iterator[Table]:
        speakers = self._corpus.speakers
        roles = (
            (speaker.name, fold.name, speaker.utterances[u].name, role)
            for speaker in speakers
            for fold in self._study.folds[speaker.name]
            for role, part in (("train", fold.train), ("test", fold.test))
            for u in part
        )
        yield "folds.csv", ("speaker", "fold", "utterance", "role"), roles
        said = ((speaker.name, u.name, " ".join(u.words)) for speaker in speakers for u in speaker.utterances)
        yield "transcripts.csv", ("speaker", "utterance", "words"), said
        yield from self._study.tables(self._folder.record)
        unused = [(gone.speaker, gone.utterance, gone.reason, "") for gone in self._corpus.left_out]
        yield "left-out.csv", ("speaker", "utterance", "reason", "jobs"), [*unused, *self._study.left_out()]
