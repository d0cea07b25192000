"""Everything about a corpus that is known, and can be checked, without its features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from htkwrap.corpus.choice import Choice
from htkwrap.corpus.patterns import for_speaker
from htkwrap.corpus.records import Clip, Features, LeftOut
from htkwrap.corpus.segments import cut_words, deal_repetitions
from htkwrap.corpus.sources import clips_by_pattern, clips_in_table
from htkwrap.corpus.synthetic import synthesise
from htkwrap.corpus.synthetic_files import MARKER
from htkwrap.corpus.vocabulary import find_vowels, spell_clips, spell_phones
from htkwrap.corpus.words import Dictionary, Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.recipe.corpus import CorpusSettings


@dataclass(frozen=True)
class ListedSpeaker:
    """Clips are sorted by name. ``absent`` names those that were left out or not chosen."""

    name: str
    clips: tuple[Clip, ...]
    landmarks: Path | None
    absent: frozenset[str]

    @property
    def sources(self) -> list[Path]:
        """The clips' files, each once: several clips may be parts of one."""
        return list(dict.fromkeys(clip.source for clip in self.clips))

    def landmarks_folder(self) -> Path:
        """The folder of labelled frames, which must exist."""
        if self.landmarks is None or not self.landmarks.is_dir():
            found = f"{self.landmarks} is not a folder" if self.landmarks else "corpus.landmarks is not set"
            raise HtkwrapError(
                f"Speaker {self.name}: video needs labelled frames, but {found}. Point corpus.landmarks at "
                "images with .pts or .ljson files beside them; `htkwrap landmarks` can make some."
            )
        return self.landmarks


@dataclass(frozen=True)
class Listing:
    """A ``Corpus`` but for its features. ``generated`` holds those of a synthetic corpus that has no files."""

    speakers: tuple[ListedSpeaker, ...]
    video: bool
    dictionary: Dictionary
    vowels: frozenset[str]
    synthetic: bool
    left_out: tuple[LeftOut, ...]
    generated: Mapping[Path, Features]


def list_corpus(
    settings: CorpusSettings,
    seed: int = 1,
    *,
    needs_transcripts: bool = True,
    needs_dictionary: bool = True,
    needs_classes: bool = True,
) -> Listing:
    """Find the clips, match them with their transcripts and look up their words.

    Transcripts and a dictionary that are not needed are still used if the recipe has them, and such a
    dictionary may lack words. With no transcripts, the dictionary isn't needed either.
    """
    found = _find_clips(settings, seed)
    choice = Choice(settings, found.clips)
    clips = choice.clips()
    if missing := [clip for clip in clips if settings.table and not clip.source.is_file()]:
        raise HtkwrapError(f"{missing[0].place}: {missing[0].source} is not a file ({len(missing)} such rows).")
    if settings.transcripts:
        clips = [_with_words(*pair) for pair in choice.pairs(clips, settings.transcripts, "corpus.transcripts")]
    if settings.labels:
        clips = [_with_phones(*pair) for pair in choice.pairs(clips, settings.labels, "corpus.labels")]
    transcribed = bool(settings.transcripts) or any(clip.words for clip in clips)
    if not transcribed and (settings.cut_words or (needs_transcripts and (needs_dictionary or not settings.labels))):
        raise HtkwrapError("The corpus has no transcripts. Set corpus.transcripts, or give corpus.table a text column.")

    dictionary: Dictionary = {}
    if settings.cut_words:
        clips = cut_words(clips, settings.cut_words)
    if transcribed:
        clips, dictionary = spell_clips(clips, settings, found.dictionary, needs_dictionary and needs_transcripts)
    clips = spell_phones(clips, settings)
    if settings.repetitions:
        clips = deal_repetitions(clips, settings.repetitions, seed)
    return Listing(
        _speakers(clips, found.clips, choice.left_out, settings.landmarks),
        found.video,
        dictionary,
        find_vowels(dictionary, clips, settings, needs_classes and needs_transcripts),
        bool(settings.synthetic) or any((folder / MARKER).is_file() for folder in {c.source.parent for c in clips}),
        tuple(choice.left_out),
        found.generated,
    )


@dataclass(frozen=True)
class _Found:
    clips: list[Clip]
    video: bool = False
    dictionary: Dictionary | None = None
    generated: Mapping[Path, Features] = field(default_factory=dict)


def _find_clips(settings: CorpusSettings, seed: int) -> _Found:
    if settings.features:
        return _Found(clips_by_pattern(settings.features, "corpus.features", settings.speaker))
    if settings.video:
        return _Found(clips_by_pattern(settings.video, "corpus.video", settings.speaker), video=True)
    if settings.table:
        return _Found(*clips_in_table(settings.table, settings.speaker, prefer_video=bool(settings.landmarks)))
    if not settings.synthetic:
        raise HtkwrapError(
            "The corpus has no clips. Set corpus.features, corpus.video, corpus.table or corpus.synthetic."
        )
    corpus = synthesise(settings.synthetic, seed)
    said = [(speaker.name, utterance) for speaker in corpus.speakers for utterance in speaker.utterances]
    clips = [Clip(name, u.name, u.source, u.words, None, u.word_marks, u.phone_marks) for name, u in said]
    return _Found(clips, False, dict(corpus.dictionary), {u.source: u.features for _, u in said})


def _timed(clip: Clip, transcript: Transcript) -> Clip:
    end = max((marks[-1].end_seconds for marks in (transcript.word_marks, transcript.phone_marks) if marks), default=0)
    return replace(clip, labelled_seconds=end, place=transcript.place) if end > clip.labelled_seconds else clip


def _with_words(clip: Clip, transcript: Transcript) -> Clip:
    if clip.words:
        speller = Speller.of_words([*clip.words, *transcript.words])
        in_table, in_file = (list(filter(None, speller.spell(words))) for words in (clip.words, transcript.words))
        if in_table != in_file:
            raise HtkwrapError(f"{clip.place} and {transcript.place} give {clip.title} different words. Correct one.")
    clip = replace(
        clip,
        words=transcript.words,
        word_marks=transcript.word_marks,
        phone_marks=transcript.phone_marks,
        place=transcript.place,
    )
    return _timed(clip, transcript)


def _with_phones(clip: Clip, labels: Transcript) -> Clip:
    """Labels of one level are phones. Those of two also give the words, if nothing else has."""
    if not (labels.phone_marks or labels.word_marks):
        raise HtkwrapError(
            f"{labels.place}: corpus.labels needs a start and an end time for each phone of {clip.title}."
        )
    if labels.phone_marks and not clip.words:
        clip = replace(clip, words=labels.words, word_marks=labels.word_marks)
    return _timed(replace(clip, phone_marks=labels.phone_marks or labels.word_marks), labels)


def _speakers(
    clips: list[Clip], found: list[Clip], left_out: list[LeftOut], landmarks: Path | None
) -> tuple[ListedSpeaker, ...]:
    known: dict[str, set[str]] = {}
    for speaker, name in [(c.speaker, c.name) for c in found] + [(gone.speaker, gone.utterance) for gone in left_out]:
        known.setdefault(speaker, set()).add(name)
    speakers = []
    for speaker, group in groupby(sorted(clips, key=lambda clip: (clip.speaker, clip.name)), lambda clip: clip.speaker):
        own = tuple(group)
        absent = frozenset(known[speaker].union(known.get("", ())) - {clip.name for clip in own})
        speakers.append(ListedSpeaker(speaker, own, landmarks and for_speaker(landmarks, speaker), absent))
    return tuple(speakers)
