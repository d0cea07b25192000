"""How sure a recogniser is: of each word, that a clip holds speech, and that the speech fits its words.

The measures are taken on every clip alike. A ``Calibration`` says what values held-out training utterances had.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.registry import make_engine
from htkwrap.hmm.lexicon import SILENCE, BestPath, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.bigram import one_word
from htkwrap.language.network import NULL, Network
from htkwrap.ragged import Ragged

FALSE_ALARMS = 0.002
"""The share of ordinary clips that each limit is meant to call doubtful."""
LEAST_MOVEMENT = 0.2
"""A clip holds no speech if it moves less than this share of what the stillest training clips do."""
_NO_RIVAL = 100.0
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Calibration:
    """spread: (columns,) the variance within training clips, by which ``movement`` is measured.

    weights: (3,) of a logistic regression from a word's ``evidence`` to whether it is right.
    """

    spread: NDArray[np.float64]
    least_movement: float
    most_misfit: float
    most_mismatch: float
    weights: NDArray[np.float64]

    def confidences(self, evidence: NDArray[np.float64]) -> tuple[float, ...]:
        return tuple(_logistic(evidence @ self.weights).tolist())


def movement(frames: NDArray, spread: NDArray[np.float64]) -> float:
    """The covariance of each frame with the next, as a share of ``spread``. Neither stillness nor noise has any."""
    centred = frames - frames.mean(axis=0, dtype=np.float64)
    lasting = (centred[1:] * centred[:-1]).sum(axis=0) / max(len(frames) - 1, 1)
    return float(np.mean(lasting[spread > 0] / spread[spread > 0]))


def best_scores(models: ModelSet, frames: NDArray) -> NDArray[np.float64]:
    """(frames,) the log-likelihood of each frame under its own best Gaussian, whatever the words."""
    live, starts = np.nonzero(models.weights), range(0, len(frames), _BLOCK)
    return np.concatenate([models.gaussian_scores(frames[at : at + _BLOCK], *live).max(axis=1) for at in starts])


def misfit(aligned: BestPath, best: NDArray[np.float64]) -> float:
    """How far, a frame, an alignment falls short of the frames' best Gaussians. Frames out of order fall far short."""
    return float((best.sum() - aligned.score) / len(best))


def word_evidence(
    models: ModelSet, lexicon: Lexicon, network: Network, scale: float, frames: NDArray, aligned: BestPath, speech: int
) -> NDArray[np.float64]:
    """(words, 3): 1, each word's lead over the best other word that the network allows in its place, and its misfit.

    ``aligned`` is by states, of which the first ``speech`` are no pauses.
    """
    best, starts, rows = best_scores(models, frames), np.append(0, aligned.end_frames), []
    words = [SILENCE, *aligned.words.tolist(), SILENCE]
    for position, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False)):
        own = np.flatnonzero((aligned.positions == position) & (aligned.units < speech))
        span = slice(starts[own[0]], starts[own[-1] + 1])
        weights = _between(network, before, after, lexicon.word_count)
        lead = _lead(models, lexicon, frames[span], word, weights, scale)
        shortfall = (best[span].sum() - np.asarray(aligned.unit_scores)[own].sum()) / (span.stop - span.start)
        rows.append((1, np.arcsinh(np.clip(lead, -_NO_RIVAL, _NO_RIVAL) / 5), shortfall))
    return np.array(rows).reshape(-1, 3)


def upper_limit(values: Sequence[float]) -> float:
    """What a new value exceeds with a chance of ``FALSE_ALARMS``, were their roots normal. Outliers are left out."""
    from scipy.special import stdtrit

    roots = np.sqrt(np.maximum(values, 0))
    low, high = np.quantile(roots, [0.25, 0.75])
    roots = roots[roots <= high + 3 * (high - low)] if high > low else roots
    reach = stdtrit(len(roots) - 1, 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / len(roots))
    return float((roots.mean() + reach * roots.std(ddof=1)) ** 2)


def fit_weights(evidence: NDArray[np.float64], right: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Logistic regression by Newton's method. A weak prior keeps it finite where every word is right."""
    centre, deviation = np.append(0, evidence[:, 1:].mean(axis=0)), np.append(1, evidence[:, 1:].std(axis=0) + 1e-6)
    standard, weights, prior = (evidence - centre) / deviation, np.zeros(3), np.array([0.1, 1, 1])
    for _ in range(25):
        chance = _logistic(standard @ weights)
        curvature = standard.T * (chance * (1 - chance)) @ standard + np.diag(prior)
        weights += np.linalg.solve(curvature, standard.T @ (right - chance) - prior * weights)
    weights /= deviation
    return weights - np.array([centre @ weights, 0, 0])


def _logistic(values: NDArray) -> NDArray[np.float64]:
    return (1 + np.tanh(values / 2)) / 2


def _lead(models: ModelSet, lexicon: Lexicon, frames: NDArray, word: int, weights: NDArray, scale: float) -> float:
    """The word's score on these frames less that of the best other word. ``weights`` are each word's in the network."""
    batch, choice = make_engine().load(Ragged.of([frames], np.float32)), one_word(len(weights), with_silence=False)
    weights[word] = max(weights[word], weights.max() - 10) if np.isfinite(weights.max()) else 0

    def scores() -> Iterator[float]:
        for allowed in (own := np.arange(len(weights)) == word), ~own & np.isfinite(weights):
            arcs = np.tile(allowed, 2)
            kept = choice.sources[arcs], choice.targets[arcs], np.append(weights, np.zeros(len(weights)))[arcs]
            paths = (
                batch.decode(models, lexicon, Network(choice.words, *kept, choice.start, choice.end), scale, 0)
                if allowed.any()
                else [None]
            )
            yield paths[0].score if paths[0] else -1e30

    ours, rival = scores()
    return ours - rival


def _between(network: Network, before: int, after: int, count: int) -> NDArray[np.float64]:
    """(words,) the best weight of going from ``before`` to ``after`` by way of each word, or else -inf."""

    def reached(word: int, edge: int, sources: NDArray, targets: NDArray) -> NDArray[np.float64]:
        leaving = np.where(network.words == word, 0.0, -np.inf)
        leaving[edge] = 0 if word == SILENCE else leaving[edge]
        scores = np.full(len(leaving), -np.inf)
        while True:
            np.maximum.at(scores, targets, leaving[sources] + network.log_probabilities)
            further = np.where(network.words == NULL, np.maximum(scores, leaving), leaving)
            if np.array_equal(further, leaving):
                return scores
            leaving = further

    through = reached(before, network.start, network.sources, network.targets)
    through += reached(after, network.end, network.targets, network.sources)
    weights, spoken = np.full(count, -np.inf), network.words >= 0
    np.maximum.at(weights, network.words[spoken], through[spoken])
    return weights
