"""Intervals and tests that resample whole clusters of trials.

A cluster holds trials that are not independent: every test of one utterance, say, or one viewer's answers.
A quantity is the mean of one or more rates, such as one for each speaker.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
DRAWS = 2000
FEWEST_FOR_A_TEST = 6
"""With fewer clusters, even differences that all agree in sign have a p-value above ``ALPHA``."""
# Clusters beyond this many are joined to earlier ones, which keeps them independent and bounds time and memory.
_MOST_CLUSTERS = 2000
_PARTS, _SPLITS, _SPLIT_DRAWS = 5, 10, 400


@dataclass(frozen=True, eq=False)
class Rate:
    """``sum(counts) / sum(totals)``. Each array is (trials,). In a paired difference, counts are differences."""

    clusters: NDArray[np.int64]
    counts: NDArray
    totals: NDArray

    @property
    def value(self) -> float:
        total = self.totals.sum()
        return float(self.counts.sum() / total) if total else np.nan


@dataclass(frozen=True)
class Estimate:
    """A value, its standard error and its 95% interval. All but the value are NaN if there is only one cluster."""

    value: float
    error: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a choice gained on clusters that had no say in it.

    gains: the gain in the data as they are, and then in each bootstrap draw. used: (clusters,) which took part.
    """

    gains: NDArray[np.float64]
    used: NDArray[np.bool_]


def mean_gain(choices: Sequence[HeldOut]) -> Estimate:
    """The mean of held-out gains that one resampler gave, such as each speaker's."""
    if not choices:
        return Estimate(np.nan)
    gains = np.mean([choice.gains for choice in choices], axis=0)
    value, error = float(gains[0]), float(gains[1:].std(ddof=1))
    reach = error * _reach(int(np.any([choice.used for choice in choices], axis=0).sum()))
    return Estimate(value, error, value - reach, value + reach)


def number_clusters(keys: Iterable[Hashable]) -> NDArray[np.int64]:
    """Numbers from 0, the same for equal keys."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


class Resampler:
    """One seeded set of draws over clusters ``0 .. clusters - 1``, shared by all quantities to keep them paired."""

    def __init__(self, clusters: int, seed: int) -> None:
        self._count = max(1, min(clusters, _MOST_CLUSTERS))
        self._seed = seed

    def over_speakers(self, count: int) -> "SpeakerResampler":
        return SpeakerResampler(count, self._seed)

    def estimate(self, *rates: Rate) -> Estimate:
        """The mean of the rates, with a cluster bootstrap's standard error and percentile interval."""
        from scipy.special import ndtr

        value = float(np.mean([rate.value for rate in rates]))
        sums = np.array([self._sums(rate) for rate in rates])
        used = np.flatnonzero(sums[:, 1].any(axis=0))
        if len(used) < 2:
            return Estimate(value)
        # Where few clusters count, as for one speaker of many, it is quicker to pick them out first.
        rows = used if len(used) < self._count // 3 else slice(None)
        drawn = (sums.reshape(-1, self._count)[:, rows] @ self._weights[rows]).reshape(len(rates), 2, DRAWS)
        draws = np.sort(_ratio(drawn[:, 0], drawn[:, 1], sums.sum(axis=2)).mean(axis=0))
        # Hesterberg's expanded percentiles: plain ones are too narrow when clusters are few.
        tail = int(ndtr(-_reach(len(used))) * DRAWS)
        return Estimate(value, float(draws.std(ddof=1)), float(draws[tail]), float(draws[-1 - tail]))

    def corrected_p(self, family: Sequence[Sequence[Rate]]) -> NDArray[np.float64]:
        """Two-sided p-values of paired differences, corrected for the whole family (Westfall and Young's max-T).

        With no true difference a cluster's difference is as likely negated. Each draw negates a random half of
        the clusters in every comparison at once, and keeps the largest standardised difference of the family.
        """
        scores = np.zeros((len(family), self._count))
        for row, rates in zip(scores, family, strict=True):
            for counts, totals in map(self._sums, rates):
                row += counts / (totals.sum() or 1)
            row /= np.linalg.norm(row) or 1
        signs = self._random(1).choice([-1.0, 1.0], (self._count, DRAWS))
        largest = np.sort(np.abs(scores @ signs).max(axis=0, initial=0))
        as_large = DRAWS - np.searchsorted(largest, np.abs(scores.sum(axis=1)) - 1e-9)
        return (1 + as_large) / (1 + DRAWS)

    def choose_apart(self, candidates: Sequence[Rate], scored: Sequence[Rate] = ()) -> HeldOut | None:
        """What picking the best of these paired gains earns on clusters that had no say in the pick.

        Clusters are dealt into parts, and each part is scored with the candidate that is best on the others.
        Each bootstrap draw repeats all of that, the pick included. None if there are too few clusters.
        ``scored`` has the same candidates in another measure, which is then earned but has no say in the pick.
        """
        sums = np.array([self._sums(rate) for rate in candidates]).reshape(-1, 2, self._count)
        earned = np.array([self._sums(rate)[0] for rate in scored]).T if scored else None
        weights = np.column_stack([np.ones(self._count, np.float32), self._weights[:, :_SPLIT_DRAWS]]).T
        counts, totals = sums[:, 0].T, sums[:, 1].T
        used = totals.sum(axis=1) > 0
        if used.sum() < _PARTS:
            return None
        all_counts, all_totals = weights @ counts, weights @ totals
        random, draws = self._random(2), np.arange(len(weights))
        gained, tested = np.zeros((2, len(weights)))
        for _ in range(_SPLITS):
            order = random.permutation(self._count)
            for part in np.array_split(order[used[order]], _PARTS):
                part_counts, part_totals = weights[:, part] @ counts[part], weights[:, part] @ totals[part]
                best = ((all_counts - part_counts) / np.maximum(all_totals - part_totals, 1)).argmax(axis=1)
                gained += (part_counts if earned is None else weights[:, part] @ earned[part])[draws, best]
                tested += part_totals[draws, best]
        return HeldOut(gained / np.maximum(tested, 1), used)

    def _sums(self, rate: Rate) -> NDArray[np.float32]:
        """(2, clusters): each cluster's counts and totals."""
        clusters = rate.clusters % self._count
        return np.array([np.bincount(clusters, each, self._count) for each in (rate.counts, rate.totals)], np.float32)

    @cached_property
    def _weights(self) -> NDArray[np.float32]:
        """(clusters, draws): how often each draw holds each cluster."""
        picks = self._random(0).integers(self._count, size=(DRAWS, self._count))
        return np.array([np.bincount(draw, minlength=self._count) for draw in picks], np.float32).T.copy()

    def _random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])


class SpeakerResampler(Resampler):
    """Its clusters are speakers. They are few, and percentiles can't reach beyond them, so intervals are Student's."""

    def estimate(self, *rates: Rate) -> Estimate:
        value = float(np.mean([rate.value for rate in rates]))
        sums = np.array([self._sums(rate) for rate in rates], np.float64)
        if (used := int(sums[:, 1].any(axis=0).sum())) < 2:
            return Estimate(value)
        influence = np.mean(
            [(counts - totals * counts.sum() / totals.sum()) / totals.sum() for counts, totals in sums], 0
        )
        spread = float(np.linalg.norm(influence))  # the limit of the bootstrap's standard error
        reach = spread * _reach(used)
        return Estimate(value, spread * (used / (used - 1)) ** 0.5, value - reach, value + reach)


def _ratio(counts: NDArray, totals: NDArray, whole: NDArray) -> NDArray:
    """(rates, draws) ratios. A draw that misses all of a rate's clusters takes that of ``whole``, (rates, 2)."""
    missed = totals == 0
    return np.where(missed, whole[:, :1], counts) / np.where(missed, whole[:, 1:], totals).astype(np.float64)


def _reach(clusters: int) -> float:
    """How many bootstrap standard errors an interval reaches each way."""
    from scipy.special import stdtrit

    return float(stdtrit(clusters - 1, 1 - ALPHA / 2) * np.sqrt(clusters / (clusters - 1)))
