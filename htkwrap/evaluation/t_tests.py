"""Scores and t-tests over trials in which readers and clips are crossed.

Viewers vary more than their answers do, so a group of them is tested over participants. A single reader, such as
the machine, is tested over clips. Between the two, both vary, and Clark's min F' combines them.
With ``by_speaker``, as for a machine that reads unseen speakers, speakers take the place of clips.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.evaluation.bootstrap import ALPHA, Estimate, number_clusters
from htkwrap.evaluation.levels import TrialRow

Clip = tuple[str, str]
_Pairs = dict[tuple[str, Clip], tuple[float, ...]]
"""For a reader and a clip: hits and n under one condition, then under the other."""


@dataclass(frozen=True)
class Contrast:
    """``first`` less ``second`` on the trials that they share. ``p`` is two-sided; NaN with too few answers."""

    first: float
    second: float
    difference: Estimate
    test: str
    freedom: float
    p: float


def clip_of(row: TrialRow) -> Clip:
    return row.speaker, row.utterance


def score(rows: Sequence[TrialRow], *, accuracy: bool = False, by_speaker: bool = False) -> Estimate:
    """The mean over readers of hits / n or, for accuracy, of (hits - insertions) / n."""
    sums: dict[tuple[str, Clip], tuple[int, int]] = defaultdict(lambda: (0, 0))
    for row in rows:
        hits, n = sums[row.reader, clip_of(row)]
        sums[row.reader, clip_of(row)] = hits + row.hits - accuracy * row.insertions, n + row.n
    found = _contrast({key: (*counts, 0, 1) for key, counts in sums.items()}, by_speaker).difference
    return replace(found, low=float(np.maximum(found.low, -np.inf if accuracy else 0)), high=min(found.high, 1.0))


def against_chance(rows: Sequence[TrialRow], by_speaker: bool = False) -> Contrast:
    """Chance is the better of guessing evenly and of dealing the reader's own answers out at random.

    Otherwise, always naming the largest class would count as lip-reading.
    """
    trials, even = Counter(row.reader for row in rows), defaultdict[str, float](float)
    given, dealt = Counter((row.reader, row.answer) for row in rows), defaultdict[str, float](float)
    for row in rows:
        even[row.reader] += row.chance or 0
        dealt[row.reader] += given[row.reader, row.reference] / trials[row.reader]
    chance = {reader: max(even[reader], dealt[reader]) / count for reader, count in trials.items()}
    means = _means(rows, _reader_and_clip)
    return _contrast(
        {key: (*counts, chance[key[0]], 1) for key, counts in means.items()}, by_speaker, kind="One-sample"
    )


def paired(first: Sequence[TrialRow], second: Sequence[TrialRow], by_speaker: bool = False) -> Contrast | None:
    """Two conditions of the same readers, on the clips that each read under both."""
    ones, others = _means(first, _reader_and_clip), _means(second, _reader_and_clip)
    pairs = {key: (*counts, *others[key]) for key, counts in ones.items() if key in others}
    return _contrast(pairs, by_speaker) if pairs else None


def against_machine(
    viewers: Sequence[TrialRow], machine: Sequence[TrialRow], by_speaker: bool = False
) -> Contrast | None:
    """Each viewer against the machine, on the clips that both read."""
    ones, others = _means(viewers, _reader_and_clip), _means(machine, clip_of)
    pairs = {key: (*counts, *others[key[1]]) for key, counts in ones.items() if key[1] in others}
    return _contrast(pairs, by_speaker, crossed=True) if pairs else None


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down correction. NaN stays NaN, and is not counted."""
    values = np.array(p, float)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1)
    return values.tolist()


def _reader_and_clip(row: TrialRow) -> tuple[str, Clip]:
    return row.reader, clip_of(row)


def _means(rows: Iterable[TrialRow], key: Callable[[TrialRow], Hashable]) -> dict:
    """Hits and n, averaged over repetitions or folds."""
    found = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    return {
        name: (sum(row.hits for row in each) / len(each), sum(row.n for row in each) / len(each))
        for name, each in found.items()
    }


def _contrast(pairs: _Pairs, by_speaker: bool, *, kind: str = "Paired", crossed: bool = False) -> Contrast:
    from scipy.special import stdtr, stdtrit

    counts = np.array(list(pairs.values()), float)
    readers, clips = (_summed(counts, number_clusters(keys)) for keys in zip(*pairs, strict=True))
    speakers = number_clusters(speaker for _, (speaker, _) in pairs)
    if by_speaker := by_speaker and bool(speakers.any()):
        clips = _summed(counts, speakers)
    rates = readers[:, ::2] / readers[:, 1::2]
    first, second = rates.mean(axis=0).tolist()
    value = first - second
    sources = {}  # Each source of variance in the mean difference has that variance and its degrees of freedom.
    if len(readers) > 1:
        sources["participants"] = np.var(rates[:, 0] - rates[:, 1], ddof=1) / len(readers), len(readers) - 1
    if len(clips) > 1 and (crossed or not sources):
        sources["speakers" if by_speaker else "clips"] = _ratio_variance(clips), len(clips) - 1
    if not sources:
        return Contrast(first, second, Estimate(value), "Too few answers", np.nan, np.nan)
    units, variance = " and ".join(sources), sum(part for part, _ in sources.values())
    if variance < 1e-20:  # every difference is the same, so t does not exist
        p = 1.0 if abs(value) < 1e-10 else 0.5 ** min(freedom for _, freedom in sources.values())
        return Contrast(first, second, Estimate(value), f"Sign test over {units}", np.nan, p)
    freedom = float(variance**2 / sum(part**2 / each for part, each in sources.values()))  # Satterthwaite's
    error = float(np.sqrt(variance))
    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    test = f"Min F' over {units}" if len(sources) > 1 else f"{kind} t-test over {units}"
    p = float(2 * stdtr(freedom, -abs(value) / error))
    return Contrast(first, second, Estimate(value, error, value - reach, value + reach), test, freedom, p)


def _summed(counts: NDArray, clusters: NDArray) -> NDArray:
    return np.column_stack([np.bincount(clusters, column) for column in counts.T])


def _ratio_variance(clips: NDArray) -> float:
    """The variance of a difference of two ratios of sums, by the delta method. With equal n, it is the t-test's."""
    hits, n = clips[:, ::2], clips[:, 1::2]
    influence = (hits - n * hits.sum(axis=0) / n.sum(axis=0)) / n.sum(axis=0)
    return float(np.sum((influence[:, 0] - influence[:, 1]) ** 2) * len(clips) / (len(clips) - 1))
