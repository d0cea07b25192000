"""Output log-densities of states, for a vector of frames at a time."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, exp2, fill, floats, log2, padded, whole_vectors
from htkwrap.engines.builtin.frames import Frames, from_frame
from htkwrap.engines.builtin.vectors import (
    LANES,
    Vector,
    add_to,
    item,
    load,
    load_pair,
    maximum,
    prefetch,
    splat,
    store,
    sum_of_lanes,
    sum_pairs,
    transpose,
    transpose_pairs,
)
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import inline, kernel

LEAST_DENSITY = -1e15
"""Log-density of a frame so far out that float32 overflows. It keeps every path possible."""
Halves = tuple[Vector, Vector]
"""Two vectors that cover LANES frames. Of every four frames, the first vector has two and the second the rest."""
GROUP = 4
"""Components scored together, so that the processor has independent sums to work on."""
_LOG2_UNIT_PEAK = math.log2(LN2 / math.pi) / 2  # the density at the mean, in one dimension whose scale is 1


class Gaussians(NamedTuple):
    """The components that are present, state after state. State ``s`` has ``first[s]:first[s + 1]``.

    log2(weight * density) = constants[g] - sum over d of (x[d] * scales[g, d] - shifts[g, d])**2.

    If there are no components at all, the caller has scored the states: column ``s`` of a frame is its natural
    log-likelihood in state ``s``.
    """

    first: NDArray[np.int64]
    constants: NDArray[np.float32]
    scales: NDArray[np.float32]  # (components, padded dimensions) flat
    shifts: NDArray[np.float32]  # the same shape
    centres: NDArray[np.float32]  # the same shape: the means
    alike: bool  # whether all states are the same, as they are at a flat start

    @classmethod
    def of(cls, models: ModelSet) -> "Gaussians":
        arrays = models.weights, models.means, models.variances
        given = [np.require(each, np.float64, ["C", "W"]) for each in arrays]
        first = np.append(0, np.cumsum(np.count_nonzero(models.weights > 0, axis=1)))
        alike = all((each[rows] == each[0]).all() for rows in (-1, slice(None)) for each in given)
        scales, shifts, centres = (floats(first[-1] * padded(models.dimensions)) for _ in range(3))
        gaussians = cls(first, floats(first[-1]), scales, shifts, centres, alike)
        _pack(*given, gaussians)
        return gaussians

    @classmethod
    def none(cls, states: int) -> "Gaussians":
        """For frames that are the states' scores."""
        nothing = np.empty(0, np.float32)
        return cls(np.zeros(states + 1, np.int64), nothing, nothing, nothing, nothing, False)


class Slots(NamedTuple):
    """Room for scoring. A *slot* is one pool state at a vector of frames."""

    pool: NDArray[np.int64]  # each slot's pool state
    first_share: NDArray[np.int64]  # where each slot's components start in ``shares``
    densities: NDArray[np.float32]  # a vector of log2 densities for each slot
    shares: NDArray[np.float32]  # a vector for each component of each slot, in proportion to its part of the density
    totals: NDArray[np.float32]  # a vector for each slot: the sum of its shares
    columns: NDArray[np.float32]  # the frames being scored, transposed
    listed: NDArray[np.int64]  # the components being scored

    @classmethod
    def room(cls, gaussians: Gaussians, dimensions: int, slots: int, components: int) -> "Slots":
        numbers = np.zeros(slots + 1, np.int64), np.zeros(slots + 1, np.int64)
        vectors = (floats(size * LANES) for size in (padded(slots), components + GROUP, slots, padded(dimensions)))
        return cls._make([*numbers, *vectors, np.zeros(gaussians.first[-1] + GROUP, np.int64)])


@kernel(_nrt=False)
def _pack(weights: NDArray, means: NDArray, variances: NDArray, gaussians: Gaussians) -> None:
    (states, mixtures, dimensions), (_, constants, scales, shifts, centres, _) = means.shape, gaussians
    width, g = whole_vectors(dimensions), 0
    for s in range(states):
        for m in range(mixtures):
            if weights[s, m] <= 0:
                continue
            start, end, place = g * width, (g + 1) * width, (s * mixtures + m) * dimensions
            store(scales, end - LANES, 1.0)  # so that the padding adds nothing to the logs
            store(shifts, end - LANES, 0.0)
            store(centres, end - LANES, 0.0)
            for d in range(dimensions):
                mean, scale = item(means, place + d), np.float32(math.sqrt(0.5 / LN2 / item(variances, place + d)))
                own = np.uint64(start + d)
                scales[own], shifts[own], centres[own] = scale, mean * scale, mean
            logs = splat(0.0)
            for place in range(start, end, LANES):
                logs += log2(load(scales, place))
            constants[g] = math.log2(weights[s, m]) + sum_of_lanes(logs) + dimensions * _LOG2_UNIT_PEAK
            if dimensions % 2:  # dimensions are scored in pairs
                scales[start + dimensions] = 0
            g += 1


def score_frames(gaussians: Gaussians, frames: Frames) -> NDArray[np.float32]:
    """(frames, pool states) natural log-densities."""
    count, pool = int(frames.offsets[-1]), len(gaussians.first) - 1
    slots, scores = (
        Slots.room(gaussians, frames.dimensions, pool, gaussians.first[-1]),
        floats((count + LANES + 1) * pool + LANES),
    )
    slots.pool[:] = np.arange(pool + 1)
    _score_frames(gaussians, frames, slots, scores)
    return scores[: count * pool].reshape(count, pool)


@kernel(_nrt=False)
def _score_frames(gaussians: Gaussians, frames: Frames, slots: Slots, scores: NDArray) -> None:
    pool = len(gaussians.first) - 1
    for t in range(0, frames.offsets[-1], LANES):
        score_slots(gaussians, frames, t, slots, 0, pool)
        for state in range(pool):
            store(slots.densities, state * LANES, load(slots.densities, state * LANES) * LN2)
        # The last states go first, because they spill into the next frame's first.
        for state in range(whole_vectors(pool) - LANES, -1, -LANES):
            transpose(slots.densities, state * LANES, LANES, scores, t * pool + state, pool)


@inline
def score_slots(gaussians: Gaussians, frames: Frames, t: int, slots: Slots, start: int, end: int) -> None:
    """Score the LANES frames from frame ``t`` under the pool states of the slots ``start:end``.

    A vector holds two dimensions of half the frames. Each factor that is loaded therefore serves two vectors.
    """
    first, constants, scales, shifts, _, alike = gaussians
    pool, first_share, densities, shares, _, columns, listed = slots
    dimensions, (rows, row) = frames.dimensions, from_frame(frames, t)
    if len(constants) == 0:
        for slot in range(start, end):
            for lane in range(LANES):
                densities[slot * LANES + lane] = item(rows, row + lane * dimensions + item(pool, slot))
            store(densities, slot * LANES, given_density(load(densities, slot * LANES)))
        return
    for half in range(2):
        for d in range(0, dimensions, LANES):
            transpose_pairs(rows, row + 2 * half * dimensions + d, dimensions, columns, (d + half) * LANES, 2 * LANES)
    count, origin = 0, item(first_share, start)
    for slot in range(start, end):
        for g in range(item(first, item(pool, slot)), item(first, item(pool, slot) + 1)):
            listed[np.uint64(count)] = g
            count += 1
        first_share[slot + 1] = origin + count * LANES

    pitch, scored = whole_vectors(dimensions), item(first, 1) if alike else count
    for i in range(0, scored, GROUP):
        a, b, c, e = item(listed, i), item(listed, i + 1), item(listed, i + 2), item(listed, i + 3)
        for line in range(3 * LANES // 2):  # the next frames come from memory while these are scored
            prefetch(rows, row + LANES * dimensions + (i // GROUP * (3 * LANES // 2) + line) * 16)
        sums_a = sums_b = sums_c = sums_e = splat(0.0), splat(0.0)
        for d in range(0, dimensions, 2):
            x = load(columns, d * LANES), load(columns, (d + 1) * LANES)
            sums_a = _add_squares(sums_a, x, scales, shifts, a * pitch + d)
            sums_b = _add_squares(sums_b, x, scales, shifts, b * pitch + d)
            sums_c = _add_squares(sums_c, x, scales, shifts, c * pitch + d)
            sums_e = _add_squares(sums_e, x, scales, shifts, e * pitch + d)
        place = origin + i * LANES
        store(shares, place, _density(item(constants, a), sums_a))
        store(shares, place + LANES, _density(item(constants, b), sums_b))
        store(shares, place + 2 * LANES, _density(item(constants, c), sums_c))
        store(shares, place + 3 * LANES, _density(item(constants, e), sums_e))
    for place in range(origin + scored * LANES, origin + count * LANES, LANES):
        store(shares, place, load(shares, place - scored * LANES))
    _mix(slots, start, end)


@inline
def _add_squares(sums: Halves, x: Halves, scales: NDArray, shifts: NDArray, place: int) -> Halves:
    scale, shift = load_pair(scales, place), load_pair(shifts, place)
    one, other = x[0] * scale - shift, x[1] * scale - shift
    return sums[0] + one * one, sums[1] + other * other


@inline
def _density(constant: float, sums: Halves) -> Vector:
    return maximum(constant - sum_pairs(sums[0], sums[1]), LEAST_DENSITY)


@inline
def given_density(score: Vector) -> Vector:
    """The log2 density for a caller's natural log-likelihood."""
    return maximum(score * (1 / LN2), LEAST_DENSITY)


@inline
def _mix(slots: Slots, start: int, end: int) -> None:
    """Sum the densities of each slot's components. Their logs in ``shares`` become their ratios to the largest.

    Each step is taken for all the slots before the next, so that the processor can work on several at once.
    """
    _, first_share, densities, shares, totals, _, _ = slots
    for slot in range(start, end):
        best = splat(LEAST_DENSITY)
        for place in range(item(first_share, slot), item(first_share, slot + 1), LANES):
            best = maximum(best, load(shares, place))
        store(densities, slot * LANES, best)
    for slot in range(start, end):
        first, last, total = item(first_share, slot), item(first_share, slot + 1) - LANES, splat(0.0)
        if last <= first:
            store(totals, slot * LANES, 1.0)
            fill(shares, first, last + LANES, 1.0)
            continue
        best = load(densities, slot * LANES)
        for place in range(first, last + LANES, LANES):
            share = exp2(load(shares, place) - best)
            store(shares, place, share)
            total += share
        store(totals, slot * LANES, total)
    for slot in range(start, end):
        if item(first_share, slot + 1) - item(first_share, slot) > LANES:
            add_to(densities, slot * LANES, log2(load(totals, slot * LANES)))
