"""The output densities of one utterance, inside a window of its trellis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import (
    LOG_ZERO,
    floats,
    inner,
    row_width,
)
from htkwrap.engines.builtin.gaussians import GROUP, Gaussians, copy_frame, score_states
from htkwrap.engines.builtin.trellis import span
from htkwrap.engines.builtin.vectors import LANES, load, splat, store, transpose
from htkwrap.jit import kernel


class Emissions(NamedTuple):
    """The output densities inside a window. Each (block, pool state) that is needed has a *slot*."""

    rows: NDArray[np.float32]  # the frames, padded to whole vectors both ways
    slots: NDArray[np.int32]  # (blocks, pool states); -1 if not needed
    first_slot: NDArray[np.int64]  # (blocks + 1,)
    pool: NDArray[np.int32]  # each slot's pool state
    densities: NDArray[np.float32]  # a vector for each slot
    shares: NDArray[np.float32]  # a vector for each component of each slot


@kernel
def emit(gaussians: Gaussians, frames: NDArray, pool: NDArray, window: NDArray) -> Emissions:
    """Score (frames, dimensions) under the window's states, each distinct state once a block."""
    blocks, pool_size, width = len(window), len(gaussians.first) - 1, row_width(gaussians.dimensions)
    slots, first_slot = np.full((blocks, pool_size), -1, np.int32), np.zeros(blocks + 1, np.int64)
    slot_pool = np.empty(blocks * pool_size + 1, np.int32)
    count = components = 0
    for block in range(blocks):
        for place in range(window[block, 0], window[block, 1]):  # without a branch, which would be unpredictable
            state = np.uint32(pool[place])
            new = slots[block, state] < 0
            slots[block, state] += new * (count + 1)
            slot_pool[count] = state
            count += new
            components += new * (gaussians.first[state + 1] - gaussians.first[state])
        first_slot[block + 1] = count
    rows, densities, shares = (
        floats(blocks * LANES * width),
        floats(count * LANES),
        floats((components + GROUP) * LANES),
    )
    emissions = Emissions(rows, slots, first_slot, slot_pool, densities, shares)
    _score_blocks(gaussians, frames, floats(width * LANES), np.empty(gaussians.first[-1] + GROUP, np.int64), emissions)
    return emissions


@kernel(_nrt=False)
def _score_blocks(
    gaussians: Gaussians, frames: NDArray, columns: NDArray, listed: NDArray, emissions: Emissions
) -> None:
    rows, slots, first_slot, pool, densities, shares = emissions
    width, done = row_width(gaussians.dimensions), 0
    for t in range(len(slots) * LANES):
        copy_frame(frames, min(t, len(frames) - 1), rows, t * width)
    for block in range(len(slots)):
        start, end, own = first_slot[block], first_slot[block + 1], rows[block * LANES * width :]
        done += score_states(
            gaussians, own, pool[start:end], columns, listed, densities[start * LANES :], shares[done * LANES :]
        )


@inner
def lay_out(
    emissions: Emissions,
    pool: NDArray,
    window: NDArray,
    block: int,
    square: NDArray,
    rows: NDArray,
    origin: int,
    stride: int,
) -> None:
    """Put state j's log density at each frame of a block in ``rows[origin + row * stride + j]``, over its span."""
    low, high = span(window, block)
    for state in range(low, high, LANES):
        for lane in range(LANES):
            density = splat(LOG_ZERO)
            if state + lane < window[block, 1]:
                density = load(emissions.densities, emissions.slots[block, pool[state + lane]] * LANES)
            store(square, lane * LANES, density)
        transpose(square, 0, LANES, rows, origin + state, stride)
