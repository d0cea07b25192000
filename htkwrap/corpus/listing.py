"""Finding a corpus's utterances, and checking all that can be checked without their features."""

from dataclasses import replace

from htkwrap.corpus.cutting import cut_words, deal_repetitions
from htkwrap.corpus.records import Corpus, LeftOut, Utterance
from htkwrap.corpus.selection import Selection
from htkwrap.corpus.sound_files import with_sound_files
from htkwrap.corpus.sources import CLIP_KINDS, clips_by_pattern, clips_in_table
from htkwrap.corpus.spelling import find_vowels, spell_clips, spell_phones
from htkwrap.corpus.synthetic import synthesise
from htkwrap.corpus.synthetic_files import MARKER
from htkwrap.corpus.words import Dictionary, Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import NOISES, SILENCES, Transcript
from htkwrap.formats.text import listed, note_read
from htkwrap.recipe.corpus import CorpusSettings


def list_corpus(
    settings: CorpusSettings,
    seed: int = 1,
    *,
    needs_transcripts: bool = True,
    needs_dictionary: bool = True,
    needs_classes: bool = True,
    sound_only: bool = False,
) -> Corpus:
    """Find the clips, match them with their transcripts and look up their words.

    Transcripts and a dictionary that are not needed are still used if the recipe has them, and such a
    dictionary may lack words. With no transcripts, the dictionary isn't needed either.
    With ``sound_only``, the features are to come from the sound, whatever else the corpus has.
    """
    found = _find_clips(settings, seed)
    selection = Selection(settings, list(found.utterances))
    clips = sorted(selection.clips(), key=lambda clip: (clip.speaker, clip.name))
    if missing := [
        clip
        for clip in clips
        if settings.table and not (clip.source.is_file() or (found.video and clip.source.is_dir()))
    ]:
        raise HtkwrapError(f"{missing[0].place}: {missing[0].source} is not a file ({len(missing)} such rows).")
    clips = with_sound_files(clips, found.clips, settings.audio)
    if settings.transcripts:
        clips = [_with_words(*pair) for pair in selection.pairs(clips, settings.transcripts, "corpus.transcripts")]
    if settings.labels:
        clips = [_with_phones(*pair) for pair in selection.pairs(clips, settings.labels, "corpus.labels")]
    clips = _without_noise(clips, selection)
    transcribed = bool(settings.transcripts) or any(clip.words for clip in clips)
    if not transcribed and (settings.cut_words or (needs_transcripts and (needs_dictionary or not settings.labels))):
        raise HtkwrapError("The corpus has no transcripts. Set corpus.transcripts, or give corpus.table a text column.")

    dictionary: Dictionary = {}
    if settings.cut_words:
        clips = cut_words(clips, settings.cut_words)
    if transcribed:
        clips, dictionary = spell_clips(
            clips, settings, dict(found.dictionary) or None, needs_dictionary and needs_transcripts
        )
    clips = spell_phones(clips, settings)
    if settings.repetitions:
        clips = deal_repetitions(clips, settings.repetitions, seed)
    note_read(*(clip.source for clip in clips if not (settings.synthetic or clip.source.is_dir())))
    return Corpus(
        tuple(sorted(clips, key=lambda clip: (clip.speaker, clip.name))),
        dictionary,
        find_vowels(dictionary, clips, settings, needs_classes and needs_transcripts),
        "audio" if sound_only else found.clips,
        found.synthetic or any((folder / MARKER).is_file() for folder in {clip.source.parent for clip in clips}),
        tuple(selection.left_out),
        frozenset(
            [(u.speaker, u.name) for u in found.utterances] + [(u.speaker, u.utterance) for u in selection.left_out]
        ),
        (*found.notes, *selection.notes),
    )


def _without_noise(clips: list[Utterance], selection: Selection) -> list[Utterance]:
    """Notes the clips with markers such as ``spn``, which count as silence. A clip with nothing else is left out."""
    kept, noisy = [], {}
    for clip in clips:
        levels = [{word.lower() for word in clip.words}, {mark.name.lower() for mark in clip.phone_marks}]
        if markers := NOISES & (levels[0] | levels[1]):
            noisy[clip.title] = markers
        if any(level & NOISES and level <= SILENCES for level in levels):
            selection.left_out.append(LeftOut(clip.speaker, clip.name, f"has no speech but {listed(markers)}"))
        else:
            kept.append(clip)
    if noisy:
        markers = frozenset().union(*noisy.values())
        if not kept:
            raise HtkwrapError(f"{clips[0].place}: no clip has any label but {listed(markers)}. Align them again.")
        selection.notes.append(f"{listed(markers)}: not scored, and modelled as silence, in {listed(noisy, 5)}.")
    return kept


def _find_clips(settings: CorpusSettings, seed: int) -> Corpus:
    for kind in () if settings.table else CLIP_KINDS:
        if pattern := getattr(settings, kind):
            return Corpus(tuple(clips_by_pattern(pattern, f"corpus.{kind}", settings.speaker)), clips=kind)
    if settings.table:
        return clips_in_table(settings.table, settings.speaker, prefer_video=bool(settings.landmarks))
    if not settings.synthetic:
        raise HtkwrapError("The corpus has no clips. Give it features, video, crops, audio, table or synthetic.")
    return synthesise(settings.synthetic, seed)


def _timed(clip: Utterance, transcript: Transcript) -> Utterance:
    end = max((marks[-1].end_seconds for marks in (transcript.word_marks, transcript.phone_marks) if marks), default=0)
    return replace(clip, labelled_seconds=end, place=transcript.place) if end > clip.labelled_seconds else clip


def _with_words(clip: Utterance, transcript: Transcript) -> Utterance:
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


def _with_phones(clip: Utterance, labels: Transcript) -> Utterance:
    """Labels of one level are phones. Those of two also give the words, if nothing else has."""
    if not (labels.phone_marks or labels.word_marks):
        raise HtkwrapError(
            f"{labels.place}: corpus.labels needs a start and an end time for each phone of {clip.title}."
        )
    if labels.phone_marks and not clip.words:
        clip = replace(clip, words=labels.words, word_marks=labels.word_marks)
    return _timed(replace(clip, phone_marks=labels.phone_marks or labels.word_marks), labels)
