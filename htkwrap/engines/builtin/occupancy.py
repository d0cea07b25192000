"""State occupancies and transition counts of one utterance, pushed forward through its backward pass."""

from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import fill
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.emissions import Emissions
from htkwrap.engines.builtin.trellis import Trellis, load_along, offset_of, span
from htkwrap.engines.builtin.vectors import (
    LANES,
    add_to,
    greater,
    item,
    keep_above,
    load,
    maximum,
    splat,
    store,
    transpose,
)
from htkwrap.jit import inline

NEGLIGIBLE = 2.0**-40
"""An occupancy that is not passed on."""
LEAST_WEIGHT = 1e-6
"""A frame adds to a component's statistics from this posterior up. HERest's own default is 45 times as high."""


@inline
def occupy(trellis: Trellis, emissions: Emissions, backward: Backward, known: int, steps: NDArray) -> None:
    """gamma_j(t + 1) = sum over i of gamma_i(t) p(j | i), where p(j | i) is j's share, a_ij b_j beta_j, of beta_i.

    These are probabilities that sum to one, so they need no scaling and no forward variable.

    The occupancies take the place of the emissions' cells.

    known: from ``known_diagonals``.
    steps: laid out as the trellis's weights. The expected count of each transition is added to it.
    """
    window, _, offsets, _, pitch, frames, reach, size = trellis
    gammas, (_, shares, entered, flows) = emissions.cells, backward
    count = known or len(offsets)
    # ``flows`` holds what leaves each state along each diagonal, at this frame and at the one before.
    arriving, leaving, low, high = reach, reach + count * size, 0, 0
    fill(flows, 0, 2 * count * size, 0.0)
    for block in range(len(window)):
        (old_low, old_high), (low, high) = (low, high), span(window, block)
        place = emissions.origins[block] * LANES
        for row in range(min(LANES, frames - block * LANES)):
            for k in range(count if row < 2 else 0):  # clear what the block before this one left
                fill(flows, leaving + k * size + old_low, leaving + k * size + old_high, 0.0)
            for state in range(low, high, LANES):
                gamma = splat(0.0)
                if block + row == 0:
                    gamma = load(entered, place)
                    add_to(steps, state, keep_above(gamma, NEGLIGIBLE))
                for k in range(count):
                    gamma += load_along(flows, arriving + k * size + state, -offset_of(trellis, known, k), known)
                gamma = keep_above(gamma, NEGLIGIBLE)
                store(gammas, place, gamma)
                if greater(gamma, 0.0):
                    total = splat(0.0)
                    for k in range(count):
                        total += load(shares, place * count + k * LANES)
                    gamma *= 1.0 / total
                    for k in range(count):
                        flow = gamma * load(shares, place * count + k * LANES)
                        store(flows, leaving + k * size + state, flow)
                        add_to(steps, (k + 1) * pitch + state, flow)
                else:
                    for k in range(count):
                        store(flows, leaving + k * size + state, 0.0)
                place += LANES
            arriving, leaving = leaving, arriving
        fill(gammas, place, emissions.origins[block + 1] * LANES, 0.0)  # the frames past the utterance's end


@inline
def collect(emissions: Emissions, block: int, posteriors: NDArray) -> None:
    """Sum a block's rows of occupancies into its slots."""
    origins, first_slot, slot_at, _, _, gammas, square = emissions
    origin, width = origins[block], origins[block + 1] - origins[block]
    fill(posteriors, first_slot[block] * LANES, first_slot[block + 1] * LANES, 0.0)
    for place in range(0, width, LANES):
        peak = splat(0.0)
        for row in range(LANES):
            peak = maximum(peak, load(gammas, origin * LANES + row * width + place))
        if greater(peak, LEAST_WEIGHT / 16):
            transpose(gammas, origin * LANES + place, width, square, 0, LANES)
            for lane in range(LANES):
                add_to(posteriors, item(slot_at, origin + place + lane) * LANES, load(square, lane * LANES))
