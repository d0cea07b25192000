"""From a state for each frame to the words and models of a BestPath."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO
from htkwrap.engines.builtin.graph import Edges, States, Topology
from htkwrap.hmm.lexicon import SILENCE, BestPath
from htkwrap.jit import kernel
from htkwrap.ragged import Ragged


class Walk(NamedTuple):
    """Room for one utterance's path: at each frame its state, whether a word starts, and its log2 density."""

    states: NDArray[np.int32]
    starts_word: NDArray[np.bool_]
    densities: NDArray[np.float32]

    @classmethod
    def room(cls, features: Ragged) -> "Walk":
        longest = features.lengths.max(initial=0) + 1
        return cls(np.zeros(longest, np.int32), np.zeros(longest, np.bool_), np.zeros(longest, np.float32))


class Paths(NamedTuple):
    """Room for a batch's paths. An utterance's part of the last five starts at twice its first frame's number."""

    scores: NDArray[np.float64]  # (utterances,) natural logs; -inf if there is no path
    counts: NDArray[np.int64]  # (utterances, 2) of words and of units
    words: NDArray[np.int32]
    units: NDArray[np.int32]
    end_frames: NDArray[np.int32]
    positions: NDArray[np.int32]
    unit_scores: NDArray[np.float64]

    @classmethod
    def room(cls, features: Ragged) -> "Paths":
        size, count = 2 * len(features.values), len(features)
        words, units, end_frames, positions = np.empty((4, size), np.int32)
        return cls(
            np.full(count, -np.inf), np.zeros((count, 2), np.int64), words, units, end_frames, positions, np.empty(size)
        )

    def listed(self, features: Ragged, *, with_unit_scores: bool) -> list[BestPath | None]:
        found: list[BestPath | None] = []
        for start, (words, units), score in zip(
            (2 * features.offsets).tolist(), self.counts.tolist(), self.scores.tolist(), strict=False
        ):
            own = slice(start, start + units)
            parts = self.words[start : start + words], self.units[own], self.end_frames[own], self.positions[own]
            found.append(
                BestPath(*parts, score, self.unit_scores[own] if with_unit_scores else None) if units else None
            )
        return found


@kernel(_nrt=False)
def segment(
    topology: Topology,
    edges: Edges,
    states: States,
    spelt: NDArray,
    walk: Walk,
    frame_offsets: NDArray,
    u: int,
    paths: Paths,
) -> None:
    """Put utterance ``u``'s walk in ``paths``. ``spelt`` are the words that own the edges."""
    frames, start = frame_offsets[u + 1] - frame_offsets[u], 2 * frame_offsets[u]
    words, place, row, score = 0, start, 0, 0.0
    for t in range(frames):
        edge = states.edges[walk.states[t]]
        unit, word = edges.units[edge], spelt[edges.owners[edge]]
        if walk.starts_word[t] and word != SILENCE:
            paths.words[start + words] = word
            words += 1
        column = walk.states[t] - states.first[edge] + 1
        score, row = score + topology.transitions[unit, row, column] + walk.densities[t], column
        word_ends = t + 1 == frames or walk.starts_word[t + 1]
        if not word_ends and states.edges[walk.states[t + 1]] == edge:
            continue
        # Close this model, and after it a pause that the path passed through in no time.
        for closed in (np.int64(edge), _tee_after(topology, edges, edge) if word_ends else -1):
            if closed >= 0:
                unit = edges.units[closed]
                paths.units[place], paths.end_frames[place] = unit, t + 1
                paths.positions[place] = -1 if word == SILENCE else words - 1
                paths.unit_scores[place] = (score + topology.transitions[unit, row, topology.sizes[unit] + 1]) * LN2
                place, score, row = place + 1, 0.0, 0
    paths.counts[u, 0], paths.counts[u, 1] = words, place - start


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
