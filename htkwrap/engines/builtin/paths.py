"""From a state for each frame to the words and models of a BestPath."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO
from htkwrap.engines.builtin.graph import Edges, States, Topology
from htkwrap.hmm.lexicon import SILENCE, BestPath
from htkwrap.jit import inline, kernel


class Walks(NamedTuple):
    """The best paths of a batch, frame by frame."""

    log_likelihoods: NDArray[np.float64]  # (utterances,) natural logs; -inf if there is no path
    states: NDArray[np.int32]  # (frames + 1,) numbered as in ``States``
    starts_word: NDArray[np.bool_]
    densities: NDArray[np.float32]  # log2

    @classmethod
    def room(cls, frame_offsets: NDArray) -> "Walks":
        size, scores = frame_offsets[-1] + 1, np.full(len(frame_offsets) - 1, -np.inf)
        return cls(scores, np.zeros(size, np.int32), np.zeros(size, np.bool_), np.zeros(size, np.float32))


class _Parts(NamedTuple):
    """The fields of all the paths, one after another."""

    ends: NDArray[np.int64]  # (utterances + 1, 2) the words and the units before each utterance's
    words: NDArray[np.int32]
    units: NDArray[np.int32]
    end_frames: NDArray[np.int32]
    positions: NDArray[np.int32]
    unit_scores: NDArray[np.float64]


def best_paths(
    topology: Topology,
    edges: Edges,
    states: States,
    words: NDArray,
    walks: Walks,
    frame_offsets: NDArray,
    *,
    with_unit_scores: bool,
) -> list[BestPath | None]:
    """``words`` are those that own the edges."""
    size = 2 * len(walks.states)  # a frame closes at most a model and a pause
    table = np.empty((4, size), np.int32)
    parts = _Parts(np.zeros((len(frame_offsets), 2), np.int64), table[0], table[1], table[2], table[3], np.empty(size))
    _segment(topology, edges, states.edges, states.first, words, walks, frame_offsets, parts)
    found: list[BestPath | None] = []
    for (start, end), score in zip(pairwise(parts.ends.tolist()), walks.log_likelihoods.tolist(), strict=True):
        own = slice(start[1], end[1])
        fields = parts.words[start[0] : end[0]], parts.units[own], parts.end_frames[own], parts.positions[own]
        unit_scores = parts.unit_scores[own] if with_unit_scores else None
        found.append(BestPath(*fields, score, unit_scores) if end[1] > start[1] else None)
    return found


@kernel(_nrt=False)
def _segment(
    topology: Topology,
    edges: Edges,
    edge_of: NDArray,
    first_state: NDArray,
    spelt: NDArray,
    walks: Walks,
    frame_offsets: NDArray,
    parts: _Parts,
) -> None:
    """Cut each walk where it passes from one model to the next."""
    words = place = 0
    for u in range(len(walks.log_likelihoods)):
        start, end, row, score = frame_offsets[u], frame_offsets[u + 1], 0, 0.0
        for t in range(start, end if walks.log_likelihoods[u] > -np.inf else start):
            edge = edge_of[walks.states[t]]
            unit, word = edges.units[edge], spelt[edges.owners[edge]]
            if (t == start or walks.starts_word[t]) and word != SILENCE:
                parts.words[words] = word
                words += 1
            column = walks.states[t] - first_state[edge] + 1
            score, row = score + topology.transitions[unit, row, column] + walks.densities[t], column
            word_ends = t + 1 == end or walks.starts_word[t + 1]
            if not word_ends and edge_of[walks.states[t + 1]] == edge:
                continue
            # Close this model, and after it a pause that the path passed through in no time.
            while edge >= 0:
                unit = edges.units[edge]
                parts.units[place], parts.end_frames[place] = unit, t + 1 - start
                parts.positions[place] = -1 if word == SILENCE else words - parts.ends[u, 0] - 1
                parts.unit_scores[place] = (score + topology.transitions[unit, row, topology.sizes[unit] + 1]) * LN2
                edge = _tee_after(topology, edges, edge) if word_ends and row else -1
                place, score, row = place + 1, 0.0, 0
        parts.ends[u + 1, 0], parts.ends[u + 1, 1] = words, place


@inline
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
