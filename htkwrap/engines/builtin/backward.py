"""The backward pass over a trellis: the sum of all paths, or the best one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE, exp2, fill, floats, log2
from htkwrap.engines.builtin.emissions import Emissions
from htkwrap.engines.builtin.trellis import Trellis, Trellises, load_along, offset_of, span
from htkwrap.engines.builtin.vectors import LANES, largest, load, maximum, splat, store, sum_of_lanes
from htkwrap.jit import inline


class Backward(NamedTuple):
    """Room for the backward pass. A *cell* is log2(b_j(t) beta_j(t)), less a constant for each frame.

    firsts: for each position, the cell of its block's first frame.
    shares: for each vector of the emissions' cells, a vector for each diagonal, in proportion to the paths that go on
        along that diagonal. Viterbi's pass keeps its cells here, laid out as the emissions' are.
    entered: for each position of the first block, the probability that the utterance starts there.
    rows: for a recurrence to keep what it knows of this frame and of its neighbour.
    """

    firsts: NDArray[np.float32]
    shares: NDArray[np.float32]
    entered: NDArray[np.float32]
    rows: NDArray[np.float32]

    @classmethod
    def room(cls, trellises: Trellises, emissions: Emissions, shares: NDArray[np.float32]) -> "Backward":
        row = trellises.longest_row
        return cls(floats(len(emissions.slot_at)), shares, floats(row), floats(row * max(4, 2 * trellises.diagonals)))


@inline
def backward(trellis: Trellis, emissions: Emissions, room: Backward, known: int, best_only: bool) -> float:
    """The utterance's natural log-likelihood, or -inf: beta_i(t) = sum over j of a_ij b_j(t + 1) beta_j(t + 1).

    ``known`` is from ``known_diagonals``. With ``best_only``, Viterbi's maximum takes the place of the sum.

    Each beta is held as two numbers: the log of its best path, and its *worth*, which is the sum as a multiple of that
    path. So no range of likelihoods underflows, and a log is taken only once a block. Each frame is relative to the
    best cell of the frame after it, which keeps float32 precise.
    """
    window, pool, offsets, weights, pitch, frames, reach, size = trellis
    cells, (firsts, shares, entered, rows) = emissions.cells, room
    count = known or len(offsets)
    now, later, worths = reach, size + reach, 2 * size  # a cell's worth lies ``worths`` after it
    fill(rows, 0, worths, LOG_ZERO)
    fill(rows, worths, 2 * worths, 1.0)
    rows[now + len(pool)] = 0
    total, level, low, high = 0.0, np.float32(0), 0, 0
    for block in range(len(window) - 1, -1, -1):
        (old_low, old_high), (low, high), origin = (low, high), span(window, block), emissions.origins[block]
        for row in range(min(LANES, frames - block * LANES) - 1, -1, -1):
            now, later, top = later, now, splat(LOG_ZERO)
            if row >= LANES - 2:  # clear what the block after this one left
                fill(rows, now + old_low, now + old_high, LOG_ZERO)
            place = origin * LANES + row * (high - low)
            for state in range(low, high, LANES):
                best, share = splat(-np.inf), place * count
                for k in range(count):
                    onward = load(weights, (k + 1) * pitch + state)
                    onward += load_along(rows, later + state, offset_of(trellis, known, k), known)
                    best = maximum(best, onward)
                    if not best_only:
                        store(shares, share + k * LANES, onward)
                cell = maximum(best + (load(cells, place) - level), LOG_ZERO)
                if best_only:
                    store(shares, place, cell)
                else:
                    worth = splat(-0.0)  # unlike adding 0.0, adding this is compiled away
                    for k in range(count):
                        along = exp2(load(shares, share + k * LANES) - best)
                        along *= load_along(rows, worths + later + state, offset_of(trellis, known, k), known)
                        store(shares, share + k * LANES, along)
                        worth += along
                    store(rows, worths + now + state, worth)
                store(rows, now + state, cell)
                top, place = maximum(top, cell), place + LANES
            rows[np.uint64(later + len(pool))] = LOG_ZERO  # only the last frame leads to the end
            total, level = total + np.float64(level), largest(top)
            if level <= POSSIBLE:
                return -np.inf
        for state in range(low, high, LANES):
            cell = load(rows, now + state)
            if not best_only:
                cell += log2(load(rows, worths + now + state))
                store(rows, now + state, cell)
                store(rows, worths + now + state, 1.0)
                store(rows, worths + later + state, 1.0)
            store(firsts, origin + state - low, cell)

    top, paths = splat(LOG_ZERO), splat(0.0)
    for place in range(0, high - low, LANES):
        top = maximum(top, load(weights, low + place) + load(firsts, place))
    level = largest(top)
    for place in range(0, 0 if best_only else high - low, LANES):
        store(entered, place, exp2(load(weights, low + place) + load(firsts, place) - level))
        paths += load(entered, place)
    for place in range(0, 0 if best_only else high - low, LANES):
        store(entered, place, load(entered, place) / sum_of_lanes(paths))
    return (total + level + (0.0 if best_only else np.log2(sum_of_lanes(paths)))) * LN2 if level > POSSIBLE else -np.inf
