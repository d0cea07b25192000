"""Surveying a trellis for the cells that matter.

A cell's *deficit* is how far, in nats, the best path through it falls short of the best path of all. For each of a
ladder of depths, a survey notes the lowest and the highest state whose deficit is less, at each block's first frame.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, fill
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.emissions import Emissions
from htkwrap.engines.builtin.trellis import Trellis, span
from htkwrap.engines.builtin.vectors import (
    LANES,
    item,
    largest,
    load,
    maximum,
    one_if_greater,
    splat,
    store,
    sum_of_lanes,
)
from htkwrap.jit import inline

PLAUSIBLE = 10.0
"""A path with a smaller deficit than this may matter."""
RUNGS = 32
DEPTHS = PLAUSIBLE + np.append(0, 2 * 1.3 ** np.arange(RUNGS - 1))
"""The ladder. It has a whole number of vectors of rungs."""
_LOG2_DEPTHS = (DEPTHS / LN2).astype(np.float32)


class Survey(NamedTuple):
    """edges: (blocks, 2, RUNGS) the lowest and the highest state at each depth. A survey replaces those of the last.

    needed: out, (utterances,) the first of the old rungs that held all the plausible cells, or else RUNGS.
    limits: (utterances,) an utterance that needed a higher rung than this has come too near the edge of its window.
    """

    edges: NDArray[np.float32]
    needed: NDArray[np.int64]
    limits: NDArray[np.int64]

    @classmethod
    def none(cls) -> "Survey":
        return cls(np.empty((0, 2, RUNGS), np.float32), np.empty(0, np.int64), np.empty(0, np.int64))


@inline
def survey(trellis: Trellis, emissions: Emissions, backward: Backward, count: int, edges: NDArray) -> np.int64:
    """Note an utterance's ``edges``, and return the old rung that it needed. ``count`` is the number of diagonals.

    The best path into each cell, delta_j(t) = max over i of delta_i(t - 1) a_ij b_j(t), meets the backward pass.
    """
    window, _, offsets, weights, pitch, _, reach, size = trellis
    deltas, now, last, through = backward.rows, reach, size + reach, 2 * size
    fill(deltas, 0, through, LOG_ZERO)
    low, high, level, needed = 0, 0, np.float32(0), np.float32(0)
    for block in range(len(window)):
        (old_low, old_high), (low, high), origin = (low, high), span(window, block), emissions.origins[block]
        place, top, peak = origin * LANES, splat(LOG_ZERO), splat(LOG_ZERO)
        for row in range(LANES if block + 1 < len(window) else 1):
            now, last, peak = last, now, splat(LOG_ZERO)
            if row < 2:  # clear what the block before this one left
                fill(deltas, now + old_low, now + old_high, LOG_ZERO)
            for state in range(low, high, LANES):
                best = load(weights, state) if block + row == 0 else splat(LOG_ZERO)
                for k in range(count):
                    source = state - item(offsets, k)
                    best = maximum(best, load(deltas, last + source) + load(weights, (k + 1) * pitch + source))
                if row == 0:
                    best -= level  # the last block's best, which keeps float32 precise
                    whole = best + load(backward.firsts, origin + state - low)
                    store(deltas, through + state, whole)
                    top = maximum(top, whole)
                best += load(emissions.cells, place)
                store(deltas, now + state, best)
                peak, place = maximum(peak, best), place + LANES
        level, own = largest(peak), block * 2 * RUNGS
        needed = max(needed, _note(deltas, through, low, window[block, 1], largest(top), edges, own))
    return np.int64(needed)


@inline
def _note(paths: NDArray, origin: int, low: int, high: int, top: float, edges: NDArray, place: int) -> np.float32:
    """Replace one block's edges, from the best ``paths`` through its states. Return how many old rungs fell short.

    Each lane has a depth. Going in from either side, it counts the states that come before the first one within it.
    """
    short = splat(0.0)
    for rung in range(0, RUNGS, LANES):
        least, below, above = top - load(_LOG2_DEPTHS, rung), splat(low), splat(high - 1)
        from_below = from_above = splat(LOG_ZERO)
        for i in range(high - low):
            from_below = maximum(from_below, item(paths, origin + low + i))
            from_above = maximum(from_above, item(paths, origin + high - 1 - i))
            below, above = below + one_if_greater(least, from_below), above - one_if_greater(least, from_above)
        old_below, old_above = load(edges, place + rung), load(edges, place + RUNGS + rung)
        store(edges, place + rung, below)
        store(edges, place + RUNGS + rung, above)
        lowest, highest = item(edges, place), item(edges, place + RUNGS)
        short += maximum(one_if_greater(old_below, lowest), one_if_greater(highest, old_above))
    return sum_of_lanes(short)
