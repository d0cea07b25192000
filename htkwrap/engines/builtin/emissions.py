"""The output densities of one utterance, inside a window of its trellis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO, floats, padded
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians, Slots, score_slots
from htkwrap.engines.builtin.trellis import Trellis, Trellises, span
from htkwrap.engines.builtin.vectors import LANES, item, load, store, transpose
from htkwrap.jit import leaf


class Emissions(NamedTuple):
    """Room for any one of a batch's utterances.

    The states of each block's span have consecutive *positions*, from ``origins[block]``. States of one block that
    share a pool state share a slot. Slot 0 is impossible, and serves the states that only fill up a vector.
    """

    origins: NDArray[np.int64]  # (blocks + 1,)
    first_slot: NDArray[np.int64]  # (blocks + 1,)
    slot_at: NDArray[np.int32]  # each position's slot
    twins: NDArray[np.int32]  # for each state, the nearest earlier one with the same pool state, or -1
    latest: NDArray[np.int32]  # scratch for finding ``twins``: the last state seen with each pool state
    cells: NDArray[np.float32]  # from ``origins[block] * LANES``, a row of the span's log2 densities for each frame
    square: NDArray[np.float32]


def emission_room(
    trellises: Trellises, window: NDArray, utterances: NDArray, gaussians: Gaussians, dimensions: int
) -> tuple[Emissions, Slots]:
    positions = int(trellises.per_utterance(padded(window[:, 1] - window[:, 0]))[utterances].max(initial=0))
    blocks, pool = int(np.diff(trellises.layout.first_block)[utterances].max(initial=0)), len(gaussians.first) - 1
    slots = min(positions, blocks * pool)
    components = min(slots * np.diff(gaussians.first).max(), blocks * gaussians.first[-1])
    starts = np.zeros(blocks + 1, np.int64), np.ones(blocks + 1, np.int64)
    numbers = np.empty(positions, np.int32), np.empty(trellises.longest_row, np.int32), np.empty(pool, np.int32)
    emissions = Emissions(*starts, *numbers, floats(positions * LANES), floats(LANES * LANES))
    return emissions, Slots.room(gaussians, dimensions, slots + 1, components)


@leaf
def emit(
    gaussians: Gaussians, frames: Frames, start: int, trellis: Trellis, emissions: Emissions, slots: Slots
) -> None:
    """Score the utterance that begins at frame ``start``, each distinct pool state once a block."""
    origins, first_slot, slot_at, twins, latest, cells, square = emissions
    for state in range(len(trellis.pool)):
        latest[np.uint32(item(trellis.pool, state))] = -1
    for state in range(len(trellis.pool)):
        own = np.uint32(item(trellis.pool, state))
        twins[state], latest[own] = latest[own], state
    store(slots.densities, 0, LOG_ZERO)
    count = 1
    for block in range(len(trellis.window)):
        (low, high), origin, first = span(trellis.window, block), origins[block], count
        for position in range(origin + high - low - LANES, origin + high - low):
            slot_at[np.uint64(position)] = 0
        for state in range(low, trellis.window[block, 1]):  # without a branch, which would be unpredictable
            twin, position = item(twins, state), origin + state - low
            slot_at[np.uint64(position)], slots.pool[np.uint64(count)] = count, item(trellis.pool, state)
            slot_at[np.uint64(position)] = item(slot_at, position if twin < low else origin + twin - low)
            count += twin < low
        origins[block + 1], first_slot[block + 1] = origin + high - low, count
        score_slots(gaussians, frames, start + block * LANES, slots, first, count)
        for place in range(0, high - low, LANES):
            for lane in range(LANES):
                store(square, lane * LANES, load(slots.densities, item(slot_at, origin + place + lane) * LANES))
            transpose(square, 0, LANES, cells, origin * LANES + place, high - low)
