"""What the studies on segments share: their plan, their stages and their tables."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.job import Job
from htkwrap.studies.clip_folds import counts_repetitions, own_folds
from htkwrap.studies.clip_trial import Span, cut
from htkwrap.studies.panel import Grid, Panel
from htkwrap.studies.protocol import RESULT_COLUMNS, Records, Table, scored
from htkwrap.viewers.levels import Comparison, Heading, TrialRow, trial_rows

_FOLD_COLUMNS = ("speaker", "features", "fold")
_MODEL_COLUMNS = (*_FOLD_COLUMNS, "model", "examples", "stretched", "states", "mixtures")
_SEARCH_COLUMNS = (*_FOLD_COLUMNS, "states", "mixtures", "penalty", "n", "accuracy", "chosen")


class ClipStudy(ABC):
    """First the search's jobs, if there is one; then each fold's test."""

    needs_dictionary: ClassVar[bool] = False
    task: ClassVar[str]
    units: ClassVar[str]

    def __init__(self, recipe: Recipe, corpus: Corpus, network: str, states: int, penalties: Sequence[float]) -> None:
        self.recipe, search = recipe, recipe.segments.search
        self.grid = Grid.of(search.states or [states], search.mixtures or [recipe.model.mixtures], penalties)
        groups = [corpus.speakers] if recipe.segments.speakers == "pooled" else [(one,) for one in corpus.speakers]
        self.panels = [Panel(recipe, group, self.spans, network, self.grid) for group in groups]
        self.folds = {name: own for p in self.panels for name, own in own_folds(p.speakers, p.folds).items()}
        self.labels = {panel: sorted({span[0] for spans in panel.spans for span in spans}) for panel in self.panels}
        self._unknown: Counter[tuple[str, str, str]] = Counter()

    @staticmethod
    def needs_classes(recipe: Recipe) -> bool:
        return False

    @abstractmethod
    def spans(self, speaker: str, clip: Utterance) -> tuple[Span, ...]:
        """The parts of a clip that train the models."""

    @abstractmethod
    def compare(self, panel: Panel, clip: Utterance, answer: Sequence[str]) -> list[Comparison]:
        """The labels that were read against what was said, at each level."""

    def plan(self) -> list[str]:
        lines = [f"{panel.name}: {line}" for panel in self.panels for line in self._plan(panel)]
        if (count := len(self.grid.candidates)) > 1:
            lines.append(f"Each fold chooses among {count} settings, on its training clips alone")
        return [*lines, f"{self._job_count():,} jobs"]

    def stages(self, records: Records) -> Iterator[tuple[int, Iterator[Job]]]:
        yield self._job_count(), (job for panel in self.panels for job in panel.search_jobs())
        yield self._job_count(), (job for panel in self.panels for *_, job in panel.tests(records))

    def tables(self, records: Records) -> Iterator[Table]:
        self._unknown.clear()
        answers, models, search = [], [], []
        for panel in self.panels:
            for look, fold, best, job in panel.tests(records):
                place = panel.name, look, fold.name
                for candidate, (n, net) in panel.scores(look, fold, records).items():
                    search.append((*place, *candidate, n, net / n, int(candidate == best)))
                if (record := records(job.key)) is None:
                    continue
                models += [(*place, *row[:3], best.states, row[3]) for row in record["models"]]
                trained = {row[0] for row in record["models"]}
                for number, answer in zip(fold.test, record["answers"], strict=True):
                    speaker, clip = panel.clips[number]
                    heading = Heading("machine", "test", self.task, speaker, fold.name, clip.name, look)
                    answers.append((heading, self.compare(panel, clip, answer)))
                    if unknown := ", ".join(sorted({span[0] for span in panel.spans[number]} - trained)):
                        reason = f"Scored, but no training clip of its fold has {unknown}, which so can't be read."
                        self._unknown[speaker, clip.name, reason] += 1
        trials = trial_rows(answers)
        yield "trials.csv", TrialRow._fields, trials
        yield "results.csv", (*RESULT_COLUMNS, "features", "level"), self._results(trials)
        yield "models.csv", _MODEL_COLUMNS, models
        if len(self.grid.candidates) > 1:
            yield "search.csv", _SEARCH_COLUMNS, search

    def left_out(self) -> Iterator[tuple[str, str, str, int]]:
        return ((*cause, jobs) for cause, jobs in sorted(self._unknown.items()))

    def size(self, panel: Panel) -> int:
        """The number of classes."""
        return len(self.labels[panel])

    def _job_count(self) -> int:
        return sum(panel.job_count for panel in self.panels)

    def _results(self, trials: Sequence[TrialRow]) -> Iterator[Sequence[object]]:
        sizes = {speaker.name: self.size(panel) for panel in self.panels for speaker in panel.speakers}
        counts = defaultdict(list)
        for row in trials:
            counts[row.speaker, row.fold, row.features, row.level].append(
                (row.hits, row.deletions, row.substitutions, row.insertions)
            )
        for (speaker, fold, look, level), own in counts.items():
            yield speaker, self.units, sizes[speaker], fold, *scored(*np.sum(own, axis=0).tolist()), look, level

    def _plan(self, panel: Panel) -> Iterator[str]:
        first = panel.folds[0]
        yield (
            f"{self.size(panel):,} {self.units} from {' and '.join(panel.looks)} features; {len(panel.folds)} folds, "
            f"the first of {len(first.train):,} training and {len(first.test):,} test clips"
        )
        if any(counts_repetitions(speaker, self.recipe.folds) for speaker in panel.speakers):
            yield "no column gives the repetitions, so each word's clips are counted off in order of name"
        if any(clip.features.frames.shape[1] > panel.shape + panel.appearance for _, clip in panel.clips):
            yield f"all speakers keep only the {panel.shape} shape and {panel.appearance} appearance columns they share"
        if panel.shape + panel.appearance:  # video has no frames until it is tracked
            yield from self._shortfalls(panel)

    def _shortfalls(self, panel: Panel) -> Iterator[str]:
        """What the largest topology asks for that the clips, or the first fold's, don't have."""
        upsample, design = self.recipe.features.upsample, panel.design(*self.grid.topologies[-1])
        lengths = [
            [len(part) for part in cut(np.empty(len(clip.features.frames) * upsample), spans, upsample)]
            for (_, clip), spans in zip(panel.clips, panel.spans, strict=True)
        ]
        if short := sum(length < design.states for own in lengths for length in own):
            yield (
                f"{short:,} of {sum(map(len, lengths)):,} segments have fewer frames than {design.states} states and "
                "are stretched to fit; a higher features.upsample would keep their durations"
            )
        frames = Counter[str]()
        for clip in panel.folds[0].train:
            for span, length in zip(panel.spans[clip], lengths[clip], strict=True):
                frames[span[0]] += length
        if few := np.sum(design.affordable(np.array(list(frames.values()))) < design.mixtures):
            yield f"{few:,} of {len(frames):,} models have too few frames for {design.mixtures} mixtures and get fewer"
