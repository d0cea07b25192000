"""HInit's and HRest's rounds. All models share each round's kernel calls, and each stops when it has converged."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.segments.clustering import cluster_states
from htkwrap.engines.builtin.segments.runs import make_runs, with_gates, without_gates
from htkwrap.engines.builtin.segments.viterbi import Tallies, estimate, realign, tally
from htkwrap.engines.builtin.training import Statistics, accumulate, updated
from htkwrap.engines.builtin.trellis import Trellises
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import rehearsal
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


@rehearsal
def rehearse_segments() -> None:
    """Fit one tiny model, which compiles all that segments need."""
    segments = Ragged.of([np.square(np.arange(9))[:, None]], np.float32)
    fit_segments(segments, np.zeros(1, np.int32), flat_start(["a"], 1, 2, np.zeros(1), np.ones(1), 0.01), Rounds(1, 1))


class _Fit:
    """``sound`` is False for a model that has no frames for one of its Gaussians."""

    def __init__(self, segments: Ragged, labels: NDArray, prototypes: ModelSet) -> None:
        self._count, self._size = prototypes.states.shape
        self._runs = make_runs(segments, labels, self._count, self._size)
        self._examples = np.bincount(labels, minlength=self._count)
        self._mixtures = np.count_nonzero(prototypes.weights, axis=1)
        self.models, self.sound = with_gates(prototypes, self._runs.gate), self._examples > 0
        self._frames, labels = Frames.of(Ragged(self._runs.frames, self._runs.offsets)), self._runs.labels
        transcripts, spellings = Ragged(labels, np.arange(len(labels) + 1)), Spellings.of_models(self._count)
        self._trellises = Trellises(Topology.of(self.models), spellings, transcripts, self._runs.offsets)

    def initialise(self, rounds: int) -> None:
        """HInit: cluster each state's equal share of the segments, then align and estimate by turns."""
        models, runs = self.models, self._runs
        components, filled = cluster_states(runs.frames, runs.states, self._mixtures)
        self.sound &= filled.reshape(self._count, -1).all(axis=1)
        tallies = tally(self._frames, runs.states, components, models)
        self._estimate(tallies, self.sound)
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            self._trellises.weigh(Topology.of(models))
            scores = realign(models, self._trellises, self._frames, np.flatnonzero(active[runs.labels]), tallies)
            active &= self._moved(scores, active, last)
            if not active.any():
                return
            self._estimate(tallies, active)
            model, row = np.flatnonzero(active)[:, None], np.arange(1, self._size + 1)
            leave = self._examples[model] / tallies.sizes.sum(axis=1)[models.states[active, :-1]]
            models.transitions[model, row, row], models.transitions[model, row, row + 1] = 1 - leave, leave
            active &= self.sound

    def reestimate(self, rounds: int) -> None:
        """HRest: Baum-Welch."""
        trellises, frames = self._trellises, self._frames
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            if not active.any():
                return
            old, gaussians = self.models, Gaussians.of(self.models)
            trellises.weigh(Topology.of(old))
            statistics = Statistics.empty(trellises, gaussians, frames)
            accumulate(trellises, trellises.full, active[self._runs.labels], gaussians, frames, statistics)
            self.models = new = updated(old, trellises, gaussians, statistics, active)
            # The gate stays as it was.
            new.transitions[:, -2] = old.transitions[:, -2]
            new.means[-1], new.variances[-1] = old.means[-1], old.variances[-1]
            active &= self._moved(statistics.log_likelihoods, active, last)

    def _estimate(self, tallies: Tallies, active: NDArray[np.bool_]) -> None:
        models = self.models
        chosen = np.repeat(active, self._size)
        estimate(tallies, chosen, models.variance_floor, models.weights, models.means, models.variances)
        filled = np.count_nonzero(models.weights[:-1], axis=1) == self._mixtures
        self.sound &= filled.reshape(self._count, -1).all(axis=1)

    def _moved(self, scores: NDArray, active: NDArray[np.bool_], last: NDArray) -> NDArray[np.bool_]:
        """Whether each active model's mean score for a segment differs from its ``last``, which it then replaces."""
        labels = self._runs.labels
        mean = np.bincount(labels, np.where(active[labels], scores, 0), self._count) / np.maximum(self._examples, 1)
        moved = np.abs(mean - last) >= CONVERGED
        last[:] = mean
        return moved
