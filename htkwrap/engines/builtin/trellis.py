"""The trellis of one utterance: its frames against the states of its own transcript.

It is worked on in blocks of LANES frames. A *window*, (blocks, 2), gives the states ``low <= state < high``
that each block may use. Transitions are held by diagonal, so that LANES states step together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import (
    LOG_ZERO,
    filled,
    inner,
    whole_vectors,
)
from htkwrap.engines.builtin.graph import States
from htkwrap.engines.builtin.vectors import LANES
from htkwrap.jit import kernel


class Diagonals(NamedTuple):
    """``weights[k * width + i]`` is the log2 probability of going from state ``i`` to ``i + offsets[k]``."""

    offsets: NDArray[np.int64]
    weights: NDArray[np.float32]
    entry: NDArray[np.float32]
    exit: NDArray[np.float32]
    width: int  # room for the states and a vector more
    reach: int  # the longest jump, in whole vectors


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


@inner
def span(window: NDArray, block: int) -> tuple[int, int]:
    """A block's states, widened to whole vectors."""
    return window[block, 0], window[block, 0] + whole_vectors(window[block, 1] - window[block, 0])
