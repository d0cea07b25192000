"""The front end of pictures of the mouth. Every speaker's features lie in one space, at one rate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from htkwrap.corpus.records import Corpus, Features, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import ASSUMED_RATE, VideoError, files_of
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.picture_arrays import ARRAY_SUFFIXES, frames_seem_last, read_pictures
from htkwrap.formats.text import note_read
from htkwrap.frontends.batches import commonest_rate, each_clip, spread, unusable_lines
from htkwrap.frontends.cache import Cache, clip_digest, code_digest
from htkwrap.frontends.crops.clips import CropReader, Measured
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.keys import digest

_SOURCES = (
    *(f"frontends/crops/{name}" for name in ("clips", "features")),
    *(f"formats/{name}" for name in ("containers", "frame_folders", "picture_arrays", "video")),
)


class CropFrontEnd:
    """With ``like``, a saved recogniser's reader, the clips are measured as that recogniser's were."""

    def __init__(
        self, corpus: Corpus, recipe: Recipe, cache: Path, workers: int | None = None, like: ClipReader | None = None
    ) -> None:
        self._clips = list(dict.fromkeys(utterance.source for utterance in corpus.utterances))
        self._cache, self._workers, self._given_rate = Cache(cache), workers, recipe.corpus.frame_rate
        self._notes: list[str] = []
        suffixes = sorted({clip.suffix.lower() for clip in self._clips}.intersection(ARRAY_SUFFIXES))
        self._layouts = {s: _frames_last([c for c in self._clips if c.suffix.lower() == s]) for s in suffixes}
        first, last = (tuple(s for s in suffixes if self._layouts[s] is answer) for answer in (False, True))
        settings = like.crops.settings if like and like.crops else recipe.crops
        self._reader = CropReader(settings.model_copy(update={"frame_axis": recipe.crops.frame_axis}), first, last)
        self._rate = like.frame_rate if like else None
        note_read(*(file for clip in self._clips for file in files_of(clip)))

    def check(self) -> None:
        """Read clips until one is usable, so that files of the wrong kind are refused at once."""
        faults = []
        for clip in spread(self._clips):
            try:
                self._reader.measured(clip)
                return
            except VideoError as error:
                faults.append(error)
        raise HtkwrapError(f"None of the {len(faults)} clips of crops that were tried is usable. {faults[0]}")

    def write_summary(self, outputs: Outputs) -> None:
        pass

    def notes(self) -> list[str]:
        return self._notes

    def read(self, speakers: Sequence[Speaker]) -> Iterator[Mapping[Path, Features | str]]:
        clips = list(dict.fromkeys(clip for speaker in speakers for clip in speaker.sources))
        found = dict(zip(clips, each_clip(self._measured, clips, "Reading crops", self._workers), strict=True))
        usable, untimed = [each for each in found.values() if isinstance(each, Measured)], self._untimed_rate
        rate = self._rate or commonest_rate(each.own_rate(untimed) for each in usable)
        self._notes = self._digest(found)
        for speaker in speakers:
            own = {clip: found[clip] for clip in speaker.sources}
            yield {c: m if isinstance(m, str) else self._reader.features(m, rate, untimed) for c, m in own.items()}

    def for_new_clips(self, reader: ClipReader, speaker: str) -> ClipReader:
        return replace(reader, crops=self._reader)

    @property
    def _untimed_rate(self) -> float:
        return self._given_rate or ASSUMED_RATE

    def _measured(self, clip: Path) -> Measured | str:
        """An array is measured about as fast as it could be hashed, so only videos and folders are cached."""
        try:
            if clip.suffix.lower() in ARRAY_SUFFIXES:
                found = self._reader.measured(clip)
            else:
                key = digest(code_digest(*_SOURCES), self._reader.settings.model_dump_json(), clip_digest(clip))
                found = self._cache.kept(Measured, key, lambda: self._reader.measured(clip))
        except VideoError as error:
            return error.reason
        return "shows the same picture in every frame" if np.ptp(found.frames, axis=0).max() < 1e-6 else found

    def _digest(self, found: Mapping[Path, Measured | str]) -> list[str]:
        usable = [each for each in found.values() if isinstance(each, Measured)]
        lines = [f"Read {len(usable):,} of {len(found):,} clips of crops."]
        if not self._given_rate and not all(each.timed for each in usable):
            lines.append(f"Arrays and folders carry no rate: {ASSUMED_RATE:g} a second is assumed (corpus.frame_rate).")
        lines += [
            f"The {suffix} arrays are read with their frames on the {'last' if last else 'first'} axis "
            "(crops.frame_axis)."
            for suffix, last in self._layouts.items()
            if last is not None and not self._reader.settings.frame_axis
        ]
        return lines + unusable_lines({clip: each for clip, each in found.items() if isinstance(each, str)})


def _frames_last(clips: Sequence[Path]) -> bool | None:
    """Whether these arrays have their frames last, or None if their layout leaves no doubt.

    The axis of frames is the one whose length varies from clip to clip. If that is not clear, the pictures decide.
    """
    shapes, votes = [], 0
    for clip in spread(clips):
        with suppress(VideoError):
            if isinstance(pictures := read_pictures(clip), np.ndarray) and pictures.ndim == 3:
                shapes.append(pictures.shape)
                votes += {True: 1, False: -1, None: 0}[frames_seem_last(pictures)]
    if not shapes:
        return None
    first, middle, last = (len(set(lengths)) > 1 for lengths in zip(*shapes, strict=True))
    if first != last and not middle:
        return last
    return votes > 0 if votes else clips[0].suffix.lower() == ".mat"
