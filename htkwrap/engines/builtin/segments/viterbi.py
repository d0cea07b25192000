"""HInit's two steps: give each frame to one Gaussian, and estimate each Gaussian from its frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, inner
from htkwrap.engines.builtin.backward import Backward, backward
from htkwrap.engines.builtin.emissions import emit
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Topology, chain, expand
from htkwrap.engines.builtin.segments.runs import Runs
from htkwrap.engines.builtin.trellis import by_diagonal, full_window
from htkwrap.engines.builtin.vectors import LANES, item
from htkwrap.jit import kernel


class Tallies(NamedTuple):
    """Which Gaussian each frame belongs to, and sums over each one's frames. Only frames that move change them."""

    states: NDArray[np.int32]  # (frames,)
    components: NDArray[np.int32]  # (frames,)
    sizes: NDArray[np.float64]  # (pool, mixtures)
    sums: NDArray[np.float64]  # (pool, mixtures, dimensions)
    squares: NDArray[np.float64]


@kernel
def tally(runs: Runs, components: NDArray, means: NDArray) -> Tallies:
    tallies = Tallies(runs.states.copy(), components, np.zeros(means.shape[:2]), 0 * means, 0 * means)
    for t in range(len(components)):
        _add(tallies, runs.frames, t, 1.0)
    return tallies


@inner
def _add(tallies: Tallies, frames: NDArray, t: int, weight: float) -> None:
    state, m = tallies.states[t], tallies.components[t]
    tallies.sizes[state, m] += weight
    for d in range(frames.shape[1]):
        x = np.float64(frames[t, d])
        tallies.sums[state, m, d] += weight * x
        tallies.squares[state, m, d] += weight * x * x


@kernel
def realign(
    topology: Topology, gaussians: Gaussians, weights: NDArray, runs: Runs, active: NDArray, tallies: Tallies
) -> NDArray:
    """Move the ``active`` models' frames to their best paths' states. Returns each run's log-likelihood."""
    scores = np.zeros(len(runs.labels))
    for run, model in enumerate(runs.labels):
        if active[model]:
            start, end = runs.offsets[run], runs.offsets[run + 1]
            states = expand(topology, chain(runs.labels[run : run + 1]), np.int64(2))
            window = full_window(states, end - start)
            emissions = emit(gaussians, runs.frames[start:end], states.pool, window)
            betas = backward(by_diagonal(states), emissions, states.pool, window, end - start, np.bool_(True))
            scores[run] = betas.total * LN2
            path = _best_states(topology.transitions[model], len(states.pool) - 1, betas, end - start)
            first_share = np.zeros(emissions.first_slot[-1] + 1, np.int64)
            for slot in range(len(first_share) - 1):
                state = emissions.pool[slot]
                first_share[slot + 1] = first_share[slot] + gaussians.first[state + 1] - gaussians.first[state]
            _move(
                tallies, runs.frames, start, states.pool, path, weights, emissions.slots, first_share, emissions.shares
            )
    return scores


@kernel
def _best_states(steps: NDArray, gate: int, betas: Backward, frames: int) -> NDArray:
    """Stay or go on, whichever gave the backward pass its maximum."""
    path, state = np.zeros(frames, np.int64), 0
    for t in range(1, frames):
        cell = betas.origins[t // LANES] + t % LANES * betas.strides[t // LANES] + state
        if state == gate:
            state = 0
        else:
            stay = steps[state + 1, state + 1] + item(betas.cells, cell)
            state += steps[state + 1, state + 2] + item(betas.cells, cell + 1) > stay
        path[t] = state
    return path


@kernel(_nrt=False)
def _move(
    tallies: Tallies,
    frames: NDArray,
    start: int,
    pool: NDArray,
    path: NDArray,
    weights: NDArray,
    slots: NDArray,
    first_share: NDArray,
    shares: NDArray,
) -> None:
    """A frame goes to its state's densest component, whatever its weight: the largest share for its weight."""
    for t in range(len(path)):
        state = pool[path[t]]
        slot, densest, most = slots[t // LANES, state], 0, 0.0
        for m in range(first_share[slot + 1] - first_share[slot]):
            density = item(shares, (first_share[slot] + m) * LANES + t % LANES) / weights[state, m]
            if density > most:
                densest, most = m, density
        if state != tallies.states[start + t] or densest != tallies.components[start + t]:
            _add(tallies, frames, start + t, -1.0)
            tallies.states[start + t], tallies.components[start + t] = state, densest
            _add(tallies, frames, start + t, 1.0)


@kernel
def estimate(
    tallies: Tallies, chosen: NDArray, floor: NDArray, weights: NDArray, means: NDArray, variances: NDArray
) -> None:
    """Set the ``chosen`` pool states' Gaussians from their frames, in place."""
    for state in range(len(chosen)):
        total = tallies.sizes[state].sum()
        for m in range(weights.shape[1] if chosen[state] else 0):
            weights[state, m], inverse = tallies.sizes[state, m] / total, 1 / tallies.sizes[state, m]
            for d in range(len(floor) if weights[state, m] else 0):
                mean = means[state, m, d] = tallies.sums[state, m, d] * inverse
                variances[state, m, d] = max(tallies.squares[state, m, d] * inverse - mean * mean, floor[d])
