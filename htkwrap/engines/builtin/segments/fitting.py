"""HInit's and HRest's rounds. All models share each round's kernel calls, and each stops when it has converged."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.band import Choice
from htkwrap.engines.builtin.gaussians import pack
from htkwrap.engines.builtin.graph import Topology
from htkwrap.engines.builtin.segments.clustering import cluster_states
from htkwrap.engines.builtin.segments.runs import make_runs, with_gates, without_gates
from htkwrap.engines.builtin.segments.viterbi import Tallies, estimate, realign, tally
from htkwrap.engines.builtin.training import accumulate, update_gaussians
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged

CONVERGED = 1e-4
"""A model is done when a round moves its mean log-likelihood a segment by less than this."""


def fit_segments(
    segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
) -> tuple[ModelSet, NDArray[np.bool_]]:
    """See ``Engine.fit_segments``."""
    fit = _Fit(segments, labels, prototypes)
    fit.initialise(rounds.viterbi)
    fit.reestimate(rounds.baum_welch)
    return without_gates(fit.models), fit.sound


class _Fit:
    """``models`` change in place. ``sound`` is False for one that has no frames for one of its Gaussians."""

    def __init__(self, segments: Ragged, labels: NDArray, prototypes: ModelSet) -> None:
        self._count, self._size = prototypes.states.shape
        self._runs = make_runs(segments, labels, self._count, self._size)
        self._examples = np.bincount(labels, minlength=self._count)
        self._mixtures = np.count_nonzero(prototypes.weights, axis=1)
        self.models, self.sound = with_gates(prototypes, self._runs.gate), self._examples > 0

    def initialise(self, rounds: int) -> None:
        """HInit: cluster each state's equal share of the segments, then align and estimate by turns."""
        models, runs = self.models, self._runs
        components, filled = cluster_states(runs.frames, runs.states, self._mixtures)
        self.sound &= filled.reshape(self._count, -1).all(axis=1)
        tallies = tally(runs, components, models.means)
        self._estimate(tallies, self.sound)
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            gaussians = pack(models.weights, models.means, models.variances)
            scores = realign(Topology.of(models), gaussians, models.weights, runs, active, tallies)
            active &= self._moved(scores, last)
            if not active.any():
                return
            self._estimate(tallies, active)
            model, row = np.flatnonzero(active)[:, None], np.arange(1, self._size + 1)
            leave = self._examples[model] / tallies.sizes.sum(axis=1)[models.states[active, :-1]]
            models.transitions[model, row, row], models.transitions[model, row, row + 1] = 1 - leave, leave
            active &= self.sound

    def reestimate(self, rounds: int) -> None:
        """HRest: Baum-Welch."""
        models, runs = self.models, self._runs
        whole = Choice.whole(len(runs.labels))
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            if not active.any():
                return
            used = active[runs.labels]
            transcripts = Ragged.from_lengths(runs.labels[used], used)
            gaussians = pack(models.weights, models.means, models.variances)
            statistics = accumulate(
                Topology.of(models),
                gaussians,
                runs.frames,
                runs.offsets,
                transcripts.values,
                transcripts.offsets,
                whole,
            )
            chosen, floor = np.append(np.repeat(active, self._size), False), models.variance_floor
            update_gaussians(gaussians, statistics, chosen, floor, models.weights, models.means, models.variances)
            counts = statistics.transitions[active, 1:-2]
            models.transitions[active, 1:-2] = counts / counts.sum(axis=2, keepdims=True)
            active &= self._moved(np.where(used, statistics.log_likelihoods, 0), last)

    def _estimate(self, tallies: Tallies, active: NDArray[np.bool_]) -> None:
        models = self.models
        chosen = np.repeat(active, self._size)
        estimate(tallies, chosen, models.variance_floor, models.weights, models.means, models.variances)
        filled = np.count_nonzero(models.weights[:-1], axis=1) == self._mixtures
        self.sound &= filled.reshape(self._count, -1).all(axis=1)

    def _moved(self, scores: NDArray[np.float64], last: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether each model's score a segment, from its runs', differs from its ``last``, which it then replaces."""
        mean = np.bincount(self._runs.labels, scores, self._count) / np.maximum(self._examples, 1)
        moved = np.abs(mean - last) >= CONVERGED
        last[:] = mean
        return moved
