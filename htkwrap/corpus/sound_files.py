"""Which sound file belongs to which clip."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.matching import Entry, match
from htkwrap.corpus.records import ClipKind, Utterance
from htkwrap.corpus.sources import clips_by_pattern
from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.picture_arrays import ARRAY_SUFFIXES
from htkwrap.formats.text import file_name

_SAVED_RATE = 16_000


def with_sound_files(clips: Sequence[Utterance], kind: ClipKind, pattern: Path | None) -> list[Utterance]:
    """The clips with their ``audio``: the files of ``pattern``, or else those that a table gave, or else their own."""
    if kind in ("video", "crops"):
        _check_not_sound(clips)
    if pattern and kind != "audio":
        return _matched(clips, pattern)
    if kind == "features" or any(clip.audio for clip in clips):
        return list(clips)
    return [replace(clip, audio=clip.source) if kind == "audio" or _is_video(clip.source) else clip for clip in clips]


def _is_video(clip: Path) -> bool:
    return not (clip.is_dir() or clip.suffix.lower() in ARRAY_SUFFIXES)


def _check_not_sound(clips: Sequence[Utterance]) -> None:
    from htkwrap.formats.sound import SOUND_SUFFIXES

    never_video = SOUND_SUFFIXES - {".ogg"}
    if sound := next((clip.source for clip in clips if clip.source.suffix.lower() in never_video), None):
        raise HtkwrapError(f"{sound}: seems to be a sound file. Give it as corpus.audio, or in a table's column audio.")


def _matched(clips: Sequence[Utterance], pattern: Path) -> list[Utterance]:
    """Files are matched as transcripts are, or else by the name of their own file.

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


def saved_sound_files(utterances: Sequence[Utterance], outputs: Outputs, folder: Path) -> dict[Utterance, Path]:
    """A file that starts with each utterance that has sound. That of a part of a clip is written in ``folder``."""
    files, read = {}, lru_cache(1)(_samples)
    for each in utterances:
        if each.sound and each.audio and each.span_seconds:
            from scipy.io import wavfile

            step, sound = _SAVED_RATE / each.sound.frame_rate, each.sound
            part = read(each.audio)[round(sound.before * step) :][: round(len(sound.frames) * step)]
            files[each] = folder / file_name(each.speaker) / f"{file_name(each.name)}.wav"
            with outputs.writing(files[each]) as partial:
                wavfile.write(partial, _SAVED_RATE, part)
        elif each.sound and each.audio:
            files[each] = each.audio
    return files


def _samples(path: Path) -> NDArray[np.float32]:
    from htkwrap.formats.sound import read_sound_track

    if (track := read_sound_track(path, _SAVED_RATE)) is None:
        raise HtkwrapError(f"{path}: has no sound any more. Read the corpus again.")
    return track.samples
