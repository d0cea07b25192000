"""The stages of the HTK tutorial's training, which "Finding phonemes" follows."""

from dataclasses import dataclass, replace

import numpy as np

from htkwrap.engines.protocol import Batch
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import add_pauses, flat_start, inherit, split_mixtures, with_self_loops
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import PAUSES_AFTER
from htkwrap.recogniser.training import Trained, TrainingSet
from htkwrap.recogniser.units import UnitChoice, Units, make_units, parents

LONG_SILENCE_LOOPS = 0.3, 0.9
"""The self-loops of speech and of silence for ``model.start: long-silences``."""


@dataclass(frozen=True)
class FlatStart:
    """Every Gaussian gets the mean and variance of all the frames. The fields are those of the ``model`` section."""

    units: UnitChoice
    states: int
    variance_floor: float
    word_states: int | None = None
    mixtures: int = 1
    start: str = "even"

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        units = make_units(self.units, data.vocabulary, self.states, self.word_states)
        mean, variance = data.batch(earlier.steps).moments()
        if not (variance > 0).all():
            column = int(np.argmin(variance > 0)) + 1
            raise HtkwrapError(
                f"Feature column {column} is constant in the training utterances. Leave it out, or set features.reduce."
            )
        models = flat_start((*units.names, "sil"), units.sizes, self.mixtures, mean, variance, self.variance_floor)
        if self.start == "long-silences":
            is_silent = np.isin(np.arange(len(models.weights)), models.states[units.silence])
            models = with_self_loops(models, np.take(LONG_SILENCE_LOOPS, is_silent))
        return replace(earlier, units=units, models=models)


@dataclass(frozen=True)
class Inherit:
    """Finer units, each of which starts as a copy of its class's model."""

    units: UnitChoice

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        units = make_units(self.units, data.vocabulary, int(earlier.units.sizes[-1]))
        models = inherit(earlier.models, parents(units, earlier.units, data.vocabulary), (*units.names, "sil", "sp"))
        return replace(earlier, units=units, models=models)


@dataclass(frozen=True)
class Reestimate:
    """Passes of embedded Baum-Welch. Models that lack ``sp`` gain it on the way.

    splits: pairs of a pass and the Gaussians that a state has from then on.
    align_first: the models are trained already, and align before the first pass in place of after ``align_after``.
    """

    passes: int
    align_after: int
    splits: tuple[tuple[int, int], ...] = ()
    silence_mixtures: int | None = None
    align_first: bool = False

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        batch, sentences, units, models = data.batch(earlier.steps), data.sentences, earlier.units, earlier.models
        has_pauses, splits, log_likelihoods = len(models.names) > units.short_pause, dict(self.splits), []
        transcripts = units.spell(sentences, pauses=has_pauses)
        if self.align_first:
            transcripts = realign(batch, models, units, sentences, transcripts)
        for number in range(1, self.passes + 1):
            if number in splits or self.silence_mixtures:
                targets = np.full(len(models.weights), splits.get(number, 1))
                if self.silence_mixtures:
                    silence = models.states[units.silence, : units.sizes[-1]]
                    targets[silence] = min(2 ** (number - 1), self.silence_mixtures)
                models = split_mixtures(models, targets)
            result = batch.reestimate(models, transcripts)
            if not result.used.any():
                raise HtkwrapError(
                    "Every training utterance has fewer frames than its transcript has states. "
                    "Raise features.upsample or lower model.states."
                )
            models = result.models
            log_likelihoods.append(result.log_likelihood)
            if number == PAUSES_AFTER and not has_pauses:
                models = add_pauses(models, units.silence)
                transcripts = units.spell(sentences, pauses=True)
            if number == self.align_after and number < self.passes and not self.align_first:
                transcripts = realign(batch, models, units, sentences, transcripts)
        spoken = units.speech(transcripts.take(np.flatnonzero(result.used))).values
        return replace(
            earlier,
            models=models,
            log_likelihoods=tuple(log_likelihoods),
            skipped=tuple(np.flatnonzero(~result.used).tolist()),
            examples=tuple(np.bincount(spoken, minlength=len(units.scored)).tolist()),
        )


def realign(batch: Batch, models: ModelSet, units: Units, sentences: Ragged, fallback: Ragged) -> Ragged:
    """The units that forced alignment chooses. An utterance that has no path keeps its row of ``fallback``."""
    paths = batch.align(models, units.lexicon, sentences)
    return Ragged.of([old if path is None else path.units for path, old in zip(paths, fallback, strict=True)])
