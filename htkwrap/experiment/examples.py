"""The utterances that one set of models is trained and tested on, as a worker gets them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.records import UNREAD, Corpus, Features, Sound, Speaker, Utterance
from htkwrap.corpus.words import Speller, read_dictionary
from htkwrap.errors import HtkwrapError
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.language.network import Network
from htkwrap.language.network_files import Grammar, left_out_note, network_words, read_network
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.training import Times
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.runner.job import Shared
from htkwrap.runner.keys import digest

Segment = tuple[str, float, float]
"""A label, and where it starts and ends, in frames as the front end gave them."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Each utterance's frames, and its words or the labels of its ``segments``. Rows count from the first of them.

    vocabulary: of the words, and empty for segments. network: the recipe's, if it gives one.
    ordered: whether columns are known to be an appearance model's, which has the most telling first.
    sound: the same utterances as a second stream.
    times, clean_sound: each utterance's times in seconds, or else the MFCCs to find them in, if training needs them.
    """

    titles: tuple[str, ...]
    speakers: tuple[str, ...]
    frames: tuple[NDArray[np.float32], ...]
    labels: tuple[tuple[str, ...], ...]
    segments: tuple[tuple[Segment, ...], ...]
    vocabulary: Vocabulary
    network: Network | None
    clips: ClipReader
    synthetic: bool
    ordered: bool
    sound: "Examples | None" = None
    times: tuple[Times, ...] = ()
    clean_sound: tuple[NDArray[np.float32], ...] = ()

    def bounds(self, upsample: int) -> list[NDArray[np.float64]]:
        """For each utterance, (segments, 2) where its segments start and end once it is upsampled."""
        return [np.array([segment[1:] for segment in own], np.float64) * upsample for own in self.segments]


class KeyedExamples:
    """Examples with the hashes that key their jobs. ``first_row`` is their first utterance's in the corpus."""

    def __init__(self, examples: Examples, first_row: int, feature_set: str, notes: Sequence[str] = ()) -> None:
        self.examples, self.first_row, self.feature_set = examples, first_row, feature_set
        self.notes = notes
        self.rows = cache(lambda rows: tuple(row - first_row for row in rows))
        self.key = cache(lambda rows: digest("".join([self.digests[row] for row in rows])))

    @cached_property
    def digests(self) -> list[str]:
        """Of each utterance. Video that is yet to be tracked has only its name to tell it apart."""
        examples = self.examples
        parts = zip(examples.titles, examples.frames, examples.segments or examples.labels, strict=True)
        more = [
            each for each in (examples.sound and examples.sound.frames, examples.times, examples.clean_sound) if each
        ]
        return [
            digest(frames if frames.size else (title, self.feature_set), said, *(each[row] for each in more))
            for row, (title, frames, said) in enumerate(parts)
        ]

    @cached_property
    def vocabulary_key(self) -> str:
        return digest(self.examples.vocabulary)

    @cached_property
    def network_key(self) -> str:
        return digest(self.examples.network)

    @cached_property
    def shared(self) -> Shared:
        return Shared(digest(self.digests, self.examples.titles, self.vocabulary_key, self.network_key), self.examples)


def sentence_examples(recipe: Recipe, corpus: Corpus, speakers: Sequence[Speaker]) -> KeyedExamples:
    """The words of a given network join those of the transcripts. A language model loses those with no phonemes."""
    examples = _examples(corpus, speakers, "full")
    words, dictionary, silent = {word for said in examples.labels for word in said}, dict(corpus.dictionary), set()
    decoding, notes = recipe.decoding, []
    given = decoding.network if decoding.grammar is None else Grammar(decoding.grammar, "decoding.grammar")
    if isinstance(given, Path | Grammar):
        named, settings = network_words(given), recipe.corpus
        if None in Speller.of_dictionary(dictionary).spell(named):
            declared = {*settings.vowels, *settings.consonants}
            dictionary = read_dictionary(settings.dictionary, set(named), declared) | dictionary
        silent = {word for word, said in dictionary.items() if not said}
        words.update(filter(None, Speller.of_dictionary(dictionary).spell(named)))
        spelt = Speller.of_dictionary(dict.fromkeys(words, ()) | dictionary).spell(named)
        if lacking := [word for word, found in zip(named, spelt, strict=True) if found is None]:
            notes.append(left_out_note(lacking))
    vocabulary = Vocabulary.of(words - silent, dictionary)
    network = read_network(given, vocabulary.words, silent) if isinstance(given, Path | Grammar) else None
    return KeyedExamples(
        replace(examples, vocabulary=vocabulary, network=network), speakers[0].rows.start, "full", notes
    )


def segment_examples(
    corpus: Corpus, speakers: Sequence[Speaker], feature_set: str, cut: Callable[[Utterance], tuple[Segment, ...]]
) -> KeyedExamples:
    segments = tuple(cut(utterance) for speaker in speakers for utterance in speaker.utterances)
    labels = tuple(tuple(label for label, _, _ in own) for own in segments)
    examples = replace(_examples(corpus, speakers, feature_set), labels=labels, segments=segments)
    return KeyedExamples(examples, speakers[0].rows.start, feature_set)


def common_columns(speakers: Sequence[Speaker]) -> tuple[int, int]:
    """How many shape columns, and how many others, every speaker has. Appearance models list theirs largest first."""
    features = [speaker.utterances[0].features for speaker in speakers]
    shapes, widths = [each.shape_columns or 0 for each in features], [each.frames.shape[1] for each in features]
    if not min(shapes) and len(set(widths)) > 1:
        few, many = (speakers[widths.index(width)].name for width in (min(widths), max(widths)))
        raise HtkwrapError(
            f"Speaker {few} has {min(widths)} features a frame and {many} has {max(widths)}, so they can't be "
            "pooled. Give them the same features, or set model.speakers to apart."
        )
    return min(shapes), min(width - shape for width, shape in zip(widths, shapes, strict=True))


def _examples(corpus: Corpus, speakers: Sequence[Speaker], feature_set: str) -> Examples:
    utterances, (shape, appearance) = [u for speaker in speakers for u in speaker.utterances], common_columns(speakers)

    def chosen(features: Features) -> NDArray[np.float32]:
        frames, start = features.frames, features.shape_columns or 0
        if features is UNREAD or feature_set == "shape" or start == shape:
            return frames[:, : shape + appearance * (feature_set == "full")]
        return np.hstack([frames[:, :shape], frames[:, start : start + appearance]])

    first = utterances[0].features
    rate = float(np.median([utterance.features.frame_rate for utterance in utterances]))
    kept = shape if feature_set == "shape" else None
    return Examples(
        titles=tuple(utterance.title for utterance in utterances),
        speakers=tuple(utterance.speaker for utterance in utterances),
        frames=tuple(chosen(utterance.features) for utterance in utterances),
        labels=tuple(utterance.words for utterance in utterances),
        segments=(),
        vocabulary=Vocabulary.of_labels(()),
        network=None,
        clips=ClipReader(rate, first.frames.shape[1], first.names, kept, hears=isinstance(first, Sound)),
        synthetic=corpus.synthetic,
        ordered=first.shape_columns is not None,
    )
