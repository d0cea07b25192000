"""A recipe's corpus with word and phone times from its own sound, where it needs times and has none."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from htkwrap.corpus.cutting import cut_words, deal_repetitions
from htkwrap.corpus.listing import list_corpus
from htkwrap.corpus.records import Corpus
from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.alignments import Alignment
from htkwrap.frontends.audio.front_end import AudioFrontEnd
from htkwrap.frontends.audio.mfcc import FRAME_RATE
from htkwrap.frontends.loading import has_sound, with_features
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import PHONES
from htkwrap.recogniser.recogniser import naming
from htkwrap.recogniser.times import align_sound
from htkwrap.recogniser.vocabulary import Vocabulary

Found = dict[tuple[str, str], Alignment | str]
"""By speaker and name, each utterance's times, or why it has none."""
_MADE = "The times of words and phones are model-labelled: they were found in the corpus's own sound."


def list_timed(recipe: Recipe, workers: int | None = None, *, for_study: bool = True, **needs: Any) -> Corpus:
    """The recipe's corpus, without features. ``cut_words`` gets any times that it lacks.

    So does ``segmented-phones``, if the corpus is listed ``for_study``.
    """
    needs_phones = for_study and recipe.study == PHONES
    try:
        corpus = list_corpus(recipe.corpus, recipe.seed, sound_only=recipe.streams == "audio", **needs)
    except HtkwrapError:  # it refuses to cut words that have no times
        if not _lacks_times(recipe, needs_phones):
            raise
    else:
        lacks_phones = needs_phones and not any(clip.phone_marks for clip in corpus.utterances)
        if not (lacks_phones and _lacks_times(recipe, needs_phones)):
            return corpus
    return _timed_by_sound(recipe, workers, needs.get("needs_classes", True))


def _timed_by_sound(recipe: Recipe, workers: int | None, needs_classes: bool) -> Corpus:
    """The whole clips are aligned, and then any words are cut from them. Times that the user gave are kept."""
    settings = recipe.corpus
    if not settings.dictionary:
        raise HtkwrapError("The corpus has no times. Give it some, or corpus.dictionary to find them in its sound.")
    corpus = whole_clips(recipe, sound_only=recipe.streams == "audio", needs_classes=needs_classes)
    found = times_from_sound(replace(corpus, clips="audio"), recipe, workers)
    times = {clip: found[clip.speaker, clip.name] for clip in corpus.utterances}
    corpus = corpus.without({clip: own for clip, own in times.items() if isinstance(own, str)})
    clips = [
        replace(clip, word_marks=clip.word_marks or tuple(own.words), phone_marks=clip.phone_marks or tuple(own.phones))
        for clip, own in times.items()
        if isinstance(own, Alignment)
    ]
    if settings.cut_words:
        spelt = Speller.of_dictionary(dict(corpus.dictionary)).spell(settings.cut_words)
        clips = cut_words(clips, [word or typed for word, typed in zip(spelt, settings.cut_words, strict=True)])
    if settings.repetitions:
        clips = deal_repetitions(clips, settings.repetitions, recipe.seed)
    clips.sort(key=lambda clip: (clip.speaker, clip.name))
    return replace(corpus, utterances=tuple(clips), notes=(*corpus.notes, _MADE))


def whole_clips(recipe: Recipe, **options: bool) -> Corpus:
    """The recipe's corpus before any words are cut from it."""
    return list_corpus(recipe.corpus.model_copy(update={"cut_words": (), "repetitions": None}), recipe.seed, **options)


def times_from_sound(corpus: Corpus, recipe: Recipe, workers: int | None = None) -> Found:
    """Train one set of phonemes on the clean sound of all the speakers, and align each transcript with them."""
    clean = recipe.audio.model_copy(update={"snr_db": None})
    with TemporaryDirectory(prefix="htkwrap-") as cache:
        (front_end := AudioFrontEnd(corpus, clean, Path(cache), workers)).check()
        corpus = with_features(corpus, front_end)
    said, sounds = [each.words for each in corpus.utterances], [each.features.frames for each in corpus.utterances]
    vocabulary = Vocabulary.of({word for words in said for word in words}, corpus.dictionary)
    with threadpool_limits(1), naming([each.title for each in corpus.utterances]):
        aligned = align_sound(sounds, FRAME_RATE, said, vocabulary)
    found: Found = {(gone.speaker, gone.utterance): gone.reason for gone in corpus.left_out}
    for each, own in zip(corpus.utterances, aligned, strict=True):
        found[each.speaker, each.name] = replace(own, name=each.name) if own else "its sound is too short for its words"
    return found


def _lacks_times(recipe: Recipe, needs_phones: bool) -> bool:
    """Whether the corpus has none of the times that it needs, but does have the words and the sound to find them."""
    if not (recipe.corpus.cut_words or needs_phones):
        return False
    corpus = whole_clips(recipe, needs_transcripts=False)
    clips = corpus.utterances
    lacks_words = bool(recipe.corpus.cut_words) and not any(clip.word_marks for clip in clips)
    lacks_phones = needs_phones and not any(clip.phone_marks for clip in clips)
    return (lacks_words or lacks_phones) and any(clip.words for clip in clips) and has_sound(corpus)
