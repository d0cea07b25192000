"""Scores -> each speaker's curve, their mean, and every comparison, corrected as one family."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median_high

import numpy as np

from htkwrap.evaluation.bootstrap import ALPHA, Estimate, HeldOut, Rate, Resampler, mean_gain
from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.page import Difference
from htkwrap.report.scores import CLUSTERED, PHONEMES, Measure, Scores, Utterances, read_scores

POOLED_MAP = "map of all speakers"


@dataclass(frozen=True, eq=False)
class Point:
    """The mean of some scores: those of one speaker, or those of every speaker under the same units."""

    members: Sequence[Scores]
    resampler: Resampler

    @property
    def units(self) -> str:
        return self.members[0].units

    @cached_property
    def size(self) -> int:
        """Speakers' vocabularies may differ in phonemes; this is the rounded mean."""
        return round(np.mean([scores.size for scores in self.members]))

    @property
    def name(self) -> str:
        return self.members[0].name

    @property
    def title(self) -> str:
        """The name, with the size where that doesn't tell two points apart."""
        if not self.units.startswith("map of "):
            return self.name
        return f"{self.units if self.units == POOLED_MAP else 'maps of other speakers'}, {self.size} classes"

    @property
    def folds(self) -> int:
        return sum(scores.fold_count for scores in self.members)

    @cached_property
    def correctness(self) -> Estimate:
        return self.estimate("correctness")

    @cached_property
    def accuracy(self) -> Estimate:
        return self.estimate("accuracy")

    @cached_property
    def chance(self) -> float:
        return float(np.mean([scores.chance for scores in self.members]))

    def values(self, measure: Measure) -> list[float]:
        return [scores.rate(measure).value for scores in self.members]

    def estimate(self, measure: Measure) -> Estimate:
        return self.resampler.estimate(*(scores.rate(measure) for scores in self.members))

    def total(self, count: str) -> int:
        return int(sum(scores.counts[count].sum() for scores in self.members))

    def gains_over(self, other: "Point", measure: Measure = "correctness") -> list[Rate]:
        """The paired difference of each member from the other's scores of the same speaker, where there are any."""
        theirs = {scores.speaker: scores for scores in other.members}
        gains = (ours.gain_over(theirs[ours.speaker], measure) for ours in self.members if ours.speaker in theirs)
        return [gain for gain in gains if len(gain.totals)]


@dataclass(frozen=True, eq=False)
class Comparison:
    """A paired difference, and its p-value after correction."""

    gains: Sequence[Rate]
    p: float
    resampler: Resampler

    @cached_property
    def gain(self) -> Estimate:
        return self.resampler.estimate(*self.gains)

    @property
    def better(self) -> bool:
        return self.p <= ALPHA and self.gain.value > 0

    @property
    def worse(self) -> bool:
        return self.p <= ALPHA and self.gain.value < 0


@dataclass(frozen=True, eq=False)
class Curve:
    """One speaker's points, or the means over speakers.

    clustered: by size, ascending.
    fixed: phonemes, words and named maps, by name.
    pooled, others: by size, under the map of all speakers, and under each other speaker's.
    """

    name: str
    clustered: dict[int, Point]
    fixed: dict[str, Point]
    pooled: dict[int, Point]
    others: dict[int, Point]

    @property
    def phonemes(self) -> Point | None:
        return self.fixed.get(PHONEMES)

    @property
    def points(self) -> list[Point]:
        return [*self.fixed.values(), *self.clustered.values()]

    @cached_property
    def folds(self) -> int:
        return max((point.folds for point in self.points), default=0)

    @cached_property
    def candidates(self) -> list[Point]:
        """The sizes that may be the best. One that ran in fewer folds than most could win by luck too easily."""
        usual = median_high([point.folds for point in self.clustered.values()] or [0])
        return [point for point in self.clustered.values() if point.folds >= usual]

    @cached_property
    def best(self) -> Point | None:
        """The size that gains most over phonemes, which on the same folds is the highest; the larger of equals."""

        def merit(point: Point) -> float:
            gains = [gain.value for gain in point.gains_over(self.phonemes)] if self.phonemes else []
            return round(float(np.mean(gains or point.values("correctness"))), 9)

        return max(reversed(self.candidates), key=merit, default=None)

    def merges(self) -> list[tuple[Point, Point]]:
        """(after, before) for each two sizes that are one merge apart."""
        sizes = self.clustered
        return [(sizes[size], sizes[size + 1]) for size in reversed(sizes) if size + 1 in sizes]

    def pairs(self) -> Iterator[tuple[Point, Point]]:
        """Everything that the report tests on this curve."""
        yield from self.merges()
        if self.phonemes:
            yield from ((point, self.phonemes) for point in self.points if point is not self.phonemes)
        for borrowed in self.pooled, self.others:
            yield from ((point, self.clustered[size]) for size, point in borrowed.items() if size in self.clustered)


@dataclass(frozen=True, eq=False)
class Analysis:
    """``overall`` is the mean over ``speakers``, or the only speaker's own curve."""

    speakers: list[Curve]
    overall: Curve
    resampler: Resampler

    @property
    def curves(self) -> list[Curve]:
        return self.speakers if len(self.speakers) == 1 else [*self.speakers, self.overall]

    @property
    def fixed_units(self) -> list[str]:
        return list(dict.fromkeys(units for curve in self.speakers for units in curve.fixed))

    @cached_property
    def comparisons(self) -> dict[tuple[Point | None, Point | None], Comparison]:
        pairs = [pair for curve in self.curves for pair in curve.pairs()]
        return compare({(ours, theirs): ours.gains_over(theirs) for ours, theirs in pairs}, self.resampler)

    def differences(self) -> Iterator[Difference]:
        for curve in self.curves:
            for ours, theirs in curve.pairs():
                if test := self.comparisons.get((ours, theirs)):
                    yield Difference(curve.name, ours.title, theirs.title, "correctness", test.gain, test.p)

    def held_out_gain(self, curve: Curve) -> Estimate:
        """What a speaker gains over phonemes by choosing a size on other utterances; for ``overall``, their mean."""
        return mean_gain([gain for speaker, gain in self._held_out.items() if curve in (speaker, self.overall)])

    def improving_merges(self, curve: Curve) -> list[tuple[Point, Comparison, bool]]:
        """The sizes whose last merge passes either criterion, with the corrected test and the simple one's verdict."""
        pairs = [pair for pair in curve.merges() if pair in self.comparisons]
        merges = [(pair[0], self.comparisons[pair], _error_bars_apart(*pair)) for pair in pairs]
        return [(after, comparison, apart) for after, comparison, apart in merges if apart or comparison.better]

    @cached_property
    def _held_out(self) -> dict[Curve, HeldOut]:
        found = {}
        for curve in self.speakers:
            tested = filter(None, (self.comparisons.get((point, curve.phonemes)) for point in curve.candidates))
            if choice := self.resampler.choose_apart([comparison.gains[0] for comparison in tested]):
                found[curve] = choice
        return found


def _error_bars_apart(after: Point, before: Point) -> bool:
    """The simple criterion: the two sizes' bars of one standard error don't overlap. It is not corrected."""
    high, low = after.correctness, before.correctness
    return high.value - high.error > low.value + low.error


def compare(gains: dict, resampler: Resampler) -> dict:
    """A ``Comparison`` in place of each list of paired differences that is not empty, all corrected together."""
    family = {key: rates for key, rates in gains.items() if rates}
    corrected = resampler.corrected_p(list(family.values())).tolist()
    return {key: Comparison(family[key], p, resampler) for key, p in zip(family, corrected, strict=True)}


def analyse_run(run: RunTables, swept: bool = True) -> Analysis | None:
    """None if no job has ended. Outside a sweep, a clustered map is one more set of fixed units."""
    corpus = Utterances.of(run)
    scores = read_scores(run, corpus)
    return analyse(scores, Resampler(corpus.cluster_count, run.seed), swept) if scores else None


def analyse(scores: Sequence[Scores], resampler: Resampler, swept: bool = True) -> Analysis:
    by_speaker = defaultdict(list)
    for each in scores:
        by_speaker[each.speaker].append(each)
    curve = partial(_curve, borrowed={f"map of {name}" for name in by_speaker}, resampler=resampler, swept=swept)
    speakers = [curve(speaker, own) for speaker, own in by_speaker.items()]
    if len(speakers) == 1:
        return Analysis(speakers, speakers[0], resampler)
    # A mean over changing sets of speakers would show their differences as an effect of size.
    tried = {each.name: {point.name for point in each.points} for each in speakers if each.clustered}
    if tried:
        uneven = set.union(*tried.values()) - set.intersection(*tried.values())
        scores = [each for each in scores if each.speaker in tried and each.name not in uneven]
    return Analysis(speakers, curve(f"mean of {len(tried or speakers)}", scores), resampler)


def _curve(name: str, scores: Sequence[Scores], borrowed: set[str], resampler: Resampler, swept: bool) -> Curve:
    clustered, fixed, pooled, others = kinds = [defaultdict[object, list[Scores]](list) for _ in range(4)]
    for each in sorted(scores, key=lambda each: each.size if each.units == CLUSTERED else each.units != PHONEMES):
        if each.units == CLUSTERED and swept:
            clustered[each.size].append(each)
        elif each.units == POOLED_MAP:
            pooled[each.size].append(each)
        elif each.units not in borrowed:
            fixed[each.units].append(each)
        elif each.units != f"map of {each.speaker}":
            others[each.size].append(each)
    points: list[dict] = [{key: Point(members, resampler) for key, members in kind.items()} for kind in kinds]
    return Curve(name, *points)
