"""A word network, compiled into the row of cells that the decoder sweeps.

A cell is an emitting state or a *junction*, which takes no time. A state is entered only from itself and from the
cell before it; a state with other ways in gets a junction in front of it. Only junctions have lists of arcs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO
from htkwrap.engines.builtin.graph import REMOVED, Edges, Spellings, States, Topology, spell_out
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
    start: int
    end: int
    word_ends: NDArray[np.int64]  # where each node that has a word is left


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
    edges, states = spell_out(topology, spellings, words, spoken, exits[spoken], start + 1, start + 1)

    order = np.argsort(network.sources, kind="stable")
    sources = np.append(exits[network.sources[order]], start)
    targets = np.append(network.targets[order], network.start)
    weights = np.append(scale * network.log_probabilities[order], 0.0) + penalty * (network.words[targets] != NULL)
    emitting, whole = len(states.pool), states.targets != REMOVED
    arcs = _Arcs(
        np.concatenate([states.sources[whole], emitting + sources], dtype=np.int32),
        np.concatenate([states.targets[whole], emitting + targets], dtype=np.int32),
        np.concatenate([states.weights[whole], np.maximum(weights / LN2, LOG_ZERO)], dtype=np.float32),
    )
    cells = _lay_out(arcs, states.pool, edges.boundaries, pool_size, start, exits[np.append(network.end, spoken)])
    return SearchSpace(words, edges, states, cells)


class _Arcs(NamedTuple):
    """Between *vertices*: the emitting states, and after them the network's nodes."""

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float32]


def _lay_out(arcs: _Arcs, states: NDArray, nodes: int, pool_size: int, start: int, ends: NDArray) -> Cells:
    """``states`` are the emitting vertices' pool states. ``ends`` are the network's last node, and then its words'."""
    emitting, loops = len(states), arcs.sources == arcs.targets
    only_way_in = np.full(emitting + nodes, -1, np.int32)
    only_way_in[arcs.targets[~loops]] = arcs.sources[~loops]
    only_way_in[np.bincount(arcs.targets[~loops], minlength=emitting + nodes) != 1] = -1
    cell_of, entrance = np.full((2, emitting + nodes), -1, np.int32)
    kinds = np.full(2 * emitting + nodes, -1, np.int32)
    kinds = kinds[: _place(only_way_in, emitting, cell_of, entrance, kinds)]

    pool = np.full(len(kinds), pool_size, np.uint32)
    stay, move = np.full((2, len(kinds)), LOG_ZERO, np.float32)
    pool[cell_of[:emitting]], move[cell_of[:emitting]] = states, 0
    sources, targets, staying = cell_of[arcs.sources], entrance[arcs.targets], loops & (arcs.targets < emitting)
    moving = ~staying & (kinds[targets] >= 0)
    stay[sources[staying]], move[targets[moving]] = arcs.weights[staying], arcs.weights[moving]

    # The other arcs lead into junctions. Those into one junction keep their given order.
    others = np.flatnonzero(~staying & ~moving)
    others = others[np.argsort(targets[others], kind="stable")]
    first = np.append(0, np.cumsum(np.bincount(targets[others], minlength=len(kinds))))
    order, last_arc = np.empty(len(others), np.int64), np.full(len(kinds), -1, np.int32)
    if not _order_arcs(first, sources[others], first.copy(), np.empty_like(first), order, last_arc):
        raise HtkwrapError("The word network has a loop that can be followed without saying anything.")
    listed = others[order]
    joins = sources[listed].astype(np.uint32), targets[listed].astype(np.uint32), arcs.weights[listed]
    start, ends = int(cell_of[emitting + start]), cell_of[emitting + ends].astype(np.int64)
    return Cells(kinds, pool, stay, move, *joins, last_arc, start, int(ends[0]), ends[1:])


@kernel(_nrt=False)
def _place(only_way_in: NDArray, emitting: int, cell_of: NDArray, entrance: NDArray, kinds: NDArray) -> int:
    """Give each vertex its cell, and the cell that its arcs enter. Return the number of cells.

    The states stay in order, with a node just before a state that only it leads to. The other nodes go last.
    """
    count = 0
    for vertex in range(len(cell_of)):
        if vertex < emitting:
            only = only_way_in[vertex]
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
    return count


@kernel(_nrt=False)
def _order_arcs(
    first: NDArray, sources: NDArray, unseen: NDArray, stack: NDArray, order: NDArray, last_arc: NDArray
) -> bool:
    """List each junction's arcs after those of the junctions that they come from. False if the junctions form a cycle.

    Cell ``c`` has the arcs ``first[c]:first[c + 1]``. The search is depth-first, and ``unseen`` starts as ``first``.
    """
    listed = 0
    for root in range(len(last_arc)):
        stack[0], depth = root, 1 if unseen[root] < first[root + 1] else 0
        while depth:
            cell = stack[depth - 1]
            if unseen[cell] < first[cell + 1]:
                source = sources[unseen[cell]]
                unseen[cell] += 1
                if last_arc[source] < 0 and first[source] < first[source + 1]:
                    if unseen[source] > first[source]:  # begun and not yet listed, so it is on the stack
                        return False
                    stack[depth], depth = source, depth + 1
                continue
            for arc in range(first[cell], first[cell + 1]):
                order[listed], listed = arc, listed + 1
            last_arc[cell], depth = listed - 1, depth - 1
    return True
