"""A seeded synthetic corpus with planted visemes. It stands for no real speaker or language.

Sentences alternate set phrases of short words with longer content words, so a bigram helps. Words come in
families that look alike, as PAT, BAT and MAD do. Each phoneme passes through three states. A state's target
is its viseme's, in one of several variants, plus a smaller part of its own, and each frame is drawn towards
its neighbours' targets. Speakers differ in their targets, pace and clarity.
"""

from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE, VOWELS
from htkwrap.corpus.records import Corpus, Features, Mark, Utterance
from htkwrap.recipe.corpus import SyntheticSettings

PLANTED_VISEMES = tuple(
    tuple(viseme.split())
    for viseme in (
        *("p b m", "f v", "th dh", "t d n s z", "ch jh sh zh", "k g ng hh", "l y", "r w"),
        *("iy ih ey ia", "eh ae ea ay", "aa ah ax az er", "ao oh oy aw", "uw uh ow ua"),
    )
)
"""The phonemes that look alike, for every speaker."""
FRAME_RATE = 60.0

_UNITS = (*(phoneme for viseme in PLANTED_VISEMES for phoneme in viseme), SILENCE)
_VISEME_OF = np.repeat(np.arange(len(PLANTED_VISEMES) + 1), [*map(len, PLANTED_VISEMES), 1])
_NUMBER = {unit: number for number, unit in enumerate(_UNITS)}
# Lists to draw from, in which a phoneme stands as often as it is common.
_SHARES = {"ax": 8, "ih": 6, "t": 6, "n": 6, "s": 6, "oy": 1, "zh": 1, "ua": 1, "az": 2}
_DRAWN = [phoneme for phoneme in _UNITS[:-1] for _ in range(_SHARES.get(phoneme, 3))]
_CLASSES = {"V": [p for p in _DRAWN if p in VOWELS], "C": [p for p in _DRAWN if p not in VOWELS]}
_LOOK_ALIKES = {phoneme: [p for p in _DRAWN if p in viseme] for viseme in PLANTED_VISEMES for phoneme in viseme}
_SYLLABLES = ("CV", "CVC", "VC", "CVC", "CV", "CCV")
_FAMILY = 9
_STATES = 3
_VARIANT_WEIGHTS = (0.4, 0.3, 0.2, 0.1)
# Lengths of the parts of a target, in standard deviations of the noise.
_VISEME, _VISEME_STATE, _PHONEME, _VARIANT, _SILENCE = 1.25, 0.6, 0.38, 1.5, 3.0
_COARTICULATION = (0.08, 0.17, 0.5, 0.17, 0.08)
_PAUSE_CHANCE = 0.05

_Dictionary = dict[str, tuple[tuple[str, ...], ...]]


@dataclass(frozen=True)
class _Language:
    """Each phrase has a few content words that often follow it."""

    dictionary: _Dictionary
    phrases: list[list[str]]
    content: list[str]


def synthesise(settings: SyntheticSettings, seed: int = 1) -> Corpus:
    """The corpus, with timed words and phones. A speaker is the same however many others there are.

    ``seed`` counts only if the settings have none.
    """
    seed = seed if settings.seed is None else settings.seed
    rng = np.random.default_rng([seed, 0])
    language = _language(settings, rng)
    targets = _targets(settings.dimensions, rng)
    digits = max(2, len(str(settings.speakers)))
    utterances = tuple(
        utterance
        for number in range(1, settings.speakers + 1)
        for utterance in _speaker(
            f"s{number:0{digits}}", language, targets, settings, np.random.default_rng([seed, number])
        )
    )
    used = {word for utterance in utterances for word in utterance.words}
    dictionary = {word: language.dictionary[word] for word in sorted(used)}
    phonemes = {phoneme for variants in dictionary.values() for variant in variants for phoneme in variant}
    return Corpus(utterances, dictionary, VOWELS & phonemes, synthetic=True)


def _language(settings: SyntheticSettings, rng: Generator) -> _Language:
    short_count = min(settings.vocabulary // 10, 100) if settings.sentence_length >= 2 else 0
    dictionary: _Dictionary = {}
    while len(dictionary) < settings.vocabulary:
        short = len(dictionary) < short_count
        shape = "".join(
            _SYLLABLES[rng.integers(3 if short else len(_SYLLABLES))]
            for _ in range(1 if short else 1 + rng.binomial(3, 0.45))
        )
        model = [_CLASSES[kind][rng.integers(len(_CLASSES[kind]))] for kind in shape]
        visemes = [_LOOK_ALIKES[phoneme] for phoneme in model]
        family = min(int(rng.integers(1, _FAMILY + 1)), settings.vocabulary - len(dictionary))
        for draws in rng.random((family, len(shape) + 1)).tolist():
            first = tuple(viseme[int(draw * len(viseme))] for viseme, draw in zip(visemes, draws, strict=False))
            at = shape.rindex("V")
            reduced = (*first[:at], "ax", *first[at + 1 :])
            variants = (first, reduced) if draws[-1] < 0.1 and reduced != first else (first,)
            dictionary.setdefault("".join(first).upper(), variants)
    words = list(dictionary)
    phrases = [
        [words[first], *(words[other] for other in rng.integers(short_count, size=rng.binomial(2, 0.42)))]
        for first in range(short_count)
    ]
    return _Language(dictionary, phrases or [[]], words[short_count:])


def _sentences(language: _Language, settings: SyntheticSettings, rng: Generator) -> list[list[str]]:
    """Most content words are dealt from a shuffled deck, so that few sentences cover much of the vocabulary."""
    deck = cycle(rng.permutation(language.content).tolist())
    zipf = np.cumsum(1 / np.arange(2, len(language.phrases) + 2))
    spread = round(settings.sentence_length * 0.35)
    sentences = []
    for _ in range(settings.sentences):
        length = max(1, int(settings.sentence_length + rng.random() + rng.integers(-spread, spread + 1)))
        words: list[str] = []
        while len(words) < length:
            phrase = int(np.searchsorted(zipf, rng.random() * zipf[-1]))
            words += language.phrases[phrase]
            if language.phrases[phrase] and rng.random() < 0.13:
                words.append(language.content[(2 * phrase + rng.integers(2)) % len(language.content)])
            words += [next(deck) for _ in range(rng.integers(2, 4) if language.phrases[phrase] else 1)]
        sentences.append(words[:length])
    return sentences


def _targets(dimensions: int, rng: Generator) -> NDArray[np.float64]:
    """(units, states, variants, dimensions). Distances don't depend on the number of dimensions."""

    def directions(*shape: int) -> NDArray[np.float64]:
        drawn = rng.standard_normal((*shape, dimensions))
        return drawn / np.linalg.norm(drawn, axis=-1, keepdims=True)

    visemes = len(PLANTED_VISEMES) + 1
    shared = _VISEME * directions(visemes, 1, 1) + _VISEME_STATE * directions(visemes, _STATES, 1)
    shared[-1] = _SILENCE * directions(1, 1)
    shared = shared + _VARIANT * directions(visemes, 1, len(_VARIANT_WEIGHTS))
    return shared[_VISEME_OF] + _PHONEME * directions(len(_UNITS), _STATES, 1)


def _speaker(
    name: str, language: _Language, targets: NDArray[np.float64], settings: SyntheticSettings, rng: Generator
) -> list[Utterance]:
    sentences = _sentences(language, settings, rng)
    spoken = [_pronounce(sentence, language.dictionary, rng) for sentence in sentences]
    units = np.array([_NUMBER[phone] for phones, _ in spoken for phone in phones])
    unit_offsets = np.cumsum([0, *(len(phones) for phones, _ in spoken)])

    mean_frames = np.where(units == _NUMBER[SILENCE], 3.0, rng.uniform(0.97, 1.27))
    mean_frames[unit_offsets[:-1]] = mean_frames[unit_offsets[1:] - 1] = 6.0
    state_frames = 1 + rng.poisson(mean_frames[:, None], (len(units), _STATES))
    frames = _frames(units, state_frames, targets, settings.noise, rng)
    frame_offsets = np.concatenate([[0], np.cumsum(state_frames.sum(axis=1))])

    utterances = []
    for number, (words, (phones, spans)) in enumerate(zip(sentences, spoken, strict=True)):
        edges = frame_offsets[unit_offsets[number] : unit_offsets[number + 1] + 1]
        seconds = ((edges - edges[0]) / FRAME_RATE).tolist()
        utterance = f"u{number + 1:0{max(3, len(str(len(sentences))))}}"
        utterances.append(
            Utterance(
                name,
                utterance,
                Path("synthetic", name, utterance),
                tuple(words),
                features=Features(frames[edges[0] : edges[-1]], FRAME_RATE, max(1, settings.dimensions // 4)),
                word_marks=tuple(Mark(w, seconds[a], seconds[b]) for w, (a, b) in zip(words, spans, strict=True)),
                phone_marks=tuple(Mark(p, a, b) for p, (a, b) in zip(phones, pairwise(seconds), strict=True)),
            )
        )
    return utterances


def _pronounce(words: list[str], dictionary: _Dictionary, rng: Generator) -> tuple[list[str], list[tuple[int, int]]]:
    """A sentence's phones, silences included, and each word's range of them."""
    phones = [SILENCE]
    spans: list[tuple[int, int]] = []
    for word, (pause, variant) in zip(words, rng.random((len(words), 2)).tolist(), strict=True):
        if spans and pause < _PAUSE_CHANCE:
            phones.append(SILENCE)
        said = dictionary[word][-1 if variant < 0.4 else 0]
        spans.append((len(phones), len(phones) + len(said)))
        phones += said
    return [*phones, SILENCE], spans


def _frames(
    units: NDArray[np.int64], state_frames: NDArray[np.int64], targets: NDArray, noise: float, rng: Generator
) -> NDArray[np.float32]:
    """All of one speaker's frames, end to end. state_frames: (units, states) durations."""
    dimensions = targets.shape[-1]
    own = (0.92 * targets + 0.4 * _targets(dimensions, rng)) * rng.uniform(0.92, 1.08)
    variants = rng.choice(len(_VARIANT_WEIGHTS), len(units), p=_VARIANT_WEIGHTS)
    path = np.repeat(own.astype(np.float32)[units, :, variants].reshape(-1, dimensions), state_frames.ravel(), axis=0)
    padded = np.pad(path, ((len(_COARTICULATION) // 2,) * 2, (0, 0)), mode="edge")
    frames = rng.standard_normal(path.shape, np.float32)
    frames *= noise
    for shift, weight in enumerate(_COARTICULATION):
        frames += np.multiply(padded[shift : shift + len(path)], weight, out=path)
    # Like principal components, later dimensions vary less.
    frames += rng.standard_normal(dimensions, np.float32)
    frames *= (3 * rng.uniform(0.8, 1.25, dimensions) / np.sqrt(1 + np.arange(dimensions))).astype(np.float32)
    return frames
