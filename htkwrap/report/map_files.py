"""A run's maps, merges and lexicon."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from htkwrap.corpus.splits import POOLED
from htkwrap.experiment.run_tables import FOUND_MAPS, LIKELIHOOD_MERGES, RunTables
from htkwrap.recipe.studies import CLUSTERED, LIKELIHOOD
from htkwrap.report.scores import PHONEMES
from htkwrap.visemes.clustering import Merge
from htkwrap.visemes.maps import VisemeMap

Classes = dict[str, list[str]]
"""Phonemes by class name, as the run names them."""


@dataclass(frozen=True, eq=False)
class SpeakerMaps:
    """One speaker's maps. Where all folds share their maps, the fold is ``""``.

    series: the maps that were found, by units, then size, then fold.
    chains: the merges by units, then fold, then the size after the merge.
    uncovered: the phonemes that each named map lacks.
    """

    lexicon: dict[str, list[list[str]]] = field(default_factory=dict)
    series: dict[str, dict[int, dict[str, Classes]]] = field(default_factory=dict)
    chains: dict[str, dict[str, dict[int, Merge]]] = field(default_factory=dict)
    named: dict[str, Classes] = field(default_factory=dict)
    uncovered: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def phonemes(self) -> list[str]:
        return sorted({phoneme for spellings in self.lexicon.values() for each in spellings for phoneme in each})

    @property
    def merges(self) -> dict[str, dict[int, Merge]]:
        """The merges of the paper's clustering, by fold and size."""
        return self.chains.get(CLUSTERED, {})

    def by_fold(self, units: str, size: int) -> dict[str, Classes]:
        return self.series.get(units, {}).get(size, {})

    def merges_to(self, size: int) -> list[Merge]:
        """The merge that made this size, in each fold that tried it."""
        chains = [self.merges.get(fold, {}) for fold in self.by_fold(CLUSTERED, size)]
        return [chain[size] for chain in chains if size in chain]

    def fixed(self, units: str) -> Classes | None:
        """A named map, or each phoneme as a class of its own."""
        return {phoneme: [phoneme] for phoneme in self.phonemes} if units == PHONEMES else self.named.get(units)

    def homophones(self, classes: Classes) -> list[tuple[str, ...]]:
        """Groups of words that a map spells alike, the largest first."""
        groups = VisemeMap(tuple(map(tuple, classes.values()))).homophones(self.lexicon).values()
        return sorted(set(groups), key=lambda group: (-len(group), group))


def read_maps(run: RunTables) -> defaultdict[str, SpeakerMaps]:
    """Each speaker's maps. Where speakers were pooled, any name gives the maps that they share."""
    speakers: defaultdict[str, SpeakerMaps] = defaultdict(SpeakerMaps)
    for speaker, word, phonemes in run.rows("lexicon.csv", "speaker", "word", "phonemes"):
        speakers[speaker].lexicon.setdefault(word, []).append(phonemes.split())
    for (speaker, units, size, fold, name), phonemes in _classes(swept_maps(run), "units", "size", "fold"):
        folds = speakers[speaker].series.setdefault(units, {}).setdefault(int(size), {})
        folds.setdefault(fold, {})[name] = phonemes
    for units, name, score in (CLUSTERED, "merges.csv", "q"), (LIKELIHOOD, LIKELIHOOD_MERGES, "cost"):
        for speaker, fold, size, left, right, q in run.rows(name, "speaker", "fold", "size", "left", "right", score):
            chain = speakers[speaker].chains.setdefault(units, {}).setdefault(fold, {})
            chain[size] = Merge(size, tuple(left.split()), tuple(right.split()), q)
    named = run.table("named-maps.csv", "speaker", "map", "class", "phoneme", "covered")
    for (speaker, units, name), phonemes in _classes(named, "map"):
        speakers[speaker].named.setdefault(units, {})[name] = phonemes
    for (speaker, units, _), phonemes in _classes(named[named["covered"] == 0], "map"):
        speakers[speaker].uncovered.setdefault(units, []).extend(phonemes)
    for own in (own for own in speakers.values() if own.lexicon):
        tables = [("named-maps.csv", [*own.named.values()])]
        for units, sizes in own.series.items():
            found = [classes for folds in sizes.values() for classes in folds.values()]
            tables.append(("maps.csv" if units == CLUSTERED else FOUND_MAPS, found))
        for name, found in tables:
            if {sum(map(len, classes.values())) for classes in found} - {len(own.phonemes)}:
                raise run.not_as_written(name, "one of its maps and lexicon.csv have different phonemes")
    return defaultdict(lambda: speakers[POOLED], speakers) if POOLED in speakers else speakers


def swept_maps(run: RunTables) -> pd.DataFrame:
    """The rows of every method's maps, with their ``units`` and ``fold``."""
    columns = "speaker", "size", "class", "phoneme"
    clustered, found = run.table("maps.csv", *columns), run.table(FOUND_MAPS, *columns, "units", "fold")
    clustered = clustered.assign(units=CLUSTERED, fold=clustered.get("fold", ""))
    return (
        pd.concat([clustered, found], ignore_index=True)
        if len(clustered) and len(found)
        else max(clustered, found, key=len)
    )


def map_from_rows(rows: pd.DataFrame) -> VisemeMap:
    """The map that these rows of ``class`` and ``phoneme`` make."""
    return VisemeMap(tuple(tuple(own) for _, own in rows.groupby("class", sort=False)["phoneme"]))


def _classes(table: pd.DataFrame, *keys: str) -> list[tuple[Any, list[str]]]:
    """Each class's speaker, keys and name, and its phonemes, in the table's order."""
    groups, phonemes = table.groupby(["speaker", *keys, "class"], sort=False).indices, table["phoneme"].to_numpy()
    return [(key, phonemes[rows].tolist()) for key, rows in sorted(groups.items(), key=lambda group: group[1][0])]


def owner_name(speaker: str) -> str:
    return "the pooled speakers" if speaker == POOLED else speaker
