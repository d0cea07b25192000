"""The words that a recogniser knows, numbered."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from htkwrap.ragged import Ragged


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words, whatever their case, and phonemes are sorted.

    Word ``w`` is said as rows ``first[w]:first[w + 1]`` of ``pronunciations``.
    """

    words: tuple[str, ...]
    phonemes: tuple[str, ...]
    pronunciations: Ragged
    first: NDArray[np.int64]

    @classmethod
    def of(cls, words: Iterable[str], dictionary: Mapping[str, Sequence[Sequence[str]]]) -> "Vocabulary":
        listed = tuple(sorted(set(words), key=lambda word: (word.upper(), word)))
        spellings = [spelling for word in listed for spelling in dictionary[word]]
        phonemes = tuple(sorted({phoneme for spelling in spellings for phoneme in spelling}))
        first = np.cumsum([0, *(len(dictionary[word]) for word in listed)])
        return cls(listed, phonemes, _numbered(spellings, phonemes), first)

    @classmethod
    def of_labels(cls, labels: Iterable[str]) -> "Vocabulary":
        """The labels of segments, as words that are each their own one phoneme."""
        names = tuple(sorted(set(labels)))
        first = np.arange(len(names) + 1)
        return cls(names, names, Ragged(np.arange(len(names), dtype=np.int32), first), first)

    def number(self, sentences: Sequence[Sequence[str]]) -> Ragged:
        return _numbered(sentences, self.words)

    def say(self, word: int) -> list[tuple[str, ...]]:
        """A word's pronunciations."""
        rows = range(self.first[word], self.first[word + 1])
        return [tuple(self.phonemes[phoneme] for phoneme in self.pronunciations[row]) for row in rows]


def _numbered(rows: Sequence[Sequence[str]], names: Sequence[str]) -> Ragged:
    numbers = {name: number for number, name in enumerate(names)}
    values = np.array([numbers[name] for row in rows for name in row], np.int32)
    return Ragged.from_lengths(values, [len(row) for row in rows])
