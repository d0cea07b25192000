"""Step two of "Finding phonemes": merge the two most confused classes, again and again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random

import numpy as np
from numpy.typing import ArrayLike, NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.visemes.maps import VisemeMap

MAX_PHONEMES = 500


@dataclass(frozen=True)
class Merge:
    """Two classes, each as its sorted phonemes, that became one. ``size`` classes were left after it."""

    size: int
    left: tuple[str, ...]
    right: tuple[str, ...]
    q: float


@dataclass(frozen=True)
class Tree:
    """The merges of one confusion matrix. ``largest`` counts the phonemes that were recognised."""

    phonemes: tuple[str, ...]
    merges: tuple[Merge, ...]
    largest: int

    @classmethod
    def of(cls, confusions: ArrayLike, phonemes: Sequence[str], vowels: Collection[str], seed: int) -> "Tree":
        return cls(tuple(phonemes), cluster(confusions, phonemes, vowels, seed), largest_size(confusions))

    def map(self, size: int) -> VisemeMap:
        return map_of_size(self.phonemes, self.merges, size)


def column_normalised(K: NDArray) -> NDArray[np.float64]:
    """Equation 2: P[i, j] = Pr{p_i | recognised p_j}, from equation 1's counts. An empty column stays empty."""
    totals = K.sum(axis=0)
    return K / np.where(totals > 0, totals, 1)


def merge_scores(P: NDArray[np.float64]) -> NDArray[np.float64]:
    """Equation 3: q[r, s] = P[r, s] + P[s, r]."""
    return P + P.T


def merged(K: NDArray, r: int, s: int) -> NDArray:
    """K_(m-1): row and column ``s`` added to row and column ``r``, then dropped."""
    K = K.copy()
    K[r] += K[s]
    K[:, r] += K[:, s]
    return np.delete(np.delete(K, s, axis=0), s, axis=1)


def cluster(confusions: ArrayLike, phonemes: Sequence[str], vowels: Collection[str], seed: int) -> tuple[Merge, ...]:
    """Every merge from single phonemes down to two classes. Vowels never join consonants.

    confusions: (phonemes, phonemes) counts of true phoneme (row) recognised as phoneme (column).

    Phonemes that were never recognised go first, each into a class that was, so that the map of
    ``largest_size`` has one recognised phoneme in every class. The order of ``phonemes`` changes nothing.
    """
    order = sorted(range(len(phonemes)), key=phonemes.__getitem__)
    K = _checked(confusions, phonemes)[np.ix_(order, order)]
    classes: list[tuple[str, ...]] = [(phonemes[index],) for index in order]
    ties = Random(seed)
    merges = []
    while len(classes) > 2:
        q = merge_scores(column_normalised(K))
        best = _most_confused(K, q, _candidates(K, np.array([members[0] in vowels for members in classes])))
        r, s = best[int(ties.random() * len(best))]  # random() alone is the same in every Python
        merges.append(Merge(len(classes) - 1, classes[r], classes[s], float(q[r, s])))
        classes[r] = tuple(sorted(classes[r] + classes.pop(s)))
        K = merged(K, r, s)
    return tuple(merges)


def largest_size(confusions: ArrayLike) -> int:
    """As many classes as phonemes were recognised, but never under two."""
    K = np.asarray(confusions)
    return max(int(K.any(axis=0).sum()), min(2, len(K)))


def map_of_size(phonemes: Sequence[str], merges: Sequence[Merge], size: int) -> VisemeMap:
    """The map that the merges leave at ``size`` classes, ordered by each class's first phoneme."""
    if not len(phonemes) - len(merges) <= size <= len(phonemes):
        raise HtkwrapError(f"There is no map of size {size}: sizes run from 2 to {len(phonemes)}.")
    classes: set[tuple[str, ...]] = {(phoneme,) for phoneme in phonemes}
    for merge in merges[: len(phonemes) - size]:
        classes -= {merge.left, merge.right}
        classes.add(tuple(sorted(merge.left + merge.right)))
    return VisemeMap(tuple(sorted(classes)))


def _checked(confusions: ArrayLike, phonemes: Sequence[str]) -> NDArray[np.float64]:
    K = np.asarray(confusions, np.float64)
    if K.shape != (len(set(phonemes)), len(phonemes)) or K.shape[0] != K.shape[1]:
        raise HtkwrapError(f"Found confusions of shape {K.shape}; expected a row and a column for each of {phonemes}.")
    if len(K) > MAX_PHONEMES:
        raise HtkwrapError(f"Found {len(K):,} phonemes; clustering takes up to {MAX_PHONEMES}.")
    if not (np.isfinite(K.sum()) and (K >= 0).all()):
        raise HtkwrapError("Confusions must be finite counts, none of them negative.")
    return K


def _candidates(K: NDArray, is_vowel: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pairs (r < s) that may merge next."""
    alike = np.triu(is_vowel[:, None] == is_vowel, 1)
    unrecognised = K.sum(axis=0) == 0
    one, both = unrecognised[:, None] ^ unrecognised, unrecognised[:, None] & unrecognised
    return next(pairs for pairs in (alike & one, alike & both, alike) if pairs.any())


def _most_confused(K: NDArray, q: NDArray[np.float64], candidates: NDArray[np.bool_]) -> list[list[int]]:
    """The pairs of highest q. Close ones are compared as fractions, so rounding neither makes nor breaks a tie."""
    highest = q[candidates].max()
    close = np.argwhere(candidates & (q >= highest * (1 - 1e-12))).tolist()
    if highest == 0 or len(close) == 1:
        return close
    totals = [Fraction(total or 1) for total in K.sum(axis=0).tolist()]
    exact = [Fraction(K[r, s]) / totals[s] + Fraction(K[s, r]) / totals[r] for r, s in close]
    best = max(exact)
    return [pair for pair, score in zip(close, exact, strict=True) if score == best]
