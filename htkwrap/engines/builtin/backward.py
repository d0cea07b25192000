"""The backward pass over a trellis: the sum of all paths, or the best one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import (
    LOG_ZERO,
    POSSIBLE,
    exp2,
    filled,
    floats,
    inner,
    log2,
)
from htkwrap.engines.builtin.emissions import Emissions, lay_out
from htkwrap.engines.builtin.trellis import Diagonals, span
from htkwrap.engines.builtin.vectors import LANES, add_to, largest, load, maximum, splat, store
from htkwrap.jit import kernel


class Backward(NamedTuple):
    """The backward pass over a window.

    cells: log2(b_j(t) beta_j(t)) less a constant for each frame, at ``origins[block] + row * strides[block] + j``.
        A block has a row for each frame and one more, a copy of the next block's first. Each row has LOG_ZERO for
        ``reach`` states on both sides. Where paths are summed, only a block's first row is the whole sum, and only
        that is kept: the block before it takes the place of its other rows.
    shares: from ``share_origins[block]``, for each row and each vector of the block's span: a vector for each
        diagonal, in proportion to the paths that go on along it, and then their sum.
    total: log2 likelihood of the utterance; not above POSSIBLE if there is no path.
    """

    cells: NDArray[np.float32]
    origins: NDArray[np.int64]
    strides: NDArray[np.int64]
    shares: NDArray[np.float32]
    share_origins: NDArray[np.int64]
    total: float


@kernel
def backward(
    diagonals: Diagonals, emissions: Emissions, pool: NDArray, window: NDArray, frames: int, best_only: bool
) -> Backward:
    """beta_i(t) = sum over j of a_ij b_j(t + 1) beta_j(t + 1); with ``best_only``, Viterbi's max for the sum.

    beta is held as the log of its best path, times how many such paths the sum is worth. So no range of likelihoods
    underflows, and a log is taken only once a block. Each row is relative to the best cell of the one after it,
    which keeps float32 precise.
    """
    blocks, reach = len(window), diagonals.reach
    origins, strides, share_origins = np.empty(blocks, np.int64), np.empty(blocks, np.int64), np.empty(blocks, np.int64)
    shares = 0
    for block in range(blocks):
        low, high = span(window, block)
        strides[block], share_origins[block] = high - low + 2 * reach, shares
        shares += 0 if best_only else LANES * (high - low) * (len(diagonals.offsets) + 1)
    size = kept = 0
    for block in range(blocks - 1, -1, -1):
        origins[block] = kept + reach - window[block, 0]
        size = max(size, kept + (LANES + 1) * strides[block])
        kept += (LANES + 1 if best_only else 1) * strides[block]
    room = floats(size + shares)  # in one piece, because Numba would never free the first if the second failed
    result = Backward(room[:size], origins, strides, room[size:], share_origins, 0.0)
    worths = filled(2 * (diagonals.width + 2 * reach), 1.0)
    total = _fill(diagonals, emissions, pool, window, frames, best_only, floats(LANES * LANES), worths, result)
    return Backward(result.cells, origins, strides, result.shares, share_origins, total)


@kernel(_nrt=False)
def _fill(
    diagonals: Diagonals,
    emissions: Emissions,
    pool: NDArray,
    window: NDArray,
    frames: int,
    best_only: bool,
    square: NDArray,
    worths: NDArray,
    backward: Backward,
) -> float:
    cells, origins, strides, shares, share_origins, _ = backward
    offsets, weights, _, _, width, reach = diagonals
    count, total, level = len(offsets), 0.0, np.float32(0)
    for block in range(len(window) - 1, -1, -1):
        low, high = span(window, block)
        origin, stride = origins[block], strides[block]
        lay_out(emissions, pool, window, block, square, cells, origin, stride)
        _surround(window, block, reach, backward)
        worth, next_worth = reach - low, 3 * reach + width - low
        for row in range(min(LANES, frames - block * LANES) - 1, -1, -1):
            here, top = origin + row * stride, splat(LOG_ZERO)
            share = share_origins[block] + row * (high - low) * (count + 1)
            worth, next_worth = next_worth, worth
            for state in range(low, high, LANES):
                if block * LANES + row == frames - 1:
                    beta = load(diagonals.exit, state)
                else:
                    best = splat(LOG_ZERO)
                    for k in range(count):
                        onward = load(weights, k * width + state) + load(cells, here + stride + state + offsets[k])
                        best = maximum(best, onward)
                        if not best_only:
                            store(shares, share + k * LANES, onward)
                    beta = best - level
                    if not best_only:
                        paths = splat(0.0)
                        for k in range(count):
                            along = exp2(load(shares, share) - best) * load(worths, next_worth + state + offsets[k])
                            store(shares, share, along)
                            paths, share = paths + along, share + LANES
                        store(shares, share, paths)
                        store(worths, worth + state, paths)
                        share += LANES
                cell = maximum(beta + load(cells, here + state), LOG_ZERO)
                store(cells, here + state, cell)
                top = maximum(top, cell)
            total += float(level)
            level = largest(top)
            if level <= POSSIBLE:
                return LOG_ZERO
        if not best_only:
            for state in range(low, high, LANES):
                add_to(cells, origin + state, log2(load(worths, worth + state)))
                store(worths, worth + state, 1.0)
                store(worths, next_worth + state, 1.0)

    best_entry, entries = LOG_ZERO, 0.0
    for state in range(window[0, 0], window[0, 1]):
        best_entry = max(best_entry, diagonals.entry[state] + cells[origins[0] + state])
    for state in range(window[0, 0], window[0, 1]):
        if diagonals.entry[state] > LOG_ZERO:
            entries += np.exp2(diagonals.entry[state] + cells[origins[0] + state] - best_entry)
    return total + best_entry + (0.0 if best_only else np.log2(entries))


@inner
def _surround(window: NDArray, block: int, reach: int, backward: Backward) -> None:
    """Put LOG_ZERO on both sides of a block's cells, and the next block's first row below them."""
    low, high = span(window, block)
    cells, origin, stride = backward.cells, backward.origins[block], backward.strides[block]
    for margin in range(0, reach, LANES):
        for row in range(LANES):
            store(cells, origin + row * stride + low - reach + margin, LOG_ZERO)
            store(cells, origin + row * stride + high + margin, LOG_ZERO)
    if block + 1 < len(window):
        next_low, next_high = span(window, block + 1)
        for state in range(low - reach, high + reach, LANES):
            overlaps = next_low - LANES < state < next_high
            cell = load(cells, backward.origins[block + 1] + state) if overlaps else splat(LOG_ZERO)
            store(cells, origin + LANES * stride + state, cell)
