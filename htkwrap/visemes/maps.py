"""Phoneme-to-viseme maps."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from htkwrap.corpus.phonemes import as_arpabet, classify, is_arpabet, is_ipa, without_stress
from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import output_file
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import listed
from htkwrap.visemes.agreement import MapSet


@dataclass(frozen=True)
class VisemeMap:
    """Ordered classes of phonemes, named V01, V02 and so on. No phoneme is in two. A fixed map has a ``source``."""

    classes: tuple[tuple[str, ...], ...]
    source: str = field(default="", compare=False, repr=False)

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
        return [(name, phoneme) for phoneme, name in self._name_of.items()]

    def spell(self, pronunciation: Iterable[str]) -> tuple[str, ...]:
        """Class names in place of phonemes."""
        try:
            return tuple(map(self._name_of.__getitem__, pronunciation))
        except KeyError as error:
            raise HtkwrapError(f"The map has no class for the phoneme {error}.") from None

    def homophones(self, dictionary: Mapping[str, Iterable[Sequence[str]]]) -> dict[tuple[str, ...], tuple[str, ...]]:
        """Each spelling that several words share, with those words sorted. Every pronunciation counts."""
        words = defaultdict(set)
        for word, pronunciations in dictionary.items():
            for pronunciation in pronunciations:
                words[self.spell(pronunciation)].add(word)
        return {spelling: tuple(sorted(group)) for spelling, group in words.items() if len(group) > 1}

    def agreement(self, other: "VisemeMap") -> float:
        """The adjusted Rand index over the phonemes that both maps have: 1 for the same classes, about 0 by chance."""
        return MapSet([self.classes]).agreement(other.classes)

    def save(self, path: str | Path, *, force: bool = False) -> Path:
        """Write a file that ``model.units`` and ``maps.files`` read."""
        with output_file(path, "map", force) as partial:
            write_table(partial, ("class", "phonemes"), zip(self.names, map(slashed, self.classes), strict=True))
        return Path(path)

    def over(self, phonemes: Collection[str]) -> "VisemeMap":
        """The map of exactly these phonemes, by their own symbols. One that it lacks has a class of its own."""
        kept = (tuple(phoneme for phoneme in members if phoneme in phonemes) for members in self.classes)
        return VisemeMap((*filter(None, kept), *((phoneme,) for phoneme in phonemes if phoneme not in self.class_of)))

    def completed(self, phonemes: Iterable[str]) -> tuple["VisemeMap", tuple[str, ...]]:
        """The map over exactly these phonemes, and those it did not cover, which each keep a class of their own."""
        inventory = sorted(set(phonemes))
        symbols = self.symbols_for(inventory)
        places = {symbol: place for place, symbol in enumerate(self.class_of)}
        kept: dict[int, list[str]] = defaultdict(list)
        for phoneme in sorted(symbols, key=lambda phoneme: places[symbols[phoneme]]):
            kept[self.class_of[symbols[phoneme]]].append(phoneme)
        uncovered = tuple(phoneme for phoneme in inventory if phoneme not in symbols)
        return VisemeMap((*map(tuple, kept.values()), *((phoneme,) for phoneme in uncovered))), uncovered

    def symbols_for(self, phonemes: Collection[str]) -> dict[str, str]:
        """The map's symbol for each of the phonemes that it covers. A fixed map that lacks most is refused.

        Stress doesn't count, nor ARPAbet's letter case. Where only one side is in the IPA, it is put into ARPAbet.
        """
        own = list(self.class_of)
        translated = bool(self.source) and is_ipa(own) != is_ipa(phonemes)
        caseless = all(is_arpabet(side) or (translated and is_ipa(side)) for side in (own, phonemes))

        def keys(side: Collection[str]) -> dict[str, list[str]]:
            if translated and is_ipa(side):
                return {name: as_arpabet(name) or [name] * (name != "y") for name in side}
            plain = {name: normalize("NFC", without_stress(name)).replace("ɡ", "g") for name in side}
            return {name: [name, key.lower() if caseless else key] for name, key in plain.items()}

        by_key = {key: name for name, alike in reversed(keys(own).items()) for key in alike}
        by_key |= {} if translated else {name: name for name in own}
        found = {name: by_key[key] for name, alike in keys(phonemes).items() for key in alike[::-1] if key in by_key}
        if self.source:
            self._check_coverage(phonemes, found)
        return found

    @cached_property
    def _name_of(self) -> dict[str, str]:
        return {phoneme: self.names[index] for phoneme, index in self.class_of.items()}

    def _check_coverage(self, phonemes: Collection[str], found: Mapping[str, str]) -> None:
        """Refuse a map that lacks most phonemes, unless it is of consonants alone or most of its own are in use."""
        has_vowels = any(classify(self.class_of).values())
        wanted = [name for name, vowel in classify(phonemes).items() if has_vowels or not vowel]
        if not found or (2 * len(found) < len(wanted) and 2 * len(set(found.values())) <= len(self.class_of)):
            count = f"only {len(found)}" if found else "none"
            raise HtkwrapError(
                f"The map {self.source} has {count} of the {len(phonemes)} phonemes in use. It lacks "
                f"{listed(set(phonemes) - set(found), 20)}, and has {listed(self.class_of)}. Give a map in the symbols "
                "of the dictionary or labels."
            )


def slashed(phonemes: Iterable[str]) -> str:
    """As the paper prints a class: /p/ /b/ /m/."""
    return " ".join(f"/{phoneme}/" for phoneme in phonemes)
