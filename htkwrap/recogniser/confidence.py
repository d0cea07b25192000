"""How sure a recogniser is: of each word, that a clip holds speech, and that the speech fits its words.

The measures are taken on every clip alike. A ``Calibration`` says what values held-out training utterances had.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm.lexicon import SILENCE, BestPath
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import NULL, Network
from htkwrap.ragged import Ragged

if TYPE_CHECKING:
    from htkwrap.engines.builtin.engine import BuiltinEngine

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


def apart(models: ModelSet) -> ModelSet:
    """The models' Gaussians with their weights, each as a state of its own."""
    live = models.weights > 0
    weights, means, variances = (each[live][:, None] for each in (models.weights, models.means, models.variances))
    return replace(models, weights=weights, means=means, variances=variances)


def best_scores(engine: "BuiltinEngine", gaussians: ModelSet, frames: NDArray) -> NDArray[np.float64]:
    """(frames,) the log-likelihood of each frame under the best of the ``gaussians``, whatever the words."""
    parts = (Ragged.of([frames[at : at + _BLOCK]], np.float32) for at in range(0, len(frames), _BLOCK))
    return np.concatenate([engine.load(part).state_scores(gaussians).values.max(axis=1) for part in parts], dtype=float)


def misfit(aligned: BestPath, best: NDArray[np.float64]) -> float:
    """The mean gap between each frame's best Gaussian and the alignment. It is large if frames are out of order."""
    return float((best.sum() - aligned.score) / len(best))


def word_frames(aligned: BestPath, speech: int) -> list[tuple[slice, float]]:
    """Each word's frames and their score, without its pause.

    ``aligned`` has a unit for each state. Units below ``speech`` are speech, and the others are pauses.
    """
    starts, spoken = np.append(0, aligned.end_frames), np.where(aligned.units < speech, aligned.positions, -1)
    places = (np.flatnonzero(spoken == position) for position in range(len(aligned.words)))
    return [(slice(starts[own[0]], starts[own[-1] + 1]), np.asarray(aligned.unit_scores)[own].sum()) for own in places]


def leads(network: Network, scale: float, words: Sequence[int], scores: NDArray) -> list[float]:
    """Each word's lead over the best other word that the network allows in its place.

    scores: (words, vocabulary) the log-likelihood of each word's frames under every word that is known.
    """
    found = []
    for before, word, after, own in zip([SILENCE, *words], words, [*words[1:], SILENCE], scores, strict=False):
        weights = _between(network, before, after, len(own))
        weights[word] = max(weights[word], weights.max() - 10) if np.isfinite(weights.max()) else 0
        allowed = np.isfinite(weights + own)
        totals = np.where(allowed, own + scale * np.where(allowed, weights, 0), -1e30)
        found.append(totals[word] - np.delete(totals, word).max(initial=-1e30))
    return found


def word_evidence(leads: Sequence[float], shortfalls: Sequence[float]) -> NDArray[np.float64]:
    """(words, 3): 1, each word's lead, and how far a frame of it falls short of that frame's best Gaussian."""
    return np.column_stack([np.ones(len(leads)), np.arcsinh(np.clip(leads, -_NO_RIVAL, _NO_RIVAL) / 5), shortfalls])


def upper_limit(values: Sequence[float]) -> float:
    """The limit that a new value exceeds with a chance of ``FALSE_ALARMS``.

    The values' square roots are taken to be normally distributed. Outliers are left out.
    """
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
