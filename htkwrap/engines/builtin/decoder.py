"""Exact Viterbi over a word network, with a different utterance in each lane of the vectors.

Each lane takes its utterances one after another. Before each comes a blank step, which ends the paths of the last
and starts one at the network's start. The decoder keeps one bit for each choice, from which it traces back.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE, filled, floats, row_width
from htkwrap.engines.builtin.gaussians import GROUP, Gaussians, copy_frame, score_states
from htkwrap.engines.builtin.graph import Topology
from htkwrap.engines.builtin.paths import Paths, Walk, segment
from htkwrap.engines.builtin.search_space import Cells, SearchSpace
from htkwrap.engines.builtin.vectors import LANES, greater, item, load, maximum, splat, store
from htkwrap.hmm.lexicon import BestPath
from htkwrap.jit import kernel
from htkwrap.ragged import Ragged

CHOICE_BYTES = 64 << 20
"""Utterances are decoded in rounds whose choices take about this much memory, but may last 1.5 times the longest."""
TIE = 3e-4
"""An arc must win by this much (log2). Homophones whose scores differ only by rounding then go to the first."""
BLANK = -1


def decode(topology: Topology, gaussians: Gaussians, space: SearchSpace, features: Ragged) -> list[BestPath | None]:
    cells, lengths = space.cells, features.lengths.tolist()
    choices = len(cells.pool) + len(cells.sources)
    walk, paths = Walk.room(features), Paths.room(features)
    for places in _rounds(lengths, max(CHOICE_BYTES // (2 * choices), 3 * max(lengths, default=0) // 2)):
        timetable = np.full((max(step + lengths[u] for u, _, step in places), LANES), BLANK, np.int64)
        for u, lane, step in places:
            timetable[step : step + lengths[u], lane] = np.arange(features.offsets[u], features.offsets[u + 1])
        bits = np.empty((len(timetable), choices), np.uint16)
        scores = _sweep(gaussians, cells, features.values, timetable, bits)
        _trace(topology, space, bits, scores, np.array(places), features.offsets, walk, paths)
        del bits  # before the next round takes as much again
    return paths.listed(features, with_unit_scores=False)


def frame_bytes(space: SearchSpace) -> int:
    """The memory that ``decode`` takes for each step: its choices, and each lane's frame number and score."""
    return 2 * (len(space.cells.pool) + len(space.cells.sources)) + 16 * LANES


def _rounds(lengths: list[int], most_steps: int) -> Iterator[list[tuple[int, int, int]]]:
    """(utterance, lane, step of its first frame): the longest first, each to the lane that is free soonest."""
    places: list[tuple[int, int, int]] = []
    free = [(0, lane) for lane in range(LANES)]
    for u in sorted(range(len(lengths)), key=lambda u: -lengths[u]):
        if free[0][0] and free[0][0] + lengths[u] > most_steps:
            yield places
            places, free = [], [(0, lane) for lane in range(LANES)]
        step, lane = free[0]
        heapq.heapreplace(free, (step + 1 + lengths[u], lane))
        places.append((u, lane, step + 1))
    if places:
        yield places


@kernel
def _sweep(gaussians: Gaussians, cells: Cells, frames: NDArray, timetable: NDArray, bits: NDArray) -> NDArray:
    """The log2 score at the network's end for each step and lane of ``timetable``, which holds frame numbers."""
    pool_size, width = len(gaussians.first) - 1, row_width(gaussians.dimensions)
    rows, columns = filled(LANES * width, 0.0), floats(LANES * width)
    listed, shares = np.empty(gaussians.first[-1] + GROUP, np.int64), floats((gaussians.first[-1] + GROUP) * LANES)
    every_state, densities = np.arange(pool_size).astype(np.int32), filled((pool_size + 1) * LANES, LOG_ZERO)
    tokens = filled(len(cells.pool) * LANES, LOG_ZERO)
    # Tokens are kept relative to each lane's best, so that float32 stays precise; ``levels`` is what was taken off.
    best, shift, started, levels = filled(LANES, 0.0), floats(LANES), floats(LANES), np.zeros(LANES)
    scores = np.empty(timetable.shape)
    for step in range(len(timetable)):
        for lane in range(LANES):
            if timetable[step, lane] != BLANK:
                copy_frame(frames, timetable[step, lane], rows, lane * width)
        score_states(gaussians, rows, every_state, columns, listed, densities, shares)
        top = splat(LOG_ZERO)
        for state in range(pool_size):
            top = maximum(top, load(densities, state * LANES))
        store(shift, 0, top)
        for lane in range(LANES):
            if timetable[step, lane] == BLANK:
                shift[lane], started[lane], levels[lane] = -LOG_ZERO, 0.0, 0.0
            else:
                shift[lane], started[lane] = shift[lane] + (best[lane] if best[lane] > POSSIBLE else 0), LOG_ZERO
                levels[lane] += shift[lane]
        for state in range(pool_size):
            store(densities, state * LANES, load(densities, state * LANES) - load(shift, 0))
        _step(cells, densities, started, tokens, best, bits[step])
        for lane in range(LANES):
            scores[step, lane] = levels[lane] + tokens[cells.end * LANES + lane]
    return scores


@kernel(_nrt=False)
def _step(cells: Cells, densities: NDArray, started: NDArray, tokens: NDArray, best: NDArray, bits: NDArray) -> None:
    """delta_j(t) = max(delta_j(t - 1) + stay_j, delta_j-1(t - 1) + move_j) + b_j(t), and then the junctions."""
    count = len(cells.pool)
    before = top = splat(LOG_ZERO)
    for cell in range(count):
        token = load(tokens, cell * LANES)
        stayed, moved = token + item(cells.stay, cell), before + item(cells.move, cell)
        bits[cell] = greater(moved, stayed)
        new = maximum(maximum(moved, stayed) + load(densities, cells.pool[cell] * LANES), LOG_ZERO)
        store(tokens, cell * LANES, new)
        before, top = token, maximum(top, new)
    store(best, 0, top)
    store(tokens, cells.start * LANES, load(started, 0))
    for arc in range(len(cells.sources)):
        arriving = load(tokens, cells.sources[arc] * LANES) + item(cells.weights, arc)
        held = load(tokens, cells.targets[arc] * LANES)
        bits[np.uint64(count + arc)] = greater(arriving - TIE, held)
        store(tokens, cells.targets[arc] * LANES, maximum(arriving, held))


@kernel(_nrt=False)
def _trace(
    topology: Topology,
    space: SearchSpace,
    bits: NDArray,
    scores: NDArray,
    places: NDArray,
    frame_offsets: NDArray,
    walk: Walk,
    paths: Paths,
) -> None:
    """Follow the choices back from the end of each utterance in ``places``."""
    cells = space.cells
    for place in range(len(places)):
        u, lane, step = places[place, 0], places[place, 1], places[place, 2]
        frames, cell = frame_offsets[u + 1] - frame_offsets[u], cells.end
        if scores[step + frames - 1, lane] <= POSSIBLE:
            continue
        for t in range(frames - 1, -1, -1):
            walk.starts_word[t + 1] = False
            while cells.states[cell] < 0:
                walk.starts_word[t + 1] |= cells.states[cell] == -1
                arc = np.int64(cells.last_arc[cell])
                while not bits[step + t, len(cells.pool) + arc] >> lane & 1:  # the last arc that raised the token
                    arc -= 1
                cell = np.int64(cells.sources[arc])
            walk.states[t] = cells.states[cell]
            cell -= bits[step + t, cell] >> lane & 1
        walk.starts_word[0] = True
        segment(topology, space.edges, space.states, space.words, walk, frame_offsets, u, paths)
        paths.scores[u] = scores[step + frames - 1, lane] * LN2
