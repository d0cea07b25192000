"""The trellises of a batch: each utterance's frames against the states of its own sentence.

A trellis is worked on in *blocks* of LANES frames. A *window*, (blocks, 2), gives the states ``low <= state < high``
that each block may use. Transitions are held by *diagonal*: all those that move the same number of states on lie in
one row, so that LANES states step together. The end of the sentence counts as a state just after its last.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO, floats, padded, whole_vectors
from htkwrap.engines.builtin.graph import REMOVED, Spellings, States, Topology, sentence_graph
from htkwrap.engines.builtin.vectors import LANES, Vector, item, load, load_nearby
from htkwrap.jit import inline, kernel
from htkwrap.ragged import Ragged

USUAL_OFFSETS = 0, 1, 2, -2
"""A row of models has the first two diagonals, and pauses of three states add the others."""
_FAR = 1 << 30


class Layout(NamedTuple):
    """All the trellises side by side. Each ``first_`` array, (utterances + 1,), says where an utterance's part starts.

    weights: log2 probabilities, in rows of ``pitch`` with a place for each state. The first row is for starting in a
        state, and the others for leaving it along each diagonal.
    offsets: the number of states that each diagonal moves on.
    """

    first_state: NDArray[np.int64]
    first_block: NDArray[np.int64]
    first_offset: NDArray[np.int64]
    pool: NDArray[np.int32]
    offsets: NDArray[np.int64]
    weights: NDArray[np.float32]
    pitch: int


class Trellis(NamedTuple):
    """One utterance's part of a ``Layout``, with its states numbered from 0."""

    window: NDArray[np.int64]
    pool: NDArray[np.int32]
    offsets: NDArray[np.int64]
    weights: NDArray[np.float32]
    pitch: int
    frames: int
    reach: int  # the longest move, in whole vectors
    row: int  # the room that a frame's states take, with ``reach`` and a vector to spare on each side


@inline
def trellis_of(layout: Layout, window: NDArray, frame_offsets: NDArray, u: int) -> Trellis:
    start, end = layout.first_state[u], layout.first_state[u + 1]
    offsets, reach = layout.offsets[layout.first_offset[u] : layout.first_offset[u + 1]], 0
    for k in range(len(offsets)):
        reach = max(reach, whole_vectors(abs(offsets[k])))
    return Trellis(
        window[layout.first_block[u] : layout.first_block[u + 1]],
        layout.pool[start:end],
        offsets,
        layout.weights[start:],
        layout.pitch,
        frame_offsets[u + 1] - frame_offsets[u],
        reach,
        whole_vectors(end - start) + 2 * (reach + LANES),
    )


@inline
def known_diagonals(trellis: Trellis) -> int:
    """2 or 4 if the diagonals are the first so many of ``USUAL_OFFSETS``, and otherwise 0.

    The recurrences are compiled for each of these three cases, because constant offsets make them much faster.
    """
    count = len(trellis.offsets)
    known = count if count == 2 or count == 4 else 0
    for k in range(known):
        known *= item(trellis.offsets, k) == USUAL_OFFSETS[k]
    return known


@inline
def offset_of(trellis: Trellis, known: int, k: int) -> int:
    return USUAL_OFFSETS[k] if known else item(trellis.offsets, k)


@inline
def load_along(row: NDArray, place: int, offset: int, known: int) -> Vector:
    """What a recurrence has just stored for the states that lie ``offset`` further on."""
    return load_nearby(row, place, offset) if known else load(row, place + offset)


@inline
def span(window: NDArray, block: int) -> tuple[int, int]:
    """A block's states, widened to whole vectors."""
    return window[block, 0], window[block, 0] + whole_vectors(window[block, 1] - window[block, 0])


class Trellises:
    """The trellises of some sentences. They last from pass to pass, since only their weights change.

    full: the window of every cell that a whole path can pass through.
    passable: (utterances,) whether there is such a path.
    loops: (states, 2) the window of the states with which each one shares a loop, as those of silence do.
    longest_row, diagonals: the largest ``Trellis.row``, and the most diagonals.
    """

    def __init__(self, topology: Topology, spellings: Spellings, sentences: Ragged, frame_offsets: NDArray) -> None:
        self.edges, self.states = edges, states = sentence_graph(topology, spellings, sentences)
        count, arcs, self._topology = len(states.pool), len(states.sources), topology
        first_state = states.first[np.searchsorted(edges.owners, sentences.offsets)].astype(np.int64)
        first_block = np.append(0, np.cumsum(padded(np.diff(frame_offsets)) // LANES))
        most = int(np.diff(first_state).max(initial=0))
        numbers = np.zeros_like(first_state), states.pool, np.empty(arcs + len(sentences), np.int64)
        layout = Layout(first_state, first_block, *numbers, floats(0), padded(count) + LANES)

        self._places = np.empty(arcs, np.int64)
        _find_diagonals(states, layout, np.full(2 * most + 1, -1, np.int64), self._places)
        self.diagonals = int(np.diff(layout.first_offset).max(initial=0))
        reach = padded(int(np.abs(layout.offsets[: layout.first_offset[-1]]).max(initial=0)))
        self.longest_row = padded(most) + 2 * (reach + LANES)
        # After the rows come a margin, a place for each part of an arc, and a place for the empty part.
        parts, size = np.flatnonzero(states.targets == REMOVED), (self.diagonals + 1) * layout.pitch + reach
        self._places[parts] = size + np.arange(len(parts))
        self._earlier = np.append(self._places, size + len(parts))[states.earlier]
        self.layout = layout._replace(weights=floats(size + len(parts) + 1, LOG_ZERO))
        np.maximum.at(self.layout.weights, self._places, states.weights)
        self.layout.weights[-1] = 0

        self.full, self.loops = np.zeros((first_block[-1], 2), np.int64), np.empty((count, 2), np.int64)
        distances = np.full((2, count + 2 * len(sentences)), _FAR, np.int32)
        distances[0, count::2] = distances[1, count + 1 :: 2] = 0
        _find_windows(states, layout, frame_offsets, distances[0], distances[1], self.full, self.loops)
        self.passable = self.open_in(self.full)
        self.mean_width = np.diff(self.full).sum() / max(len(self.full), 1)

    def suit(self, topology: Topology) -> bool:
        """Whether these models have the same states, and no transition that the trellises lack."""
        old = self._topology
        same = np.array_equal(old.states, topology.states) and old.transitions.shape == topology.transitions.shape
        return same and not ((topology.transitions > LOG_ZERO) & (old.transitions == LOG_ZERO)).any()

    def weigh(self, topology: Topology) -> None:
        """Take these models' transition probabilities. No two arcs may join the same states, as in a row of models."""
        logs = topology.transitions.reshape(-1)
        _weigh(self._places, self._earlier, self.states.transitions, logs, self.layout.weights)

    def transition_counts(self, steps: NDArray[np.float32]) -> NDArray[np.float64]:
        """Counts for the models' transition matrices, from those of ``steps``, which is laid out as the weights."""
        counts = np.zeros(self._topology.transitions.shape)
        _count(self._places, self._earlier, self.states.transitions, steps, counts.reshape(-1))
        return counts

    def per_utterance(self, values: NDArray) -> NDArray[np.int64]:
        """The sums of (blocks,) values."""
        return np.diff(np.append(0, np.cumsum(values))[self.layout.first_block])

    def open_in(self, window: NDArray) -> NDArray[np.bool_]:
        """The utterances that have frames, and some state in every block."""
        return (self.per_utterance(window[:, 0] >= window[:, 1]) == 0) & (np.diff(self.layout.first_block) > 0)


@kernel(_nrt=False)
def _find_diagonals(states: States, layout: Layout, numbers: NDArray, places: NDArray) -> None:
    """List each utterance's diagonals, and find each arc's place in the weights.

    ``numbers`` is all -1, and is borrowed for the number of each offset's diagonal.
    """
    count, middle, arc, found = len(states.pool), len(numbers) // 2, 0, 0
    for u in range(len(layout.first_state) - 1):
        first, end = found, layout.first_state[u + 1]
        while arc < len(places) and states.sources[arc] < end:
            source, target = states.sources[arc], states.targets[arc]
            if target != REMOVED:
                offset = min(np.int64(target), end) - source
                if numbers[middle + offset] < first:
                    numbers[middle + offset], layout.offsets[found], found = found, offset, found + 1
                places[arc] = (numbers[middle + offset] - first + 1) * layout.pitch + source
            arc += 1
        layout.first_offset[u + 1] = found
    for opening in range(arc, len(places)):  # one that skips its whole sentence goes to a place that no state has
        places[opening] = min(np.int64(states.targets[opening]), count)


@kernel(_nrt=False)
def _find_windows(
    states: States,
    layout: Layout,
    frame_offsets: NDArray,
    before: NDArray,
    after: NDArray,
    full: NDArray,
    loops: NDArray,
) -> None:
    """``before`` and ``after`` become the fewest arcs from the start to each state, and from it to the end."""
    sources, targets, count, again = states.sources, states.targets, len(states.pool), True
    opening = len(sources)  # arcs are in order of source, so those from the starts come last
    while opening and sources[opening - 1] >= count:
        opening -= 1
        if targets[opening] != REMOVED:
            before[targets[opening]] = 1
    while again:  # one round is enough unless an arc that leads back shortens a way
        again = False
        for arc in range(opening):
            source, target = sources[arc], targets[arc]
            if target != REMOVED and before[source] + 1 < before[target]:
                before[target], again = before[source] + 1, again or target < source
            source, target = sources[opening - 1 - arc], targets[opening - 1 - arc]
            if target != REMOVED and after[target] + 1 < after[source]:
                after[source], again = after[target] + 1, again or target < source
    arc = 0
    for u in range(len(frame_offsets) - 1):
        first, start = layout.first_state[u], layout.first_block[u]
        for state in range(first, layout.first_state[u + 1]):
            earliest, latest = before[state] - 1, frame_offsets[u + 1] - frame_offsets[u] - after[state]
            for block in range(start + earliest // LANES, start + latest // LANES + 1 if earliest <= latest else 0):
                full[block, 0], full[block, 1] = full[block, 0] if full[block, 1] else state - first, state - first + 1
            loops[state, 0], loops[state, 1] = state - first, state - first + 1
            while arc < opening and sources[arc] == state:
                if REMOVED < targets[arc] < state:
                    for other in range(first + loops[targets[arc], 0], state + 1):
                        loops[other, 0], loops[other, 1] = loops[targets[arc], 0], state - first + 1
                arc += 1


@kernel(_nrt=False)
def _weigh(places: NDArray, earlier: NDArray, transitions: NDArray, logs: NDArray, weights: NDArray) -> None:
    for arc in range(len(places)):
        weights[np.uint64(places[arc])] = weights[np.uint64(earlier[arc])] + logs[np.uint32(transitions[arc])]


@kernel(_nrt=False)
def _count(places: NDArray, earlier: NDArray, transitions: NDArray, steps: NDArray, counts: NDArray) -> None:
    """An arc counts for its last transition, and hands its count back to the part that leads up to that."""
    for arc in range(len(places) - 1, -1, -1):
        count = steps[np.uint64(places[arc])]
        counts[np.uint32(transitions[arc])] += count
        if earlier[arc] != len(steps) - 1:
            steps[np.uint64(earlier[arc])] += count
