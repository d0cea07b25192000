"""Which sound file belongs to which clip."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from htkwrap.corpus.matching import Entry, match
from htkwrap.corpus.records import Utterance
from htkwrap.corpus.sources import clips_by_pattern
from htkwrap.errors import HtkwrapError


def with_sound_files(clips: Sequence[Utterance], pattern: Path) -> list[Utterance]:
    """The clips with the files of ``corpus.audio``, matched as transcripts are, or else by the name of their own file.

    A clip that has none keeps none, and is named when its sound is wanted.
    """
    files = clips_by_pattern(pattern, "corpus.audio", "")
    entries = [
        Entry(file.speaker, "", name, file.source, tuple(folders))
        for file in files
        for *folders, name in [file.name.split("/")]
    ]
    found = match([replace(clip, span_seconds=None) for clip in clips], entries)
    if not any(found):
        raise HtkwrapError(
            f"corpus.audio and the clips don't match: the first clip is {clips[0].title}, and the first sound file is "
            f"{files[0].source}. Put {{utterance}} and any {{speaker}} where the files have those names."
        )
    return [replace(clip, audio=Path(own.place) if own else None) for clip, own in zip(clips, found, strict=True)]
