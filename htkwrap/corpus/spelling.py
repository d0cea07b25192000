"""A corpus's words and phonemes: one spelling each, all of them known."""

from collections.abc import Sequence
from dataclasses import replace

from htkwrap.corpus.phonemes import SILENCE, classify, plain_symbols
from htkwrap.corpus.records import Corpus, Mark, Utterance
from htkwrap.corpus.words import Dictionary, Speller, read_dictionary
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.text import listed
from htkwrap.recipe.corpus import CorpusSettings

_MOST_MISSING = 1000


def spell_clips(
    clips: Sequence[Utterance], settings: CorpusSettings, dictionary: Dictionary | None, needs_dictionary: bool
) -> tuple[list[Utterance], Dictionary]:
    """The clips with their words as the dictionary spells them, without silences, and those words' entries."""
    typed = [word for clip in clips for word in clip.words]
    if dictionary is None:
        if needs_dictionary and not settings.dictionary:
            raise HtkwrapError(
                "This study needs the words' phonemes. Set corpus.dictionary to a file of lines such as 'BLUE b l uw'."
            )
        dictionary = read_dictionary(settings.dictionary, set(typed), {*settings.vowels, *settings.consonants})
    speller, fallback = Speller.of_dictionary(dictionary), Speller.of_words(typed)
    missing: dict[str, str] = {}
    spelt = []
    for clip in clips:
        words = speller.spell(clip.words)
        if words == [""] and not needs_dictionary and clip.words[0].lower() not in {*SILENCES, *speller.silent}:
            words = [clip.words[0]]  # A class of isolated words may be named by a punctuation mark.
        if None in words:
            for position, word in enumerate(fallback.spell(clip.words)):
                if words[position] is None:
                    words[position] = word
                    missing.setdefault(word or clip.words[position], clip.title)
        spelt.append(_respelt(clip, words))
    if missing and needs_dictionary:
        lines = [f"  {word} (in {missing[word]})" for word in sorted(missing)[:_MOST_MISSING]]
        raise HtkwrapError(
            f"Words missing from {listed(map(str, settings.dictionary or ['the dictionary']))} ({len(missing):,}):\n"
            + "\n".join(lines)
            + "\n"
            "Correct the transcripts, or list a second dictionary that has these words in corpus.dictionary."
        )
    used = {word for clip in spelt for word in clip.words}
    return spelt, {word: dictionary[word] for word in sorted(used) if word in dictionary}


def _respelt(clip: Utterance, spellings: list[str | None]) -> Utterance:
    words = tuple(filter(None, spellings))
    if not words:
        place = clip.place or clip.source
        raise HtkwrapError(f"{place}: the transcript of {clip.title} has no words. Fill it in or remove the utterance.")
    if words == clip.words:
        return clip
    marks = (
        Mark(word, m.start_seconds, m.end_seconds) for m, word in zip(clip.word_marks, spellings, strict=False) if word
    )
    return replace(clip, words=words, word_marks=tuple(marks))


def spell_phones(clips: Sequence[Utterance], settings: CorpusSettings) -> list[Utterance]:
    """The clips with their timed phones spelt as a dictionary's would be, and every silence as ``sil``."""
    typed = {mark.name for clip in clips for mark in clip.phone_marks}
    declared = {*settings.vowels, *settings.consonants}
    names = plain_symbols(typed, declared)
    names |= {name: SILENCE for name in typed - declared if name.lower() in {*SILENCES, "pau", "epi"}}

    def respelt(clip: Utterance) -> Utterance:
        if all(names[mark.name] == mark.name and mark.end_seconds > mark.start_seconds for mark in clip.phone_marks):
            return clip
        marks = (Mark(names[mark.name], mark.start_seconds, mark.end_seconds) for mark in clip.phone_marks)
        return replace(
            clip, phone_marks=tuple(m for m in marks if m.end_seconds > m.start_seconds or m.name != SILENCE)
        )

    return [respelt(clip) for clip in clips]


def find_vowels(
    dictionary: Dictionary, clips: Sequence[Utterance], settings: CorpusSettings, needs_classes: bool
) -> frozenset[str]:
    """The vowels among the dictionary's phonemes and the timed phones."""
    examples = {phoneme: word for word, variants in dictionary.items() for said in variants for phoneme in said}
    timed = {mark.name for clip in clips for mark in clip.phone_marks} - {SILENCE}
    classes = classify(timed.union(examples), settings.vowels, settings.consonants)
    unknown = [f"{phoneme} (in {word})" for phoneme, word in examples.items() if classes[phoneme] is None]
    if unknown and needs_classes:
        raise HtkwrapError(
            f"These phonemes of {listed(map(str, settings.dictionary))} are neither known vowels nor known consonants: "
            f"{listed(unknown, 100)}. Declare each in corpus.vowels or corpus.consonants."
        )
    return frozenset(phoneme for phoneme, vowel in classes.items() if vowel)


def check_spelt(
    corpus: Corpus, settings: CorpusSettings, needs_dictionary: bool, needs_classes: bool
) -> frozenset[str]:
    """The vowels of a corpus that was not listed for this study, once it is known to have what the study needs."""
    words = {word for utterance in corpus.utterances for word in utterance.words}
    if needs_dictionary and (missing := words - corpus.dictionary.keys()):
        raise HtkwrapError(f"This study needs the phonemes of {listed(missing)}. Give the corpus a dictionary.")
    used = {word: said for word, said in corpus.dictionary.items() if word in words}
    return find_vowels(used, corpus.utterances, settings, needs_classes)
