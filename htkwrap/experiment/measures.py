"""What ``preset: auto`` measures of a split's training utterances."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from htkwrap.experiment.examples import Examples
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.frontends.transforms import deltas

LEAST_TO_CHOOSE = 10
"""Training utterances, of which a fifth are held out."""
_MOST_MEASURED = 200
_summarised: "WeakKeyDictionary[Examples, dict[int, list[NDArray]]]" = WeakKeyDictionary()
"""A speaker's splits have most of their clips in common."""


@dataclass(frozen=True)
class Measures:
    """What the rules know of the training utterances.

    frames: all of them, before upsampling. units: the phonemes or segments in them. kinds: the different ones.
    lengths: (utterances or segments,) the frames that each has for one phoneme, or for itself.
    smoothness: the correlation of a frame with the next, in the smoothest tenth of the columns.
    offset: the share of the clips' means that lasts through a clip, and that its words don't explain.
    ordered: whether the most telling columns come first. is_sound: whether the features are MFCCs.
    """

    rate: float
    columns: int
    frames: int
    units: int
    kinds: int
    lengths: NDArray[np.float64]
    smoothness: float
    offset: float
    has_deltas: bool
    words: Counter[str]
    one_word: bool
    utterances: int
    ordered: bool
    speakers: int
    is_sound: bool

    @classmethod
    def of(cls, examples: Examples, rows: Sequence[int]) -> "Measures":
        """Video that is yet to be tracked stands in with seeded noise, which is enough to count the jobs."""
        if not examples.frames[0].size:
            noise = np.random.default_rng(0).random((75, 2), np.float32)
            segments = tuple(tuple((label, 0, 75) for label in labels) for labels in examples.labels)
            examples = replace(
                examples,
                frames=(noise,) * len(segments),
                segments=segments if examples.segments else (),
                clips=ClipReader(25, 2),
            )
        labels, frames = [examples.labels[row] for row in rows], np.array([len(examples.frames[row]) for row in rows])
        words = Counter(word for said in labels for word in said)
        if examples.segments:
            lengths = np.array([end - start for row in rows for _, start, end in examples.segments[row]])
            units, kinds = len(lengths), len(words)
        else:
            vocabulary, sentences = examples.vocabulary, examples.vocabulary.number(labels)
            phonemes = sentences.sums(vocabulary.pronunciations.lengths[vocabulary.first[:-1]])
            lengths, units = frames / (phonemes + 2), int(phonemes.sum())
            kinds = len(np.unique(vocabulary.pronunciations.take(vocabulary.first[sentences.values]).values))
        sample = [row for row in rows[:: -(-len(rows) // _MOST_MEASURED)] if len(examples.frames[row]) > 3] or rows[:1]
        clips, summaries = [examples.frames[row] for row in sample], _summaries(examples, sample)
        offset = min(_lasting(*summaries[2:]), _unexplained([examples.frames[row] for row in rows], labels))
        signal = _smoothness(*summaries[:2]), offset, _has_deltas(clips[:20])
        one_word = all(len(said) == 1 for said in labels)
        return cls(
            examples.clips.frame_rate,
            clips[0].shape[1],
            int(frames.sum()),
            units,
            kinds,
            lengths,
            *signal,
            words,
            one_word,
            len(rows),
            examples.ordered,
            len({examples.speakers[row] for row in rows}),
            examples.clips.hears,
        )

    @property
    def words_recur(self) -> bool:
        """Whether most of what is said is words with enough examples for models of their own."""
        common = sum(count for count in self.words.values() if count >= 3)
        return self.utterances >= LEAST_TO_CHOOSE and common >= 0.8 * self.words.total()


def _summaries(examples: Examples, rows: Sequence[int]) -> NDArray[np.float64]:
    """(4, rows, columns): each clip's squared deviations and squared steps, summed, and the means of its two halves."""
    known = _summarised.setdefault(examples, {})
    for row in set(rows) - known.keys():
        clip = examples.frames[row].astype(np.float64)
        squares = (np.square(each).sum(axis=0) for each in (clip - clip.mean(axis=0), np.diff(clip, axis=0)))
        known[row] = [*squares, clip[: -(-len(clip) // 2)].mean(axis=0), clip[len(clip) // 2 :].mean(axis=0)]
    return np.array([known[row] for row in rows]).swapaxes(0, 1)


def _smoothness(deviations: NDArray, steps: NDArray) -> float:
    return float(np.quantile(1 - _ratio(steps.sum(axis=0), 2 * deviations.sum(axis=0), 1), 0.9))


def _lasting(first: NDArray, second: NDArray) -> float:
    """The correlation, over clips, between the means of their two halves, in the median column."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.median(_ratio(2 * (first * second).sum(axis=0), (first**2 + second**2).sum(axis=0), 0)))


def _unexplained(clips: Sequence[NDArray], labels: Sequence[tuple[str, ...]]) -> float:
    """How far the clips' means vary among clips of the same words, against the frames' variance within clips."""
    alike: dict[Any, list[NDArray]] = defaultdict(list)
    for clip, said in zip(clips, labels, strict=True):
        alike[said].append(clip)
    if len(alike) > len(clips) * 0.6:
        return 1.0
    means = [np.array([clip.mean(axis=0, dtype=np.float64) for clip in own]) for own in alike.values()]
    within = sum(np.square(own - own.mean(axis=0)).sum(axis=0) for own in means) / (len(clips) - len(alike))
    return float(np.median(_ratio(within, np.concatenate(means).var(axis=0, ddof=1), 0))) - 0.5


def _has_deltas(clips: Sequence[NDArray]) -> bool:
    """Whether, in two, three or four blocks of columns, the second follows the slopes of the first."""
    frames, slopes = np.concatenate(clips), np.concatenate([deltas(clip) for clip in clips])
    frames, slopes = (each - each.mean(axis=0, dtype=np.float64) for each in (frames, slopes))
    for size in {frames.shape[1] // blocks for blocks in (2, 3, 4)} - {0}:
        ours, theirs = slopes[:, :size], frames[:, size : 2 * size]
        norms = np.sqrt(np.square(ours).sum(axis=0) * np.square(theirs).sum(axis=0))
        if np.median(_ratio((ours * theirs).sum(axis=0), norms, 0)) > 0.6:
            return True
    return False


def _ratio(above: Any, below: Any, otherwise: float) -> NDArray[np.float64]:
    return np.divide(above, below, out=np.full(len(above), float(otherwise)), where=below > 0)
