"""HInit's and HRest's rounds. All models share each round's kernel calls, and each stops when it has converged."""

from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.band import Bands
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.segments.clustering import cluster_states
from htkwrap.engines.builtin.segments.viterbi import Tallies, estimate, realign, tally
from htkwrap.engines.builtin.training import updated
from htkwrap.engines.builtin.trellis import Trellises
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import rehearsal
from htkwrap.ragged import Ragged

CONVERGED = 1e-4
"""A model is done when a round moves its mean log-likelihood a segment by less than this."""


def fit_segments(
    segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds, banded: bool = True
) -> tuple[ModelSet, NDArray[np.bool_]]:
    """See ``Engine.fit_segments``."""
    order = np.argsort(labels, kind="stable")  # so that one model at a time is in the processor's cache
    fit = _Fit(segments.take(order), labels[order], prototypes, banded)
    fit.initialise(rounds.viterbi)
    fit.reestimate(rounds.baum_welch)
    return fit.models, fit.sound


@rehearsal
def rehearse_segments() -> None:
    """Fit one tiny model, which compiles all that segments need."""
    segments = Ragged.of([np.square(np.arange(9))[:, None]], np.float32)
    fit_segments(segments, np.zeros(1, np.int32), flat_start(["a"], 1, 2, np.zeros(1), np.ones(1), 0.01), Rounds(1, 1))


class _Fit:
    """Each segment is an utterance of its one model. ``sound`` is False for a model with an unused Gaussian."""

    def __init__(self, segments: Ragged, labels: NDArray, prototypes: ModelSet, banded: bool) -> None:
        self._count, self._size = prototypes.states.shape
        self._frames, self._labels = Frames.of(segments), labels
        self._bands = Bands(self._frames, banded)
        self._examples = np.bincount(labels, minlength=self._count)
        self._mixtures = np.count_nonzero(prototypes.weights, axis=1)
        self.models, self.sound = deepcopy(prototypes), self._examples > 0
        transcripts, spellings = Ragged(labels, np.arange(len(labels) + 1)), Spellings.of_models(self._count)
        self._trellises = Trellises(Topology.of(prototypes), spellings, transcripts, self._frames.offsets)

    def initialise(self, rounds: int) -> None:
        """HInit: cluster each state's equal share of the segments, then align and estimate by turns."""
        models, frames, states = self.models, self._frames, self._equal_shares()
        components, filled = cluster_states(frames.values.reshape(len(states), -1), states, self._mixtures)
        self.sound &= filled.reshape(self._count, -1).all(axis=1)
        tallies = tally(frames, states, components, models)
        self._estimate(tallies, self.sound)
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            self._trellises.weigh(Topology.of(models))
            scores = realign(models, self._trellises, self._bands, active[self._labels], tallies)
            active &= self._moved(scores, active, last)
            if not active.any():
                return
            self._estimate(tallies, active)
            model, row = np.flatnonzero(active)[:, None], np.arange(1, self._size + 1)
            leave = self._examples[model] / tallies.sizes.sum(axis=1)[models.states[active]]
            models.transitions[model, row, row], models.transitions[model, row, row + 1] = 1 - leave, leave
            active &= self.sound

    def reestimate(self, rounds: int) -> None:
        """HRest: Baum-Welch."""
        trellises, bands = self._trellises, self._bands
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            if not active.any():
                return
            trellises.weigh(Topology.of(self.models))
            gaussians = Gaussians.of(self.models)
            statistics = bands.accumulate(trellises, gaussians, active[self._labels])
            self.models = updated(self.models, trellises, gaussians, statistics, active)
            active &= self._moved(statistics.log_likelihoods, active, last)

    def _equal_shares(self) -> NDArray[np.int64]:
        """(frames,) pool states, with each segment shared equally among those of its model.

        Where a frame falls on a boundary, HInit's state is what float32 gives when states are numbered from 2.
        """
        offsets, lengths = self._frames.offsets, np.diff(self._frames.offsets)
        steps = (np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)).astype(np.float32)
        shares = np.repeat(lengths.astype(np.float32) / np.float32(self._size), lengths)
        return np.repeat(self._labels * self._size, lengths) + (steps / shares + np.float32(2)).astype(np.int64) - 2

    def _estimate(self, tallies: Tallies, active: NDArray[np.bool_]) -> None:
        models = self.models
        chosen = np.repeat(active, self._size)
        estimate(tallies, chosen, models.variance_floor, models.weights, models.means, models.variances)
        filled = np.count_nonzero(models.weights, axis=1) == self._mixtures
        self.sound &= filled.reshape(self._count, -1).all(axis=1)

    def _moved(self, scores: NDArray, active: NDArray[np.bool_], last: NDArray) -> NDArray[np.bool_]:
        """Whether each active model's mean score for a segment differs from its ``last``, which it then replaces."""
        totals = np.bincount(self._labels, np.where(active[self._labels], scores, 0), self._count)
        mean = totals / np.maximum(self._examples, 1)
        moved = np.abs(mean - last) >= CONVERGED
        last[:] = mean
        return moved
