"""Each speaker's curve of scores, the mean curve, and the report's tests, which are corrected as one family."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import median_high

import numpy as np

from htkwrap.evaluation.bootstrap import ALPHA, Estimate, HeldOut, Rate, Resampler, SpeakerResampler, mean_gain
from htkwrap.experiment.run_tables import RunTables
from htkwrap.recipe.studies import CLUSTERED, MAP_OF, MAP_OF_ALL
from htkwrap.report.gaps import Gap, find_gaps
from htkwrap.report.page import Difference
from htkwrap.report.scores import PHONEMES, SERIES, WORD_MEASURES, Measure, Scores, Utterances, read_scores


@dataclass(frozen=True, eq=False)
class Point:
    """The mean of some scores: those of one speaker, or those of every speaker under the same units.

    partial: whether some of its jobs have not ended. It is then shown, but not tested.
    """

    members: Sequence[Scores]
    resampler: Resampler
    partial: bool = False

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
        if not self.units.startswith(MAP_OF):
            return self.name
        return f"{self.units if self.units == MAP_OF_ALL else 'maps of other speakers'}, {self.size} classes"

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
        found = self.resampler.estimate(*self.rates(measure))
        floor = -np.inf if measure == "accuracy" else 0
        return replace(found, low=float(np.maximum(found.low, floor)), high=float(np.minimum(found.high, 1)))

    def rates(self, measure: Measure) -> list[Rate]:
        return self.for_resampling((scores, scores.rate(measure)) for scores in self.members)

    def for_resampling(self, rates: Iterable[tuple[Scores, Rate]]) -> list[Rate]:
        """The rates that have any trials. If speakers are resampled, they become one rate with a trial for each."""
        found = [(scores, rate) for scores, rate in rates if len(rate.totals)]
        if not (found and isinstance(self.resampler, SpeakerResampler)):
            return [rate for _, rate in found]
        speakers = np.array([scores.corpus.speakers[scores.utterances[0]] for scores, _ in found])
        return [Rate(speakers, np.array([rate.value for _, rate in found]), np.ones(len(found)))]

    def total(self, count: str) -> int:
        return int(sum(scores.counts[count].sum() for scores in self.members))

    def gains_over(self, other: "Point", measure: Measure = "correctness") -> list[Rate]:
        """The paired difference of each member from the other's scores of the same speaker, where there are any."""
        theirs = {scores.speaker: scores for scores in other.members}
        return self.for_resampling(
            (ours, ours.gain_over(theirs[ours.speaker], measure)) for ours in self.members if ours.speaker in theirs
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """A paired difference, and its p-value after correction.

    accuracy: with a difference in correctness, that in accuracy. Insertions alone can raise correctness, so one side
    is better only if it is so in both.
    """

    gains: Sequence[Rate]
    p: float
    resampler: Resampler
    accuracy: "Comparison | None" = None

    @cached_property
    def gain(self) -> Estimate:
        return self.resampler.estimate(*self.gains)

    @cached_property
    def sign(self) -> int:
        """1 for a significant gain in this measure alone, -1 for a significant loss, and otherwise 0."""
        return int(np.sign(np.mean([gain.value for gain in self.gains]))) if self.p <= ALPHA else 0

    @property
    def better(self) -> bool:
        return self.sign == (self.accuracy or self).sign == 1

    @property
    def worse(self) -> bool:
        return self.sign == (self.accuracy or self).sign == -1


@dataclass(frozen=True, eq=False)
class Curve:
    """One speaker's points, or the means over speakers.

    series: for each method of finding maps that ran, its points by size, ascending.
    fixed: phonemes, words and named maps, by name.
    pooled: by size, the scores under the map that was found from all speakers.
    others: by size, the mean of the scores under each other speaker's map.
    partial: whether jobs of the phonemes or of some size have not ended, so that no size can be called the best.
    """

    name: str
    series: dict[str, dict[int, Point]]
    fixed: dict[str, Point]
    pooled: dict[int, Point]
    others: dict[int, Point]
    partial: bool = False

    @property
    def clustered(self) -> dict[int, Point]:
        return self.series.get(CLUSTERED, {})

    @property
    def swept(self) -> list[Point]:
        return [point for sizes in self.series.values() for point in sizes.values()]

    @property
    def phonemes(self) -> Point | None:
        return self.fixed.get(PHONEMES)

    @property
    def points(self) -> list[Point]:
        return [*self.fixed.values(), *self.swept]

    @cached_property
    def folds(self) -> int:
        return max((point.folds for point in self.points), default=0)

    @cached_property
    def candidates(self) -> list[Point]:
        """The maps that may be the best, by size. One that ran in fewer folds than most could win by luck."""
        usual = median_high([point.folds for point in self.swept] or [0])
        return sorted((point for point in self.swept if point.folds >= usual), key=lambda point: point.size)

    @cached_property
    def best(self) -> Point | None:
        """The map that gains most over phonemes on the tests that both have. A tie goes to the larger map."""

        def merit(point: Point) -> float:
            gains = [gain.value for gain in point.gains_over(self.phonemes)] if self.phonemes else []
            return round(float(np.mean(gains or point.values("correctness"))), 9)

        return None if self.partial else max(reversed(self.candidates), key=merit, default=None)

    def is_whole(self, point: Point) -> bool:
        """Whether a point ran in all the folds, and so was scored on the same utterances as its neighbours."""
        return point.folds == self.folds and not point.partial

    def merges(self) -> list[tuple[Point, Point]]:
        """(after, before) for each two sizes that are one merge apart."""
        sizes = self.clustered
        return [(sizes[size], sizes[size + 1]) for size in reversed(sizes) if size + 1 in sizes]

    def rivals(self) -> Iterator[tuple[Point, Point]]:
        """Pairs of maps of one size: each map of a newer method, with an earlier method's map or a named map."""
        named, swept = [point for point in self.fixed.values() if point is not self.phonemes], self.swept
        for place, ours in enumerate(swept):
            if ours.units != CLUSTERED:
                yield from ((ours, theirs) for theirs in (*swept[:place], *named) if theirs.size == ours.size)

    def pairs(self) -> list[tuple[Point, Point]]:
        """Everything that the report tests on this curve."""
        return [(ours, theirs) for ours, theirs in self._pairs() if not (ours.partial or theirs.partial)]

    def _pairs(self) -> Iterator[tuple[Point, Point]]:
        yield from self.merges()
        yield from self.rivals()
        if self.phonemes:
            yield from ((point, self.phonemes) for point in self.points if point is not self.phonemes)
        for borrowed in self.pooled, self.others:
            yield from ((point, self.clustered[size]) for size, point in borrowed.items() if size in self.clustered)


@dataclass(frozen=True, eq=False)
class Analysis:
    """``overall`` is the mean over ``speakers``, or the only speaker's curve. ``resampler`` gives its intervals."""

    speakers: list[Curve]
    overall: Curve
    resampler: Resampler
    gaps: Sequence[Gap] = ()

    @property
    def by_speaker(self) -> bool:
        """Whether speakers are resampled. Only the mean over them is then tested."""
        return isinstance(self.resampler, SpeakerResampler)

    @property
    def judged(self) -> list[Curve]:
        """The curves whose best sizes and merges are the study's findings."""
        return [self.overall] if self.by_speaker else self.speakers

    @property
    def speaker_count(self) -> int:
        """It includes the speakers who have no results yet."""
        return len({curve.name for curve in self.speakers} | {gap.speaker for gap in self.gaps})

    @property
    def curves(self) -> list[Curve]:
        return self.speakers if len(self.speakers) == 1 else [*self.speakers, self.overall]

    @property
    def fixed_units(self) -> list[str]:
        return list(dict.fromkeys(units for curve in self.speakers for units in curve.fixed))

    @cached_property
    def comparisons(self) -> dict[tuple[Point | None, Point | None], Comparison]:
        pairs = [pair for curve in self._tested for pair in curve.pairs()]
        correctness, accuracy = (
            compare({(ours, theirs): ours.gains_over(theirs, measure) for ours, theirs in pairs}, self.resampler)
            for measure in WORD_MEASURES
        )
        return {pair: replace(test, accuracy=accuracy[pair]) for pair, test in correctness.items()}

    def differences(self) -> Iterator[Difference]:
        """Every tested difference in correctness, and then every one in accuracy."""
        for measure in WORD_MEASURES:
            for curve in self._tested:
                for ours, theirs in curve.pairs():
                    if test := _in_measure(self.comparisons.get((ours, theirs)), measure):
                        yield Difference(curve.name, ours.title, theirs.title, measure, test.gain, test.p)

    def held_out_gain(self, curve: Curve, measure: Measure = "correctness") -> Estimate:
        """What a speaker gains over phonemes by choosing a size on other utterances; for ``overall``, their mean.

        Where speakers are resampled, the size is chosen on other speakers. It is always chosen by correctness.
        """
        if curve.partial:
            return Estimate(np.nan)
        found = self._held_out.items()
        return mean_gain([gain for (own, of), gain in found if of == measure and curve in (own, self.overall)])

    def tested_merges(self, curve: Curve) -> list[tuple[Point, Point]]:
        return [pair for pair in curve.merges() if pair in self.comparisons]

    def improving_merges(self, curve: Curve) -> list[tuple[Point, Comparison, bool]]:
        """For each merge that passes either criterion: the point after it, its test, and whether the bars are apart."""
        merges = [(pair[0], self.comparisons[pair], _error_bars_apart(*pair)) for pair in self.tested_merges(curve)]
        return [(after, comparison, apart) for after, comparison, apart in merges if apart or comparison.better]

    @property
    def _tested(self) -> list[Curve]:
        return self.judged if self.by_speaker else self.curves

    @cached_property
    def _held_out(self) -> dict[tuple[Curve, Measure], HeldOut]:
        found = {}
        for curve in self.judged:
            tested = [test for point in curve.candidates if (test := self.comparisons.get((point, curve.phonemes)))]
            accuracy = [test.accuracy.gains[0] for test in tested if test.accuracy]
            for measure, scored in zip(WORD_MEASURES, ([], accuracy), strict=True):
                if choice := self.resampler.choose_apart([test.gains[0] for test in tested], scored):
                    found[curve, measure] = choice
        return found


def _in_measure(test: Comparison | None, measure: Measure) -> Comparison | None:
    return test.accuracy if test and measure == "accuracy" else test


def _error_bars_apart(after: Point, before: Point) -> bool:
    """The simple, uncorrected criterion: the bars of one standard error don't overlap, and accuracy rises too."""
    high, low = after.correctness, before.correctness
    return high.value - high.error > low.value + low.error and after.accuracy.value > before.accuracy.value


def compare(gains: dict, resampler: Resampler) -> dict:
    """A ``Comparison`` in place of each list of paired differences that is not empty, all corrected together."""
    family = {key: rates for key, rates in gains.items() if rates}
    corrected = resampler.corrected_p(list(family.values())).tolist()
    return {key: Comparison(family[key], p, resampler) for key, p in zip(family, corrected, strict=True)}


def analyse_run(run: RunTables, swept: bool = True) -> Analysis | None:
    """None if no job has ended. Outside a sweep, a clustered map is one more set of fixed units."""
    corpus = Utterances.of(run)
    scores = read_scores(run, corpus)
    if not scores:
        return None
    return analyse(scores, Resampler(corpus.cluster_count, run.seed), swept, run.unseen_speakers, find_gaps(run))


def resampler_of_means(scores: Sequence[Scores], resampler: Resampler, unseen: bool) -> Resampler:
    """Results on unseen speakers are meant to hold for new speakers, so those are resampled if there are several."""
    if unseen and len({each.speaker for each in scores}) > 1:
        return resampler.over_speakers(int(scores[0].corpus.speakers.max()) + 1)
    return resampler


def analyse(
    scores: Sequence[Scores], resampler: Resampler, swept: bool = True, unseen: bool = False, gaps: Sequence[Gap] = ()
) -> Analysis:
    by_speaker = defaultdict(list)
    for each in scores:
        by_speaker[each.speaker].append(each)
    names = {*by_speaker, *(gap.speaker for gap in gaps)}
    curve = partial(_curve, borrowed={MAP_OF + name for name in names}, swept=swept)
    speakers = [
        curve(speaker, own, resampler, [gap for gap in gaps if unseen or gap.speaker == speaker])
        for speaker, own in by_speaker.items()
    ]
    if len(speakers) == 1:
        return Analysis(speakers, speakers[0], resampler, gaps)
    resampler = resampler_of_means(scores, resampler, unseen)
    # A mean over changing sets of speakers would show their differences as an effect of size.
    tried = {each.name: {point.name for point in each.points} for each in speakers if swept and each.phonemes}
    if tried:
        uneven = set.union(*tried.values()) - set.intersection(*tried.values())
        scores = [each for each in scores if each.speaker in tried and each.name not in uneven]
    return Analysis(speakers, curve(f"mean of {len(tried or speakers)}", scores, resampler, gaps), resampler, gaps)


def _curve(
    name: str, scores: Sequence[Scores], resampler: Resampler, gaps: Sequence[Gap], borrowed: set[str], swept: bool
) -> Curve:
    def points(kind: dict[object, list[Scores]]) -> dict:
        return {key: Point(own, resampler, any(gap.covers(own[0]) for gap in gaps)) for key, own in kind.items()}

    fixed, pooled, others = (defaultdict[object, list[Scores]](list) for _ in range(3))
    series = {units: defaultdict[object, list[Scores]](list) for units in SERIES if swept}
    for each in sorted(scores, key=lambda each: each.size if each.units in SERIES else each.units != PHONEMES):
        if each.units in series:
            series[each.units][each.size].append(each)
        elif each.units == MAP_OF_ALL:
            pooled[each.size].append(each)
        elif each.units not in borrowed:
            fixed[each.units].append(each)
        elif each.units != MAP_OF + each.speaker:
            others[each.size].append(each)
    lines = {units: points(sizes) for units, sizes in series.items() if sizes}
    unfinished = any(gap.units in ("", PHONEMES, *SERIES) for gap in gaps)
    return Curve(name, lines, points(fixed), points(pooled), points(others), unfinished)
