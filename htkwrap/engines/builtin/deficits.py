"""Surveying a trellis for the cells that matter.

A cell's *deficit* is how far the best path through it falls short of the best path of all. A survey notes the deficits
at each block's first frame. In a long sentence, neighbouring states share a *bin*, which has the least of theirs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE, fill
from htkwrap.engines.builtin.backward import Backward, backward
from htkwrap.engines.builtin.emissions import Emissions
from htkwrap.engines.builtin.trellis import Trellis, load_along, offset_of, span
from htkwrap.engines.builtin.vectors import (
    LANES,
    if_greater,
    item,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
)
from htkwrap.jit import inline

PLAUSIBLE = 10 / LN2
"""A path with a smaller deficit than this may matter."""
ALARM = np.float32(0.7)
"""An utterance is done again if it drifts through more than this share of its band's depth."""
STRETCH = 8
"""The number of frames over which an utterance's fit is measured."""
RISE_INSIDE, RISE_OUTSIDE = 3.0, 0.5
"""The most that a deficit may rise in one pass, in band depths, for cells inside and outside the band.

A deficit is overstated if the cell's best path leaves the window. That is likelier for a cell outside the
band, which is surveyed only because each block's window is a rectangle."""


class Survey(NamedTuple):
    """All the fields but the first have an item for each utterance. Scores are log2.

    deficits: from ``first``, a row of ``pitches`` places for each block. State ``s`` is in bin ``s >> shifts``.
    depths: the band holds the cells whose deficit is less. It is infinite for the whole trellis.
    drifts: out, the largest deficit that a cell which is now plausible had before.
    worst: out, the score of the worst-fitting stretch: the least change in the best forward score over one.
    """

    deficits: NDArray[np.float32]
    first: NDArray[np.int64]
    pitches: NDArray[np.int64]
    shifts: NDArray[np.int64]
    depths: NDArray[np.float32]
    drifts: NDArray[np.float32]
    worst: NDArray[np.float32]

    @classmethod
    def none(cls) -> "Survey":
        scores, counts = np.empty(0, np.float32), np.empty(0, np.int64)
        return cls(scores, counts, counts, counts, scores, scores, scores)


@inline
def surveyed_backward(
    trellis: Trellis, emissions: Emissions, room: Backward, known: int, best_only: bool, notes: Survey, u: int
) -> float:
    """``backward``, and then any survey. The result is also -inf if the utterance has drifted past the ``ALARM``."""
    total = backward(trellis, emissions, room, known, best_only)
    if total == -np.inf or not len(notes.depths):
        return total
    _survey(trellis, emissions, room, known, notes, u)
    return total if notes.drifts[u] <= ALARM * notes.depths[u] else -np.inf


@inline
def _survey(trellis: Trellis, emissions: Emissions, room: Backward, known: int, notes: Survey, u: int) -> None:
    """Bring the notes on utterance ``u`` up to date. ``known`` is from ``known_diagonals``.

    The best path into each cell, delta_j(t) = max over i of delta_i(t - 1) a_ij b_j(t), meets the backward pass.
    """
    window, _, offsets, weights, pitch, _, reach, size = trellis
    deltas, now, last, through = room.rows, reach, size + reach, 2 * size
    fill(deltas, 0, through, LOG_ZERO)
    for block in range(len(window)):
        row = item(notes.first, u) + block * item(notes.pitches, u)
        prefetch(notes.deficits, row + (window[block, 0] >> item(notes.shifts, u)))
        prefetch(notes.deficits, row + (window[block, 1] >> item(notes.shifts, u)))
    low, high, level, notes.drifts[u], notes.worst[u] = 0, 0, np.float32(0), 0, np.inf
    before = level
    for block in range(len(window)):
        (old_low, old_high), (low, high), origin = (low, high), span(window, block), emissions.origins[block]
        place, top, peak = origin * LANES, splat(LOG_ZERO), splat(LOG_ZERO)
        for row in range(LANES if block + 1 < len(window) else 1):
            now, last, peak = last, now, splat(LOG_ZERO)
            if row < 2:  # clear what the block before this one left
                fill(deltas, now + old_low, now + old_high, LOG_ZERO)
            for state in range(low, high, LANES):
                best = load(weights, state) if block + row == 0 else splat(LOG_ZERO)
                for k in range(known or len(offsets)):
                    back = -offset_of(trellis, known, k)
                    step = load(weights, (k + 1) * pitch + state + back)
                    best = maximum(best, load_along(deltas, last + state, back, known) + step)
                if row == 0:
                    best -= level  # the last block's best, which keeps float32 precise
                    whole = best + load(room.firsts, origin + state - low)
                    store(deltas, through + state, whole)
                    top = maximum(top, whole)
                best += load(emissions.cells, place)
                store(deltas, now + state, best)
                peak, place = maximum(peak, best), place + LANES
            if row % STRETCH == STRETCH - 1:
                notes.worst[u], before = min(notes.worst[u], largest(peak) - before), largest(peak)
        level, before = largest(peak), np.float32(0)
        _note(deltas, through, low, window[block, 1], largest(top), notes, u, block)


@inline
def _note(paths: NDArray, origin: int, low: int, high: int, top: float, notes: Survey, u: int, block: int) -> None:
    """Take one block's deficits from the best ``paths`` through its states, which lie at ``origin + state``."""
    shift, depth, row = item(notes.shifts, u), item(notes.depths, u), item(notes.first, u)
    row += block * item(notes.pitches, u)
    if shift:
        for state in range(low, high):  # each bin's best moves down to the bin's own place
            path, own = item(paths, origin + state), np.uint64(origin + (state >> shift))
            opens_bin = state == low or state & (1 << shift) - 1 == 0
            paths[own] = path if opens_bin else max(paths[own], path)
        low, high = low >> shift, (high - 1 >> shift) + 1
        store(paths, origin + high, LOG_ZERO)
    drift = splat(0.0)
    for place in range(low, high, LANES):
        old, new = load(notes.deficits, row + place), top - load(paths, origin + place)
        drift = maximum(drift, if_greater(PLAUSIBLE, new, old, 0.0))
        rise = if_greater(depth, old, RISE_INSIDE * depth, if_greater(-POSSIBLE, new, RISE_OUTSIDE * depth, 0.0))
        store(notes.deficits, row + place, minimum(new, old + rise))
    notes.drifts[u] = max(notes.drifts[u], largest(drift))
