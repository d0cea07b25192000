"""Forced alignment state by state, and the word and phone times that it gives whatever the units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Aligner
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.labels import Mark
from htkwrap.hmm.lexicon import BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recogniser.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class StateModels:
    """Each of the ``speech`` states as a model of its own, which is how an engine can align states.

    The paths and scores are the same, since speech models skip no state. ``sil`` and ``sp`` stay whole, and last.
    """

    models: ModelSet
    lexicon: Lexicon
    speech: int

    @classmethod
    def of(cls, models: ModelSet, lexicon: Lexicon) -> "StateModels":
        whole = len(models.names) if lexicon.silence is None else lexicon.silence  # the first model that stays whole
        sizes, (owners, places) = models.sizes[:whole], np.nonzero(models.states[:whole] >= 0)
        count, most = len(owners), int(models.sizes[whole:].max(initial=1))
        names = (*map(str, range(count)), *models.names[whole:])
        states = np.full((len(names), most), -1, np.int32)
        states[:count, 0], states[count:] = models.states[owners, places], models.states[whole:, :most]
        transitions = np.zeros((len(names), most + 2, most + 2))
        transitions[:count, 0, 1] = 1
        transitions[:count, 1, 1] = models.transitions[owners, places + 1, places + 1]
        transitions[:count, 1, 2] = models.transitions[owners, places + 1, places + 2]
        transitions[count:] = models.transitions[whole:, : most + 2, : most + 2]
        spelt = Ragged.from_lengths(np.arange(count, dtype=np.int32), sizes).take(lexicon.pronunciations.values)
        lexicon = replace(lexicon, pronunciations=Ragged(spelt.values, spelt.offsets[lexicon.pronunciations.offsets]))
        if lexicon.silence is not None:
            lexicon = replace(lexicon, pauses=(count + 1, count), silence=count)
        return cls(replace(models, names=names, states=states, transitions=transitions), lexicon, count)

    def align(self, batch: Aligner, sentences: Ragged) -> list[BestPath | None]:
        return batch.align(self.models, self.lexicon, sentences)

    def frame_models(self, batch: Aligner, features: Ragged, sentences: Ragged) -> NDArray[np.int64]:
        """(frames,) the model of each frame by a forced alignment, or -1 where there is no path."""
        return np.concatenate(
            [
                np.repeat(path.units, np.diff(path.end_frames, prepend=0)) if path else np.full(count, -1)
                for path, count in zip(self.align(batch, sentences), features.lengths, strict=True)
            ],
            dtype=np.int64,
        )


def frame_states(
    batch: Aligner, features: Ragged, sentences: Ragged, models: ModelSet, lexicon: Lexicon
) -> NDArray[np.int64]:
    """(frames,) pool states by a forced alignment, or -1 where there is no path. A pause is all its first state."""
    by_state = StateModels.of(models, lexicon)
    return np.append(by_state.models.states[:, 0], -1)[by_state.frame_models(batch, features, sentences)]


def timed(name: str, path: BestPath, models: StateModels, vocabulary: Vocabulary, frame_rate: float) -> Alignment:
    """A word's states are shared evenly among its phonemes, which is exact unless one model says the whole word."""
    seconds = np.append(0, path.end_frames) / frame_rate
    scores = np.append(0, np.cumsum(np.asarray(path.unit_scores)))
    spoken = np.where(path.units < models.speech, path.positions, -1)
    words: list[tuple[Mark, float]] = []
    phones: list[tuple[Mark, float]] = []

    def marks(names: tuple[str, ...], start: int, end: int) -> Iterator[tuple[Mark, float]]:
        edges = np.linspace(start, end, len(names) + 1)
        times, totals = (np.interp(edges, np.arange(len(seconds)), each).tolist() for each in (seconds, scores))
        return ((Mark(name, *times[n : n + 2]), totals[n + 1] - totals[n]) for n, name in enumerate(names))

    end = 0
    for position, run in groupby(spoken.tolist()):
        start, end = end, end + len(list(run))
        if position >= 0:
            word = int(path.words[position])
            words += marks((vocabulary.words[word],), start, end)
            phones += marks(_phonemes(word, path.units[start:end], models, vocabulary), start, end)
        elif seconds[end] > seconds[start]:
            phones += marks(("sil",), start, end)
        elif phones:  # a pause that was skipped still has a probability
            phones[-1] = phones[-1][0], phones[-1][1] + float(scores[end] - scores[start])
    (word_marks, word_scores), (phone_marks, phone_scores) = zip(*words, strict=True), zip(*phones, strict=True)
    return Alignment(name, float(seconds[-1]), word_marks, phone_marks, word_scores, phone_scores)


def _phonemes(word: int, states: NDArray, models: StateModels, vocabulary: Vocabulary) -> tuple[str, ...]:
    """The word's first pronunciation that is spelt with these states."""
    rows = range(models.lexicon.first[word], models.lexicon.first[word + 1])
    spellings = [models.lexicon.pronunciations[row].tolist() for row in rows]
    return vocabulary.say(word)[spellings.index(states.tolist())]
