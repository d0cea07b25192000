"""Forced alignment: the best path through each utterance's words, pronunciations and pauses."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO, floats
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.deficits import Survey, surveyed_backward
from htkwrap.engines.builtin.emissions import Emissions, emission_room, emit
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians, Slots
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.paths import Walks, best_paths
from htkwrap.engines.builtin.trellis import Layout, Trellis, Trellises, trellis_of
from htkwrap.engines.builtin.vectors import LANES, item
from htkwrap.hmm.lexicon import BestPath
from htkwrap.jit import inline, kernel
from htkwrap.ragged import Ragged

_NO_SHARES = np.empty((0, 0), np.float32)


def align(
    topology: Topology, gaussians: Gaussians, spellings: Spellings, frames: Frames, sentences: Ragged
) -> list[BestPath | None]:
    """The ``sentences`` have their silences already."""
    trellises = Trellises(topology, spellings, sentences, frames.offsets)
    edges, states = trellises.edges, trellises.states
    walks = Walks.room(frames.offsets)
    walk(trellises, trellises.full, trellises.passable, gaussians, frames, walks, Survey.none())
    if len(states.pool):
        walks.starts_word[1:] = np.diff(edges.owners[states.edges][walks.states])
    words = sentences.values.astype(np.int32)
    return best_paths(topology, edges, states, words, walks, frames.offsets, with_unit_scores=True)


def walk(
    trellises: Trellises,
    window: NDArray,
    wanted: NDArray[np.bool_],
    gaussians: Gaussians,
    frames: Frames,
    walks: Walks,
    notes: Survey,
    shares: NDArray = _NO_SHARES,
) -> None:
    """Find the best state for each frame of the ``wanted`` utterances, if they keep well inside the window.

    shares: out, if given: (frames, most components), in proportion to each component's part of that state's density.
    """
    utterances = np.flatnonzero(wanted & trellises.open_in(window))
    emissions, slots = emission_room(trellises, window, utterances, gaussians, frames.dimensions)
    cells = floats(len(emissions.cells)) if len(notes.depths) else emissions.cells  # only a survey reads those again
    room = emissions, slots, Backward.room(trellises, emissions, cells)
    _walk(trellises.layout, window, utterances, gaussians, frames, *room, notes, walks, shares)


@kernel(_nrt=False)
def _walk(
    layout: Layout,
    window: NDArray,
    utterances: NDArray,
    gaussians: Gaussians,
    frames: Frames,
    emissions: Emissions,
    slots: Slots,
    room: Backward,
    notes: Survey,
    walks: Walks,
    shares: NDArray,
) -> None:
    for number in range(len(utterances)):
        u, state = utterances[number], 0
        trellis, start = trellis_of(layout, window, frames.offsets, u), frames.offsets[u]
        emit(gaussians, frames, start, trellis, emissions, slots)
        walks.log_likelihoods[u] = surveyed_backward(trellis, emissions, room, 0, True, notes, u)
        for t in range(trellis.frames if walks.log_likelihoods[u] > -np.inf else 0):
            state, slot = _next_state(trellis, emissions, room.shares, t, state)
            walks.states[start + t] = layout.first_state[u] + state
            walks.densities[start + t] = item(slots.densities, slot * LANES + t % LANES)
            first = slots.first_share[slot]
            for m in range((slots.first_share[slot + 1] - first) // LANES if len(shares) else 0):
                shares[start + t, m] = item(slots.shares, first + m * LANES + t % LANES)


@inline
def _next_state(trellis: Trellis, emissions: Emissions, cells: NDArray, t: int, last: int) -> tuple[int, int]:
    """The state at frame ``t`` that gave the backward pass its maximum, and its slot. Of equals, the first wins."""
    block, best, state = t // LANES, LOG_ZERO, last
    low, high, origin = trellis.window[block, 0], trellis.window[block, 1], emissions.origins[block]
    row = origin * LANES + t % LANES * (emissions.origins[block + 1] - origin) - low
    for choice in range(high - low if t == 0 else len(trellis.offsets)):
        target = low + choice if t == 0 else last + item(trellis.offsets, choice)
        step = item(trellis.weights, target if t == 0 else (choice + 1) * trellis.pitch + last)
        if low <= target < high:
            value = step + item(cells, row + target)
            if value > best or (value == best and target < state):
                best, state = value, target
    return state, emissions.slot_at[origin + state - low]
