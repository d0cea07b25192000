"""The stage that trains each model on its own segments, whole words or time-marked phones, as HInit and HRest do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import MIN_EXAMPLES, Engine, Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recogniser.steps import Standardisation, Stretch, through
from htkwrap.recogniser.training import Trained, TrainingSet
from htkwrap.recogniser.units import Units
from htkwrap.recogniser.vocabulary import Vocabulary

LEAST_SELF_LOOP = 0.01
"""A state that no training segment stayed in must still be able to take a slower clip."""


@dataclass(frozen=True)
class Segments:
    """A model for each label of the training segments. Features are standardised, as HInit depends on their units."""

    states: int
    mixtures: int
    variance_floor: float = 0.01
    frames_per_gaussian: int = 10
    rounds: Rounds = Rounds()  # noqa: RUF009 (it is immutable)

    def affordable(self, frames: NDArray) -> NDArray[np.int64]:
        """The Gaussians a state for models with these numbers of training frames."""
        return np.clip(frames // (self.states * self.frames_per_gaussian), 1, self.mixtures).astype(np.int64)

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        segments, vocabulary = cut(data.features(earlier.steps), data.bounds), Vocabulary.of_labels(chain(*data.labels))
        names, labels = vocabulary.words, vocabulary.number(data.labels).values
        steps = Standardisation(*_moments(segments.values)), Stretch(self.states)
        mixtures = self.affordable(np.bincount(labels, segments.lengths))
        models = self._fitted(data.engine, through(steps, segments), labels, names, mixtures)
        examples = np.bincount(labels)
        return Trained(
            vocabulary,
            Units.without_pauses(names, self.states),
            _guarded(models, examples),
            (*earlier.steps, *steps),
            examples=tuple(examples.tolist()),
            stretched=tuple(np.bincount(labels[segments.lengths < self.states], minlength=len(names)).tolist()),
            mixtures=tuple(mixtures.tolist()),
        )

    def _fitted(
        self, engine: Engine, segments: Ragged, labels: NDArray, names: Sequence[str], mixtures: NDArray
    ) -> ModelSet:
        """A model whose frames can't fill its Gaussians is trained again with one fewer, which lowers ``mixtures``."""
        unit, most = np.ones(segments.values.shape[1]), int(mixtures.max())
        shape = self.states, most, 0 * unit, unit, self.variance_floor
        models, wanted = flat_start(names, *shape), np.arange(len(names))
        while len(wanted):
            counts, rows = np.repeat(mixtures[wanted], self.states)[:, None], np.flatnonzero(np.isin(labels, wanted))
            prototypes = flat_start([names[number] for number in wanted.tolist()], *shape)
            prototypes = replace(prototypes, weights=(np.arange(most) < counts) / counts)
            chosen = segments if len(rows) == len(segments) else segments.take(rows)
            fitted, sound = engine.fit_segments(chosen, np.searchsorted(wanted, labels[rows]), prototypes, self.rounds)
            pool = models.states[wanted].ravel()
            models.transitions[wanted], models.weights[pool] = fitted.transitions, fitted.weights
            models.means[pool], models.variances[pool] = fitted.means, fitted.variances
            wanted = wanted[~sound]
            mixtures[wanted] -= 1
            if not mixtures.all():
                raise HtkwrapError(
                    f"No model could be trained for {names[int(mixtures.argmin())]}. Check its clips' features."
                )
        return models


def cut(utterances: Ragged, bounds: Sequence[NDArray[np.float64]]) -> Ragged:
    """Each segment's frames, to the nearest boundary between two; one frame at least."""
    owners = np.repeat(np.arange(len(bounds)), [*map(len, bounds)])
    (first, end), frames = np.concatenate(bounds).round().astype(np.int64).T, utterances.lengths[owners]
    first = np.minimum(first, frames - 1)
    lengths = np.clip(end, first + 1, frames) - first
    if np.array_equal(lengths, utterances.lengths):
        return utterances
    shift = utterances.offsets[owners] + first - (np.cumsum(lengths) - lengths)
    return Ragged.from_lengths(utterances.values.take(np.repeat(shift, lengths) + np.arange(lengths.sum()), 0), lengths)


def _moments(frames: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Mean and standard deviation; 1 for a constant column's. Blocks of float64 stay in the processor's cache."""
    sums, squares = np.zeros((2, frames.shape[1]))
    for start in range(0, len(frames), 512):
        block = frames[start : start + 512] - frames[0].astype(np.float64)
        sums += np.ones(len(block)) @ block
        squares += np.einsum("td,td->d", block, block)
    variance = squares / len(frames) - (sums / len(frames)) ** 2
    deviation = np.sqrt(np.where(variance > 0, variance, 1))
    return (frames[0] + sums / len(frames)).astype(np.float32), deviation.astype(np.float32)


def _guarded(models: ModelSet, examples: NDArray[np.int64]) -> ModelSet:
    """Floor the self-loops. One or two examples say too little of their spread, so those models get the average."""
    transitions, variances = models.transitions.copy(), models.variances.copy()
    row = np.arange(1, models.states.shape[1] + 1)
    transitions[:, row, row] = np.maximum(transitions[:, row, row], LEAST_SELF_LOOP)
    transitions[:, row, row + 1] = 1 - transitions[:, row, row]
    weights = models.weights * np.repeat(examples, len(row))[:, None]
    average = np.einsum("sm,smd->d", weights, variances) / weights.sum()
    variances[np.repeat(examples < MIN_EXAMPLES, len(row))] = average
    return replace(models, transitions=transitions, variances=variances)
