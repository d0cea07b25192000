"""Maps by search: move one phoneme at a time while utterances are read better."""

from collections.abc import Callable, Hashable, Sequence
from heapq import nsmallest
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from htkwrap.visemes.likelihood import Classes, MapCost, replaced

Trial = Callable[[Classes], NDArray[np.int64]]
"""Reads some utterances with a map, and gives each one's hits less insertions."""

STARTS = 2
"""How many of the maps that a search may start from are improved."""
HOMOPHONE_WEIGHT = 10
"""The weight of homophones in the cost that makes starts and orders steps. It can be high, since trials decide."""
_MERGES = 4  # this many of the cheapest merges are tried, to free a class for a phoneme
_HOPELESS = 5  # a start that is this many standard errors behind the best is not improved
_TRIALS_TO_RANK = 4  # ordering a map's steps takes about as long as this many trials
_HOPE = 0.6  # a candidate may trail by this many standard errors at first, and still get another trial


def is_clear_gain(differences: NDArray, errors: float = 1) -> bool:
    """Whether paired differences add up to more than this many standard errors."""
    return bool(differences.sum() > errors * np.linalg.norm(differences))


def search(cost: MapCost, starts: Sequence[Classes], trials: Sequence[Trial], budget: int) -> list[Classes]:
    """The starts that read best, each improved. ``budget`` is how often a trial may be run, in all."""
    scores = {start: [trial(start) for trial in trials] for start in dict.fromkeys(starts)}
    budget -= len(scores) * len(trials)
    every, found = {start: np.concatenate(own) for start, own in scores.items()}, []
    best = sorted(every, key=lambda start: -every[start].sum())[:STARTS]
    best = [start for start in best if not is_clear_gain(every[best[0]] - every[start], _HOPELESS)]
    for number, start in enumerate(best):
        climb = _Climb(cost, trials, start, scores[start])
        found.append(climb.run(budget // (len(best) - number)))
        budget -= climb.spent
    return found


def neighbours(cost: MapCost, classes: Classes) -> dict[Hashable, Classes]:
    """Each step that keeps the map's size, with the map that it gives. The cheapest maps come first.

    A phoneme moves to another class or, where a cheap merge frees a class, into a class of its own.
    """
    found: dict[Classes, Hashable] = {}
    for source in (members for members in classes if len(members) > 1):
        for target in (members for members in classes if members != source and cost.may_join(members, source)):
            for phoneme in source:
                moved = replaced(classes, (source, target), {*source} - {phoneme}, (*target, phoneme))
                found[moved] = phoneme, target
    merged = {pair: replaced(classes, pair, pair[0] + pair[1]) for pair in cost.merges(classes)}
    for pair in nsmallest(_MERGES, merged, key=lambda pair: cost(merged[pair])):
        for split in cost.splits(merged[pair]):
            found.setdefault(split, (pair, min({*split} - {*merged[pair]}, key=lambda new: (len(new), new))))
    found.pop(classes, None)
    return {found[each]: each for each in sorted(found, key=cost)}


class _Climb:
    """Takes each step that is a clear gain. A step is tried again only once all the others have been."""

    def __init__(self, cost: MapCost, trials: Sequence[Trial], start: Classes, scores: Sequence[NDArray]) -> None:
        self._cost, self._trials, self._classes, self._scores = cost, trials, start, scores
        self.spent = self._candidates = 0

    def run(self, budget: int) -> Classes:
        tried, before = set[Hashable](), self._classes
        while self.spent < budget:
            self.spent += _TRIALS_TO_RANK
            for step, candidate in neighbours(self._cost, self._classes).items():
                if step not in tried and self.spent < budget:
                    tried.add(step)
                    if scores := self._race(candidate):
                        self._classes, self._scores = candidate, scores
                        break
            else:
                if self._classes == before:
                    break
                tried, before = set(), self._classes
        return self._classes

    def _race(self, candidate: Classes) -> list[NDArray] | None:
        """The candidate's scores if it is a clear gain, and otherwise None. Most are dropped after a trial or two."""
        count, scores, differences = len(self._trials), list(self._scores), np.empty(0)
        self._candidates += 1
        for done, number in enumerate(np.roll(range(count), self._candidates), 1):
            scores[number] = self._trials[number](candidate)
            differences = np.append(differences, scores[number] - self._scores[number])
            self.spent += 1
            needed = sqrt(done / count) - _HOPE * sqrt(1 - done / count)
            if differences.sum() < needed * np.linalg.norm(differences):
                return None
        return scores if is_clear_gain(differences) else None
