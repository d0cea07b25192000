"""Phoneme-to-viseme maps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from htkwrap.errors import HtkwrapError


@dataclass(frozen=True)
class VisemeMap:
    """Ordered classes of phonemes, named V01, V02 and so on. No phoneme is in two."""

    classes: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        if not all(self.classes) or len(self.class_of) != sum(map(len, self.classes)):
            raise HtkwrapError(f"A map needs each phoneme in one class, and no empty class; found {self.classes}.")

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"V{number:02}" for number in range(1, len(self) + 1))

    @cached_property
    def class_of(self) -> dict[str, int]:
        """Each phoneme's index into ``classes`` and ``names``."""
        return {phoneme: index for index, members in enumerate(self.classes) for phoneme in members}

    def rows(self) -> list[tuple[str, str]]:
        """(class name, phoneme), as in ``maps.csv``."""
        return [(self.names[index], phoneme) for phoneme, index in self.class_of.items()]

    def spell(self, pronunciation: Iterable[str]) -> tuple[str, ...]:
        """Class names in place of phonemes."""
        try:
            return tuple([self.names[self.class_of[phoneme]] for phoneme in pronunciation])
        except KeyError as error:
            raise HtkwrapError(f"The map has no class for the phoneme {error}.") from None

    def homophones(self, dictionary: Mapping[str, Iterable[Sequence[str]]]) -> dict[tuple[str, ...], tuple[str, ...]]:
        """Each spelling that several words share, with those words sorted. Every pronunciation counts."""
        words = defaultdict(set)
        for word, pronunciations in dictionary.items():
            for pronunciation in pronunciations:
                words[self.spell(pronunciation)].add(word)
        return {spelling: tuple(sorted(group)) for spelling, group in words.items() if len(group) > 1}

    def completed(self, phonemes: Iterable[str]) -> tuple["VisemeMap", tuple[str, ...]]:
        """The map over exactly these phonemes, and those it did not cover, which each keep a class of their own.

        A phoneme that the map lacks as spelt is matched without letter case, unless case tells phonemes apart
        (as in SAMPA).
        """
        inventory = sorted(set(phonemes))
        caseless = all(len({name.lower() for name in side}) == len(side) for side in (inventory, self.class_of))
        fold = str.lower if caseless else str
        spelt = {fold(phoneme): phoneme for phoneme in inventory}
        kept = [tuple(spelt.pop(fold(name)) for name in members if fold(name) in spelt) for members in self.classes]
        uncovered = tuple(spelt.values())
        return VisemeMap((*filter(None, kept), *((phoneme,) for phoneme in uncovered))), uncovered
