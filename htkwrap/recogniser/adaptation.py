"""Speaker adaptation: a normalisation of each speaker's inputs, and a linear transform of their frames (fMLLR).

Both are shrunk towards doing what they do for the average speaker, so a few seconds of speech do no harm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch, Engine
from htkwrap.hmm.edits import as_one_gaussian
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.trees import sums_by_class
from htkwrap.ragged import Ragged
from htkwrap.recogniser.alignment import frame_states
from htkwrap.recogniser.schedule import realign
from htkwrap.recogniser.steps import BySpeaker, Projection, Standardisation, Step, merged, through
from htkwrap.recogniser.training import Trained, TrainingSet

PRIOR_FRAMES = 100
"""The weight of the average speaker in a speaker's variances."""
PRIOR_FRAMES_A_DIMENSION = 6
"""The weight of the identity in a transform."""
SILENCE_WEIGHT = 0.2
"""Clips are often silent for most of their length, and it is speech that must fit."""
ROUNDS = 3
_TIE_BREAK = 0.01  # directions in which no means differ could turn freely; this holds them still


@dataclass(frozen=True)
class NormaliseSpeakers:
    """Each speaker's inputs get a mean of 0 and a variance of about 1."""

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        own = [data.inputs.take(rows).values for rows in data.speaker_rows.values()]
        variance = np.mean([(frames - frames[0]).var(axis=0, dtype=np.float64) for frames in own], axis=0)
        average = Standardisation(np.zeros(len(variance), np.float32), np.sqrt(np.where(variance > 0, variance, 1)))
        steps = tuple(normalisation(frames, average) for frames in own)
        return replace(earlier, steps=(BySpeaker(tuple(data.speaker_rows), steps, average),))


@dataclass(frozen=True)
class AdaptiveTraining:
    """Each speaker's transform and the models are estimated in turn. The transitions stay as they were."""

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        features, sentences = data.features(earlier.steps), earlier.vocabulary.number(data.labels)
        units, models, steps = earlier.units, earlier.models, earlier.steps
        transcripts = sentences  # a segment's label is its model
        if units.lexicon.silence is not None:
            transcripts = realign(data.batch(steps), models, units, sentences, units.spell(sentences, pauses=True))
        for _ in range(ROUNDS):
            states = replace(
                features, values=frame_states(data.batch(steps), features, sentences, models, units.lexicon)
            )
            target = Target.of(models, units.lexicon, states.values)
            own = (target.transform(features.take(r).values, states.take(r).values) for r in data.speaker_rows.values())
            steps = (*earlier.steps, BySpeaker(tuple(data.speaker_rows), tuple(own)))
            models = replace(data.batch(steps).reestimate(models, transcripts).models, transitions=models.transitions)
        return replace(earlier, models=models, steps=steps)


def normalisation(frames: NDArray, average: Standardisation) -> Standardisation:
    mean = frames.mean(axis=0, dtype=np.float64)
    squares = np.square(frames - mean).sum(axis=0) + PRIOR_FRAMES * np.square(average.deviation)
    return Standardisation(mean.astype(np.float32), np.sqrt(squares / (len(frames) + PRIOR_FRAMES)).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Target:
    """Models as a transform sees them: one Gaussian a state, all with the same variances, which gives a closed form.

    means: (states, dimensions), less ``centre`` and over ``deviation``. weights: (states,) of each of their frames.
    between: (dimensions, dimensions) the covariance of the means.
    """

    means: NDArray[np.float64]
    centre: NDArray[np.float64]
    deviation: NDArray[np.float64]
    weights: NDArray[np.float64]
    between: NDArray[np.float64]

    @classmethod
    def of(cls, models: ModelSet, lexicon: Lexicon, states: NDArray) -> "Target":
        """``states`` has each aligned frame's state, or -1. A state with more frames counts for more."""
        (means, variances), weights = as_one_gaussian(models), np.ones(len(models.weights))
        if lexicon.silence is not None:
            silent = models.states[lexicon.silence :]
            weights[silent[silent >= 0]] = SILENCE_WEIGHT
        shares = weights * (np.bincount(states[states >= 0], minlength=len(weights)) + 1)
        shares /= shares.sum()
        centre, deviation = shares @ means, np.sqrt(shares @ variances)
        means = (means - centre) / deviation
        return cls(means, centre, deviation, weights, means.T * shares @ means)

    def transform(self, frames: NDArray, states: NDArray) -> Projection:
        """The affine map under which ``frames`` are likeliest in their ``states``, where those are not -1.

        With the frames whitened, the likelihood parts along the singular vectors of their covariance with the means.
        Along each, log(a) - a^2 / 2 + a c is greatest at a = (c + sqrt(c^2 + 4)) / 2.
        """
        size, used = len(self.centre), states >= 0
        x, states = (frames[used] - self.centre.astype(np.float32)) / self.deviation.astype(np.float32), states[used]
        counts = np.bincount(states, minlength=len(self.weights)) * self.weights
        sums, prior = sums_by_class(x, states, len(counts)) * self.weights[:, None], PRIOR_FRAMES_A_DIMENSION * size
        total = counts.sum() + prior
        x_mean, y_mean = sums.sum(axis=0) / total, counts @ self.means / total
        x *= np.sqrt(self.weights, dtype=np.float32)[states, None]
        spread = (x.T @ x + prior * (self.between + np.eye(size))) / total - np.outer(x_mean, x_mean)
        cross = (sums.T @ self.means + prior * self.between) / total - np.outer(x_mean, y_mean)
        variances, directions = np.linalg.eigh(spread)
        whiten = directions / np.sqrt(variances) @ directions.T
        left, strengths, right = np.linalg.svd(whiten @ cross + _TIE_BREAK * np.eye(size))
        matrix = whiten @ left * ((strengths + np.sqrt(strengths**2 + 4)) / 2) @ right
        matrix = matrix / self.deviation[:, None] * self.deviation
        centre = (
            self.centre + x_mean * self.deviation - np.linalg.solve(matrix.T, self.centre + y_mean * self.deviation)
        )
        return Projection.of_one_frame(centre, matrix)


def fitted_transform(
    engine: Engine, features: Ragged, models: ModelSet, lexicon: Lexicon, words: Callable[[Batch], Ragged]
) -> Projection:
    """One speaker's transform. ``words`` gives the utterances' words: known ones, or those read from the batch.

    Between rounds each half of the utterances gets the other half's transform, so that no misreading confirms itself.
    """
    frames, halves = features, [np.arange(start, len(features), 2) for start in range(min(len(features), 2))]
    for _ in range(ROUNDS + 1):
        batch = engine.load(frames)
        states = replace(features, values=frame_states(batch, features, words(batch), models, lexicon))
        target = Target.of(models, lexicon, states.values)
        steps = [target.transform(features.take(rows).values, states.take(rows).values) for rows in halves[::-1]]
        frames = merged([(rows, step(features.take(rows))) for rows, step in zip(halves, steps, strict=True)])
    return target.transform(features.values, states.values)


def steps_of_stranger(
    steps: Sequence[Step], inputs: Ragged, transform: Callable[[Ragged], Projection]
) -> tuple[Step, ...]:
    """The steps of adaptively trained models, for a speaker whose ``inputs`` they have never seen."""
    first, *between, _ = steps
    own = (normalisation(inputs.values, first.average), *between)  # type: ignore[union-attr, arg-type]
    return (*own, transform(through(own, inputs)))
