"""Forced alignment: the best path through each utterance's words, pronunciations and pauses."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE
from htkwrap.engines.builtin.backward import Backward, backward
from htkwrap.engines.builtin.emissions import Emissions, emit
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, States, Topology, expand, in_a_row, spell
from htkwrap.engines.builtin.paths import Paths, Walk, segment
from htkwrap.engines.builtin.trellis import Diagonals, by_diagonal, full_window, is_open
from htkwrap.engines.builtin.vectors import LANES
from htkwrap.jit import kernel


@kernel
def align(
    topology: Topology,
    gaussians: Gaussians,
    spellings: Spellings,
    frames: NDArray,
    frame_offsets: NDArray,
    words: NDArray,
    word_offsets: NDArray,
    walk: Walk,
    paths: Paths,
) -> None:
    """Fill in ``paths``. The rows of ``words`` have their silences already."""
    for u in range(len(frame_offsets) - 1):
        own, said = frames[frame_offsets[u] : frame_offsets[u + 1]], words[word_offsets[u] : word_offsets[u + 1]]
        if len(said) == 0:
            continue
        entries, exits = in_a_row(len(said))
        edges = spell(spellings, said, entries, exits, len(said) + 1)
        states = expand(topology, edges, np.int64(2))
        window = full_window(states, len(own))
        if not is_open(window):
            continue
        diagonals, emissions = by_diagonal(states), emit(gaussians, own, states.pool, window)
        betas = backward(diagonals, emissions, states.pool, window, len(own), np.bool_(True))
        if betas.total > POSSIBLE:
            _follow(states, edges.owners, diagonals, emissions, betas, window, len(own), walk)
            segment(topology, edges, states, said, walk, frame_offsets, u, paths)
            paths.scores[u] = betas.total * LN2


@kernel(_nrt=False)
def _follow(
    states: States,
    owners: NDArray,
    diagonals: Diagonals,
    emissions: Emissions,
    betas: Backward,
    window: NDArray,
    frames: int,
    walk: Walk,
) -> None:
    """Walk forward, always to the state that gave the backward pass its maximum; of equals, the first."""
    state, owner = 0, -1
    for t in range(frames):
        block, best, last = t // LANES, LOG_ZERO, state
        low, high, row = window[block, 0], window[block, 1], betas.origins[block] + t % LANES * betas.strides[block]
        for choice in range(high - low if t == 0 else len(diagonals.offsets)):
            target = low + choice if t == 0 else last + diagonals.offsets[choice]
            if low <= target < high:
                step = diagonals.entry[target] if t == 0 else diagonals.weights[choice * diagonals.width + last]
                value = step + betas.cells[row + target]
                if value > best or (value == best and target < state):
                    best, state = value, target
        walk.states[t], walk.starts_word[t] = state, owners[states.edges[state]] != owner
        walk.densities[t] = emissions.densities[emissions.slots[block, states.pool[state]] * LANES + t % LANES]
        owner = owners[states.edges[state]]
