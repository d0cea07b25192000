"""Sharing a state's frames among its Gaussians by k-means, growing one cluster at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import floats, padded
from htkwrap.engines.builtin.vectors import LANES, item, load, splat, store
from htkwrap.jit import kernel, leaf

LEAST_FRAMES = 3
"""A smaller cluster is seeded afresh."""
MOST_ROUNDS = 11
LEAST_GAIN = 1e-3
"""Rounds end when the summed distance falls by less than this fraction."""
NUDGE, LEAST_NUDGE = 0.01, 1e-4
"""How far the halves of a split centre move: a fraction of each coordinate, and at least this."""
NEAR_TIE = 1e-5
"""Squared distances that differ by less than this fraction, as after a split, are compared in float64."""


class _Clusters(NamedTuple):
    frames: NDArray[np.float32]
    columns: NDArray[np.float32]  # the frames again, flat: for each LANES of them, a vector for each dimension
    members: NDArray[np.int32]  # (frames,) the cluster that each is counted in
    nearest: NDArray[np.int32]  # (frames,) the cluster whose centre is nearest
    centres: NDArray[np.float32]  # (clusters, dimensions)
    sums: NDArray[np.float64]  # (clusters, dimensions) of the members
    sizes: NDArray[np.float64]  # (clusters,) the frames that are nearest to each
    costs: NDArray[np.float64]  # (clusters,) the sum of their distances
    squares: NDArray[np.float32]  # room for a vector a cluster

    @classmethod
    def one(cls, frames: NDArray, count: int) -> "_Clusters":
        """All frames are in the first of ``count`` clusters."""
        length, dimensions = frames.shape
        rows = np.zeros((padded(length), dimensions), np.float32)
        rows[:length] = frames
        columns, (members, nearest) = (
            rows.reshape(-1, LANES, dimensions).swapaxes(1, 2).ravel(),
            np.zeros((2, length), np.int32),
        )
        sums, (sizes, costs) = np.zeros((count, dimensions)), np.zeros((2, count))
        sums[0], sizes[0] = frames.sum(axis=0, dtype=np.float64), length
        centres = (sums / length).astype(np.float32)
        return cls(frames, columns, members, nearest, centres, sums, sizes, costs, floats(count * LANES))


def cluster_states(frames: NDArray, states: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Each frame's cluster within its state, and whether each state's frames could fill its ``counts``."""
    order = np.argsort(states, kind="stable")
    offsets = np.searchsorted(states[order], np.arange(len(counts) + 1)).tolist()
    components, enough = np.zeros(len(frames), np.int32), np.diff(offsets) > 0
    for state in np.flatnonzero(enough & (counts > 1)).tolist():
        own = order[offsets[state] : offsets[state + 1]]
        clusters = _Clusters.one(frames[own], counts[state])
        enough[state], components[own] = _grow(clusters), clusters.members
    return components, enough


@kernel(_nrt=False)
def _grow(clusters: _Clusters) -> bool:
    """Each new cluster comes from splitting the one whose frames lie furthest from its centre."""
    centres, sizes, costs = clusters.centres, clusters.sizes, clusters.costs
    for count in range(2, len(centres) + 1):
        widest, last = 0, np.inf
        for c in range(count - 1):
            widest = c if costs[c] / sizes[c] > costs[widest] / sizes[widest] else widest
        _split(centres, widest, count - 1)
        for _ in range(MOST_ROUNDS):
            for repairs in range(count + 1):
                _assign(clusters, count)
                small, largest, cost = -1, 0, 0.0
                for c in range(count):
                    small = c if small < 0 and sizes[c] < LEAST_FRAMES else small
                    largest, cost = c if sizes[c] > sizes[largest] else largest, cost + costs[c]
                if small < 0:
                    break
                if repairs == count:
                    return False
                _split(centres, largest, small)
            _recentre(clusters, count)
            if cost > last * (1 - LEAST_GAIN):
                break
            last = cost
    return True


@leaf
def _split(centres: NDArray, parent: int, twin: int) -> None:
    for d in range(centres.shape[1]):
        centre = centres[parent, d]
        nudge = max(NUDGE * abs(centre), LEAST_NUDGE)
        centres[parent, d], centres[twin, d] = centre + nudge, centre - nudge


@leaf
def _assign(clusters: _Clusters, count: int) -> None:
    """Find each frame's nearest of the first ``count`` centres."""
    frames, columns, _, nearest, centres, _, sizes, costs, squares = clusters
    dimensions = centres.shape[1]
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
                best = _nearest(frames[start + lane], centres[:count])
            nearest[start + lane] = best
            sizes[best] += 1
            costs[best] += np.sqrt(least)


@leaf
def _nearest(frame: NDArray, centres: NDArray) -> int:
    best, least = 0, np.inf
    for c in range(len(centres)):
        square = 0.0
        for d in range(len(frame)):
            square += np.float64(frame[d] - centres[c, d]) ** 2
        if square < least:
            best, least = c, square
    return best


@leaf
def _recentre(clusters: _Clusters, count: int) -> None:
    """Make the frames members of their nearest clusters, and put each centre at its members' mean."""
    frames, _, members, nearest, centres, sums, sizes, _, _ = clusters
    for t in range(len(frames)):
        old, new = members[t], nearest[t]
        if old != new:
            members[t] = new
            for d in range(frames.shape[1]):
                sums[old, d] -= frames[t, d]
            for d in range(frames.shape[1]):
                sums[new, d] += frames[t, d]
    for c in range(count):
        for d in range(frames.shape[1]):
            centres[c, d] = sums[c, d] / sizes[c]
