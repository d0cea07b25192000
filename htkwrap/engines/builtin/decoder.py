"""Exact Viterbi over a word network, with a different utterance in each lane of the vectors.

Each lane takes its utterances one after another. Before each utterance comes a blank step, which ends the last one's
paths and starts a new path at the network's start. The decoder keeps one bit for each choice, and traces back by them.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, POSSIBLE, floats, padded
from htkwrap.engines.builtin.frames import Frames, from_frame
from htkwrap.engines.builtin.gaussians import given_density
from htkwrap.engines.builtin.graph import Topology
from htkwrap.engines.builtin.paths import Walks, best_paths
from htkwrap.engines.builtin.search_space import Cells, SearchSpace
from htkwrap.engines.builtin.vectors import LANES, greater, item, load, maximum, splat, store, transpose
from htkwrap.hmm.lexicon import BestPath
from htkwrap.jit import inline, kernel

CHOICE_BYTES = 64 << 20
"""Utterances are decoded in rounds, whose choices take about this much memory. If an utterance needs more, its round
may still be 1.5 times as long as it is."""
TIE = 3e-4
"""An arc must win by this much (log2). Homophones whose scores differ only by rounding then go to the first."""
BLANK = -1


class _Lanes(NamedTuple):
    """Room for a step. Each field has a vector, or one for each of several things."""

    square: NDArray[np.float32]
    densities: NDArray[np.float32]  # for each pool state, and then for junctions
    tokens: NDArray[np.float32]  # for each cell, relative to the lane's best so that float32 stays precise
    best: NDArray[np.float32]  # the best token
    shift: NDArray[np.float32]  # what this step takes off the tokens
    started: NDArray[np.float32]  # the token at the network's start
    levels: NDArray[np.float64]  # what all steps so far have taken off


def decode(topology: Topology, space: SearchSpace, scores: Frames) -> list[BestPath | None]:
    """Each frame of ``scores`` has the natural log-likelihood of each pool state."""
    cells, walks = space.cells, Walks.room(scores.offsets)
    _search(cells, scores, np.array([cells.end]), walks.log_likelihoods[:, None], walks)
    return best_paths(topology, space.edges, space.states, space.words, walks, scores.offsets, with_unit_scores=False)


def word_scores(space: SearchSpace, scores: Frames) -> NDArray[np.float64]:
    """(utterances, the nodes that have words): the natural log score of the best path that ends with each, or -inf."""
    found = np.full((len(scores.offsets) - 1, len(space.words)), -np.inf)
    _search(space.cells, scores, space.cells.word_ends, found, None)
    return found


def _search(cells: Cells, scores: Frames, ends: NDArray, found: NDArray, walks: Walks | None) -> None:
    """Fill in ``found``, (utterances, ends), with the scores of the paths to those cells, and any ``walks``."""
    offsets, lengths = scores.offsets, np.diff(scores.offsets).tolist()
    choices = len(cells.pool) + len(cells.sources)
    for places in _rounds(lengths, max(CHOICE_BYTES // (2 * choices), 3 * max(lengths, default=0) // 2)):
        timetable = np.full((max(step + lengths[u] for u, _, step in places), LANES), BLANK, np.int64)
        ending = timetable.copy()
        for u, lane, step in places:
            timetable[step : step + lengths[u], lane] = np.arange(offsets[u], offsets[u + 1])
            ending[step + lengths[u] - 1, lane] = u
        bits, sizes = np.empty((len(timetable), choices), np.uint16), (LANES, padded(scores.dimensions) + 1)
        vectors = (floats(size * LANES, LOG_ZERO) for size in (*sizes, len(cells.pool), 1, 1, 1))
        _sweep(
            cells, scores, timetable, ending, _Lanes._make([*vectors, np.zeros(LANES)]), bits, ends, found.reshape(-1)
        )
        if walks is not None:
            _trace(cells, bits, np.array(places), offsets, walks)
        del bits  # before the next round takes as much again


def frame_bytes(space: SearchSpace) -> int:
    """The memory that ``decode`` takes for each step: its choices, and each lane's frame and utterance."""
    return 2 * (len(space.cells.pool) + len(space.cells.sources)) + 16 * LANES


def _rounds(lengths: list[int], most_steps: int) -> Iterator[list[tuple[int, int, int]]]:
    """Each round's (utterance, lane, step of its first frame). The longest go first, to the lane that is free first."""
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


@kernel(_nrt=False)
def _sweep(
    cells: Cells,
    scores: Frames,
    timetable: NDArray,
    ending: NDArray,
    room: _Lanes,
    bits: NDArray,
    ends: NDArray,
    found: NDArray,
) -> None:
    """Fill in ``bits`` and, for each utterance, a row of ``found`` with its natural log scores at the cells ``ends``.

    For each step and lane, ``timetable`` holds the frame that is taken, and ``ending`` the utterance that ends there.
    """
    square, densities, tokens, best, shift, started, levels = room
    for step in range(len(timetable)):
        for state in range(0, scores.dimensions, LANES):
            for lane in range(LANES):
                frames, start = from_frame(scores, max(item(timetable, step * LANES + lane), 0))
                store(square, lane * LANES, given_density(load(frames, start + state)))
            transpose(square, 0, LANES, densities, state * LANES, LANES)
        store(densities, scores.dimensions * LANES, LOG_ZERO)
        top = splat(LOG_ZERO)
        for state in range(scores.dimensions):
            top = maximum(top, load(densities, state * LANES))
        store(shift, 0, top)
        for lane in range(LANES):
            if timetable[step, lane] == BLANK:
                shift[lane], started[lane], levels[lane] = -LOG_ZERO, 0.0, 0.0
            else:
                shift[lane], started[lane] = shift[lane] + (best[lane] if best[lane] > POSSIBLE else 0), LOG_ZERO
                levels[lane] += shift[lane]
        for state in range(scores.dimensions):
            store(densities, state * LANES, load(densities, state * LANES) - load(shift, 0))
        _step(cells, densities, started, tokens, best, bits[step])
        for lane in range(LANES):
            for end in range(0 if ending[step, lane] == BLANK else len(ends)):
                score = levels[lane] + tokens[ends[end] * LANES + lane]
                found[ending[step, lane] * len(ends) + end] = score * LN2 if score > POSSIBLE else -np.inf


@inline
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
def _trace(cells: Cells, bits: NDArray, places: NDArray, frame_offsets: NDArray, walks: Walks) -> None:
    """Follow the choices back from the end of each utterance in ``places``."""
    for place in range(len(places)):
        u, lane, cell = places[place, 0], places[place, 1], np.int64(cells.end)
        step = places[place, 2] + frame_offsets[u + 1] - frame_offsets[u] - 1
        if walks.log_likelihoods[u] == -np.inf:
            continue
        for t in range(frame_offsets[u + 1] - 1, frame_offsets[u] - 1, -1):
            while cells.states[cell] < 0:
                walks.starts_word[t + 1] |= cells.states[cell] == -1
                arc = cells.last_arc[cell]
                while not bits[step, len(cells.pool) + arc] >> lane & 1:  # the last arc that raised the token
                    arc -= 1
                cell = np.int64(cells.sources[arc])
            walks.states[t] = cells.states[cell]
            cell, step = cell - (bits[step, cell] >> lane & 1), step - 1
