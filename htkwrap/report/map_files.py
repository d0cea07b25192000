"""A run's maps, merges, lexicon and confusions."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.text import file_name
from htkwrap.report.folder import Run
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

    @property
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


def read_maps(run: Run) -> defaultdict[str, SpeakerMaps]:
    """By speaker."""
    speakers: defaultdict[str, SpeakerMaps] = defaultdict(SpeakerMaps)
    for speaker, word, phonemes in run.rows("lexicon.csv", "speaker", "word", "phonemes"):
        speakers[speaker].lexicon.setdefault(word, []).append(phonemes.split())
    with run.table("maps.csv") as rows:
        for row in rows:
            folds = speakers[row["speaker"]].clustered.setdefault(int(row["size"]), {})
            folds.setdefault(row.get("fold", ""), {}).setdefault(row["class"], []).append(row["phoneme"])
    with run.table("merges.csv") as rows:
        for row in rows:
            merge = Merge(int(row["size"]), tuple(row["left"].split()), tuple(row["right"].split()), float(row["q"]))
            speakers[row["speaker"]].merges.setdefault(row["fold"], {})[merge.size] = merge
    with run.table("named-maps.csv") as rows:
        for row in rows:
            own = speakers[row["speaker"]]
            own.named.setdefault(row["map"], {}).setdefault(row["class"], []).append(row["phoneme"])
            if not int(row["covered"]):
                own.uncovered.setdefault(row["map"], []).append(row["phoneme"])
    return speakers


def read_confusions(run: Run, speaker: str) -> tuple[list[str], NDArray[np.float64]]:
    """The phonemes, and counts of true phoneme (row) recognised as phoneme (column). Both are empty if not written."""
    with run.table(f"confusions/{file_name(speaker)}.csv") as rows:
        table = {next(iter(row.values())): row for row in rows}
        return list(table), np.array([[float(row[phoneme]) for phoneme in table] for row in table.values()])


def slashed(phonemes: list[str] | tuple[str, ...]) -> str:
    """As the paper prints a class: /p/ /b/ /m/."""
    return " ".join(f"/{phoneme}/" for phoneme in phonemes)
