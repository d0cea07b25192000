"""Times of words and phones: finding them in the sound, and starting models from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.engines.registry import make_engine
from htkwrap.formats.alignments import Alignment
from htkwrap.formats.labels import SILENCES, Mark
from htkwrap.frontends.transforms import transform
from htkwrap.hmm import trees
from htkwrap.hmm.edits import with_self_loops
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recogniser.alignment import StateModels, timed
from htkwrap.recogniser.schedule import FlatStart, Reestimate
from htkwrap.recogniser.training import Times, Trained, TrainingSet, train
from htkwrap.recogniser.vocabulary import Vocabulary

_PRIOR_FRAMES = 5  # of the flat start's Gaussian, in each state's own
_LEAST_SELF_LOOP = 0.1
_SOUND = FeatureSettings(normalise="mean", deltas=2)
_ALIGNER = FlatStart("phonemes", 3, 0.1, start="long-silences"), Reestimate(8, 5, ((6, 2),), 4)
"""Few Gaussians mark boundaries best, since more of them learn to take in their neighbours."""


def align_sound(
    sounds: Sequence[NDArray], frame_rate: float, said: Sequence[Sequence[str]], vocabulary: Vocabulary
) -> list[Alignment | None]:
    """Each utterance's times, by phonemes that are trained on these MFCCs alone. None if it is too short."""
    data = TrainingSet(
        make_engine(), Ragged.of([transform(own, _SOUND) for own in sounds], np.float32), said, vocabulary
    )
    trained = train(_ALIGNER, data)
    by_state = StateModels.of(trained.models, trained.units.lexicon)
    paths = by_state.align(data.batch(()), data.sentences)
    return [timed("", path, by_state, vocabulary, frame_rate) if path and len(path.words) else None for path in paths]


def word_times(words: Sequence[Mark], phones: Sequence[Mark], phonemes: Sequence[int]) -> Times:
    """The times of a transcript whose words have these numbers of ``phonemes``. Empty if it has none that fit.

    Where only phones are marked, they are dealt out to the words in order.
    """
    words = [word for word in words if word.name.lower() not in SILENCES]
    phones = [phone for phone in phones if phone.name != SILENCE]
    if len(words) != len(phonemes):
        if len(phones) < len(phonemes) or not len(phonemes):
            return ()
        cuts = np.cumsum([0, *phonemes]) * len(phones) // sum(phonemes)
        spans = (phones[start : max(end, start + 1)] for start, end in pairwise(cuts))
        words = [Mark("", own[0].start_seconds, own[-1].end_seconds) for own in spans]
    starts = np.array([phone.start_seconds for phone in phones])
    return tuple(
        np.array([start, *starts[(starts > start + 1e-3) & (starts < end - 1e-3)], end])
        for start, end in ((word.start_seconds, word.end_seconds) for word in words)
    )


@dataclass(frozen=True)
class StartFromTimes:
    """Each state gets the Gaussian and the duration of its frames. A phone's, or a word's, are shared evenly.

    What lies outside the words is silence. An utterance with no times has no part in it.
    """

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        features, models, units = data.features(earlier.steps), earlier.models, earlier.units
        lexicon, pool, silence = units.lexicon, len(models.weights), models.states[units.silence, 0]
        said = [models.states[spelling] for spelling in lexicon.pronunciations.take(lexicon.first[:-1])]
        chains = [states[states >= 0] for states in said]
        states = np.concatenate(
            [
                _frame_states(times, [chains[word] for word in words], count, silence) if times else np.full(count, -1)
                for times, words, count in zip(data.times, data.sentences, features.lengths, strict=True)
            ]
        )
        moments = trees.moments_by_class(features.values[states >= 0], states[states >= 0], pool)
        visits = np.bincount(states[(np.diff(states, prepend=-1) != 0) & (states >= 0)], minlength=pool)
        silent = models.states[units.silence, : units.sizes[-1]]
        moments[silent], visits[silent] = moments[silence] / len(silent), visits[silence]
        prior = trees.moments_of(np.full(pool, _PRIOR_FRAMES), models.means[:, 0], models.variances[:, 0])
        mean, variance = trees.gaussians(moments + prior)
        models = with_self_loops(models, np.maximum(1 - (visits + 1) / (moments[:, 0] + 2), _LEAST_SELF_LOOP))
        means, variances = (
            np.repeat(each[:, None], models.weights.shape[1], axis=1)
            for each in (mean, np.maximum(variance, models.variance_floor))
        )
        return replace(earlier, models=replace(models, means=means, variances=variances))


def _frame_states(times: Times, chains: Sequence[NDArray], count: int, silence: int) -> NDArray[np.int64]:
    """(frames,) from each word's edges, in frames, and its states."""
    states, middles = np.full(count, silence, np.int64), np.arange(count) + 0.5
    for edges, chain in zip(times, chains, strict=True):
        inside = (middles >= edges[0]) & (middles < edges[-1])
        places = np.interp(middles[inside], edges, np.linspace(0, len(chain), len(edges)))
        states[inside] = chain[np.minimum(places.astype(np.int64), len(chain) - 1)]
    return states
