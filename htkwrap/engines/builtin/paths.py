"""From a state for each frame to the words and models of a BestPath."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO
from htkwrap.engines.builtin.graph import Edges, States, Topology
from htkwrap.hmm.lexicon import SILENCE, BestPath
from htkwrap.jit import kernel

Segments = tuple[NDArray, NDArray, NDArray, NDArray, NDArray]
"""A BestPath's words, units, end frames, positions and unit scores."""


def best_path(segments: Segments, score: float, with_unit_scores: bool) -> BestPath:
    words, units, end_frames, positions, unit_scores = segments
    return BestPath(words, units, end_frames, positions, score, unit_scores if with_unit_scores else None)


@kernel
def segment(
    topology: Topology,
    edges: Edges,
    states: States,
    spelt: NDArray,
    visited: NDArray,
    starts_word: NDArray,
    densities: NDArray,
) -> Segments:
    """spelt: the words that own the edges. For each frame: its state, whether a word starts, its log2 density."""
    frames = len(visited)
    table, scores = np.empty((4, 2 * frames), np.int32), np.empty(2 * frames)
    words, units, end_frames, positions = table[0], table[1], table[2], table[3]
    word_count = count = row = 0
    score = 0.0
    for t in range(frames):
        edge = states.edges[visited[t]]
        unit, word = edges.units[edge], spelt[edges.owners[edge]]
        if starts_word[t] and word != SILENCE:
            words[word_count] = word
            word_count += 1
        column = visited[t] - states.first[edge] + 1
        score, row = score + topology.transitions[unit, row, column] + densities[t], column
        word_ends = t + 1 == frames or starts_word[t + 1]
        if not word_ends and states.edges[visited[t + 1]] == edge:
            continue
        # Close this model, and after it a pause that the path passed through in no time.
        for closed in (np.int64(edge), _tee_after(topology, edges, edge) if word_ends else -1):
            if closed >= 0:
                unit = edges.units[closed]
                units[count], end_frames[count] = unit, t + 1
                positions[count] = -1 if word == SILENCE else word_count - 1
                scores[count] = (score + topology.transitions[unit, row, topology.sizes[unit] + 1]) * LN2
                count, score, row = count + 1, 0.0, 0
    return words[:word_count], units[:count], end_frames[:count], positions[:count], scores[:count]


@kernel(_nrt=False)
def _tee_after(topology: Topology, edges: Edges, edge: int) -> int:
    """The tee model of the same word that follows ``edge``, or -1."""
    for other in range(edge + 1, len(edges.units)):
        if edges.owners[other] != edges.owners[edge] or edges.targets[edge] < edges.boundaries:
            break
        unit = edges.units[other]
        if (
            edges.sources[other] == edges.targets[edge]
            and topology.transitions[unit, 0, topology.sizes[unit] + 1] > LOG_ZERO
        ):
            return other
    return -1
