"""A run's scores, utterance by utterance, as rates that can be paired and resampled."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from htkwrap.evaluation.bootstrap import Rate, number_clusters
from htkwrap.evaluation.edit_distance import HIT, count_errors
from htkwrap.experiment.run_tables import RunTables
from htkwrap.ragged import Ragged
from htkwrap.recipe.studies import CLUSTERED, LIKELIHOOD, SEARCH, UNITS_OF_METHOD

PHONEMES, AUTO = "phonemes", "auto"
SERIES = {CLUSTERED: "Clustered maps", LIKELIHOOD: "Maps by likelihood", SEARCH: "Maps by search"}
"""The units that a sweep tries at many sizes, and their titles. Each is a line in the figures."""
METHOD_OF = {units: method for method, units in UNITS_OF_METHOD.items()}
Measure = Literal["correctness", "accuracy", "unit correctness"]
WORD_MEASURES: tuple[Measure, ...] = ("correctness", "accuracy")
FIRST_LEVEL = {"closed": "word", "open": "phone", "vcv": "phone", "cvc": "phone"}
"""The level that stands for a task of ``trials.csv`` in findings and figures."""

_COUNTS = ("n", "hits", "deletions", "substitutions", "insertions", "unit_n", "unit_hits")
_KEY = ("speaker", "utterance", "words")
_CHANCE_PAIRS, _CHANCE_WORD_PAIRS = 600, 30_000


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

    @cached_property
    def speakers(self) -> NDArray[np.int64]:
        """Each utterance's speaker, as a number."""
        return number_clusters(speaker for speaker, _, _ in self.keys)

    @cached_property
    def sentences(self) -> NDArray[np.int64]:
        """Each utterance's whole sentence, as a number."""
        return number_clusters(words for _, _, words in self.keys)

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """For each utterance, the share of its speaker's utterances that have the same words."""
        said = number_clusters((speaker, words) for speaker, _, words in self.keys)
        return np.bincount(said)[said] / np.bincount(self.speakers)[self.speakers]

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max(initial=0)) + 1

    @cached_property
    def words(self) -> Ragged:
        """Each utterance's words, as numbers."""
        return self.numbered(words for _, _, words in self.keys)

    def numbered(self, sentences: Iterable[str]) -> Ragged:
        """The number of each word of these sentences. A word that no utterance has is -1."""
        split = [sentence.split() for sentence in sentences]
        numbers = map(self._word_numbers.get, chain.from_iterable(split), repeat(-1))
        return Ragged.from_lengths(np.fromiter(numbers, np.int32), [*map(len, split)])

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        distinct = dict.fromkeys(word for _, _, words in self.keys for word in words.split())
        return {word: number for number, word in enumerate(distinct)}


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
        if self.units not in SERIES:
            return self.units
        return f"{self.size} classes" + f" ({self.units})" * (self.units != CLUSTERED)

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
        (ours, _, our_tests), (theirs, _, their_tests) = self._distinct, other._distinct
        shared, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
        (our_counts, totals), (their_counts, _) = self._means(measure), other._means(measure)
        weights = np.minimum(our_tests[here], their_tests[there])
        gains = (our_counts[here] - their_counts[there]) * weights
        return Rate(self.corpus.clusters[shared], gains, totals[here] * weights)

    @cached_property
    def chance(self) -> float:
        """Correctness of the hypotheses against sentences drawn at random: what is got without the video.

        A hypothesis meets its own words as often as the speaker says them. Otherwise it meets another test sentence of
        its fold, which the language model has not counted either.
        """
        ours, others = self._strangers()
        if not len(ours):
            return np.nan
        said, read = self.corpus.words.take(self.utterances[others]), self.corpus.numbered(self.hypotheses)
        other_words = count_errors(said, read.take(ours))[:, HIT].sum() / len(said.values)
        shares, n = self.corpus.shares[self.utterances], self.counts["n"]
        return float((shares @ self.counts["hits"] + (1 - shares) @ n * other_words) / n.sum())

    def _strangers(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Pairs of tests of one fold whose words differ: all of them if that is cheap, and otherwise a sample.

        Where no fold tests two sentences, the other folds' stand in.
        """
        folds, sentences = number_clusters(self.folds), self.corpus.sentences[self.utterances]
        if len(set(zip(self.folds, sentences.tolist(), strict=True))) == self.fold_count:
            folds[:] = 0
        order, sizes = np.argsort(folds, kind="stable"), np.bincount(folds)
        start, size = (np.cumsum(sizes) - sizes)[folds[order]], sizes[folds[order]]
        wanted = max(_CHANCE_PAIRS, _CHANCE_WORD_PAIRS / max(self.counts["n"].mean(), 1) ** 2)
        ours, step = np.nonzero(np.arange(np.ceil(wanted / len(order))) < size[:, None] - 1)
        first = np.random.default_rng(0).integers(size)
        shift = 1 + (first[ours] + step) % (size[ours] - 1)
        ours, others = order[ours], order[start[ours] + (ours - start[ours] + shift) % size[ours]]
        differ = sentences[ours] != sentences[others]
        return ours[differ], others[differ]

    @cached_property
    def _distinct(self) -> tuple[NDArray, NDArray, NDArray]:
        """The distinct utterances, each test's place among them, and how often each was tested."""
        return np.unique(self.utterances, return_inverse=True, return_counts=True)

    def _means(self, measure: Measure) -> tuple[NDArray, NDArray]:
        """Each distinct utterance's mean count and mean total."""
        rate, (_, places, tests) = self.rate(measure), self._distinct
        return np.bincount(places, rate.counts) / tests, np.bincount(places, rate.totals) / tests


def read_scores(run: RunTables, corpus: Utterances) -> list[Scores]:
    """The scores of every speaker and set of units, in the order that the run lists them."""
    return scores_of(numbered_scores(run, corpus), corpus)


def numbered_scores(run: RunTables, corpus: Utterances) -> pd.DataFrame:
    """The run's scores, with each utterance's ``number`` in ``corpus``.

    In the studies on segments, each pair of a feature set and a level counts as one set of units. Full features at
    the task's first level are put first, since the first units stand for the run.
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
    """Rows of ``numbered_scores``, grouped by speaker, units and size."""
    if (chose := table["units"] == AUTO).any():  # the folds' sizes differ, but their scores add up to one
        sizes = table[chose].groupby("speaker")["size"].transform("mean").round()
        table = table.assign(size=table["size"].mask(chose, sizes.astype(int)))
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
