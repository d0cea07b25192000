"""A run's maps, merges and lexicon."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from htkwrap.corpus.splits import POOLED
from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.scores import PHONEMES
from htkwrap.visemes.clustering import Merge
from htkwrap.visemes.maps import VisemeMap

Classes = dict[str, list[str]]
"""Phonemes by class name, as the run names them."""


@dataclass(frozen=True, eq=False)
class SpeakerMaps:
    """A fold is ``""`` where all folds share their maps.

    clustered: by size, then fold. merges: by fold, then the size after the merge.
    uncovered: the phonemes that each named map lacks.
    """

    lexicon: dict[str, list[list[str]]] = field(default_factory=dict)
    clustered: dict[int, dict[str, Classes]] = field(default_factory=dict)
    merges: dict[str, dict[int, Merge]] = field(default_factory=dict)
    named: dict[str, Classes] = field(default_factory=dict)
    uncovered: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def phonemes(self) -> list[str]:
        return sorted({phoneme for spellings in self.lexicon.values() for each in spellings for phoneme in each})

    def first_of_size(self, size: int) -> tuple[str, Classes]:
        """The first fold that tried this size, and its map."""
        return next(iter(self.clustered[size].items()))

    def merges_to(self, size: int) -> list[Merge]:
        """The merge that made this size, in each fold that tried it."""
        chains = [self.merges.get(fold, {}) for fold in self.clustered.get(size, {})]
        return [chain[size] for chain in chains if size in chain]

    def fixed(self, units: str) -> Classes | None:
        """A named map, or each phoneme as a class of its own."""
        return {phoneme: [phoneme] for phoneme in self.phonemes} if units == PHONEMES else self.named.get(units)

    def homophones(self, classes: Classes) -> list[tuple[str, ...]]:
        """Groups of words that a map spells alike, the largest first."""
        groups = VisemeMap(tuple(map(tuple, classes.values()))).homophones(self.lexicon).values()
        return sorted(set(groups), key=lambda group: (-len(group), group))


def read_maps(run: RunTables) -> defaultdict[str, SpeakerMaps]:
    """By speaker. Where speakers were pooled, any name gives the maps that they share."""
    speakers: defaultdict[str, SpeakerMaps] = defaultdict(SpeakerMaps)
    for speaker, word, phonemes in run.rows("lexicon.csv", "speaker", "word", "phonemes"):
        speakers[speaker].lexicon.setdefault(word, []).append(phonemes.split())
    maps = run.table("maps.csv", "speaker", "size", "class", "phoneme")
    for (speaker, size, fold, name), phonemes in _classes(
        maps if "fold" in maps else maps.assign(fold=""), "size", "fold"
    ):
        speakers[speaker].clustered.setdefault(int(size), {}).setdefault(fold, {})[name] = phonemes
    for speaker, fold, size, left, right, q in run.rows("merges.csv", "speaker", "fold", "size", "left", "right", "q"):
        speakers[speaker].merges.setdefault(fold, {})[size] = Merge(size, tuple(left.split()), tuple(right.split()), q)
    named = run.table("named-maps.csv", "speaker", "map", "class", "phoneme", "covered")
    for (speaker, units, name), phonemes in _classes(named, "map"):
        speakers[speaker].named.setdefault(units, {})[name] = phonemes
    for (speaker, units, _), phonemes in _classes(named[named["covered"] == 0], "map"):
        speakers[speaker].uncovered.setdefault(units, []).extend(phonemes)
    for own in (own for own in speakers.values() if own.lexicon):
        clustered = [classes for folds in own.clustered.values() for classes in folds.values()]
        for name, found in ("maps.csv", clustered), ("named-maps.csv", own.named.values()):
            if {sum(map(len, classes.values())) for classes in found} - {len(own.phonemes)}:
                raise run.not_as_written(name, "one of its maps and lexicon.csv have different phonemes")
    return defaultdict(lambda: speakers[POOLED], speakers) if POOLED in speakers else speakers


def _classes(table: pd.DataFrame, *keys: str) -> list[tuple[Any, list[str]]]:
    """Each class's speaker, keys and name, and its phonemes, in the table's order."""
    groups, phonemes = table.groupby(["speaker", *keys, "class"], sort=False).indices, table["phoneme"].to_numpy()
    return [(key, phonemes[rows].tolist()) for key, rows in sorted(groups.items(), key=lambda group: group[1][0])]


def owner_name(speaker: str) -> str:
    return "the pooled speakers" if speaker == POOLED else speaker


def slashed(phonemes: list[str] | tuple[str, ...]) -> str:
    """As the paper prints a class: /p/ /b/ /m/."""
    return " ".join(f"/{phoneme}/" for phoneme in phonemes)
