"""Forced alignment: the best path through one utterance's words, pronunciations and pauses."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, Topology, expand, spell
from htkwrap.engines.builtin.paths import Segments, segment
from htkwrap.engines.builtin.trellis import backward, by_diagonal, emit, full_window, is_open
from htkwrap.engines.builtin.vectors import LANES
from htkwrap.jit import kernel


@kernel
def align(
    topology: Topology, gaussians: Gaussians, spellings: Spellings, frames: NDArray, words: NDArray
) -> tuple[Segments, float]:
    """The segments of (frames, dimensions) and their natural log-likelihood, which is -inf if there is no path."""
    count = len(words)
    entries, exits = np.empty(count, np.int32), np.empty(count, np.int32)
    for i in range(count):
        entries[i], exits[i] = i + 1, i + 2
    entries[0], exits[-1] = 0, 1
    edges = spell(spellings, words, entries, exits, count + 1)
    states = expand(topology, edges, np.int64(2))
    window = full_window(states, len(frames))

    visited, starts_word = np.empty(len(frames), np.int32), np.empty(len(frames), np.bool_)
    densities = np.empty(len(frames), np.float32)
    found, score = 0, -np.inf
    if is_open(window):
        diagonals, emissions = by_diagonal(states), emit(gaussians, frames, states.pool, window)
        cells, origins, strides, _, _, total = backward(
            diagonals, emissions, states.pool, window, len(frames), np.bool_(True)
        )
        if total > POSSIBLE:
            found, score = len(frames), total * LN2
        # Walk forward, always to the state that gave the backward pass its maximum.
        state, owner = 0, -1
        for t in range(found):
            best, last = LOG_ZERO, state
            for choice in range(window[0, 1] - window[0, 0] if t == 0 else len(diagonals.offsets)):
                if t == 0:
                    target = window[0, 0] + choice
                    value = diagonals.entry[target] + cells[origins[0] + target]
                else:
                    target, block = last + diagonals.offsets[choice], (t - 1) // LANES
                    row = origins[block] + (t - block * LANES) * strides[block]
                    value = diagonals.weights[choice * diagonals.width + last] + cells[row + target]
                if value > best or (value == best and target < state):
                    best, state = value, target
            visited[t], starts_word[t] = state, edges.owners[states.edges[state]] != owner
            densities[t] = emissions.densities[emissions.slots[t // LANES, states.pool[state]] * LANES + t % LANES]
            owner = edges.owners[states.edges[state]]
    return segment(topology, edges, states, words, visited[:found], starts_word, densities), score
