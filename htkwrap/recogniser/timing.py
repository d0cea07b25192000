"""Word and phone times from an alignment by states, whatever the units."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.alignments import Alignment
from htkwrap.formats.labels import Mark
from htkwrap.hmm.lexicon import BestPath
from htkwrap.recogniser.states import StateModels
from htkwrap.recogniser.vocabulary import Vocabulary


def timed(name: str, path: BestPath, models: StateModels, vocabulary: Vocabulary, frame_rate: float) -> Alignment:
    """A word's states are shared evenly among its phonemes, which is exact unless one model says the whole word."""
    seconds = np.append(0, path.end_frames) / frame_rate
    scores = np.append(0, np.cumsum(np.asarray(path.unit_scores)))
    spoken = np.where(path.units < models.silence, path.positions, -1)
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
