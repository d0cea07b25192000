"""The front end of whole faces: each speaker's AAM is tracked through their clips, on every core."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from htkwrap.corpus.patterns import for_speaker
from htkwrap.corpus.records import Corpus, Features, Speaker
from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import labelled_files, read_labelled_frames
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import note_read
from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam.cache import SpeakerCache
from htkwrap.frontends.aam.clips import bridge, judge, to_features
from htkwrap.frontends.aam.kernels import Floats
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.aam.summary import Outcome, tracking_digest, write_tracking_summary
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recipe.aam import AamSettings, auto_values
from htkwrap.recipe.corpus import CorpusSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.process import available_cores


class AamFrontEnd:
    """It keeps each speaker's AAM and every clip's outcome, for the summary."""

    def __init__(self, corpus: Corpus, recipe: Recipe, cache: Path, workers: int | None = None) -> None:
        self.settings, self.cache, self.workers = recipe.chosen(auto_values(recipe.aam)).aam, cache, workers
        self.landmarks = {speaker.name: landmarks_folder(recipe.corpus, speaker.name) for speaker in corpus.speakers}
        self.aams: dict[str, Aam] = {}
        self.outcomes: list[Outcome] = []
        for folder in self.landmarks.values():
            note_read(*chain(*labelled_files(folder)))

    def check(self) -> None:
        """Read the labelled frames, which is all that can be checked short of tracking."""
        for folder in set(self.landmarks.values()):
            read_labelled_frames(labelled_files(folder))

    def write_summary(self, outputs: Outputs) -> None:
        if self.outcomes:
            write_tracking_summary(outputs, self.aams, self.outcomes)

    def notes(self) -> list[str]:
        return [tracking_digest(self.outcomes)] if self.outcomes else []

    def read(self, speakers: Sequence[Speaker]) -> Iterator[Mapping[Path, Features | str]]:
        return (self._track(speaker.name, speaker.sources) for speaker in speakers)

    def for_new_clips(self, reader: ClipReader, speaker: str) -> ClipReader:
        return replace(reader, aam=self.aams[speaker], tracking=self.settings)

    def _track(self, speaker: str, clips: Sequence[Path]) -> Mapping[Path, Features | str]:
        """Each clip's features, all at one frame rate, or the reason why it is unusable."""
        store = SpeakerCache(self.settings, self.cache, self.landmarks[speaker])

        def examine(clip: Path) -> tuple[Outcome, Floats | None]:
            try:
                track, frames = store.measured(clip)
            except VideoError as error:
                return Outcome(speaker, clip, error.reason), None
            verdict = judge(track, self.settings)
            return Outcome(speaker, clip, verdict.reason, track, verdict), frames

        with threadpool_limits(1), ThreadPoolExecutor(self.workers or available_cores()) as pool:
            examined = pool.map(examine, clips)
            try:
                results = list(tqdm(examined, f"Tracking {speaker}", len(clips), unit="clip", disable=None, delay=1))
            finally:
                pool.shutdown(cancel_futures=True)
        self.aams[speaker] = store.aam
        self.outcomes += [outcome for outcome, _ in results]
        rates = Counter(outcome.track.frame_rate for outcome, _ in results if outcome.track and not outcome.reason)
        rate = self.settings.frame_rate or max(rates, key=lambda rate: (rates[rate], rate), default=0.0)
        return {
            outcome.clip: to_features(store.aam, outcome.track, frames, outcome.verdict, rate)
            if outcome.track and outcome.verdict and frames is not None and not outcome.reason
            else outcome.reason
            for outcome, frames in results
        }


def landmarks_folder(settings: CorpusSettings, speaker: str) -> Path:
    """A speaker's folder of labelled frames, which must exist."""
    folder = settings.landmarks and for_speaker(settings.landmarks, speaker)
    if folder is None or not folder.is_dir():
        found = f"{folder} is not a folder" if folder else "corpus.landmarks is not set"
        raise HtkwrapError(
            f"Speaker {speaker}: video needs labelled frames, but {found}. Point corpus.landmarks at "
            "images with .pts or .ljson files beside them; `htkwrap landmarks` can make some."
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
