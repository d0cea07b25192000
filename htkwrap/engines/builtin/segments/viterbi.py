"""HInit's two steps: give each frame to one Gaussian, and estimate each Gaussian from its frames.

Models are left-to-right and equally long, and model ``m`` has pool states ``m * size`` onward.
``places`` is (frames, 2): each frame's pool state and its component in that state.
"""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.alignment import align
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.jit import kernel


@kernel
def align_states(
    topology: Topology,
    gaussians: Gaussians,
    spellings: Spellings,
    frames: NDArray,
    offsets: NDArray,
    labels: NDArray,
    chosen: NDArray,
    places: NDArray,
) -> NDArray:
    """Set the states of the ``chosen`` models' frames, and return the segments' log-likelihoods.

    Each state is given as a model of its own, and each model as a word that is spelt in them.
    """
    scores = np.zeros(len(labels))
    for u in range(len(labels)):
        if chosen[labels[u]]:
            found, scores[u] = align(
                topology, gaussians, spellings, frames[offsets[u] : offsets[u + 1]], labels[u:][:1]
            )
            states, end_frames, start = found[1], found[2], offsets[u]
            for i in range(len(states)):
                for t in range(start, offsets[u] + end_frames[i]):
                    places[t, 0] = states[i]
                start = offsets[u] + end_frames[i]
    return scores


@kernel(fastmath={"reassoc", "contract"})
def choose_components(
    frames: NDArray, chosen: NDArray, counts: NDArray, means: NDArray, variances: NDArray, places: NDArray
) -> None:
    """Give each frame of a ``chosen`` state to the densest of its ``counts`` components, whatever their weights."""
    centres, precisions = means.astype(np.float32), np.empty(means.shape, np.float32)
    log_determinants = np.zeros(means.shape[:2])
    for state in range(len(means)):
        for m in range(counts[state] if chosen[state] and counts[state] > 1 else 0):
            product = 1.0
            for d in range(means.shape[2]):
                precisions[state, m, d] = 1 / variances[state, m, d]
                product *= variances[state, m, d]
                if d % 8 == 7 or d == means.shape[2] - 1:  # one log for eight factors
                    log_determinants[state, m] += np.log(product)
                    product = 1.0
    for t in range(len(frames)):
        state, least = places[t, 0], np.inf
        if not chosen[state]:
            continue
        places[t, 1] = 0
        for m in range(counts[state] if counts[state] > 1 else 0):
            distance = np.float32(0)
            for d in range(frames.shape[1]):
                distance += (frames[t, d] - centres[state, m, d]) ** 2 * precisions[state, m, d]
            if distance + log_determinants[state, m] < least:
                least, places[t, 1] = distance + log_determinants[state, m], m


@kernel(fastmath={"contract"})
def estimate(
    frames: NDArray, chosen: NDArray, places: NDArray, floor: NDArray, means: NDArray, variances: NDArray
) -> NDArray:
    """Set the ``chosen`` states' Gaussians from their frames, and return how many each has, (pool, mixtures)."""
    sizes, sums, squares = np.zeros(means.shape[:2]), np.zeros(means.shape), np.zeros(means.shape)
    for t in range(len(frames)):
        state, m = places[t, 0], places[t, 1]
        if chosen[state]:
            sizes[state, m] += 1
            for d in range(frames.shape[1]):
                x = np.float64(frames[t, d])
                sums[state, m, d] += x
                squares[state, m, d] += x * x
    for state in range(len(sizes)):
        for m in range(sizes.shape[1]):
            inverse = 1 / sizes[state, m]
            for d in range(frames.shape[1] if sizes[state, m] else 0):
                mean = means[state, m, d] = sums[state, m, d] * inverse
                variances[state, m, d] = max(squares[state, m, d] * inverse - mean * mean, floor[d])
    return sizes
