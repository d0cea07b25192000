"""Output log-densities of states, for a vector of frames at a time."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, exp2, filled, floats, inner, log2, row_width
from htkwrap.engines.builtin.vectors import LANES, item, load, maximum, splat, store, transpose
from htkwrap.jit import kernel

LEAST_DENSITY = -1e15
"""Log-density of a frame so far out that float32 overflows. It keeps every path possible."""
GROUP = 4
"""Components scored together, so that the processor has independent sums to work on."""


class Gaussians(NamedTuple):
    """The components that are present, state after state. State ``s`` has ``first[s]:first[s + 1]``.

    log2(weight * density) = constants[g] - sum over d of (x[d] * scale - shift)**2.

    A state with no components is scored by the caller: its natural log-density is the frame's column ``s``.
    """

    first: NDArray[np.int64]
    constants: NDArray[np.float32]
    factors: NDArray[np.float32]  # (components, dimensions, 2) flat: scale, shift
    centres: NDArray[np.float32]  # (components, row_width(dimensions)) flat: the means
    dimensions: int

    @classmethod
    def none(cls, states: int) -> "Gaussians":
        """For frames that are the states' scores."""
        nothing = np.empty(0, np.float32)
        return cls(np.zeros(states + 1, np.int64), nothing, nothing, nothing, states)


@kernel
def pack(weights: NDArray, means: NDArray, variances: NDArray) -> Gaussians:
    """weights: (states, mixtures); means and variances: (states, mixtures, dimensions)."""
    count, dimensions = weights.size, means.shape[2]
    first, centres = np.zeros(len(weights) + 1, np.int64), filled(count * row_width(dimensions), 0.0)
    gaussians = Gaussians(first, floats(count), floats(count * dimensions * 2), centres, dimensions)
    _pack(weights, means, variances, gaussians)
    return gaussians


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def _pack(weights: NDArray, means: NDArray, variances: NDArray, gaussians: Gaussians) -> None:
    (states, mixtures), (first, constants, factors, centres, dimensions) = weights.shape, gaussians
    width = row_width(dimensions)
    g = 0
    for s in range(states):
        for m in range(mixtures):
            if weights[s, m] <= 0:
                continue
            mean, variance = means[s, m], variances[s, m]
            pairs, centre = factors[g * dimensions * 2 :], centres[g * width :]
            for d in range(dimensions):
                scale = np.float32(math.sqrt(0.5 / LN2 / variance[d]))
                pairs[2 * d], pairs[2 * d + 1], centre[d] = scale, mean[d] * scale, mean[d]
            log_determinant = 0.0
            for d in range(0, dimensions, 4):  # one log for four factors: their product can't leave float64's range
                product = 1.0
                for e in range(d, min(d + 4, dimensions)):
                    product *= 2 * math.pi * variance[e]
                log_determinant += math.log2(product)
            constants[g] = math.log2(weights[s, m]) - log_determinant / 2
            g += 1
        first[s + 1] = g


@inner
def copy_frame(frames: NDArray, frame: int, rows: NDArray, place: int) -> None:
    """Copy a row of (frames, dimensions) to ``rows[place:]``, padded to its ``row_width`` with finite numbers."""
    dimensions = frames.shape[1]
    if frame * dimensions + row_width(dimensions) <= frames.size:
        for d in range(0, row_width(dimensions), LANES):
            store(rows, place + d, load(frames, frame * dimensions + d))
    else:
        for d in range(row_width(dimensions)):
            rows[place + d] = frames[frame, d] if d < dimensions else 0.0


@kernel(_nrt=False)
def score_states(
    gaussians: Gaussians,
    rows: NDArray,
    states: NDArray,
    columns: NDArray,
    listed: NDArray,
    densities: NDArray,
    shares: NDArray,
) -> int:
    """Score LANES frames under the given states, and return how many components they have.

    rows: (LANES, row_width(dimensions)) flat, the frames. ``columns`` is as much room again, and ``listed``
        is room for the components' numbers and GROUP more.
    densities: out, a vector of log2 densities for each state.
    shares: out, a vector for each of the states' components, and room for GROUP more: its posterior in its state.
    """
    first, constants, factors, _, dimensions = gaussians
    for d in range(0, dimensions, LANES):
        transpose(rows, d, row_width(dimensions), columns, d * LANES, LANES)
    count = 0
    for state in states:
        for g in range(first[state], first[state + 1]):
            listed[count] = g
            count += 1
    for i in range(count, count + GROUP):
        listed[i] = 0

    pitch = 2 * dimensions
    for i in range(0, count, GROUP):
        a, b, c, e = listed[i] * pitch, listed[i + 1] * pitch, listed[i + 2] * pitch, listed[i + 3] * pitch
        sum_a = sum_b = sum_c = sum_e = splat(0.0)
        for d in range(dimensions):
            x = load(columns, d * LANES)
            z_a = x * item(factors, a + 2 * d) - item(factors, a + 2 * d + 1)
            z_b = x * item(factors, b + 2 * d) - item(factors, b + 2 * d + 1)
            z_c = x * item(factors, c + 2 * d) - item(factors, c + 2 * d + 1)
            z_e = x * item(factors, e + 2 * d) - item(factors, e + 2 * d + 1)
            sum_a += z_a * z_a
            sum_b += z_b * z_b
            sum_c += z_c * z_c
            sum_e += z_e * z_e
        store(shares, i * LANES, maximum(item(constants, listed[i]) - sum_a, LEAST_DENSITY))
        store(shares, (i + 1) * LANES, maximum(item(constants, listed[i + 1]) - sum_b, LEAST_DENSITY))
        store(shares, (i + 2) * LANES, maximum(item(constants, listed[i + 2]) - sum_c, LEAST_DENSITY))
        store(shares, (i + 3) * LANES, maximum(item(constants, listed[i + 3]) - sum_e, LEAST_DENSITY))

    start = 0
    for i, state in enumerate(states):
        end = start + (first[state + 1] - first[state]) * LANES
        if end > start:
            store(densities, i * LANES, _mix(shares, start, end))
        else:
            given = load(columns, state * LANES) * (1 / LN2) if state < dimensions else splat(LEAST_DENSITY)
            store(densities, i * LANES, maximum(given, LEAST_DENSITY))
        start = end
    return count


@kernel
def score_frames(gaussians: Gaussians, frames: NDArray, scores: NDArray) -> None:
    """Fill ``scores``, (frames, states), with natural log-densities."""
    (count, pool), width = scores.shape, row_width(gaussians.dimensions)
    rows, columns, densities = floats(LANES * width), floats(LANES * width), floats(pool * LANES)
    listed, shares = np.empty(gaussians.first[-1] + GROUP, np.int64), floats((gaussians.first[-1] + GROUP) * LANES)
    every_state = np.arange(pool).astype(np.int32)
    for start in range(0, count, LANES):
        for lane in range(LANES):
            copy_frame(frames, min(start + lane, count - 1), rows, lane * width)
        score_states(gaussians, rows, every_state, columns, listed, densities, shares)
        for lane in range(min(LANES, count - start)):
            for state in range(pool):
                scores[start + lane, state] = densities[state * LANES + lane] * LN2


@inner
def _mix(logs: NDArray, start: int, end: int) -> object:
    """The log of the sum of the vectors in ``logs[start:end]``, which become shares of that sum."""
    best = load(logs, start)
    if end - start == LANES:
        store(logs, start, 1.0)
        return best
    for i in range(start + LANES, end, LANES):
        best = maximum(best, load(logs, i))
    total = splat(0.0)
    for i in range(start, end, LANES):
        term = exp2(load(logs, i) - best)
        store(logs, i, term)
        total += term
    inverse = 1.0 / total
    for i in range(start, end, LANES):
        store(logs, i, load(logs, i) * inverse)
    return best + log2(total)
