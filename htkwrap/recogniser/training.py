"""Training as a list of stages, each of which takes what the stages before it have fitted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch, Engine
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recogniser.steps import Step, rows_by_speaker, through
from htkwrap.recogniser.units import Units
from htkwrap.recogniser.vocabulary import Vocabulary

Times = tuple[NDArray[np.float64], ...]
"""For each word of an utterance, where it starts, where any phones within it start, and where it ends."""
_NO_MODELS = ModelSet((), np.empty((0, 0), np.int32), *[np.empty(0)] * 5)


class TrainingSet:
    """Training utterances in an engine.

    inputs: their frames after the recipe's transforms.
    labels: the words of each or, with ``bounds``, the labels of its segments.
    bounds: for each utterance, (segments, 2) where its segments start and end, in frames of ``inputs``.
    times: for each utterance, those of its words in the same frames, if training starts from them.
    """

    def __init__(
        self,
        engine: Engine,
        inputs: Ragged,
        labels: Sequence[Sequence[str]],
        vocabulary: Vocabulary,
        bounds: Sequence[NDArray[np.float64]] = (),
        speakers: Sequence[str] = (),
        times: Sequence[Times] = (),
    ) -> None:
        self.engine, self.inputs, self.labels, self.vocabulary, self.bounds = engine, inputs, labels, vocabulary, bounds
        self.speakers, self.speaker_rows, self.times = speakers, rows_by_speaker(speakers), times
        self._steps: tuple[Step, ...] = ()
        self._features = inputs
        self._batch: Batch | None = None

    @cached_property
    def sentences(self) -> Ragged:
        return self.vocabulary.number(self.labels)

    def features(self, steps: tuple[Step, ...]) -> Ragged:
        """The inputs after these steps."""
        if steps != self._steps:
            self._steps, self._features, self._batch = steps, through(steps, self.inputs, self.speakers), None
        return self._features

    def batch(self, steps: tuple[Step, ...]) -> Batch:
        """The same, as the engine holds them."""
        features = self.features(steps)
        self._batch = self._batch or self.engine.load(features)
        return self._batch


@dataclass(frozen=True, eq=False)
class Trained:
    """What the stages so far have fitted. ``steps`` lead from the inputs to the frames that ``models`` take.

    log_likelihoods: (passes,) a frame, in the last re-estimation. skipped: the utterances too short for its last pass.
    examples: (units,) occurrences in that pass, or segments.
    stretched, mixtures: (units,) segments with fewer frames than states, and the Gaussians a state that they filled.
    sound: the same of a second stream.
    """

    vocabulary: Vocabulary
    units: Units = field(default_factory=lambda: Units.without_pauses((), 0))
    models: ModelSet = _NO_MODELS
    steps: tuple[Step, ...] = ()
    log_likelihoods: tuple[float, ...] = ()
    skipped: tuple[int, ...] = ()
    examples: tuple[int, ...] = ()
    stretched: tuple[int, ...] = ()
    mixtures: tuple[int, ...] = ()
    sound: "Trained | None" = None


class Stage(Protocol):
    """A frozen dataclass whose fields are all that its result depends on, so that it can key a job."""

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained: ...


def train(stages: Iterable[Stage], data: TrainingSet) -> Trained:
    trained = Trained(data.vocabulary)
    for stage in stages:
        trained = stage.fit(data, trained)
    return trained
