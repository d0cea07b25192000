"""The front end of sound. Every speaker's features lie in one space, at one rate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from htkwrap.corpus.records import Corpus, Features, Sound, Speaker, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import VideoError
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.sound import picture_seconds
from htkwrap.formats.text import note_read
from htkwrap.formats.video import VIDEO_SUFFIXES
from htkwrap.frontends.audio.clips import Heard, hear
from htkwrap.frontends.batches import each_clip, spread, unusable_lines
from htkwrap.frontends.cache import Cache, clip_digest, code_digest
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recipe.audio import AudioSettings
from htkwrap.runner.keys import digest

_SOURCES = ("frontends/audio/clips", "frontends/audio/mfcc", "formats/containers", "formats/sound")


class AudioFrontEnd:
    """Clips are looked up by their ``source``, which is the file of their pictures if they have any.

    Nothing is read for a corpus that has its sound already.
    """

    def __init__(self, corpus: Corpus, settings: AudioSettings, cache: Path, workers: int | None = None) -> None:
        self._settings, self._cache, self._workers = settings, Cache(cache), workers
        self._code = digest(code_digest(*_SOURCES), version("kaldi-native-fbank"))
        self._clips: dict[Path, Utterance] = {}
        for utterance in corpus.utterances:
            if (first := self._clips.setdefault(utterance.source, utterance)).audio != utterance.audio:
                raise HtkwrapError(
                    f"{first.title} and {utterance.title} are parts of {first.source}, but have different sound "
                    "files. Give both the sound of that whole clip."
                )
        self._notes: list[str] = []
        self._known = {utterance.source: utterance.sound for utterance in corpus.utterances if utterance.sound}
        note_read(*(clip.audio for clip in self._clips.values() if clip.audio and clip.audio.is_file()))

    def check(self) -> None:
        """Read clips until one has sound, so that a corpus with none is refused at once."""
        if self._known:
            return
        if not (files := [clip.audio for clip in self._clips.values() if clip.audio]):
            raise HtkwrapError("The corpus has no sound. Set corpus.audio, or give corpus.table a column audio.")
        faults = []
        for file in spread(files):
            try:
                hear(file)
                return
            except VideoError as error:
                faults.append(error)
        raise HtkwrapError(
            f"None of the {len(faults)} clips that were tried has usable sound. {faults[0]} "
            "Point corpus.audio at the sound files."
        )

    def write_summary(self, outputs: Outputs) -> None:
        pass

    def notes(self) -> list[str]:
        return self._notes

    def read(self, speakers: Sequence[Speaker]) -> Iterator[Mapping[Path, Features | str]]:
        found = self.sounds(dict.fromkeys(clip for speaker in speakers for clip in speaker.sources))
        return ({clip: found[clip] for clip in speaker.sources} for speaker in speakers)

    def for_new_clips(self, reader: ClipReader, speaker: str) -> ClipReader:
        return replace(reader, hears=True, max_mismatch_seconds=self._settings.max_mismatch_seconds)

    def sounds(self, lengths: Mapping[Path, float | None]) -> dict[Path, Sound | str]:
        """Each clip's sound, or why it is unusable. ``lengths`` are the seconds of its pictures, if they are known."""
        heard = each_clip(lambda clip: self._sound(clip, lengths[clip]), list(lengths), "Reading sound", self._workers)
        found = dict(zip(lengths, heard, strict=True))
        reasons = {clip: each for clip, each in found.items() if isinstance(each, str)}
        self._notes = [f"Read the sound of {len(found) - len(reasons):,} of {len(found):,} clips."]
        self._notes += unusable_lines(reasons)
        return found

    def _sound(self, clip: Path, seconds: float | None) -> Sound | str:
        if self._known:
            return self._known.get(clip, "has no usable sound")
        if (file := self._clips[clip].audio) is None:
            return "has no sound file"
        if seconds is None and file != clip and clip.suffix.lower() in VIDEO_SUFFIXES:
            with suppress(VideoError):  # only the sound is wanted, so damaged pictures don't matter
                seconds = picture_seconds(clip)
        noisy, other = self._settings.snr_db is not None, f"its sound file {file} " * (file != clip)
        try:
            key = digest(self._code, clip_digest(file), seconds, noisy)
            heard = self._cache.kept(Heard, key, lambda: hear(file, seconds, noisy))
        except VideoError as error:
            return other + error.reason
        return heard.mismatch(self._settings.max_mismatch_seconds) or heard.sound
