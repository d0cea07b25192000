"""HInit's two steps: give each frame to one Gaussian, and estimate each Gaussian from its frames."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.alignment import walk
from htkwrap.engines.builtin.band import Bands
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.paths import Walks
from htkwrap.engines.builtin.trellis import Trellises
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import inline, kernel


class Tallies(NamedTuple):
    """Which Gaussian each frame belongs to, and sums over each one's frames. Only frames that move change them."""

    gaussians: NDArray[np.int64]  # (frames,) the pool state times ``mixtures``, plus the component; or -1
    sizes: NDArray[np.float64]  # (pool, mixtures)
    sums: NDArray[np.float64]  # (pool, mixtures, dimensions)
    squares: NDArray[np.float64]


def tally(frames: Frames, states: NDArray, components: NDArray, models: ModelSet) -> Tallies:
    """Start from these (frames,) pool states and components."""
    sums = np.zeros(models.weights.shape), np.zeros(models.means.shape), np.zeros(models.means.shape)
    tallies = Tallies(np.full(len(states), -1), *sums)
    _move(tallies, frames, states.astype(np.int64) * models.weights.shape[1] + components)
    return tallies


def realign(
    models: ModelSet, trellises: Trellises, bands: Bands, wanted: NDArray[np.bool_], tallies: Tallies
) -> NDArray[np.float64]:
    """Move the ``wanted`` segments' frames to their best paths' states. Return each segment's log-likelihood, or -inf.

    A frame goes to its state's densest component, whatever that component's weight.
    """
    frames, shares = bands.frames, np.empty((len(tallies.gaussians), models.weights.shape[1]), np.float32)
    empty, chosen = partial(Walks.room, frames.offsets), tallies.gaussians.copy()
    walks = bands.run(trellises, Gaussians.of(models), wanted, empty, partial(walk, shares=shares))
    found = np.flatnonzero(np.isfinite(walks.log_likelihoods))
    _choose(found, frames.offsets, walks.states, trellises.states.pool, shares, models.weights, chosen)
    _move(tallies, frames, chosen)
    return walks.log_likelihoods


@kernel(_nrt=False)
def _choose(
    segments: NDArray,
    offsets: NDArray,
    states: NDArray,
    pool: NDArray,
    shares: NDArray,
    weights: NDArray,
    chosen: NDArray,
) -> None:
    for number in range(len(segments)):
        for t in range(offsets[segments[number]], offsets[segments[number] + 1]):
            state, densest, most = pool[states[t]], 0, 0.0
            for m in range(weights.shape[1]):
                density = shares[t, m] / weights[state, m] if weights[state, m] else 0.0
                densest, most = m if density > most else densest, max(density, most)
            chosen[t] = state * weights.shape[1] + densest


@kernel(_nrt=False)
def _move(tallies: Tallies, frames: Frames, chosen: NDArray) -> None:
    for t in range(len(chosen)):
        if chosen[t] != tallies.gaussians[t]:
            if tallies.gaussians[t] >= 0:
                _add(tallies, frames, t, -1.0)
            tallies.gaussians[t] = chosen[t]
            _add(tallies, frames, t, 1.0)


@inline
def _add(tallies: Tallies, frames: Frames, t: int, weight: float) -> None:
    state, m = divmod(tallies.gaussians[t], tallies.sizes.shape[1])
    frame, sums, squares = frames.values[t * frames.dimensions :], tallies.sums[state, m], tallies.squares[state, m]
    tallies.sizes[state, m] += weight
    for d in range(frames.dimensions):
        x = np.float64(frame[d])
        sums[d] += weight * x
        squares[d] += weight * x * x


@kernel(_nrt=False)
def estimate(
    tallies: Tallies, chosen: NDArray, floor: NDArray, weights: NDArray, means: NDArray, variances: NDArray
) -> None:
    """Set the ``chosen`` pool states' Gaussians from their frames, in place."""
    for state in range(len(chosen)):
        total = 0.0
        for m in range(weights.shape[1]):
            total += tallies.sizes[state, m]
        for m in range(weights.shape[1] if chosen[state] else 0):
            weights[state, m], inverse = tallies.sizes[state, m] / total, 1 / tallies.sizes[state, m]
            for d in range(len(floor) if weights[state, m] else 0):
                mean = means[state, m, d] = tallies.sums[state, m, d] * inverse
                variances[state, m, d] = max(tallies.squares[state, m, d] * inverse - mean * mean, floor[d])
