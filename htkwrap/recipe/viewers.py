"""The ``viewers`` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from htkwrap.recipe.base import Section

Task = Literal["closed", "open", "vcv", "cvc"]
FeatureSet = Literal["shape", "full"]


class TaskSettings(Section):
    task: Task
    """`closed`: choose the word. `open`: type it. `vcv` and `cvc`: choose a nonsense word's centre phoneme."""
    where: dict[str, str] = Field(default_factory=dict)
    """Use only the clips with these values in columns of `corpus.table`, as in `{kind: vcv}`."""
    choices: tuple[str, ...] = ()
    """The words or phonemes on offer, in order; clips of any other are not used. Unset: all in the clips."""
    labels: dict[str, str] = Field(default_factory=dict)
    """What viewers see in place of a choice, as in `{iy: ee as in see}`."""
    draw: int | None = Field(None, ge=1)
    """Test on this many clips, drawn by the seed."""
    each: int | None = Field(None, ge=1)
    """Test on this many clips of each speaker saying each word (or centre phoneme), drawn by the seed."""
    test: dict[str, str] = Field(default_factory=dict)
    """Test on the clips with these values in columns of `corpus.table`, as in `{role: test}`.
    Without `draw`, `each` or `test`, every clip is a test clip."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.draw, self.each, self.test))) > 1:
            raise ValueError("give only one of draw, each and test")
        if self.task == "open" and (self.choices or self.labels):
            raise ValueError("an open task has no choices or labels; use task: closed")
        return self


class TrainingSettings(Section):
    sessions: int = Field(4, ge=1, le=100)
    """Training sessions. Each goes through the training clips in a new order."""
    clips: int | None = Field(None, ge=1)
    """Clips a session, taken in turn from the training clips. By default, all of them."""


class ViewerSettings(Section):
    """Tests for human lip-readers."""

    tasks: tuple[TaskSettings, ...] = Field(min_length=1)
    """The parts of the test, in the order in which they are given."""
    stimuli: tuple[FeatureSet, ...] = Field(("full",), min_length=1)
    """How test clips are shown: `full` (the video), `shape` (point-lights from the tracked mesh) or both."""
    repetitions: int = Field(1, ge=1, le=100)
    """Times that each test clip comes up in a test."""
    plays: int = Field(1, ge=1, le=100)
    """Times that a viewer may play a test clip before answering."""
    margin: float = Field(0.0, ge=0, le=10)
    """Seconds of video that viewers see before and after a clip that is part of a longer one. The machine gets none."""
    training: TrainingSettings | None = None
    """Train viewers on the clips that are not test clips, with the same test before and after."""
    height: int = Field(720, ge=64, le=2160)
    """Greatest height of a stimulus in pixels. Taller video is scaled down."""
    exclude: tuple[str, ...] = ()
    """Participants to leave out of the report. Their answers stay stored."""
    count_incomplete: bool = False
    """Count every answer in the report, also of those who didn't complete a phase or the training before it."""

    @model_validator(mode="after")
    def _once_each(self) -> Self:
        for key, values in ("tasks", [task.task for task in self.tasks]), ("stimuli", self.stimuli):
            if len(set(values)) < len(values):
                raise ValueError(f"{key} may have each kind only once, but has {', '.join(values)}")
        return self
