"""A recipe's experiments, one for each point of its grid, which share their corpora and their jobs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.corpus.spelling import check_spelt
from htkwrap.engines.registry import engine_versions
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.experiment import Experiment, Study
from htkwrap.experiment.queue import JobQueue, Records
from htkwrap.experiment.times import list_timed
from htkwrap.formats.text import files_read
from htkwrap.frontends.loading import has_sound, make_front_end, with_features, with_sound
from htkwrap.frontends.protocol import FrontEnd
from htkwrap.recipe.aam import auto_values
from htkwrap.recipe.grid import points
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.job import Workspace
from htkwrap.runner.keys import digest


class Grid:
    """Making one checks the engine, the recipe and the corpus, short of tracking video, and counts the jobs.

    cache: where front ends keep what is slow to make. corpus: one to use in place of the recipe's.
    whole: train on all the utterances, and test none. inputs: every file that was read.
    """

    def __init__(
        self,
        study: Study,
        recipe: Recipe,
        cache: Path,
        workers: int | None = None,
        corpus: Corpus | None = None,
        whole: bool = False,
    ) -> None:
        self.study, self.recipe, self.points, self._whole = study, recipe, points(recipe), whole
        engines = {point.recipe.engine for point in self.points}
        self.versions = {
            name: found for engine in engines for name, found in engine_versions(engine, recipe.study).items()
        }
        self.queue = JobQueue({})
        self._cache, self._workers = cache, workers
        self._sources: dict[str, tuple[Corpus, FrontEnd]] = {}
        with files_read() as self.inputs:
            for each in (point.recipe for point in self.points):
                if (key := self._source_key(each)) not in self._sources:
                    listed = self._listed(each, corpus)
                    _check_streams(each, listed)
                    (front_end := make_front_end(listed, each, cache, workers)).check()
                    self._sources[key] = listed if listed.recorded else with_features(listed, front_end), front_end
            self._make_experiments()

    @property
    def front_ends(self) -> list[FrontEnd]:
        """Each point's."""
        return [self._sources[self._source_key(point.recipe)][1] for point in self.points]

    def track(self) -> None:
        """Give a corpus of video or sound its features, and its sound if the recipe needs that."""
        before = dict(self._sources)
        for key, recipe in {self._source_key(point.recipe): point.recipe for point in self.points}.items():
            corpus, front_end = self._sources[key]
            corpus = with_features(corpus, front_end) if corpus.recorded else corpus
            if _needs_sound(recipe, corpus):
                corpus = with_sound(corpus, recipe, self._cache, self._workers)
            self._sources[key] = corpus, front_end
        if self._sources != before:
            self._make_experiments()

    def advance(self, records: Records | None = None) -> None:
        """Take each experiment as far as the records go. The queue then has the jobs that it asks for."""
        self.queue.records = self.queue.records if records is None else records
        self.queue.clear()
        for experiment in self.experiments:
            experiment.clear()
            self.study.steps(experiment)

    def run_here(self, records: dict[str, Any], scratch: Path) -> dict[str | None, bytes | None]:
        """Run the jobs that ``records`` lacks in this process. Returns the models that they saved, by reuse key."""
        saved = {}
        self.advance(records)
        while taken := self.queue.take():
            for job in (job for job in taken if job.key not in records):
                outcome = job.function(job.shared.value, job.arguments, Workspace(scratch / job.key))
                records.update(zip((job.key, *job.also), (outcome.record, *outcome.also), strict=True))
                saved[job.reuse_key] = outcome.saved
            self.advance()
        return saved

    def _make_experiments(self) -> None:
        corpora = (self._sources[self._source_key(point.recipe)][0] for point in self.points)
        self.experiments = [
            Experiment(*each, self.queue, self._whole) for each in zip(self.points, corpora, strict=True)
        ]
        self.advance()

    def _source_key(self, recipe: Recipe) -> str:
        seeded = recipe.corpus.synthetic or recipe.corpus.repetitions
        return digest(
            recipe.corpus,
            recipe.chosen(auto_values(recipe.aam)).aam,
            recipe.crops,
            recipe.streams != "video" and (recipe.streams, recipe.audio.snr_db is None),
            recipe.audio.max_mismatch_seconds,
            recipe.model.start == "times",
            recipe.pooled,
            recipe.seed if seeded else None,
            self.study.needs_classes(recipe),
        )

    def _listed(self, recipe: Recipe, given: Corpus | None) -> Corpus:
        needs = {"needs_dictionary": self.study.needs_dictionary, "needs_classes": self.study.needs_classes(recipe)}
        if given is None:
            return list_timed(recipe, self._workers, **needs)
        if not isinstance(given, Corpus):
            raise HtkwrapError(f"Expected a corpus, not a {type(given).__name__}. Make one with htkwrap.make_corpus.")
        utterances = tuple(map(_on_its_own, given.utterances))
        clips = "audio" if recipe.streams == "audio" else given.clips
        return replace(given, utterances=utterances, vowels=check_spelt(given, recipe.corpus, **needs), clips=clips)


def _check_streams(recipe: Recipe, corpus: Corpus) -> None:
    if recipe.streams == "both" and not has_sound(corpus):
        raise HtkwrapError("streams is both, but the corpus has no sound. Set corpus.audio, or set streams to video.")
    if recipe.audio.snr_db is not None and recipe.streams is None and corpus.clips != "audio":
        raise HtkwrapError("audio.snr_db adds noise to sound that is not recognised. Set streams to audio or both.")


def _needs_sound(recipe: Recipe, corpus: Corpus) -> bool:
    is_timed = any(utterance.word_marks or utterance.phone_marks for utterance in corpus.utterances)
    return recipe.streams == "both" or corpus.clips == "audio" or (recipe.model.start == "times" and not is_timed)


def _on_its_own(utterance: Utterance) -> Utterance:
    """A part of a clip has been cut out already, so it must not be cut again."""
    if utterance.span_seconds is None:
        return utterance
    return replace(utterance, source=utterance.source / utterance.name, span_seconds=None, labelled_seconds=0)
