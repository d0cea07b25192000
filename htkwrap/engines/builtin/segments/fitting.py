"""HInit's and HRest's rounds. All models share each round's kernel calls, and each stops when it has converged."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.band import WHOLE, Bands
from htkwrap.engines.builtin.gaussians import pack
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.segments.clustering import cluster_states
from htkwrap.engines.builtin.segments.viterbi import align_states, choose_components, estimate
from htkwrap.engines.builtin.training import accumulate, update_gaussians
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged

CONVERGED = 1e-4
"""A model is done when a round moves its mean log-likelihood a segment by less than this."""


def fit_segments(
    segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
) -> tuple[ModelSet, NDArray[np.bool_]]:
    """See ``Engine.fit_segments``."""
    fit = _Fit(segments, labels, prototypes)
    fit.start()
    fit.viterbi(rounds.viterbi)
    fit.baum_welch(rounds.baum_welch)
    return fit.models, fit.sound


class _Fit:
    """``models`` change in place. ``sound`` is False for one that has no frames for one of its Gaussians."""

    def __init__(self, segments: Ragged, labels: NDArray, prototypes: ModelSet) -> None:
        names = ("transitions", "weights", "means", "variances")
        self.models = replace(prototypes, **{name: getattr(prototypes, name).copy() for name in names})
        self._count, self._size = prototypes.states.shape
        self._segments = Ragged(np.ascontiguousarray(segments.values, np.float32), segments.offsets)
        self._labels = np.ascontiguousarray(labels, np.int32)
        self._examples = np.bincount(labels, minlength=self._count)
        self._mixtures = np.count_nonzero(prototypes.weights, axis=1)
        self._places = np.zeros((len(segments.values), 2), np.int32)
        self.sound = self._examples > 0

    def start(self) -> None:
        """Share each segment equally among the states, and cluster each state's frames."""
        segments, lengths = self._segments, self._segments.lengths
        frame = np.arange(len(segments.values)) - np.repeat(segments.offsets[:-1], lengths)
        share = np.repeat(lengths.astype(np.float32) / np.float32(self._size), lengths)  # HInit rounds as float32
        states = np.repeat(self._labels * self._size, lengths) + (frame.astype(np.float32) / share).astype(np.int32)
        order = np.argsort(states, kind="stable")
        by_state = Ragged.from_lengths(segments.values[order], np.bincount(states, minlength=len(self._mixtures)))
        self._places[:, 0] = states
        self._places[order, 1], filled = cluster_states(by_state.values, by_state.offsets, self._mixtures)
        self.sound &= filled.reshape(self._count, -1).all(axis=1)
        self._estimate(self.sound)

    def viterbi(self, rounds: int) -> None:
        models, segments, pool = self.models, self._segments, np.arange(len(self._mixtures), dtype=np.int32)
        words = Ragged.from_lengths(pool, np.full(self._count, self._size))
        spellings = Spellings.of(Lexicon(words, np.arange(self._count + 1)))
        model, row = pool // self._size, pool % self._size + 1
        steps = np.zeros((len(pool), 3, 3))
        steps[:, 0, 1] = 1
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            steps[:, 1, 1], steps[:, 1, 2] = (
                models.transitions[model, row, row],
                models.transitions[model, row, row + 1],
            )
            topology = Topology.of(replace(models, states=pool[:, None], transitions=steps))
            gaussians = pack(models.weights, models.means, models.variances)
            scores = align_states(
                topology, gaussians, spellings, segments.values, segments.offsets, self._labels, active, self._places
            )
            active &= self._moved(scores, last)
            if not active.any():
                return
            chosen = active[model]
            choose_components(segments.values, chosen, self._mixtures, models.means, models.variances, self._places)
            leave = self._examples[model[chosen]] / self._estimate(active)[chosen]
            models.transitions[model[chosen], row[chosen], row[chosen]] = 1 - leave
            models.transitions[model[chosen], row[chosen], row[chosen] + 1] = leave
            active &= self.sound

    def baum_welch(self, rounds: int) -> None:
        models, segments = self.models, self._segments
        edges, levels = Bands(segments.lengths).edges, np.full(len(segments), WHOLE)
        active, last = self.sound.copy(), np.full(self._count, -np.inf)
        for _ in range(rounds):
            if not active.any():
                return
            used = active[self._labels]
            transcripts = Ragged.from_lengths(self._labels[used], used)
            gaussians = pack(models.weights, models.means, models.variances)
            statistics = accumulate(
                Topology.of(models),
                gaussians,
                segments.values,
                segments.offsets,
                transcripts.values,
                transcripts.offsets,
                edges.values,
                edges.offsets,
                levels,
            )
            chosen, floor = np.repeat(active, self._size), models.variance_floor
            update_gaussians(gaussians, statistics, chosen, floor, models.weights, models.means, models.variances)
            totals = statistics.transitions.sum(axis=2, keepdims=True)
            np.divide(statistics.transitions, totals, out=models.transitions, where=totals > 0)
            active &= self._moved(np.where(used, statistics.log_likelihoods, 0), last)

    def _estimate(self, active: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Estimate the ``active`` models' Gaussians from their frames, and return each state's number of them."""
        models, chosen = self.models, np.repeat(active, self._size)
        frames = self._segments.values
        sizes = estimate(frames, chosen, self._places, models.variance_floor, models.means, models.variances)
        totals = sizes.sum(axis=1)
        np.divide(sizes, totals[:, None], out=models.weights, where=chosen[:, None])
        self.sound &= (np.count_nonzero(models.weights, axis=1) == self._mixtures).reshape(self._count, -1).all(axis=1)
        return totals

    def _moved(self, scores: NDArray[np.float64], last: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether each model's mean score differs from its ``last``, which it then replaces."""
        mean = np.bincount(self._labels, scores, self._count) / np.maximum(self._examples, 1)
        moved = np.abs(mean - last) >= CONVERGED
        last[:] = mean
        return moved
