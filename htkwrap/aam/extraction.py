"""Features for a speaker's clips, on every core."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from htkwrap.aam.cache import SpeakerCache
from htkwrap.aam.clips import Track, Verdict, bridge, judge, to_features
from htkwrap.aam.kernels import Floats
from htkwrap.aam.model import Aam
from htkwrap.corpus.records import Features
from htkwrap.formats.video import VideoError
from htkwrap.recipe.aam import AamSettings
from htkwrap.runner.process import available_cores


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a clip fared. ``track`` and ``verdict`` are None if it couldn't be read. ``reason`` is empty if usable."""

    speaker: str
    clip: Path
    reason: str
    track: Track | None = None
    verdict: Verdict | None = None


@dataclass
class Tracker:
    """The ``track`` argument of ``load_corpus``. It keeps each speaker's AAM and every outcome, for the summary."""

    settings: AamSettings
    cache: Path
    workers: int | None = None
    aams: dict[str, Aam] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)

    def __call__(self, speaker: str, landmarks: Path, clips: Sequence[Path]) -> Mapping[Path, Features | str]:
        """Each clip's features, all at one frame rate, or the reason why it is unusable."""
        store = SpeakerCache(self.settings, self.cache, landmarks)

        def examine(clip: Path) -> tuple[Outcome, Floats | None]:
            try:
                track, frames = store.measured(clip)
            except VideoError as error:
                return Outcome(speaker, clip, error.reason), None
            verdict = judge(track, self.settings)
            return Outcome(speaker, clip, verdict.reason, track, verdict), frames

        clips = list(dict.fromkeys(clips))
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


def speaker_aam(settings: AamSettings, cache: Path, landmarks: Path) -> Aam:
    """The AAM of a folder of labelled frames."""
    return SpeakerCache(settings, cache, landmarks).aam


def tracked_points(settings: AamSettings, cache: Path, landmarks: Path, clip: Path) -> tuple[Floats, float]:
    """(frames, points, 2) x and y with gaps bridged, and their constant rate: frame i is at i / rate seconds.

    Raises VideoError if the clip is unusable.
    """
    track, _ = SpeakerCache(settings, cache, landmarks).measured(clip)
    verdict = judge(track, settings)
    if verdict.reason:
        raise VideoError(clip, verdict.reason)
    return bridge(track, verdict.good, track.points, track.frame_rate), track.frame_rate
