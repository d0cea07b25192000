"""The training schedule of the HTK tutorial, which "Finding phonemes" follows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import Batch
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import add_pauses, flat_start, split_mixtures
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import PAUSES_AFTER, ModelSettings
from htkwrap.recogniser.projection import Projection
from htkwrap.recogniser.units import Units

LONG_SILENCE_LOOPS = 0.3, 0.9
"""The self-loops of speech and of silence for ``model.start: long-silences``."""


@dataclass(frozen=True, eq=False)
class Trained:
    """log_likelihoods: (passes,) a frame. used: (utterances,) by the last pass. examples: (units,) in that pass.

    projection: what the features go through before the models, if anything.
    """

    models: ModelSet
    log_likelihoods: NDArray[np.float64]
    used: NDArray[np.bool_]
    examples: NDArray[np.int64]
    projection: Projection | None = None

    def project(self, features: Ragged) -> Ragged:
        return self.projection(features) if self.projection else features


def train(
    batch: Batch, sentences: Ragged, units: Units, settings: ModelSettings, passes: int, start: ModelSet | None = None
) -> Trained:
    """Re-estimate ``passes`` times from a flat start, or from ``start``, which has its pauses already."""
    models = start or _flat_start(batch, units, settings)
    transcripts = units.spell(sentences, pauses=start is not None)
    splits, log_likelihoods = settings.splits, []
    for number in range(1, passes + 1):
        if number in splits or settings.silence_mixtures:
            targets = np.full(len(models.weights), splits.get(number, 1))
            if settings.silence_mixtures:
                silence = models.states[units.silence, : units.sizes[-1]]
                targets[silence] = min(2 ** (number - 1), settings.silence_mixtures)
            models = split_mixtures(models, targets)
        result = batch.reestimate(models, transcripts)
        if not result.used.any():
            raise HtkwrapError(
                "Every training utterance has fewer frames than its transcript has states. "
                "Raise features.upsample or lower model.states."
            )
        models = result.models
        log_likelihoods.append(result.log_likelihood)
        if number == PAUSES_AFTER and start is None:
            models = add_pauses(models, units.silence)
            transcripts = units.spell(sentences, pauses=True)
        if number == settings.align_after and number < passes:
            transcripts = realign(batch, models, units, sentences, transcripts)
    spoken = transcripts.values[np.repeat(result.used, transcripts.lengths)]
    examples = np.bincount(spoken, minlength=units.silence)[: units.silence]
    return Trained(models, np.array(log_likelihoods), result.used, examples)


def _flat_start(batch: Batch, units: Units, settings: ModelSettings) -> ModelSet:
    mean, variance = batch.moments()
    if not (variance > 0).all():
        column = int(np.argmin(variance > 0)) + 1
        raise HtkwrapError(f"Feature column {column} is constant in the training utterances. Leave it out.")
    mixtures = settings.mixtures if settings.mixture_start == "identical" else 1
    models = flat_start((*units.names, "sil"), units.sizes, mixtures, mean, variance, settings.variance_floor)
    if settings.start == "even":
        return models
    model, place = np.nonzero(models.states >= 0)
    transitions, stay = models.transitions.copy(), np.take(LONG_SILENCE_LOOPS, model == units.silence)
    transitions[model, place + 1, place + 1], transitions[model, place + 1, place + 2] = stay, 1 - stay
    return replace(models, transitions=transitions)


def realign(batch: Batch, models: ModelSet, units: Units, sentences: Ragged, fallback: Ragged) -> Ragged:
    """The units that forced alignment chooses. An utterance that has no path keeps its row of ``fallback``."""
    paths = batch.align(models, units.lexicon, sentences)
    return Ragged.of([old if path is None else path.units for path, old in zip(paths, fallback, strict=True)])
