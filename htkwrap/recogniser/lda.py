"""The stages that project the frames: onto principal components, or by LDA of the states that they belong to."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.trees import moments_by_class, sums_by_class
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import LdaSettings
from htkwrap.recogniser.alignment import frame_states
from htkwrap.recogniser.projection import fit_projection, principal_components, semi_tied
from htkwrap.recogniser.segments import cut
from htkwrap.recogniser.steps import Columns
from htkwrap.recogniser.training import Trained, TrainingSet
from htkwrap.recogniser.units import Units
from htkwrap.recogniser.vocabulary import Vocabulary

_PRIOR_FRAMES = 10  # of the average variance, in each Gaussian's own
_LEAST_VARIANCE = 1e-6
_BLOCK = 512  # frames whose scores stay in the processor's cache


@dataclass(frozen=True)
class Reduce:
    """Frames of more columns than this become their principal components."""

    components: int

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        features = data.features(earlier.steps)
        if features.values.shape[1] <= self.components:
            return earlier
        return replace(earlier, steps=(*earlier.steps, principal_components(features, self.components)))


@dataclass(frozen=True)
class FirstColumns:
    """The later stages see only these columns, until an LDA takes their place."""

    columns: Columns

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        return replace(earlier, steps=(*earlier.steps, self.columns))


@dataclass(frozen=True)
class Lda:
    """A projection in place of ``FirstColumns`` or an earlier one. Its stacked frames are ``spacing`` frames apart."""

    settings: LdaSettings
    spacing: int

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        models, units, before = earlier.models, earlier.units, earlier.steps[:-1]
        batch = data.batch(earlier.steps)
        states, components = frame_gaussians(batch, data.features(earlier.steps), data.sentences, models, units)
        speech = np.where(np.isin(states, models.states[units.silence]), -1, states)
        if speech.max() < 0:
            raise HtkwrapError("No training utterance could be aligned for the LDA. Raise features.upsample.")
        inputs = data.features(before)
        projection = fit_projection(inputs, speech, self.spacing, self.settings)
        if self.settings.mllt:
            turn = semi_tied(projection(inputs).values, speech)
            projection = replace(projection, matrices=projection.matrices @ turn)
        steps = (*before, projection)
        models = refitted(models, units, data.features(steps).values, states, components, self.settings.variance_floor)
        return replace(earlier, models=models, steps=steps)


@dataclass(frozen=True)
class SegmentLda:
    """The same before any model is trained. Each segment's frames are shared evenly among its ``states``."""

    settings: LdaSettings
    spacing: int
    states: int

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        features, vocabulary = data.features(earlier.steps), Vocabulary.of_labels(chain(*data.labels))
        places = cut(replace(features, values=np.arange(len(features.values))), data.bounds)
        first, length, label = (
            np.repeat(each, places.lengths)
            for each in (places.offsets[:-1], places.lengths, vocabulary.number(data.labels).values)
        )
        classes = np.full(len(features.values), -1)
        classes[places.values] = label * self.states + (np.arange(len(first)) - first) * self.states // length
        return replace(earlier, steps=(*earlier.steps, fit_projection(features, classes, self.spacing, self.settings)))


def frame_gaussians(
    batch: Batch, features: Ragged, sentences: Ragged, models: ModelSet, units: Units
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """(frames,) pool states, -1 where there is no path, and components. Speech states have one Gaussian each.

    A silent frame goes to the likeliest Gaussian of any of silence's states.
    """
    states = frame_states(batch, features, sentences, models, units.lexicon)
    silence = models.states[units.silence, : units.sizes[-1]]
    components, silent = np.zeros_like(states), np.flatnonzero(np.isin(states, silence))
    place, component = np.nonzero(models.weights[silence])
    for rows in np.array_split(silent, len(silent) // _BLOCK + 1):
        best = models.gaussian_scores(features.values[rows], silence[place], component).argmax(axis=1)
        states[rows], components[rows] = silence[place[best]], component[best]
    return states, components


def refitted(
    models: ModelSet, units: Units, frames: NDArray, states: NDArray, components: NDArray, floor: float
) -> ModelSet:
    """The models with each Gaussian fitted to its ``frames``. ``floor`` is a fraction of the variance within states.

    Each mean also counts one extra frame: the average of the same state in all models of its phoneme. So a word
    with no training frames gets that average.
    """
    if states.min() < 0:
        frames, components, states = (each[states >= 0] for each in (frames, components, states))
    (pool, most), (model, place) = models.weights.shape, np.nonzero(models.states[:-1] >= 0)
    gaussians, kin = states * most + components, np.zeros(pool, np.int64)
    kin[models.states[model, place]] = np.append(units.phonemes + 1, 0)[model] * models.states.shape[1] + place

    sizes, sums, squares = np.split(moments_by_class(frames, gaussians, pool * most), [1, 1 + frames.shape[1]], axis=1)
    kin, speech = np.repeat(kin, most), ~np.isin(np.arange(pool * most) // most, models.states[units.silence])
    kin_sizes, kin_sums = (sums_by_class(each, kin, kin.max() + 1)[kin] for each in (sizes, sums))
    means = (sums + (kin_sums + sums.sum(axis=0) / len(frames)) / (kin_sizes + 1)) / (sizes + 1)
    squares = squares - means * (2 * sums - sizes * means)
    within = np.maximum(squares[speech].sum(axis=0) / sizes[speech].sum(), _LEAST_VARIANCE)
    variances = np.maximum((squares + _PRIOR_FRAMES * within) / (sizes + _PRIOR_FRAMES), floor * within)
    counts = (sizes.reshape(pool, most) + 1) * (models.weights > 0)
    return replace(
        models,
        weights=counts / counts.sum(axis=1, keepdims=True),
        means=means.reshape(pool, most, -1),
        variances=variances.reshape(pool, most, -1),
        variance_floor=floor * within,
    )
