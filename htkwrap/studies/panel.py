"""The clips that one set of models is trained and tested on, a speaker's or everyone's, and their jobs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from htkwrap.corpus.folds import name_seed
from htkwrap.corpus.records import Features, Fold, Speaker, Utterance
from htkwrap.engines.protocol import Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.segments import SegmentDesign
from htkwrap.runner.job import Job, Shared
from htkwrap.runner.keys import digest
from htkwrap.studies.clip_folds import inner_folds, joint_folds
from htkwrap.studies.clip_trial import Clips, ClipTask, Method, Span, run_candidate, run_test
from htkwrap.studies.protocol import METHOD_VERSION, Records

POOLED = "(pooled)"


class Candidate(NamedTuple):
    states: int
    mixtures: int
    penalty: float


@dataclass(frozen=True)
class Grid:
    """What a search tries. Topologies are (states, mixtures), those with fewest Gaussians first: they win ties."""

    topologies: tuple[tuple[int, int], ...]
    penalties: tuple[float, ...]

    @classmethod
    def of(cls, states: Sequence[int], mixtures: Sequence[int], penalties: Sequence[float]) -> "Grid":
        topologies = sorted(set(product(states, mixtures)), key=lambda pair: (pair[0] * pair[1], pair))
        return cls(tuple(topologies), tuple(sorted(set(penalties), key=lambda penalty: (abs(penalty), penalty))))

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [Candidate(*topology, penalty) for topology in self.topologies for penalty in self.penalties]


class Panel:
    """``clips`` are the speakers' in turn, and ``looks`` the kinds of features that they are read from."""

    def __init__(
        self,
        recipe: Recipe,
        speakers: Sequence[Speaker],
        spans_of: Callable[[str, Utterance], tuple[Span, ...]],
        network: str,
        grid: Grid,
    ) -> None:
        self.speakers, self.grid, self._recipe = speakers, grid, recipe
        self.name = speakers[0].name if len(speakers) == 1 else POOLED
        self.clips = [(speaker.name, clip) for speaker in speakers for clip in speaker.utterances]
        self.spans = tuple(spans_of(*clip) for clip in self.clips)
        self.folds = joint_folds(self.name, speakers, recipe.folds, recipe.seed)
        self.shape, self.appearance = _common_columns(speakers)
        self.looks = self._looks()

        htk = recipe.htk if recipe.engine == "htk" else HtkSettings()
        self._method = Method(recipe.features, network, recipe.decoding.scale, recipe.engine, htk)
        self._method_key = digest(METHOD_VERSION, self._method)
        self._shared, self._digests = {}, {}
        for look in self.looks:
            frames = tuple(self._columns(clip.features, look) for _, clip in self.clips)
            self._digests[look] = [digest(*pair) for pair in zip(frames, self.spans, strict=True)]
            self._shared[look] = Shared(digest(self._digests[look]), Clips(frames, self.spans))
        self._part_key = cache(lambda look, part: digest("".join([self._digests[look][clip] for clip in part])))

        self._inner: dict[Fold, list[Fold]] = {}
        if len(grid.candidates) > 1:
            classes, seed = [clip.words for _, clip in self.clips], [recipe.seed, name_seed(self.name)]
            self._inner = inner_folds(self.folds, classes, recipe.segments.search.inner_folds, seed)
        # Two folds that are each other's inner folds train on the same clips, so one job reads for both.
        held_out = defaultdict[tuple[int, ...], set[int]](set)
        for inner in self._inner.values():
            for fold in inner:
                held_out[fold.train].update(fold.test)
        self._held_out = {train: tuple(sorted(test)) for train, test in held_out.items()}
        self._scores: dict[tuple[str, Fold], dict[Candidate, tuple[int, int]]] = {}

    @property
    def job_count(self) -> int:
        return len(self.looks) * (len(self.folds) + len(self._held_out) * len(self.grid.topologies))

    def design(self, states: int, mixtures: int) -> SegmentDesign:
        settings = self._recipe.segments
        rounds = Rounds(settings.viterbi_rounds, settings.baum_welch_rounds)
        return SegmentDesign(states, mixtures, self._recipe.model.variance_floor, settings.frames_per_gaussian, rounds)

    def search_jobs(self) -> Iterator[Job]:
        return (self._search_job(*each) for each in product(self.looks, self._held_out, self.grid.topologies))

    def scores(self, look: str, fold: Fold, records: Records) -> dict[Candidate, tuple[int, int]]:
        """Each candidate's N, and hits less insertions, on the fold's training clips; empty until all are known."""
        if self._inner and (look, fold) not in self._scores:
            totals = np.zeros((len(self.grid.topologies), len(self.grid.penalties), 2), np.int64)
            for inner in self._inner[fold]:
                own = np.searchsorted(self._held_out[inner.train], inner.test)
                for total, topology in zip(totals, self.grid.topologies, strict=True):
                    if (record := records(self._search_job(look, inner.train, topology).key)) is None:
                        return {}
                    total[:, 0] += np.take(record["n"], own).sum()
                    total[:, 1] += np.take(record["net"], own, axis=1).sum(axis=1)
            pairs = zip(self.grid.candidates, totals.reshape(-1, 2).tolist(), strict=True)
            self._scores[look, fold] = {candidate: (n, net) for candidate, (n, net) in pairs}
        return self._scores.get((look, fold), {})

    def tests(self, records: Records) -> Iterator[tuple[str, Fold, Candidate, Job]]:
        """The job of each look and fold whose search, if any, has ended."""
        for look, fold in product(self.looks, self.folds):
            scores = self.scores(look, fold, records)
            if scores or not self._inner:
                best = max(scores, key=scores.__getitem__, default=self.grid.candidates[0])
                task = ClipTask(fold.train, fold.test, self.design(*best[:2]), (best.penalty,), self._method)
                yield look, fold, best, self._job(run_test, look, f"fold {fold.name}", task)

    def _search_job(self, look: str, train: tuple[int, ...], topology: tuple[int, int]) -> Job:
        task = ClipTask(train, self._held_out[train], self.design(*topology), self.grid.penalties, self._method)
        return self._job(run_candidate, look, f"search, {topology[0]} states, {topology[1]} mixtures", task)

    def _job(self, function: Callable, look: str, title: str, task: ClipTask) -> Job:
        parts = self._part_key(look, task.train), self._part_key(look, task.test)
        key = digest(function.__name__, self._method_key, parts, task.design, task.penalties)
        return Job(key, f"{self.name}, {look}, {title}", function, self._shared[look], task)

    def _looks(self) -> tuple[str, ...]:
        asked = tuple(dict.fromkeys(self._recipe.segments.features))
        if not self.shape + self.appearance:  # video that is yet to be tracked
            return asked or ("shape", "full")
        offered = ("shape",) * bool(self.shape) + ("full",) * bool(self.appearance)
        if "shape" in asked and not self.shape:
            raise HtkwrapError(
                "segments.features has shape, but the feature files don't say which columns are shape. "
                "Set corpus.shape_columns, or set segments.features to full."
            )
        if "full" in asked and not self.appearance:
            raise HtkwrapError(
                f"segments.features has full, but all {self.shape} columns are shape. "
                "Lower corpus.shape_columns, or set segments.features to shape."
            )
        return asked or offered

    def _columns(self, features: Features, look: str) -> np.ndarray:
        start = features.shape_columns or 0
        end = start + self.appearance * (look == "full")
        return np.hstack([features.frames[:, : self.shape], features.frames[:, start:end]])


def _common_columns(speakers: Sequence[Speaker]) -> tuple[int, int]:
    """How many shape columns, and how many others, every speaker has. Appearance models list theirs largest first."""
    features = [speaker.utterances[0].features for speaker in speakers]
    shapes, widths = [each.shape_columns or 0 for each in features], [each.frames.shape[1] for each in features]
    if not min(shapes) and len(set(widths)) > 1:
        few, many = (speakers[widths.index(width)].name for width in (min(widths), max(widths)))
        raise HtkwrapError(
            f"Speaker {few} has {min(widths)} features a frame and {many} has {max(widths)}, so they can't be "
            "pooled. Give them the same features, or set segments.speakers to apart."
        )
    return min(shapes), min(width - shape for width, shape in zip(widths, shapes, strict=True))
