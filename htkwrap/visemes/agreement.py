"""How far maps agree with a given map, and which phonemes they keep together."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Classes = Iterable[Iterable[str]]


class MapSet:
    """Several maps, such as those of every fold and speaker at one size. A map may lack some phonemes."""

    def __init__(self, maps: Iterable[Classes]) -> None:
        own = [*map(_class_of, maps)]
        self.phonemes = sorted({phoneme for each in own for phoneme in each})
        self._labels = np.array([[each.get(phoneme, -1) for phoneme in self.phonemes] for each in own])

    def __len__(self) -> int:
        return len(self._labels)

    def agreement(self, other: Classes) -> float:
        """The mean adjusted Rand index with another map, over the phonemes that both have.

        It is 1 for the same classes and about 0 for unrelated ones (Hubert and Arabie, 1985).
        """
        class_of = _class_of(other)
        theirs, both = _pairs(np.array([[class_of.get(phoneme, -1) for phoneme in self.phonemes]]))
        both = both & self._pairs[1]
        ours, theirs = self._pairs[0] & both, theirs & both
        pairs, left, right, shared = (each.sum(axis=(1, 2)) for each in (both, ours, theirs, ours & theirs))
        expected = left * right / np.maximum(pairs, 1)
        most = (left + right) / 2 - expected
        index = np.divide(shared - expected, most, out=np.ones(len(self)), where=most > 0)
        return float(index[pairs > 0].mean()) if pairs.any() else np.nan

    @cached_property
    def together(self) -> list[tuple[str, ...]]:
        """The groups of phonemes that share a class in every map, the largest first."""
        groups = defaultdict(list)
        for phoneme, labels in zip(self.phonemes, self._labels.T, strict=True):
            if labels.min() >= 0:
                groups[labels.tobytes()].append(phoneme)
        return sorted((tuple(group) for group in groups.values() if len(group) > 1), key=lambda g: (-len(g), g))

    @cached_property
    def companions(self) -> dict[str, tuple[str, float]]:
        """For each phoneme that is ever with another: its commonest companion, and in what share of its maps."""
        shares = self._pairs[0].sum(axis=0) / (self._labels >= 0).sum(axis=0)[:, None]
        rows = zip(self.phonemes, shares, strict=True)
        return {phoneme: (self.phonemes[row.argmax()], float(row.max())) for phoneme, row in rows if row.any()}

    @property
    def alone(self) -> list[str]:
        """The phonemes that have a class of their own in every map."""
        return [phoneme for phoneme in self.phonemes if phoneme not in self.companions]

    @property
    def wandering(self) -> list[str]:
        """The phonemes that are neither always alone nor always with some other, the least constant first."""
        shares = {phoneme: share for phoneme, (_, share) in self.companions.items() if share < 1}
        return sorted(shares, key=shares.__getitem__)

    @cached_property
    def _pairs(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return _pairs(self._labels)


def _class_of(classes: Classes) -> dict[str, int]:
    return {phoneme: number for number, members in enumerate(classes) for phoneme in members}


def _pairs(labels: NDArray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """(maps, phonemes, phonemes): whether two different phonemes share a class, and whether the map has both."""
    known = (labels[:, :, None] >= 0) & (labels[:, None] >= 0) & ~np.eye(labels.shape[1], dtype=np.bool_)
    return known & (labels[:, :, None] == labels[:, None]), known
