"""Words cut out of longer clips, and seeded groups that stand in for repetitions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from htkwrap.corpus.records import Mark, Utterance
from htkwrap.corpus.splits import name_seed, shuffled
from htkwrap.corpus.words import Speller
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.text import listed


def cut_words(clips: Sequence[Utterance], words: Sequence[str]) -> list[Utterance]:
    """A clip for each occurrence of one of the words, named after its clip and its place in the sentence.

    The words are spelt as given here, and the column ``clip`` names the clip that each came from.
    """
    speller = Speller.of_words(words)
    parts = []
    for clip in clips:
        if not clip.word_marks:
            raise HtkwrapError(
                f"{clip.place}: corpus.cut_words needs times, but the transcript of {clip.title} has none. "
                "Point corpus.transcripts at timed ones, such as `htkwrap align` writes."
            )
        marks = [mark for mark in clip.word_marks if mark.name.lower() not in SILENCES]
        for position, (mark, word) in enumerate(zip(marks, speller.spell([m.name for m in marks]), strict=True), 1):
            if word:
                parts.append(_part(clip, f"{clip.name}-{position:0{len(str(len(marks)))}}", replace(mark, name=word)))
    said = {part.words[0] for part in parts}
    if unsaid := [word for word, spelt in zip(words, speller.spell(words), strict=True) if spelt not in said]:
        raise HtkwrapError(f"corpus.cut_words: no transcript has {listed(unsaid)}. Correct or remove these.")
    return parts


def _part(clip: Utterance, name: str, word: Mark) -> Utterance:
    start, end = word.start_seconds, word.end_seconds
    phones = tuple(
        Mark(phone.name, max(phone.start_seconds, start) - start, min(phone.end_seconds, end) - start)
        for phone in clip.phone_marks
        if start < (phone.start_seconds + phone.end_seconds) / 2 < end
    )
    offset = clip.span_seconds[0] if clip.span_seconds else 0
    return replace(
        clip,
        name=name,
        words=(word.name,),
        span_seconds=(offset + start, offset + end),
        word_marks=(Mark(word.name, 0, end - start),),
        phone_marks=phones,
        columns={**clip.columns, "clip": clip.name},
        labelled_seconds=clip.labelled_seconds - start,
    )


def deal_repetitions(clips: Sequence[Utterance], count: int, seed: int) -> list[Utterance]:
    """The clips with a column ``repetition``, from 1 to ``count``, which shares out each transcript's examples."""
    if "repetition" in clips[0].columns:
        raise HtkwrapError("corpus.repetitions: the table already has a column repetition. Remove one of the two.")
    examples: dict[tuple[str, tuple[str, ...]], list[Utterance]] = defaultdict(list)
    for clip in clips:
        examples[clip.speaker, clip.words].append(clip)
    dealt: dict[str, list[Utterance]] = defaultdict(list)
    for (speaker, _), alike in examples.items():
        for index in shuffled(range(len(alike)), (seed, name_seed(speaker), len(dealt[speaker]))):
            repetition = str(len(dealt[speaker]) % count + 1)
            dealt[speaker].append(replace(alike[index], columns={**alike[index].columns, "repetition": repetition}))
    return [clip for own in dealt.values() for clip in own]
