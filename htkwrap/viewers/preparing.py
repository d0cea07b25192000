"""Bringing a folder's plan, scoring key and stimuli up to date with a recipe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

from tqdm import tqdm

from htkwrap.corpus.records import Utterance
from htkwrap.corpus.words import read_dictionary
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import make_scorer
from htkwrap.experiment.times import list_timed
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import listed
from htkwrap.frontends.aam.front_end import landmarks_folder, tracked_points
from htkwrap.recipe.schema import Recipe
from htkwrap.runner.process import available_cores
from htkwrap.viewers.design import Name, copied_videos, make_plan, recordings_of
from htkwrap.viewers.exclusions import who_counts
from htkwrap.viewers.folder import Stimulus, ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.plan import FeatureSet, Plan, Stored, digest, widened

_TRAINING: list[tuple[FeatureSet, bool]] = [("full", False), ("full", True)]
_BRIEF_SECONDS = 0.4
"""A clip that is shorter is over before a viewer can follow it."""


class _Stamps(Stored):
    """What each stimulus file was made from."""

    files: dict[str, str]


class Preparation:
    """Making one checks the recipe against the corpus and against stored answers, and writes nothing.

    Until there is an answer or an answer sheet, everything follows the recipe. After that the plan and the
    stimuli are fixed, and only scoring may change.
    """

    def __init__(self, recipe: Recipe, folder: ViewerFolder, cache: Path) -> None:
        if recipe.viewers is None:
            raise HtkwrapError(
                "The recipe has no viewers section. Add one, such as `viewers: {tasks: [{task: closed}]}`."
            )
        self.recipe, self.settings, self.folder, self.cache = recipe, recipe.viewers, folder, cache
        tasks = {task.task for task in self.settings.tasks}
        # Viewers see pictures, and need no times but those that cut words.
        self.corpus = list_timed(
            recipe.model_copy(update={"streams": None}),
            for_study=False,
            needs_dictionary="open" in tasks,
            needs_classes=bool(tasks & {"vcv", "cvc"}),
        )
        if not self.corpus.video:
            raise HtkwrapError("Viewers need video. Set corpus.video, or give corpus.table a video column.")
        self.recordings = recordings_of(self.corpus)
        self.copies = copied_videos(self.corpus) if self.settings.training else {}
        self._design(folder.fixed_plan())
        self.landmarks = {
            speaker.name: landmarks_folder(recipe.corpus, speaker.name)
            for speaker in self.corpus.speakers
            if "shape" in self.plan.stimuli
        }
        self._tracking = Lock()

    def _design(self, fixed: Plan | None) -> None:
        self.fixed, self._notices = fixed, list[str]()
        self.left_out = {(speaker, name): why for speaker, name, why in (fixed.left_out if fixed else ())}
        if fixed and self.copies and self._plan({}).digest == fixed.digest:
            self.plan = fixed  # its answers were given before copies were looked for, or none is in the way
            if repeated := _copies_in_training(fixed, self.recordings, self.copies):
                self._notices.append(
                    "The design is fixed, but these training clips come from a copy of a test clip's video: "
                    f"{listed(repeated)}."
                )
        else:
            self.plan = self._plan(self.copies)
        if fixed and fixed.digest != self.plan.digest:
            raise HtkwrapError(
                f"{self.folder.root}: has answers or answer sheets of another design: {_difference(fixed, self.plan)}. "
                "Nothing was changed. Put the recipe back, or give the new design another --out."
            )
        self.key = self._key()

    def _plan(self, copies: Mapping[Path, Path]) -> Plan:
        return make_plan(self.settings, self.recipe.seed, self.corpus, self.left_out, copies)

    def carry_out(self, outputs: Outputs, workers: int | None = None) -> list[str]:
        """Write what is missing or stale. Returns what the user should be told."""
        folder = self.folder
        folder.root.mkdir(parents=True, exist_ok=True)
        with folder.preparing(wait=True):
            if not self.fixed and (fixed := folder.fixed_plan(wait=True)):  # a viewer has begun meanwhile
                self._design(fixed)
            notices = list(self._notices)
            while unusable := self._write_stimuli(workers, notices):
                self.left_out |= unusable
                notices += [f"Left out {speaker}/{name}: {why}." for (speaker, name), why in unusable.items()]
                try:
                    self.plan = self._plan(self.copies)
                except HtkwrapError as error:
                    raise HtkwrapError("\n".join([*notices[-10:], str(error)])) from None
                self.key = self._key()
            if self.fixed and folder.key_file.exists():
                earlier = dict(Key.load(folder.key_file))
                if changed := [name for name, value in self.key if value != earlier[name]]:
                    notices.append(f"Scoring has changed ({listed(changed)}), for the stored answers too.")
            self.key.save(folder.key_file)
            self.plan.save(folder.plan_file)
        tested = (clip for clip in self.plan.clips if clip.role == "test" and clip.task in ("closed", "open"))
        rows = [(clip.speaker, 1, clip.utterance, "test") for clip in tested]
        with outputs.writing(folder.root / "folds.csv") as partial:
            write_table(partial, ("speaker", "fold", "utterance", "role"), rows)
        return [*notices, *([] if self.fixed else _too_brief(self.plan))]

    def _key(self) -> Key:
        corpus, tasks = self.recipe.corpus, self.plan.tasks
        dictionary = {}
        if "open" in tasks:
            dictionary = read_dictionary(corpus.dictionary, keep={*corpus.vowels, *corpus.consonants})
            dictionary |= self.corpus.dictionary
        phones = [
            *tasks.get("vcv", ()),
            *tasks.get("cvc", ()),
            *(mark.name for each in self.recordings.values() for mark in each.phone_marks),
        ]
        words = (
            [*tasks["closed"], *(" ".join(each.words) for each in self.recordings.values())]
            if "closed" in tasks
            else []
        )
        scorer = make_scorer(self.recipe.scoring, dictionary, words, phones)
        return Key(
            groups=dict(scorer.groups),
            visemes=dict(scorer.visemes),
            dictionary={word: tuple(map(" ".join, variants)) for word, variants in dictionary.items()},
            **who_counts(self.settings),
        )

    def _wanted(self) -> Iterator[tuple[Name, Stimulus]]:
        for clip in self.plan.clips:
            kinds = [(features, False) for features in self.plan.stimuli] if clip.role == "test" else _TRAINING
            for features, sound in kinds:
                path = self.folder.stimulus(clip, features, sound=sound)
                span = widened(clip.span_seconds, self.plan.margin_seconds)
                yield (clip.speaker, clip.utterance), Stimulus(path, features, sound, span)

    def _write_stimuli(self, workers: int | None, notices: list[str]) -> dict[Name, str]:
        """Returns the clips that can't be shown, and why."""
        stamps_file = self.folder.root / "stimuli.json"
        stamps = _Stamps.load(stamps_file) if stamps_file.exists() else _Stamps(files={})
        meshes = {
            speaker: digest(
                self.recipe.aam.model_dump(mode="json"), [_stamp(path) for path in sorted(folder.iterdir())]
            )
            for speaker, folder in self.landmarks.items()
        }
        due: dict[tuple[str, Path], dict[Stimulus, str]] = defaultdict(dict)
        for name, stimulus in self._wanted():
            video, mesh = self.recordings[name].source, stimulus.features == "shape" and meshes[name[0]]
            stamp = digest(_stamp(video), stimulus.span_seconds, self.plan.height, mesh)
            if not (stimulus.path.exists() and (self.fixed or stamps.files.get(stimulus.path.name) == stamp)):
                due[name[0], video][stimulus] = stamp
        if not due:
            return {}
        from htkwrap.formats.video import VideoError
        from htkwrap.viewers.stimuli import write_stimuli

        reasons, mute = {}, []

        def write(source: tuple[str, Path]) -> None:
            try:
                if not write_stimuli(source[1], list(due[source]), self.plan.height, lambda: self._points(*source)):
                    mute.append(source[1].name)
            except VideoError as error:
                if self.fixed:
                    raise
                reasons[source] = error.reason
            else:
                stamps.files.update({stimulus.path.name: stamp for stimulus, stamp in due[source].items()})

        pool = ThreadPoolExecutor(workers or available_cores())
        try:
            list(tqdm(pool.map(write, due), "Stimuli", len(due), unit="video", disable=None, delay=1))
        finally:
            pool.shutdown(cancel_futures=True)
            stamps.save(stamps_file)
        if mute:
            notices.append(f"Training shows these with the answer but no sound, which they lack: {listed(mute)}.")
        found = ((name, reasons.get((name[0], recording.source))) for name, recording in self.recordings.items())
        return {name: reason for name, reason in found if reason}

    def _points(self, speaker: str, video: Path) -> Any:
        with self._tracking:  # without the lock, each thread would build the speaker's model
            return tracked_points(self.recipe.aam, self.cache, self.landmarks[speaker], video)


def _copies_in_training(plan: Plan, recordings: Mapping[Name, Utterance], copies: Mapping[Path, Path]) -> list[str]:
    """The training clips whose video is a test clip's under another name."""
    test, train = (
        [recordings[clip.speaker, clip.utterance] for clip in plan.clips if clip.role == role]
        for role in ("test", "train")
    )
    tested = defaultdict(set)
    for clip in test:
        tested[copies.get(clip.source, clip.source)].add(clip.source)
    return [clip.title for clip in train if tested[copies.get(clip.source, clip.source)] - {clip.source}]


def _too_brief(plan: Plan) -> list[str]:
    spans = (widened(clip.span_seconds, plan.margin_seconds) for clip in plan.clips if clip.role == "test")
    if brief := sum(span is not None and span[1] - span[0] < _BRIEF_SECONDS for span in spans):
        return [
            f"Test clips under {_BRIEF_SECONDS} s, which are hard to watch: {brief}. viewers.margin lengthens them."
        ]
    return []


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns


def _difference(old: Plan, new: Plan) -> str:
    """The first setting that differs, or else the first clip."""
    was, now = (
        {key: value for key, value in plan if key in Plan.model_fields and key != "clips"} for plan in (old, new)
    )
    for key in was:
        if digest(was[key]) != digest(now[key]):
            return f"{key} was {was[key]!s:.200} and would be {now[key]!s:.200}"
    clip = min(set(old.clips) ^ set(new.clips), key=lambda clip: (clip.speaker, clip.utterance))
    return f"the clips, or their words, times or roles, differ, first at {clip.speaker}/{clip.utterance}"
