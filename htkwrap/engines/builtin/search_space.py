"""A word network, compiled into the row of cells that the decoder sweeps.

A cell is an emitting state or a *junction*, which takes no time. A state is entered only from itself and from the
cell before it; a state with other ways in gets a junction in front of it. Only junctions have lists of arcs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO
from htkwrap.engines.builtin.graph import Edges, Spellings, States, Topology, expand, spell
from htkwrap.errors import HtkwrapError
from htkwrap.jit import kernel
from htkwrap.language.network import NULL, Network


class Cells(NamedTuple):
    """Weights are log2. Arcs are in an order in which each source is complete before it is read."""

    states: NDArray[np.int32]  # each cell's number in ``States``; -1 for a network node, -2 for another junction
    pool: NDArray[np.uint32]  # each cell's pool state; the pool's size for a junction
    stay: NDArray[np.float32]
    move: NDArray[np.float32]  # from the cell before
    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    weights: NDArray[np.float32]
    last_arc: NDArray[np.int32]  # into each cell, or -1; a junction's arcs are consecutive
    start: np.int64
    end: np.int64


class SearchSpace(NamedTuple):
    words: NDArray[np.int32]
    edges: Edges
    states: States
    cells: Cells


def compile_network(
    topology: Topology, pool_size: int, spellings: Spellings, network: Network, scale: float, penalty: float
) -> SearchSpace:
    """Network node ``n`` is entered at graph node ``n`` and, if it has a word, left at a node of its own."""
    count = len(network.words)
    spoken = np.flatnonzero(network.words != NULL).astype(np.int32)
    exits = np.arange(count, dtype=np.int32)
    exits[spoken] = count + np.arange(len(spoken))
    words, start = network.words[spoken].astype(np.int32), count + len(spoken)
    edges = spell(spellings, words, spoken, exits[spoken], start + 1)
    states = expand(topology, edges, edges.boundaries)

    order = np.argsort(network.sources, kind="stable")
    sources = np.append(exits[network.sources[order]], start)
    targets = np.append(network.targets[order], network.start)
    weights = np.append(scale * network.log_probabilities[order], 0.0) + penalty * (network.words[targets] != NULL)
    emitting = len(states.pool)
    joined = states._replace(
        sources=np.concatenate([states.sources, emitting + sources], dtype=np.int32),
        targets=np.concatenate([states.targets, emitting + targets], dtype=np.int32),
        weights=np.concatenate([states.weights, np.maximum(weights / LN2, LOG_ZERO)], dtype=np.float32),
    )
    cells = _lay_out(joined, edges, pool_size, start, int(exits[network.end]))
    if cells.start < 0:
        raise HtkwrapError("The word network has a loop that can be followed without saying anything.")
    return SearchSpace(words, edges, states, cells)


@kernel
def _lay_out(states: States, edges: Edges, pool_size: int, start: int, end: int) -> Cells:
    """``start`` of the result is -1 if the junctions form a cycle."""
    emitting, arcs = len(states.pool), len(states.sources)
    vertices = emitting + edges.boundaries
    ways_in, way_in = np.zeros(vertices, np.int32), np.zeros(vertices, np.int32)
    for arc in range(arcs):
        if states.sources[arc] != states.targets[arc]:
            ways_in[states.targets[arc]] += 1
            way_in[states.targets[arc]] = states.sources[arc]

    # Place the states in order, with a node just before a state that only it leads to; the other nodes go last.
    cell_of, entrance = np.full(vertices, -1, np.int32), np.empty(vertices, np.int32)
    kinds, count = np.full(2 * emitting + edges.boundaries, -1, np.int32), 0
    for vertex in range(vertices):
        if vertex < emitting:
            only = way_in[vertex] if ways_in[vertex] == 1 else np.int32(-1)
            if only >= emitting and cell_of[only] < 0:
                cell_of[only], count = count, count + 1
            entrance[vertex] = count
            if only < 0 or cell_of[only] != count - 1 or count == 0:
                kinds[count], count = -2, count + 1
            kinds[count] = vertex
        if cell_of[vertex] < 0:
            cell_of[vertex], count = count, count + 1
        if vertex >= emitting:
            entrance[vertex] = cell_of[vertex]

    pool = np.full(count, pool_size, np.uint32)
    stay, move = np.full(count, LOG_ZERO, np.float32), np.full(count, LOG_ZERO, np.float32)
    for state in range(emitting):
        pool[cell_of[state]], move[cell_of[state]] = states.pool[state], 0.0
    # Linked lists of the arcs into each junction, in their given order.
    head, following = np.full(count, -1, np.int32), np.empty(arcs, np.int32)
    for arc in range(arcs - 1, -1, -1):
        source, target = states.sources[arc], states.targets[arc]
        if source == target and target < emitting:
            stay[cell_of[target]] = states.weights[arc]
        elif kinds[entrance[target]] >= 0:
            move[cell_of[target]] = states.weights[arc]
        else:
            following[arc], head[entrance[target]] = head[entrance[target]], arc

    # Depth-first search: list a junction's arcs once the junctions that they come from are listed.
    sources, targets, weights = np.empty(arcs, np.uint32), np.empty(arcs, np.uint32), np.empty(arcs, np.float32)
    last_arc, unseen = np.full(count, -1, np.int32), head.copy()
    status, stack = np.zeros(count, np.int8), np.empty(count, np.int32)  # status: new, open, listed
    listed, start = 0, cell_of[emitting + start]
    for root in range(count):
        stack[0], depth = root, 1 if status[root] == 0 and head[root] >= 0 else 0
        while depth:
            cell = stack[depth - 1]
            status[cell], arc = 1, unseen[cell]
            if arc >= 0:
                unseen[cell], source = following[arc], cell_of[states.sources[arc]]
                if status[source] == 1:
                    start = -1
                elif status[source] == 0 and head[source] >= 0:
                    stack[depth], depth = source, depth + 1
                continue
            status[cell], arc, depth = 2, head[cell], depth - 1
            while arc >= 0:
                sources[listed], targets[listed] = cell_of[states.sources[arc]], cell
                weights[listed], last_arc[cell] = states.weights[arc], listed
                arc, listed = following[arc], listed + 1
    return Cells(
        kinds[:count],
        pool,
        stay,
        move,
        sources[:listed],
        targets[:listed],
        weights[:listed],
        last_arc,
        np.int64(start),
        np.int64(cell_of[emitting + end]),
    )
