"""A run's scores, utterance by utterance, as rates that can be paired and resampled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from htkwrap.evaluation.bootstrap import Rate, number_clusters
from htkwrap.evaluation.edit_distance import HIT, count_errors, number_words
from htkwrap.experiment.run_tables import RunTables

PHONEMES, CLUSTERED = "phonemes", "clustered"
Measure = Literal["correctness", "accuracy", "unit correctness"]
WORD_MEASURES: tuple[Measure, ...] = ("correctness", "accuracy")
FIRST_LEVEL = {"closed": "word", "open": "phone", "vcv": "phone", "cvc": "phone"}
"""The level that stands for a task of ``trials.csv`` in findings and figures."""

_COUNTS = ("n", "hits", "deletions", "substitutions", "insertions", "unit_n", "unit_hits")
_KEY = ("speaker", "utterance", "words")
_CHANCE_PAIRS = 600


@dataclass(frozen=True, eq=False)
class Utterances:
    """The utterances of one run or several, numbered. ``keys`` has each one's speaker, name and words."""

    keys: list[tuple[str, str, str]]

    @classmethod
    def of(cls, *runs: RunTables) -> "Utterances":
        return cls(list(dict.fromkeys(key for run in runs for key in run.rows("transcripts.csv", *_KEY))))

    @cached_property
    def clusters(self) -> NDArray[np.int64]:
        """Each utterance's cluster: its sentence, whoever says it. A speaker's repetitions are clusters apart."""
        repetitions: Counter[tuple[str, str]] = Counter()
        sentences = []
        for speaker, _, words in self.keys:
            sentences.append((words, repetitions[speaker, words]))
            repetitions[speaker, words] += 1
        return number_clusters(sentences)

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max(initial=0)) + 1


@dataclass(frozen=True, eq=False)
class Scores:
    """One speaker under one set of units. Arrays are (tests,): an utterance counts once for each fold that tests it."""

    speaker: str
    units: str
    size: int
    corpus: Utterances
    utterances: NDArray[np.int64]
    folds: Sequence[str]
    counts: dict[str, NDArray[np.int64]]
    hypotheses: Sequence[str]

    @property
    def name(self) -> str:
        return f"{self.size} classes" if self.units == CLUSTERED else self.units

    @cached_property
    def fold_count(self) -> int:
        return len(set(self.folds))

    def rate(self, measure: Measure) -> Rate:
        counts, totals = self.counts["hits"], self.counts["n"]
        if measure == "accuracy":
            counts = counts - self.counts["insertions"]
        elif measure == "unit correctness":
            counts, totals = self.counts["unit_hits"], self.counts["unit_n"]
        return Rate(self.corpus.clusters[self.utterances], counts, totals)

    def gain_over(self, other: "Scores", measure: Measure = "correctness") -> Rate:
        """The paired difference, on the utterances that both tested.

        Each side gives its mean over the folds that tested an utterance, weighted by the lesser number of them.
        On the same folds, that is the plain difference of the two rates.
        """
        ours, theirs = self._by_utterance(measure), other._by_utterance(measure)
        shared, here, there = np.intersect1d(ours[0], theirs[0], assume_unique=True, return_indices=True)
        weights = np.minimum(ours[1][here], theirs[1][there])
        counts, totals = (ours[2][here] - theirs[2][there]) * weights, ours[3][here] * weights
        return Rate(self.corpus.clusters[shared], counts, totals)

    @cached_property
    def chance(self) -> float:
        """Correctness of the hypotheses against other test sentences of their fold: what is got without the video.

        Where every fold tests one utterance, those of the other folds stand in.
        """
        folds = number_clusters(self.folds)
        if self.fold_count == len(folds):
            folds[:] = 0
        order = np.argsort(folds, kind="stable")
        sizes = np.bincount(folds)
        starts = np.cumsum(sizes) - sizes
        ours = np.flatnonzero(sizes[folds[order]] > 1)
        if not len(ours):
            return np.nan
        ours = np.tile(ours, -(-_CHANCE_PAIRS // len(ours)))
        start, size = starts[folds[order[ours]]], sizes[folds[order[ours]]]
        others = start + (ours - start + np.random.default_rng(0).integers(1, size)) % size
        said, read, _ = number_words(self.references(), [hypothesis.split() for hypothesis in self.hypotheses])
        said = said.take(order[others])
        return float(count_errors(said, read.take(order[ours]))[:, HIT].sum() / len(said.values))

    def references(self) -> list[list[str]]:
        return [self.corpus.keys[utterance][2].split() for utterance in self.utterances.tolist()]

    def _by_utterance(self, measure: Measure) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The distinct utterances, how often each was tested, and its mean count and total."""
        rate = self.rate(measure)
        distinct, places, tests = np.unique(self.utterances, return_inverse=True, return_counts=True)
        return distinct, tests, np.bincount(places, rate.counts) / tests, np.bincount(places, rate.totals) / tests


def read_scores(run: RunTables, corpus: Utterances) -> list[Scores]:
    """The scores of every speaker and set of units, in the order that the run lists them."""
    return scores_of(numbered_scores(run, corpus), corpus)


def numbered_scores(run: RunTables, corpus: Utterances) -> pd.DataFrame:
    """The run's scores, with each utterance's ``number`` in ``corpus``.

    In the studies on segments, each feature set and level takes the place of units. The first, which stand for the
    run, have full features and the task's first level.
    """
    table, numbers = run.scores, {key: number for number, key in enumerate(corpus.keys)}
    said = run.table("transcripts.csv", *_KEY)
    table = table.merge(said.assign(number=[numbers[key] for key in run.rows("transcripts.csv", *_KEY)]), how="left")
    if table["number"].isna().any():
        raise run.not_as_written("transcripts.csv", "it lacks utterances that were tested")
    if "level" not in table:
        return table
    rank = 2 * (table["features"] != "full") + (table["level"] != table["task"].map(FIRST_LEVEL))
    table = table.iloc[np.argsort(rank.to_numpy(), kind="stable")]
    units = table["level"] + " level, " + table["features"] + " features"
    return table.assign(units=units, size=0, unit_n=0, unit_hits=0, hypothesis="")


def scores_of(table: pd.DataFrame, corpus: Utterances) -> list[Scores]:
    """Of some rows of ``numbered_scores``."""
    columns = {name: table[name].to_numpy() for name in (*_COUNTS, "number", "fold", "hypothesis")}
    groups = table.groupby(["speaker", "units", "size"], sort=False).indices
    return [
        Scores(
            speaker,
            units,
            int(size),
            corpus,
            columns["number"][rows],
            columns["fold"][rows].tolist(),
            {name: columns[name][rows] for name in _COUNTS},
            columns["hypothesis"][rows].tolist(),
        )
        for (speaker, units, size), rows in sorted(groups.items(), key=lambda group: group[1][0])
    ]
