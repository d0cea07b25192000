"""Maps by likelihood: merge the classes whose models lose least by sharing, at a cost for the homophones made."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from htkwrap.visemes.clustering import Merge, Tree

Class = tuple[str, ...]
Classes = tuple[Class, ...]
"""A map's classes. They are sorted, and so are the phonemes of each."""


def replaced(classes: Iterable[Class], old: Collection[Class] = (), *new: Iterable[str]) -> Classes:
    """The classes, sorted, with ``new`` ones in place of the ``old``. An empty one is dropped."""
    kept = [members for members in classes if members not in old]
    return tuple(sorted(filter(None, (tuple(sorted(members)) for members in (*kept, *new)))))


class Homophones:
    """How much doubt about the words of some sentences is left by their spellings in classes.

    Words count as homophones only after the same word, since a bigram tells the others apart.
    """

    def __init__(self, sentences: Iterable[Sequence[str]], spellings: Mapping[str, Sequence[str]]) -> None:
        pairs = Counter(pair for words in sentences for pair in pairwise(("", *words)))
        self._numbers = {name: n for n, name in enumerate(sorted({p for _, word in pairs for p in spellings[word]}), 1)}
        self._spelt = np.zeros((len(pairs), max(len(spellings[word]) for _, word in pairs)), np.int64)
        for row, (_, word) in zip(self._spelt, pairs, strict=True):
            row[: len(spellings[word])] = [self._numbers[phoneme] for phoneme in spellings[word]]
        self._counts = np.array(list(pairs.values()))
        # Spellings are compared by a hash: each place in a word, and the word before, has a random factor.
        *self._factors, factor = np.random.PCG64(0).random_raw(self._spelt.shape[1] + 1).view(np.int64)
        self._before = np.unique([before for before, _ in pairs], return_inverse=True)[1] * factor

    def entropy(self, classes: Classes) -> float:
        """The entropy of a word, given its spelling and the word before it, summed over the words that were said."""
        symbols = np.arange(len(self._numbers) + 1)
        for members in classes:
            if own := [self._numbers[phoneme] for phoneme in members if phoneme in self._numbers]:
                symbols[own] = own[0]
        groups = np.unique(symbols[self._spelt] @ self._factors + self._before, return_inverse=True)[1]
        return float(self._counts @ np.log(np.bincount(groups, self._counts)[groups] / self._counts))


class MapCost:
    """A map's cost is the log-likelihood that it loses against phonemes, raised by a factor for its homophones.

    So phonemes that look just alike merge for nothing, whatever homophones they make: no model could tell those apart.

    log_likelihood: gives that of a class's frames under one Gaussian a state.
    vowels: these never join the other phonemes.
    weight: the factor is 1 + weight for a map that spells all words of one length alike.
    """

    def __init__(
        self,
        phonemes: Sequence[str],
        vowels: Collection[str],
        log_likelihood: Callable[[Class], float],
        homophones: Homophones,
        weight: float = 1,
    ) -> None:
        self.singles, self._vowels = replaced((phoneme,) for phoneme in phonemes), vowels
        self._log_likelihood, self._homophones = cache(log_likelihood), homophones
        self._best = sum(map(self._log_likelihood, self.singles))
        self._weight = weight / (homophones.entropy((tuple(phonemes),)) or 1)

    def __call__(self, classes: Classes) -> float:
        return self._loss(classes) * self._factor(classes)

    def weighted(self, weight: float) -> "MapCost":
        return MapCost(sum(self.singles, ()), self._vowels, self._log_likelihood, self._homophones, weight)

    def may_join(self, left: Class, right: Class) -> bool:
        return (left[0] in self._vowels) == (right[0] in self._vowels)

    def merges(self, classes: Classes) -> list[tuple[Class, Class]]:
        return [pair for pair in combinations(classes, 2) if self.may_join(*pair)]

    def splits(self, classes: Classes) -> list[Classes]:
        """Every map in which one phoneme has left its class for a class of its own."""
        return [
            replaced(classes, [members], {*members} - {phoneme}, [phoneme])
            for members in classes
            for phoneme in members * (len(members) > 1)
        ]

    def cheapest_merge(self, classes: Classes) -> Merge:
        """The merge that gives the cheapest map, whose cost is its ``q``. A tie goes to the fewest homophones."""
        own, loss, factor = self._log_likelihood, self._loss(classes), self._factor(classes)
        losses = sorted(
            (max(loss + own(left) + own(right) - own(tuple(sorted(left + right))), 0), left, right)
            for left, right in self.merges(classes)
        )
        best: tuple[float, float, Class, Class] = np.inf, np.inf, (), ()
        for lost, left, right in losses:
            if lost * factor > best[0]:  # no merge lowers the factor, so no later one can be cheaper
                break
            raised = self._factor(replaced(classes, (left, right), left + right))
            best = min(best, (lost * raised, raised, left, right))
        return Merge(len(classes) - 1, *best[2:], best[0])

    def tree(self) -> Tree:
        """Every merge from single phonemes down to two classes."""
        classes, merges = self.singles, list[Merge]()
        while len(classes) > 2:
            merges.append(merge := self.cheapest_merge(classes))
            classes = _after(classes, merge)
        return Tree(tuple(phoneme for (phoneme,) in self.singles), tuple(merges), len(self.singles))

    def resized(self, given: Iterable[Class], size: int) -> Classes:
        """A map with its vowels parted from its consonants, and then merged or split to this size at least cost."""
        kinds = ([p for p in members if (p in self._vowels) == kind] for members in given for kind in (True, False))
        classes = replaced((), (), *kinds)
        while len(classes) > size:
            classes = _after(classes, self.cheapest_merge(classes))
        while len(classes) < size:
            classes = min(self.splits(classes), key=self)
        return classes

    def _loss(self, classes: Classes) -> float:
        return max(self._best - sum(map(self._log_likelihood, classes)), 0)

    def _factor(self, classes: Classes) -> float:
        return 1 + self._weight * self._homophones.entropy(classes)


def _after(classes: Classes, merge: Merge) -> Classes:
    return replaced(classes, (merge.left, merge.right), merge.left + merge.right)
