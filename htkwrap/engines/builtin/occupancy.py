"""State occupancies and transition counts of one utterance, pushed forward through its backward pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO, filled, floats, inner
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.emissions import Emissions
from htkwrap.engines.builtin.trellis import Diagonals, span
from htkwrap.engines.builtin.vectors import (
    LANES,
    add_to,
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

NEGLIGIBLE = 2.0**-40
"""An occupancy that is not passed on."""
LEAST_WEIGHT = 1e-6
"""A frame adds to a component's statistics from this posterior up. HERest's own default is 45 times as high."""


class Occupancy(NamedTuple):
    slots: NDArray[np.float32]  # a vector for each of the emissions' slots: its posterior at the block's frames
    steps: NDArray[np.float32]  # expected count of each transition, laid out as ``Diagonals.weights``


@kernel
def occupy(
    diagonals: Diagonals, emissions: Emissions, backward: Backward, pool: NDArray, window: NDArray, frames: int
) -> Occupancy:
    """gamma_j(t + 1) = sum over i of gamma_i(t) p(j | i), where p(j | i) is j's share, a_ij b_j beta_j, of beta_i.

    These are probabilities that sum to one, so they need no scaling and no forward variable.
    """
    count, width = len(diagonals.offsets), diagonals.width
    occupancy = Occupancy(filled(len(emissions.densities), 0.0), filled((count + 2) * width, 0.0))
    entered, best, total = occupancy.steps[count * width :], LOG_ZERO, 0.0
    for state in range(window[0, 0], window[0, 1]):
        entered[state] = diagonals.entry[state] + backward.cells[backward.origins[0] + state]
        best = max(best, entered[state])
    for state in range(window[0, 0], window[0, 1]):
        entered[state] = np.exp2(entered[state] - best) if entered[state] > best - 64 else 0.0
        total += entered[state]
    for state in range(window[0, 0], window[0, 1]):
        entered[state] /= total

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
    count, width, steps, shares = len(diagonals.offsets), diagonals.width, occupancy.steps, backward.shares
    pitch = width + 2 * diagonals.reach
    arriving, leaving = diagonals.reach, diagonals.reach + count * pitch
    for block in range(len(window)):
        low, high = span(window, block)
        share = backward.share_origins[block]
        for row in range(LANES):
            t = block * LANES + row
            if block > 0 and row < 2:  # clear what the last block left outside this one's span
                last_low, last_high = span(window, block - 1)
                for state in range(last_low, last_high, LANES):
                    for k in range(count):
                        store(flows, leaving + k * pitch + state, 0.0)
            for state in range(low, high, LANES):
                gamma = load(steps, count * width + state) if t == 0 else splat(0.0)
                if t < frames:
                    for k in range(count):
                        gamma += load(flows, arriving + k * pitch + state - diagonals.offsets[k])
                gamma = keep_above(gamma, NEGLIGIBLE)
                store(gammas, row * (high - low) + state - low, gamma)
                if not greater(gamma, 0.0):
                    for k in range(count):
                        store(flows, leaving + k * pitch + state, 0.0)
                elif t < frames - 1:
                    gamma *= 1.0 / load(shares, share + count * LANES)
                    for k in range(count):
                        flow = gamma * load(shares, share + k * LANES)
                        store(flows, leaving + k * pitch + state, flow)
                        add_to(steps, k * width + state, flow)
                else:
                    store(steps, (count + 1) * width + state, gamma)
                share += (count + 1) * LANES
            arriving, leaving = leaving, arriving
        _collect(emissions, pool, window, block, gammas, occupancy.slots)


@inner
def _collect(emissions: Emissions, pool: NDArray, window: NDArray, block: int, gammas: NDArray, slots: NDArray) -> None:
    """Add a block's rows of occupancies to its states' slots."""
    low, high = span(window, block)
    square = LANES * (high - low)
    for state in range(low, high, LANES):
        peak = splat(0.0)
        for row in range(LANES):
            peak = maximum(peak, load(gammas, row * (high - low) + state - low))
        lanes = greater(peak, LEAST_WEIGHT / 16)
        if lanes:
            transpose(gammas, state - low, high - low, gammas, square, LANES)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            slot = emissions.slots[block, pool[state + lane]] * LANES
            add_to(slots, slot, load(gammas, square + lane * LANES))
