"""Sharing a state's frames among its Gaussians by k-means, growing one cluster at a time."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.jit import kernel

LEAST_FRAMES = 3
"""A smaller cluster is seeded afresh."""
MOST_ROUNDS = 11
LEAST_GAIN = 1e-3
"""Rounds end when the summed distance falls by less than this fraction."""
NUDGE, LEAST_NUDGE = 0.01, 1e-4
"""How far the halves of a split centre move: a fraction of each coordinate, and at least this."""


@kernel
def cluster_states(frames: NDArray, offsets: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Each frame's cluster, and whether each state's frames, between its ``offsets``, filled its ``counts``."""
    members, filled = np.zeros(len(frames), np.int32), np.zeros(len(counts), np.bool_)
    for state in range(len(counts)):
        start, end = offsets[state], offsets[state + 1]
        filled[state] = end > start and _cluster(frames[start:end], counts[state], members[start:end])
    return members, filled


@kernel
def _cluster(frames: NDArray, count: int, members: NDArray) -> bool:
    """Each new cluster comes from splitting the one whose frames lie furthest from its centre."""
    centres, sizes, costs = np.zeros((count, frames.shape[1]), np.float32), np.zeros(count), np.zeros(count)
    sizes[0] = len(frames)
    _recentre(frames, members, sizes[:1], centres)
    for k in range(2, count + 1):
        _split(centres, np.argmax(costs[: k - 1] / sizes[: k - 1]), k - 1)
        last = np.inf
        for _ in range(MOST_ROUNDS):
            for repairs in range(k + 1):
                small = _assign(frames, centres[:k], members, sizes, costs)
                if small < 0:
                    break
                if repairs == k:
                    return False
                _split(centres, np.argmax(sizes), small)
            _recentre(frames, members, sizes[:k], centres)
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


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def _assign(frames: NDArray, centres: NDArray, members: NDArray, sizes: NDArray, costs: NDArray) -> int:
    """Give each frame to its nearest centre. Returns the first cluster that is too small, or -1."""
    for c in range(len(centres)):
        sizes[c] = costs[c] = 0
    for t in range(len(frames)):
        least = np.inf
        for c in range(len(centres)):
            square = np.float32(0)
            for d in range(frames.shape[1]):
                square += (frames[t, d] - centres[c, d]) ** 2
            if square < least:
                least, members[t] = square, c
        sizes[members[t]] += 1
        costs[members[t]] += np.sqrt(least)
    for c in range(len(centres)):
        if sizes[c] < LEAST_FRAMES:
            return c
    return -1


@kernel
def _recentre(frames: NDArray, members: NDArray, sizes: NDArray, centres: NDArray) -> None:
    sums = np.zeros(centres.shape)
    for t in range(len(frames)):
        for d in range(frames.shape[1]):
            sums[members[t], d] += frames[t, d]
    for c in range(len(sizes)):
        for d in range(frames.shape[1]):
            centres[c, d] = sums[c, d] / sizes[c]
