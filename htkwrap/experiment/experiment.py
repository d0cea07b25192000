"""One recipe's experiment: conditions are evaluated on splits of a corpus, by keyed jobs.

A study is a function of an ``Experiment``. It is called again each time more of its jobs have ended, and gets further
each time: whatever rests on a job with no record yet is None. So one function counts the jobs, runs them, and gives
the tables of a run that has not finished.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.duplicates import find_copies, find_overlaps
from htkwrap.corpus.records import Corpus, Speaker, Utterance
from htkwrap.corpus.splits import POOLED, Split, inner_splits, make_splits
from htkwrap.evaluation.levels import Comparison
from htkwrap.experiment import jobs
from htkwrap.experiment.examples import KeyedExamples
from htkwrap.experiment.queue import JobQueue
from htkwrap.experiment.tasks import Task
from htkwrap.recipe.grid import GridPoint, point_name
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.design import Decoding, Design
from htkwrap.runner.job import Job
from htkwrap.runner.keys import digest
from htkwrap.visemes.clustering import Tree
from htkwrap.visemes.maps import VisemeMap

Value = TypeVar("Value")
_COPY = "is a duplicate of"


@dataclass(frozen=True, eq=False)
class Condition:
    """A way to recognise some examples, which results call ``units`` and ``size``.

    designs, decodings: with more than one of either, each split uses the pair that is most accurate on its ``inner``
        splits. There is no design while the condition waits for other jobs, as a clustered map does.
    levels: compares an utterance with the labels read for it. Without it, the job's own counts of words stand.
    recipes: for each design, the recipe with the keys set that ``preset: auto`` chooses.
    """

    units: str
    size: int
    examples: KeyedExamples
    designs: tuple[Design, ...]
    decodings: tuple[Decoding, ...]
    inner: Callable[[Split], Sequence[Split]]
    levels: Callable[[Utterance, Sequence[str]], list[Comparison]] | None = None
    recipes: Sequence[Recipe] = ()


@dataclass(frozen=True, eq=False)
class Result:
    """A condition on a split. ``tried`` has each candidate's N, and its hits less insertions, on the inner splits."""

    condition: Condition
    split: Split
    job: Job
    units: str
    size: int
    tried: dict[tuple[Design, Decoding], tuple[int, int]] = field(default_factory=dict)

    @property
    def chosen(self) -> dict[str, Any]:
        """By dotted key, the settings that this split was run with."""
        task, condition = self.job.arguments, self.condition
        recipe = condition.recipes[condition.designs.index(task.design)]
        tuned = ("scale", "penalty", *["sound_weight"] * bool(task.design.sound))
        return recipe.by_key() | {f"decoding.{key}": getattr(task.decodings[0], key) for key in tuned}


class Experiment:
    """With ``whole``, each speaker has one split, which trains on everything and tests nothing.

    groups: the speakers who share models, by their name in results. splits: each group's.
    results, unadapted, and the trees and maps: what the latest pass through the study has given, for the tables.
    """

    def __init__(self, point: GridPoint, corpus: Corpus, queue: JobQueue, whole: bool = False) -> None:
        self.point, self.recipe, self.queue = point, point.recipe, queue
        self.corpus = corpus = corpus if self.recipe.folds.file and not whole else _without_copies(corpus)
        self.groups: dict[str, tuple[Speaker, ...]] = {speaker.name: (speaker,) for speaker in corpus.speakers}
        if self.recipe.pooled and len(corpus.speakers) > 1:
            self.groups = {POOLED: corpus.speakers}
        self.overlaps = {row: rows for name in self.groups for row, rows in _overlaps(corpus, self.rows(name)).items()}
        self._drawn = [Split(name, "all", tuple(self.rows(name)), ()) for name in self.groups]
        if not whole:
            self._drawn = make_splits(corpus, self.recipe.folds, self.recipe.seed, self.recipe.pooled)
        self.splits = {
            name: [s.purged(self.overlaps) for s in self._drawn if s.speaker == name] for name in self.groups
        }
        self._known: dict[Hashable, Any] = {}
        self.clear()

    def clear(self) -> None:
        self.results: list[Result] = []
        self.unadapted: list[Result] = []
        self.trees: dict[tuple[str, str], tuple[Tree, Sequence[int]]] = {}
        self.named_maps: dict[tuple[str, str], tuple[VisemeMap, Sequence[str]]] = {}
        self.found_maps: dict[tuple[str, str, int, str], VisemeMap] = {}
        self.likelihood_trees: dict[tuple[str, str], Tree] = {}
        self.final_maps: dict[tuple[str, int], VisemeMap] = {}
        self.examples: dict[str, KeyedExamples] = {}

    def rows(self, group: str) -> range:
        return range(self.groups[group][0].rows.start, self.groups[group][-1].rows.stop)

    def purged(self) -> dict[tuple[str, str], dict[int, int]]:
        """By speaker and fold, the rows kept out of training, each with a test row that it shares frames with."""
        return {
            (split.speaker, split.name): found
            for split in self._drawn
            for train in [set(split.train)]
            if (found := {row: test for test in split.test for row in self.overlaps.get(test, ()) if row in train})
        }

    def notes(self) -> list[str]:
        """How the files were read, and what was found of recordings that the corpus holds more than once."""
        utterances = self.corpus.utterances
        copies = [gone for gone in self.corpus.left_out if gone.reason.startswith(_COPY)]
        leaks = {row: test for found in self.purged().values() for row, test in found.items()}
        notes = [*self.corpus.notes, *(note for examples in self.examples.values() for note in examples.notes)]
        notes += [
            f"Duplicate recordings were left out ({len(copies):,}): {first.speaker}/{first.utterance} {first.reason}."
            for first in copies[:1]
        ]
        return notes + [
            f"Utterances with the same frames as a test utterance, in whole or in part, were kept out of that fold's "
            f"training ({len(leaks):,}), as {utterances[row].title} was for {utterances[test].title}."
            for row, test in list(leaks.items())[:1]
        ]

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What ``make`` gives, kept for later passes as soon as it is not None."""
        if self._known.get(key) is None:
            self._known[key] = make()
        return self._known[key]

    def speakers_of(self, rows: Sequence[int]) -> set[str]:
        return self.once(("speakers", rows), lambda: {self.corpus.utterances[row].speaker for row in rows})

    def is_unseen(self, split: Split) -> bool:
        """Whether the split's models are for speakers that they are not trained on, as pooled ones in a file are."""
        return split.speaker == POOLED and not (
            split.test and self.speakers_of(split.test) <= self.speakers_of(split.train)
        )

    def readers(self, result: Result, asked: str | None) -> list[str]:
        """The names of a result's recognisers.

        They are the tested speakers if the models are adaptive, or if ``asked`` is one of those speakers.
        Otherwise the only name is the split's ``speaker``.
        """
        tested = sorted(self.speakers_of(result.split.test))
        return tested if result.job.arguments.design.adaptive or asked in tested else [result.split.speaker]

    def inner_splits(self, split: Split, order: Sequence[int], count: int) -> list[Split]:
        """Splits of a split's training utterances, dealt out in this order, with no recording on both sides.

        What is chosen for unseen speakers is chosen on unseen speakers, if that leaves two to train on.
        """
        found = inner_splits(split, order, count)
        if self.is_unseen(split) and len(self.speakers_of(split.train)) > 2:
            speakers = [self.corpus.utterances[row].speaker for row in order]
            parts = {name: number % count for number, name in enumerate(dict.fromkeys(speakers))}
            tests = (
                [row for row, name in zip(order, speakers, strict=True) if parts[name] == part] for part in range(count)
            )
            found = [Split.of(POOLED, each.name, order, test) for each, test in zip(found, tests, strict=False) if test]
        return [inner.purged(self.overlaps) for inner in found]

    def held_out_fifth(self, split: Split) -> list[Split]:
        """The one inner split of ``decoding.tune`` and of ``auto``, which tests every fifth training utterance."""
        return self.once(("fifth", split), lambda: self.inner_splits(split, split.train, 5)[:1])

    def evaluate(self, condition: Condition, split: Split, names: Sequence[tuple[str, int]] = ()) -> None:
        """Train on the split and test, for a row of the results. ``names`` are each design's own units and size."""
        self.examples.setdefault(split.speaker, condition.examples)
        kinds = [(self.results, self._adapted(condition, split))]
        if self.is_unseen(split) and kinds[0][1] is not condition:
            kinds.append((self.unadapted, condition))
        for results, own in kinds:
            if result := self._result(own, split):
                units, size = names[own.designs.index(result.job.arguments.design)] if names else (own.units, own.size)
                results.append(replace(result, units=units, size=size))

    def summed(self, trials: Sequence[tuple[Condition, Split]], field: str) -> NDArray | None:
        """The same of several conditions and splits, for the study's own use: the sum of a field of their records."""
        results = (self._result(self._adapted(condition, split), split) for condition, split in trials)
        keys = tuple(result.job.key for result in results if result)

        def add_up() -> NDArray | None:
            if len(keys) < len(trials) or not all(key in self.queue.records for key in keys):
                return None
            return np.sum([(self.queue.records.get(key) or {})[field] for key in keys], axis=0)

        return self.once((field, keys, len(trials)), add_up)

    def job(
        self, function: Callable, title: str, condition: Condition, split: Split, inner: Split | None = None
    ) -> Job:
        """A job that trains as ``evaluate`` would. It uses ``inner`` if given, or else ``split`` with no test."""
        rows = (inner.train, inner.test) if inner else (split.train, ())
        design = self._adapted(condition, split).designs[0]
        return self._job(function, title, condition.examples, split, *rows, design, condition.decodings)

    def have_ended(self, asked: Sequence[Job], following: int = 0) -> bool:
        """Ask for jobs, and say whether all have records. Up to ``following`` more can't be made until they have."""
        for job in asked:
            self.queue.wanted.setdefault(job.key, job)
        if lacking := tuple(job.key for job in asked if job.key not in self.queue.records):
            self.queue.waiting[lacking] = following
        return not lacking

    def record(self, job: Job) -> dict[str, Any]:
        """Of a job that has ended."""
        return self.queue.records.get(job.key) or {}

    def _adapted(self, condition: Condition, split: Split) -> Condition:
        """The condition with adaptive designs, where the speakers who are tested can have transforms."""
        if split.speaker != POOLED or not split.test:
            return condition
        model = condition.recipes[0].model
        if not (model.adapt == "unsupervised" if self.is_unseen(split) else model.adaptive_training):
            return condition
        return replace(condition, designs=tuple(replace(design, adaptive=True) for design in condition.designs))

    def _result(self, condition: Condition, split: Split) -> Result | None:
        candidates, tried = list(product(condition.designs, condition.decodings)), {}
        if len(candidates) > 1:
            tried = self._cross_validate(condition, split)
        if not candidates or (len(candidates) > 1 and not tried):
            unmade = 0 if candidates or len(condition.decodings) == 1 else len(condition.inner(split))
            self.queue.waiting[self, condition.examples, condition.units, condition.size, split, condition.designs] = (
                1 + unmade
            )
            return None
        design, decoding = max(tried, key=lambda candidate: tried[candidate][1], default=candidates[0])
        title = f"{condition.units} ({condition.size}), fold {split.name}"
        job = self._job(jobs.test, title, condition.examples, split, split.train, split.test, design, (decoding,))
        return Result(condition, split, job, condition.units, condition.size, tried)

    def _cross_validate(self, condition: Condition, split: Split) -> dict[tuple[Design, Decoding], tuple[int, int]]:
        """Each candidate's N, and hits less insertions, on the inner splits; empty until all their jobs have ended."""
        examples, designs, decodings = condition.examples, condition.designs, condition.decodings
        title, held_out = (
            f"{condition.units} ({condition.size}), choosing for fold {split.name}",
            self._held_out(condition, split),
        )
        found = [
            (
                number,
                inner,
                self._job(jobs.try_out, title, examples, split, inner.train, held_out(inner), design, decodings),
            )
            for inner in condition.inner(split)
            for number, design in enumerate(designs)
        ]

        def add_up() -> dict[tuple[Design, Decoding], tuple[int, int]] | None:
            totals = np.zeros((len(designs), len(decodings), 2), np.int64)
            for number, inner, job in found:
                if (record := self.queue.records.get(job.key)) is None:
                    return None
                own = np.searchsorted(held_out(inner), inner.test)
                totals[number, :, 0] += np.take(record["n"], own).sum()
                totals[number, :, 1] += np.take(record["net"], own, axis=1).sum(axis=1)
            pairs = zip(product(designs, decodings), totals.reshape(-1, 2).tolist(), strict=True)
            return {candidate: (n, net) for candidate, (n, net) in pairs}

        return self.once(("tried", examples, split, designs, decodings), add_up) or {}

    def _held_out(self, condition: Condition, split: Split) -> Callable[[Split], tuple[int, ...]]:
        """The rows that an inner split's job reads. Two folds that are each other's inner folds share one job."""

        def gather() -> dict[Split, tuple[int, ...]]:
            outer = self.splits[split.speaker] if split in self.splits[split.speaker] else [split]
            inner = [each for fold in outer for each in condition.inner(fold)]
            tested = defaultdict[tuple[int, ...], set[int]](set)
            for each in inner:
                tested[each.train].update(each.test)
            return {each: tuple(sorted(tested[each.train])) for each in inner}

        return self.once(
            ("held out", split.speaker if split in self.splits[split.speaker] else split), gather
        ).__getitem__

    def _job(
        self,
        function: Callable,
        title: str,
        examples: KeyedExamples,
        split: Split,
        train: tuple[int, ...],
        test: tuple[int, ...],
        design: Design,
        decodings: tuple[Decoding, ...],
    ) -> Job:
        """Ask for a job on behalf of ``split``. One that tests nothing is only described."""

        def make() -> Job:
            recipe = self.recipe
            htk = recipe.htk if recipe.engine == "htk" else HtkSettings()
            task = Task(examples.rows(train), examples.rows(test), design, decodings, recipe.engine, htk)
            training = _digest(jobs.METHOD_VERSION, recipe.engine, htk, design), examples.vocabulary_key
            speakers = [[examples.examples.speakers[row] for row in rows] for rows in (task.train, task.test)]
            reuse_key = digest(training, examples.key(task.train), *speakers[: design.adaptive])
            counted = examples.key(range(len(examples.digests))) if decodings[0].bigram_from == "all" else None
            testing = function.__name__, _digest(decodings), examples.network_key, counted, examples.key(task.test)
            names = point_name(self.point.values), split.speaker, "shape" * (examples.feature_set == "shape"), title
            kept = reuse_key if function is jobs.test or not examples.examples.segments else None
            return Job(
                digest(reuse_key, testing, *speakers[1 : 2 * design.adaptive]),
                ", ".join(filter(None, names)),
                function,
                examples.shared,
                task,
                kept,
            )

        job = self.once((function, examples, train, test, design, decodings), make)
        if test and job.key not in self.queue.wanted:
            self.queue.wanted[job.key] = job
            if self.queue.migrate:
                self.queue.migrate(self.recipe, job, examples, split)
        return job


@dataclass(frozen=True)
class Study:
    """steps: the experiment, as its paper gives it. plan: what ``htkwrap check`` says of it, after a pass.

    needs_classes: whether a recipe needs every phoneme to be known as a vowel or a consonant.
    """

    steps: Callable[[Experiment], None]
    plan: Callable[[Experiment], Sequence[str]]
    needs_dictionary: bool
    needs_classes: Callable[[Recipe], bool] = lambda recipe: False


_digest = lru_cache(maxsize=4096)(digest)


def _without_copies(corpus: Corpus) -> Corpus:
    """A speaker's recording counts once, whatever names it has."""
    reasons = {
        speaker.utterances[copy]: f"{_COPY} {speaker.utterances[original].name}, with the same recording and words"
        for speaker in corpus.speakers
        for copy, original in find_copies(speaker.utterances).items()
    }
    return corpus.without(reasons) if reasons else corpus


def _overlaps(corpus: Corpus, rows: range) -> dict[int, set[int]]:
    found = find_overlaps(corpus.utterances[rows.start : rows.stop])
    return {rows[row]: {rows[other] for other in others} for row, others in found.items()}
