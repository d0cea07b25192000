"""State occupancies and transition counts of one utterance, pushed forward through its backward pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO, exp2, filled, floats, inner
from htkwrap.engines.builtin.trellis import Backward, Diagonals, Emissions, best_onward, onward, span
from htkwrap.engines.builtin.vectors import (
    LANES,
    greater,
    keep_above,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
    transpose,
)
from htkwrap.jit import kernel

CERTAIN = 2.0**107
"""Probabilities here are multiplied by this, so that float32 holds very small ones as normal numbers."""
NEGLIGIBLE = 2.0**-110 * CERTAIN
"""An occupancy that is not passed on."""
LEAST_WEIGHT = 1e-6 * CERTAIN
"""A frame adds to a component's statistics from this posterior up. HERest's own default is 45 times as high."""


class Occupancy(NamedTuple):
    """All times CERTAIN."""

    slots: NDArray[np.float32]  # a vector for each of the emissions' slots: its posterior at the block's frames
    steps: NDArray[np.float32]  # expected count of each transition, laid out as ``Diagonals.weights``
    peaks: NDArray[np.float32]  # for each block, and each state of its span: the highest posterior
    peak_origins: NDArray[np.int64]


@kernel
def occupy(
    diagonals: Diagonals, emissions: Emissions, backward: Backward, pool: NDArray, window: NDArray, frames: int
) -> Occupancy:
    """gamma_j(t + 1) = sum over i of gamma_i(t) p(j | i), where p(j | i) is i's share a_ij b_j beta_j / beta_i.

    These are probabilities that sum to one, so they need no scaling and no forward variable.
    """
    count, width = len(diagonals.offsets), diagonals.width
    peak_origins, size = np.empty(len(window), np.int64), 0
    for block in range(len(window)):
        low, high = span(window, block)
        peak_origins[block], size = size - low, size + high - low
    occupancy = Occupancy(
        filled(len(emissions.densities), 0.0), filled((count + 2) * width, 0.0), floats(size), peak_origins
    )

    entered, best, total = occupancy.steps[count * width :], LOG_ZERO, 0.0
    for state in range(window[0, 0], window[0, 1]):
        entered[state] = diagonals.entry[state] + backward.cells[backward.origins[0] + state]
        best = max(best, entered[state])
    for state in range(window[0, 0], window[0, 1]):
        entered[state] = np.exp2(entered[state] - best)
        total += entered[state]
    for state in range(window[0, 0], window[0, 1]):
        entered[state] *= CERTAIN / total

    flows = filled(2 * count * (width + 2 * diagonals.reach), 0.0)
    _push(diagonals, emissions, backward, pool, window, frames, flows, floats(LANES * (width + LANES)), occupancy)
    return occupancy


@kernel(_nrt=False)
def _push(
    diagonals: Diagonals,
    emissions: Emissions,
    backward: Backward,
    pool: NDArray,
    window: NDArray,
    frames: int,
    flows: NDArray,
    gammas: NDArray,
    occupancy: Occupancy,
) -> None:
    """``flows`` holds, for this frame and the last, what leaves each state along each diagonal."""
    count, width, steps = len(diagonals.offsets), diagonals.width, occupancy.steps
    pitch = width + 2 * diagonals.reach
    arriving, leaving = diagonals.reach, diagonals.reach + count * pitch
    for block in range(len(window)):
        low, high = span(window, block)
        for row in range(LANES):
            t, next_row = block * LANES + row, backward.origins[block] + (row + 1) * backward.strides[block]
            if block > 0 and row < 2:  # clear what the last block left outside this one's span
                last_low, last_high = span(window, block - 1)
                for state in range(last_low, last_high, LANES):
                    for k in range(count):
                        store(flows, leaving + k * pitch + state, 0.0)
            for state in range(low, high, LANES):
                gamma = load(steps, count * width + state) if t == 0 else splat(0.0)
                for k in range(count):
                    gamma += load(flows, arriving + k * pitch + state - diagonals.offsets[k])
                gamma = keep_above(gamma, NEGLIGIBLE)
                store(gammas, row * (high - low) + state - low, gamma)
                if t == frames - 1:
                    store(steps, (count + 1) * width + state, gamma)
                if t >= frames - 1 or not greater(gamma, 0.0):
                    for k in range(count):
                        store(flows, leaving + k * pitch + state, 0.0)
                    continue
                best, terms = best_onward(diagonals, state, backward.cells, next_row), splat(0.0)
                for k in range(count):
                    term = exp2(onward(diagonals, k, state, backward.cells, next_row) - best)
                    store(flows, leaving + k * pitch + state, term)
                    terms += term
                gamma *= 1.0 / terms
                for k in range(count):
                    flow = gamma * load(flows, leaving + k * pitch + state)
                    store(flows, leaving + k * pitch + state, flow)
                    store(steps, k * width + state, load(steps, k * width + state) + flow)
            arriving, leaving = leaving, arriving
        _collect(emissions, pool, window, block, gammas, occupancy)


@inner
def _collect(
    emissions: Emissions, pool: NDArray, window: NDArray, block: int, gammas: NDArray, occupancy: Occupancy
) -> None:
    """Add a block's rows of occupancies to its states' slots, and note each state's peak."""
    low, high = span(window, block)
    square = LANES * (high - low)
    for state in range(low, high, LANES):
        peak = splat(0.0)
        for row in range(LANES):
            peak = maximum(peak, load(gammas, row * (high - low) + state - low))
        store(occupancy.peaks, occupancy.peak_origins[block] + state, peak)
        lanes = greater(peak, LEAST_WEIGHT / 16)
        if lanes:
            transpose(gammas, state - low, high - low, gammas, square, LANES)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            slot = emissions.slots[block, pool[state + lane]] * LANES
            store(occupancy.slots, slot, load(occupancy.slots, slot) + load(gammas, square + lane * LANES))
