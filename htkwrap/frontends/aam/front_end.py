"""The front end of whole faces: each speaker's AAM is tracked through their clips, on every core."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from htkwrap.corpus.patterns import SPEAKER, for_speaker
from htkwrap.corpus.records import Corpus, Features, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import ASSUMED_RATE, files_of
from htkwrap.formats.landmarks import labelled_files, read_labelled_frames, read_points
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import listed, note_read
from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam import landmarker
from htkwrap.frontends.aam.arrays import Floats
from htkwrap.frontends.aam.cache import SpeakerCache
from htkwrap.frontends.aam.clips import bridge, judge, retimed, to_features
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.aam.own_labels import label_once, own_folder
from htkwrap.frontends.aam.space import settings_for, settings_like
from htkwrap.frontends.aam.summary import Outcome, tracking_digest, write_tracking_summary
from htkwrap.frontends.batches import commonest_rate, each_clip
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.corpus import CorpusSettings
from htkwrap.recipe.schema import Recipe

_Tracked = tuple[Outcome, Floats | None]


class AamFrontEnd:
    """It keeps each speaker's AAM and every clip's outcome, for the summary.

    With ``like``, a saved recogniser's reader, the clips are measured as that recogniser's were.
    """

    def __init__(
        self, corpus: Corpus, recipe: Recipe, cache: Path, workers: int | None = None, like: ClipReader | None = None
    ) -> None:
        self.cache, self.workers, self._folder_rate = cache, workers, recipe.corpus.frame_rate
        names = [speaker.name for speaker in corpus.speakers]
        self._unlabelled = [name for name in names if _is_unlabelled(recipe.corpus, name)]
        given = {name: landmarks_folder(recipe.corpus, name) for name in names if name not in self._unlabelled}
        self.landmarks = given | {name: own_folder(cache, name) for name in self._unlabelled}
        self._given = {folder: labelled_files(folder) for folder in given.values()}
        self._pooled = recipe.pooled and len(names) > 1
        if like:
            trained = settings_like(like.tracking or AamSettings(), recipe)
            self.settings = trained.model_copy(update={"frame_rate": like.frame_rate})
        else:
            layouts = {len(read_points(files[0][0])) for files in self._given.values()}
            folders = {folder.resolve() for folder in self.landmarks.values()}
            self.settings = settings_for(recipe, layouts, self._pooled and len(folders) > 1)
        self.aams: dict[str, Aam] = {}
        self.outcomes: list[Outcome] = []
        note_read(*chain(*chain(*self._given.values())))
        note_read(*(file for speaker in corpus.speakers for clip in speaker.sources for file in files_of(clip)))

    def check(self) -> None:
        """Read the labelled frames, which is all that can be checked short of tracking. Nothing is labelled yet."""
        for files in self._given.values():
            read_labelled_frames(files)
        if not all(self.landmarks[name].is_dir() for name in self._unlabelled):
            landmarker.check_installed()

    def write_summary(self, outputs: Outputs) -> None:
        if self.outcomes:
            write_tracking_summary(outputs, self.aams, self.outcomes)

    def notes(self) -> list[str]:
        if not self.outcomes:
            return []
        notes = [tracking_digest(self.outcomes)]
        if not self._folder_rate and any(outcome.clip.is_dir() for outcome in self.outcomes):
            notes.append(f"Folders of frames carry no rate: {ASSUMED_RATE:g} a second is assumed (corpus.frame_rate).")
        if labelled := [name for name in self._unlabelled if name in self.aams]:
            notes.append(
                f"No labelled frames were given for {listed(labelled)}, so model-labelled ones are used. They are in "
                f"{self.landmarks[labelled[0]].parent}: look at each overview.png, correct or delete any .pts file "
                "that is wrong, and run again."
            )
        return notes

    def read(self, speakers: Sequence[Speaker]) -> Iterator[Mapping[Path, Features | str]]:
        """Each speaker's features have one frame rate, which pooled speakers share."""
        for group in [speakers] if self._pooled else [[speaker] for speaker in speakers]:
            tracked = [self._track(speaker.name, speaker.sources) for speaker in group]
            rates = (each.track.frame_rate for each, _ in chain(*tracked) if each.track and not each.reason)
            rate = self.settings.frame_rate or commonest_rate(rates)
            for own in tracked:
                yield {outcome.clip: self._features(outcome, frames, rate) for outcome, frames in own}

    def for_new_clips(self, reader: ClipReader, speaker: str) -> ClipReader:
        """A name that is no speaker's, such as that of pooled speakers, gets every AAM."""
        distinct = {self.landmarks[name].resolve(): aam for name, aam in self.aams.items()}
        first, *others = [self.aams[speaker]] if speaker in self.aams else distinct.values()
        return replace(reader, aam=first, other_aams=tuple(others), tracking=self.settings)

    def _track(self, speaker: str, clips: Sequence[Path]) -> list[_Tracked]:
        settings = self.settings
        if speaker in self._unlabelled:
            label_once(self.landmarks[speaker], speaker, clips)
            if self._given:  # any lip points are those of the other speakers' layout
                settings = settings.model_copy(update={"lip_points": ()})
        store = SpeakerCache(settings, self.cache, self.landmarks[speaker])

        def examine(clip: Path) -> _Tracked:
            try:
                track, frames = store.measured(clip)
            except VideoError as error:
                return Outcome(speaker, clip, error.reason), None
            verdict = judge(track := retimed(track, clip, self._folder_rate), self.settings)
            return Outcome(speaker, clip, verdict.reason, track, verdict), frames

        tracked = each_clip(examine, clips, f"Tracking {speaker}", self.workers)
        self.aams[speaker] = store.aam
        self.outcomes += [outcome for outcome, _ in tracked]
        return tracked

    def _features(self, outcome: Outcome, frames: Floats | None, rate: float) -> Features | str:
        if outcome.track and outcome.verdict and frames is not None and not outcome.reason:
            return to_features(self.aams[outcome.speaker], outcome.track, frames, outcome.verdict, rate)
        return outcome.reason


def _is_unlabelled(settings: CorpusSettings, speaker: str) -> bool:
    """Whether the run must label this speaker's frames, because the recipe gives none, or only other speakers'.

    A pattern that fits no speaker at all is more likely a mistake, so it is left to be refused.
    """
    if not (pattern := settings.landmarks):
        return True
    if SPEAKER not in str(pattern) or for_speaker(pattern, speaker).exists():
        return False
    anybody = glob.escape(str(pattern)).replace(SPEAKER, "*")
    return any(Path(found).is_dir() for found in glob.iglob(anybody))  # noqa: PTH207


def landmarks_folder(settings: CorpusSettings, speaker: str) -> Path:
    """A speaker's folder of labelled frames, which must exist."""
    folder = settings.landmarks and for_speaker(settings.landmarks, speaker)
    if folder is None or not folder.is_dir():
        found = f"{folder} is not a folder" if folder else "corpus.landmarks is not set"
        other = " Or remove that key, and a run labels frames itself." * bool(folder)
        raise HtkwrapError(
            f"Speaker {speaker}: video needs labelled frames, but {found}. Point corpus.landmarks at "
            f"images with .pts or .ljson files beside them; `htkwrap landmarks` can make some.{other}"
        )
    return folder


def tracked_points(settings: AamSettings, cache: Path, landmarks: Path, clip: Path) -> tuple[Floats, float]:
    """(frames, points, 2) x and y with gaps bridged, and their constant rate: frame i is at i / rate seconds.

    Raises VideoError if the clip is unusable.
    """
    track, _ = SpeakerCache(settings, cache, landmarks).measured(clip)
    verdict = judge(track, settings)
    if verdict.reason:
        raise VideoError(clip, verdict.reason)
    return bridge(track, verdict.good, track.points, track.frame_rate), track.frame_rate
