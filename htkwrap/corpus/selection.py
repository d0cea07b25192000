"""The clips that a recipe asks for, and what is to be done with those that lack a transcript."""

import re
from collections.abc import Sequence
from pathlib import Path

from htkwrap.corpus.matching import Entry, find_entries, match
from htkwrap.corpus.patterns import SPEAKER
from htkwrap.corpus.records import LeftOut, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.formats.names import is_wildcard
from htkwrap.formats.text import listed
from htkwrap.recipe.corpus import CorpusSettings


class Selection:
    """The speakers and utterances that the recipe asks for, out of all that were found."""

    def __init__(self, settings: CorpusSettings, found: list[Utterance]) -> None:
        self.settings, self.found = settings, found
        self.speakers = {clip.speaker for clip in found}
        self.names = set(settings.utterances)
        self.wildcards = {
            name: re.compile(".*".join(map(re.escape, name.split("*")))) for name in self.names if "*" in name
        }
        source = settings.features or settings.video or settings.crops or (None if settings.table else settings.audio)
        # Clips whose pattern names no speaker are one speaker's, so other speakers' transcripts don't matter.
        self.chosen = self.speakers if source and SPEAKER not in str(source) else set(settings.speakers)
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []

    def has_speaker(self, speaker: str) -> bool:
        return not (speaker and self.chosen) or speaker in self.chosen

    def has(self, speaker: str, name: str) -> bool:
        named = not self.names or name in self.names or any(w.fullmatch(name) for w in self.wildcards.values())
        return named and self.has_speaker(speaker)

    def clips(self) -> list[Utterance]:
        if unknown := set(self.settings.speakers) - self.speakers:
            raise HtkwrapError(
                f"corpus.speakers: there is no {listed(unknown)}. The speakers are {listed(self.speakers, 30)}."
            )
        clips = [clip for clip in self.found if self.has(clip.speaker, clip.name)]
        names = {clip.name for clip in clips}
        unknown = self.names - names - {name for name, w in self.wildcards.items() if any(map(w.fullmatch, names))}
        if unknown:
            raise HtkwrapError(f"corpus.utterances: no clip is named {listed(unknown)}. Correct or remove these.")
        return clips

    def pairs(self, clips: list[Utterance], pattern: Path, key: str) -> list[tuple[Utterance, Transcript]]:
        """Each clip that has a transcript, with it. Anything unmatched is an error, or is noted as left out."""
        entries = find_entries(pattern, key, self.found, self.has_speaker, ordered=bool(self.settings.table))
        entries = [entry for entry in entries if entry.content not in self.settings.dictionary]
        chosen = {(clip.speaker, clip.name) for clip in clips}
        everyone = [*clips, *(clip for clip in self.found if (clip.speaker, clip.name) not in chosen)]
        used = set(matched := match(everyone, entries))
        del matched[len(clips) :]
        lone_clips = [clip for clip, entry in zip(clips, matched, strict=True) if entry is None]
        # A table says which utterances there are, so more transcripts than that are no fault.
        lone_entries = [
            e
            for e in entries
            if e not in used
            and not (self.settings.table or is_wildcard(e.name))
            and (self.has(e.speaker or e.claimed, e.name) or self.has(e.speaker or e.claimed, e.full_name))
        ]
        if (lone_clips or lone_entries) and (self.settings.unmatched == "error" or len(lone_clips) == len(clips)):
            raise HtkwrapError(_unmatched(key, lone_clips, lone_entries))
        only = min(self.speakers) if len(self.speakers) == 1 else ""
        self.left_out += [LeftOut(clip.speaker, clip.name, f"has no transcript in {key}") for clip in lone_clips]
        self.left_out += [
            LeftOut(e.speaker or e.claimed or only, e.name, f"is in {key}, but has no clip") for e in lone_entries
        ]
        if first := next((entry for entry in matched if entry and entry.by_order), None):
            order = "the table's rows" if self.settings.table else "their names"
            self.notes.append(
                f"{key} has no ids, so its lines go to the clips in the order of {order}: {first.full_name} says "
                f"{' '.join(first.read().words)!r}."
            )
        return [(clip, entry.read(clip.speaker)) for clip, entry in zip(clips, matched, strict=True) if entry]


def _unmatched(key: str, clips: Sequence[Utterance], entries: Sequence[Entry]) -> str:
    lines = [f"{key} and the clips don't match."]
    if clips:
        titles = listed(clip.title for clip in clips)
        lines.append(f"Clips with no transcript ({len(clips):,}): {titles}; the first is {clips[0].source}.")
    if entries:
        names = ("/".join(filter(None, [entry.claimed or entry.speaker, entry.name])) for entry in entries)
        lines.append(
            f"Transcripts with no clip ({len(entries):,}): {listed(names)}; the first is in {entries[0].place}."
        )
    owners = {clip.name: clip.speaker for clip in clips}
    for entry in entries:
        if entry.speaker and (owner := entry.claimed or owners.get(entry.name)) and owner != entry.speaker:
            lines.append(f"{entry.speaker}'s transcripts seem to be {owner}'s. Are their folders swapped?")
            break
    lines.append(
        "Add what is missing, choose with corpus.utterances, or set corpus.unmatched: skip to use what matches."
    )
    return "\n".join(lines)
