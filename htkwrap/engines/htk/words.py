"""Lexicons and networks under the generated names that HTK sees, and HVite's labels back as paths."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from htkwrap.engines.htk.limits import MAX_PRONUNCIATION, require
from htkwrap.hmm.lexicon import SILENCE, BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import NULL

PERIOD_100NS = 100_000
"""The frame period that HTK is told. It only scales the times in label files."""
_SPECIAL_NAMES = {NULL: "!NULL", SILENCE: "SILENCE"}
_LONG_WORD = "A word and its pause have {} units (or states, in the alignment for LDA)"


def model_name(model: int) -> str:
    return f"m{model}"


def model_names(models: ModelSet) -> tuple[str, ...]:
    """Numbered names, but ``sp`` for the tee model: HVite, as its Makefile builds it, lets no other last no frames.

    The tee model is known by its arc from entry to exit, so the models' own names don't matter.
    """
    numbers = np.arange(len(models.names))
    tees = numbers[models.transitions[numbers, 0, models.sizes + 1] > 0].tolist()
    return tuple("sp" if model in tees[-1:] else model_name(model) for model in numbers.tolist())


def word_name(word: int) -> str:
    return _SPECIAL_NAMES.get(word) or f"w{word}"


def word_number(name: str) -> int:
    return SILENCE if name == _SPECIAL_NAMES[SILENCE] else int(name[1:])


def dictionary_entries(lexicon: Lexicon, words: Iterable[int], names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each distinct pronunciation of the words, once with each pause after it."""
    if lexicon.silence is not None:
        yield word_name(SILENCE), [names[lexicon.silence]]
    endings: list[tuple[int, ...]] = [(pause,) for pause in lexicon.pauses] or [()]
    for word in sorted({word for word in words if word >= 0}):
        rows = range(lexicon.first[word], lexicon.first[word + 1])
        for units in dict.fromkeys((*lexicon.pronunciations[row].tolist(), *end) for row in rows for end in endings):
            require(len(units), MAX_PRONUNCIATION, _LONG_WORD, "Use fewer states or shorter words")
            yield word_name(word), [names[unit] for unit in units]


def aligned_path(lines: Sequence[Sequence[str]], model_numbers: Mapping[str, int]) -> BestPath:
    """From lines of ``start end model score``, with the word after them where one begins."""
    words: list[int] = []
    positions, position = [], -1
    for line in lines:
        if len(line) > 4:
            word = word_number(line[4])
            position = -1 if word == SILENCE else len(words)
            words += [] if word == SILENCE else [word]
        positions.append(position)
    scores = np.array([float(line[3]) for line in lines])
    return BestPath(
        words=np.array(words, np.int32),
        units=np.array([model_numbers[line[2]] for line in lines], np.int32),
        end_frames=np.array([round(int(line[1]) / PERIOD_100NS) for line in lines], np.int32),
        positions=np.array(positions, np.int32),
        score=float(scores.sum()),
        unit_scores=scores,
    )
