"""The trellis of one utterance: its frames against the states of its own transcript.

It is worked on in blocks of LANES frames. A *window*, (blocks, 2), gives the states ``low <= state < high``
that each block may use. Transitions are held by diagonal, so that LANES states step together.
"""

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
    row_width,
    whole_vectors,
)
from htkwrap.engines.builtin.gaussians import GROUP, Gaussians, copy_frame, score_states
from htkwrap.engines.builtin.graph import States
from htkwrap.engines.builtin.vectors import LANES, add_to, largest, load, maximum, splat, store, transpose
from htkwrap.jit import kernel


class Diagonals(NamedTuple):
    """``weights[k * width + i]`` is the log2 probability of going from state ``i`` to ``i + offsets[k]``."""

    offsets: NDArray[np.int64]
    weights: NDArray[np.float32]
    entry: NDArray[np.float32]
    exit: NDArray[np.float32]
    width: int  # room for the states and a vector more
    reach: int  # the longest jump, in whole vectors


class Emissions(NamedTuple):
    """The output densities inside a window. Each (block, pool state) that is needed has a *slot*."""

    rows: NDArray[np.float32]  # the frames, padded to whole vectors both ways
    slots: NDArray[np.int32]  # (blocks, pool states); -1 if not needed
    first_slot: NDArray[np.int64]  # (blocks + 1,)
    pool: NDArray[np.int32]  # each slot's pool state
    densities: NDArray[np.float32]  # a vector for each slot
    shares: NDArray[np.float32]  # a vector for each component of each slot


class Backward(NamedTuple):
    """The backward pass over a window.

    cells: log2(b_j(t) beta_j(t)) less a constant for each frame, at ``origins[block] + row * strides[block] + j``.
        A block has a row for each frame and one more, a copy of the next block's first. Each row has LOG_ZERO for
        ``reach`` states on both sides. Where paths are summed, only a block's first row is the whole sum.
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
def by_diagonal(states: States) -> Diagonals:
    """``states`` run from kept node 0 to kept node 1."""
    count = len(states.pool)
    width = whole_vectors(count) + LANES
    numbers, offsets = np.full(2 * count, -1, np.int32), np.empty(2 * count, np.int64)
    found, reach = 0, 1
    for arc in range(len(states.sources)):
        source, target = states.sources[arc], states.targets[arc]
        if source < count and target < count and numbers[count + target - source] < 0:
            numbers[count + target - source], offsets[found] = found, target - source
            found, reach = found + 1, max(reach, abs(target - source))
    reach = whole_vectors(reach)
    weights = filled(reach + (found + 2) * width, LOG_ZERO)[reach:]  # the margin is for reading against the arcs
    for arc in range(len(states.sources)):
        source, target = states.sources[arc], states.targets[arc]
        if source < count:
            place = (numbers[count + target - source] if target < count else found + 1) * width + source
        elif target < count:
            place = found * width + target
        else:
            continue
        weights[place] = max(weights[place], states.weights[arc])
    entry, exit = weights[found * width :], weights[(found + 1) * width :]
    return Diagonals(offsets[:found], weights, entry, exit, width, reach)


@kernel
def full_window(states: States, frames: int) -> NDArray:
    """Every cell that a whole path can pass through. A block that has none gets ``low >= high``."""
    count, arcs = len(states.pool), len(states.sources)
    # The fewest arcs from the start to each state, and from it to the end.
    before, after = np.full(count + 2, frames + 1, np.int64), np.full(count + 2, frames + 1, np.int64)
    before[count], after[count + 1] = 0, 0
    opening = arcs  # arcs are in order of source, so those from the start come last
    while opening and states.sources[opening - 1] == count:
        opening -= 1
        before[states.targets[opening]] = 1
    again = True
    while again:  # one round is enough unless an arc that leads back shortens a way
        again = False
        for arc in range(opening):
            source, target = np.uint32(states.sources[arc]), np.uint32(states.targets[arc])
            again |= bool(target < source and before[source] + 1 < before[target])
            before[target] = min(before[target], before[source] + 1)
            source, target = np.uint32(states.sources[opening - 1 - arc]), np.uint32(states.targets[opening - 1 - arc])
            again |= bool(target < source and after[target] + 1 < after[source])
            after[source] = min(after[source], after[target] + 1)
    window = np.empty((whole_vectors(frames) // LANES, 2), np.int64)
    for block in range(len(window)):
        window[block, 0], window[block, 1] = count, 0
    for state in range(count):
        earliest, latest = before[state] - 1, frames - after[state]
        if earliest <= latest:
            for block in range(earliest // LANES, latest // LANES + 1):
                window[block, 0], window[block, 1] = min(window[block, 0], state), state + 1
    return window


@kernel
def is_open(window: NDArray) -> bool:
    """Whether every block has a state."""
    for block in range(len(window)):
        if window[block, 0] >= window[block, 1]:
            return False
    return len(window) > 0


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
def span(window: NDArray, block: int) -> tuple[int, int]:
    """A block's states, widened to whole vectors."""
    return window[block, 0], window[block, 0] + whole_vectors(window[block, 1] - window[block, 0])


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
    size = shares = 0
    for block in range(blocks):
        low, high = span(window, block)
        origins[block], strides[block], share_origins[block] = size + reach - low, high - low + 2 * reach, shares
        size += (LANES + 1) * strides[block]
        shares += 0 if best_only else LANES * (high - low) * (len(diagonals.offsets) + 1)
    result = Backward(floats(size), origins, strides, floats(shares), share_origins, 0.0)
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
