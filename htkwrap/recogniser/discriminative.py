"""Large-margin training: the means move so that each training utterance's own words beat their best rival."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.protocol import MOST_SCORES
from htkwrap.hmm.models import ModelSet
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged
from htkwrap.recogniser.alignment import frame_states
from htkwrap.recogniser.training import Trained, TrainingSet

MARGIN = 0.15
"""The log-likelihood by which the true words should win, for each feature of each frame of speech."""
_STEP, _PRIOR_FRAMES = 0.6, 20
_PENALTY = -1.125  # for each feature and each word of a rival, so that rivals don't win by many short words


@dataclass(frozen=True)
class Discriminate:
    """Boosted MMI with one rival, on the built-in engine. Variances, weights and transitions stay as they are.

    The rival is the best run of any words once the true states are handicapped by the margin. Where its states differ
    from the true ones, a frame draws the true state's Gaussians towards it and pushes the rival's away.
    """

    passes: int

    def fit(self, data: TrainingSet, earlier: Trained) -> Trained:
        from htkwrap.engines.builtin.engine import BuiltinEngine

        engine, features = BuiltinEngine(), data.features(earlier.steps)
        models, lexicon = earlier.models, earlier.units.lexicon
        loop, spoken = word_loop(lexicon.word_count, True), lexicon.with_short_pauses
        is_speech = ~np.isin(
            np.arange(len(models.weights) + 1), [*models.states[earlier.units.silence], len(models.weights)]
        )
        runs = features.parts(MOST_SCORES // len(models.weights))
        parts = [(features.take(rows), data.sentences.take(rows)) for rows in runs]
        truths = [frame_states(engine.load(frames), frames, said, models, lexicon) for frames, said in parts]
        for _ in range(self.passes):
            counts, pulls = np.zeros(models.weights.shape), np.zeros(models.means.shape)
            for (frames, said), truth in zip(parts, truths, strict=True):
                scores = engine.load(frames).state_scores(models)
                scores.values[is_speech[truth], truth[is_speech[truth]]] -= MARGIN * models.dimensions
                batch = engine.load_scores(scores)
                paths = batch.decode(models, spoken, loop, 0, _PENALTY * models.dimensions)
                rivals = Ragged.of([path.words if path else own for path, own in zip(paths, said, strict=True)])
                true, rival = (frame_states(batch, frames, words, models, lexicon) for words in (said, rivals))
                differ = (true != rival) & (np.minimum(true, rival) >= 0)
                for states, sign in (true, 1), (rival, -1):
                    _accumulate(models, frames.values[differ], states[differ], counts, pulls, sign)
            models = replace(models, means=models.means + _STEP * pulls / (counts[..., None] + _PRIOR_FRAMES))
        return replace(earlier, models=models)


def _accumulate(models: ModelSet, frames: NDArray, states: NDArray, counts: NDArray, pulls: NDArray, sign: int) -> None:
    """Add each Gaussian's share of its state's frames to ``counts``, and their distance from its mean to ``pulls``."""
    order = np.argsort(states, kind="stable")
    found, starts = np.unique(states[order], return_index=True)
    for state, rows in zip(found, np.split(order, starts[1:]), strict=False):
        live = np.flatnonzero(models.weights[state])
        scores = models.gaussian_scores(frames[rows], state, live)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        counts[state, live] += shares.sum(axis=0)
        pulls[state, live] += sign * (shares.T @ frames[rows] - shares.sum(axis=0)[:, None] * models.means[state, live])
