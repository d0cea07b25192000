"""The plan of a viewer experiment: its clips, and the order in which each participant meets them."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer

from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import read_text, write_text
from htkwrap.recipe.viewers import FeatureSet, Task

MAX_NAME = 64
T = TypeVar("T")
_LEFT_OUT_IF_UNSET = ("margin_seconds", "count_incomplete")
"""Fields that the first release lacks. Writing them only when they are set keeps the digests of its plans."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Stored(Record):
    """A record that is kept as a versioned JSON file."""

    format: Literal[1] = 1

    @model_serializer(mode="wrap")
    def _without_unset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value or name not in _LEFT_OUT_IF_UNSET}

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, path: Path) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise HtkwrapError(
                f"{path}: is damaged, or from a later htkwrap ({place} {first['msg']}). Restore it, or upgrade."
            ) from None


class Clip(Record):
    """``target`` is the right answer: the words, or the centre phoneme. ``phones`` are known in an open task."""

    speaker: str
    utterance: str
    task: Task
    role: Literal["test", "train"]
    words: tuple[str, ...]
    target: str
    phones: tuple[str, ...] = ()
    span_seconds: tuple[float, float] | None = None


class Trial(NamedTuple):
    """``clip`` indexes the plan's clips. ``part`` counts from 1: the task of a test, or the session of training."""

    clip: int
    features: FeatureSet
    part: int


class Plan(Stored):
    """Everything that gives a stored answer its meaning. ``tasks`` maps each to its choices, and those to labels."""

    seed: int
    tasks: dict[Task, dict[str, str]]
    clips: tuple[Clip, ...]
    stimuli: tuple[FeatureSet, ...]
    repetitions: int
    plays: int
    height: int
    sessions: int = 0
    session_clips: int = 0
    left_out: tuple[tuple[str, str, str], ...] = ()
    """Speaker, utterance and reason."""
    margin_seconds: float = 0.0

    @cached_property
    def digest(self) -> str:
        return digest(self.model_dump(mode="json"))

    @property
    def phases(self) -> tuple[str, ...]:
        return ("pre", "training", "post") if self.sessions else ("test",)

    def numbers(self, role: str) -> list[int]:
        return [number for number, clip in enumerate(self.clips) if clip.role == role]

    def length(self, phase: str) -> int:
        if phase == "training":
            return self.sessions * self.session_clips
        return len(self.numbers("test")) * len(self.stimuli) * self.repetitions

    def check_phase(self, phase: str) -> None:
        if phase not in self.phases:
            raise HtkwrapError(f"This experiment has no phase '{phase}'. It has: {', '.join(self.phases)}.")

    def order(self, who: str, phase: str) -> list[Trial]:
        """The trials of a participant or group. A test gives its tasks in turn, each shuffled as a whole."""
        if phase == "training":
            return self._training_order(who)
        trials = []
        for part, task in enumerate(self.tasks, start=1):
            clips = [number for number in self.numbers("test") if self.clips[number].task == task]
            shown = [
                (clip, features, turn)
                for clip in clips
                for features in self.stimuli
                for turn in range(self.repetitions)
            ]
            trials += [Trial(clip, features, part) for clip, features, _ in shuffled(shown, self.seed, who, phase)]
        return trials

    def _training_order(self, who: str) -> list[Trial]:
        clips = shuffled(self.numbers("train"), self.seed, who, "training")
        trials = []
        for session in range(self.sessions):
            due = [clips[(session * self.session_clips + step) % len(clips)] for step in range(self.session_clips)]
            trials += [Trial(clip, "full", session + 1) for clip in shuffled(due, self.seed, who, session)]
        return trials


def widened(span_seconds: tuple[float, float] | None, margin_seconds: float) -> tuple[float, float] | None:
    """The part of a video that viewers see of a clip. None is the whole video."""
    if span_seconds is None or not margin_seconds:
        return span_seconds
    return max(span_seconds[0] - margin_seconds, 0.0), span_seconds[1] + margin_seconds


def shuffled(items: Iterable[T], *seeds: object) -> list[T]:
    """Distinct items in an order that depends on the seeds alone, and not on any library's version."""
    return sorted(items, key=lambda item: digest(seeds, item))


def digest(*values: object) -> str:
    """Stored answers depend on this, through the order of trials, so unlike a job's key it may never change."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def participant_name(typed: str, place: str = "Participant") -> str:
    """The one spelling of a participant's code: ``p01 `` is ``P01``. Capitals keep it apart from ``machine``."""
    name = " ".join(unicodedata.normalize("NFC", typed).upper().replace("_", " ").split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise HtkwrapError(f"{place}: a code needs 1 to {MAX_NAME} printable characters; found {typed!r:.80}.")
    return name
