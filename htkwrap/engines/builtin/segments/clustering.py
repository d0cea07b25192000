"""Sharing a state's frames among its Gaussians by k-means, growing one cluster at a time."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import filled, floats, whole_vectors
from htkwrap.engines.builtin.vectors import LANES, item, load, splat, store
from htkwrap.jit import kernel

LEAST_FRAMES = 3
"""A smaller cluster is seeded afresh."""
MOST_ROUNDS = 11
LEAST_GAIN = 1e-3
"""Rounds end when the summed distance falls by less than this fraction."""
NUDGE, LEAST_NUDGE = 0.01, 1e-4
"""How far the halves of a split centre move: a fraction of each coordinate, and at least this."""
NEAR_TIE = 1e-5
"""Squared distances that differ by less than this fraction, as after a split, are compared in float64."""


def cluster_states(frames: NDArray, states: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Each frame's cluster within its state, and whether each state's frames could fill its ``counts``."""
    order = np.argsort(states, kind="stable")
    offsets = np.searchsorted(states[order], np.arange(len(counts) + 1)).tolist()
    components, enough = np.zeros(len(frames), np.int32), np.diff(offsets) > 0
    for state in np.flatnonzero(enough & (counts > 1)).tolist():
        own = order[offsets[state] : offsets[state + 1]]
        members = np.zeros(len(own), np.int32)
        enough[state], components[own] = _cluster(frames[own], counts[state], members), members
    return components, enough


@kernel
def _cluster(frames: NDArray, count: int, members: NDArray) -> bool:
    """Each new cluster comes from splitting the one whose frames lie furthest from its centre."""
    length, dimensions = frames.shape
    columns, squares = filled(whole_vectors(length) * dimensions, 0.0), floats(count * LANES)
    centres, sums = np.zeros((count, dimensions), np.float32), np.zeros((count, dimensions))
    for t in range(length):
        for d in range(dimensions):
            columns[(t // LANES * dimensions + d) * LANES + t % LANES] = frames[t, d]
            sums[0, d] += frames[t, d]
    sizes, costs, nearest = np.zeros(count), np.zeros(count), members.copy()
    sizes[0] = length
    _recentre(frames, nearest, members, sizes[:1], sums, centres)
    for k in range(2, count + 1):
        _split(centres, np.argmax(costs[: k - 1] / sizes[: k - 1]), k - 1)
        last = np.inf
        for _ in range(MOST_ROUNDS):
            for repairs in range(k + 1):
                small = _assign(frames, columns, centres[:k], squares, nearest, sizes, costs)
                if small < 0:
                    break
                if repairs == k:
                    return False
                _split(centres, np.argmax(sizes), small)
            _recentre(frames, nearest, members, sizes[:k], sums, centres)
            if costs.sum() > last * (1 - LEAST_GAIN):
                break
            last = costs.sum()
    return True


@kernel(_nrt=False)
def _split(centres: NDArray, parent: int, twin: int) -> None:
    for d in range(centres.shape[1]):
        centre = centres[parent, d]
        nudge = max(NUDGE * abs(centre), LEAST_NUDGE)
        centres[parent, d], centres[twin, d] = centre + nudge, centre - nudge


@kernel(_nrt=False)
def _assign(
    frames: NDArray,
    columns: NDArray,
    centres: NDArray,
    squares: NDArray,
    nearest: NDArray,
    sizes: NDArray,
    costs: NDArray,
) -> int:
    """Find each frame's ``nearest`` centre, and return the first cluster that is too small, or -1.

    columns: the frames again, flat: for each LANES of them, a vector for each dimension.
    squares: room for a vector a centre.
    """
    count, dimensions = centres.shape
    for c in range(count):
        sizes[c] = costs[c] = 0
    for start in range(0, len(nearest), LANES):
        for c in range(count):
            square = splat(0.0)
            for d in range(dimensions):
                difference = load(columns, start * dimensions + d * LANES) - item(centres, c * dimensions + d)
                square += difference * difference
            store(squares, c * LANES, square)
        for lane in range(min(LANES, len(nearest) - start)):
            best, least, second = 0, item(squares, lane), np.float32(np.inf)
            for c in range(1, count):
                other = item(squares, c * LANES + lane)
                best, least, second = c if other < least else best, min(other, least), min(second, max(other, least))
            if second - least < NEAR_TIE * least:
                best = _nearest(frames[start + lane], centres)
            nearest[start + lane] = best
            sizes[best] += 1
            costs[best] += np.sqrt(least)
    for c in range(count):
        if sizes[c] < LEAST_FRAMES:
            return c
    return -1


@kernel(_nrt=False)
def _nearest(frame: NDArray, centres: NDArray) -> int:
    best, least = 0, np.inf
    for c in range(len(centres)):
        square = 0.0
        for d in range(len(frame)):
            square += np.float64(frame[d] - centres[c, d]) ** 2
        if square < least:
            best, least = c, square
    return best


@kernel(_nrt=False)
def _recentre(
    frames: NDArray, nearest: NDArray, members: NDArray, sizes: NDArray, sums: NDArray, centres: NDArray
) -> None:
    """Make the frames ``members`` of their nearest clusters, and put each centre at its members' mean."""
    for t in range(len(frames)):
        old, new = members[t], nearest[t]
        if old != new:
            members[t] = new
            for d in range(frames.shape[1]):
                sums[old, d] -= frames[t, d]
            for d in range(frames.shape[1]):
                sums[new, d] += frames[t, d]
    for c in range(len(sizes)):
        for d in range(frames.shape[1]):
            centres[c, d] = sums[c, d] / sizes[c]
