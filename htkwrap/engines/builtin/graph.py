"""Words -> a graph of models -> a graph of states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO
from htkwrap.hmm.lexicon import SILENCE, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import kernel


class Topology(NamedTuple):
    """A model set's ``states`` and ``sizes``, and its transitions as log2."""

    states: NDArray[np.int32]
    sizes: NDArray[np.int32]
    transitions: NDArray[np.float32]

    @classmethod
    def of(cls, models: ModelSet) -> "Topology":
        logs = np.log2(
            models.transitions, out=np.full(models.transitions.shape, LOG_ZERO), where=models.transitions > 0
        )
        return cls(np.ascontiguousarray(models.states, np.int32), models.sizes, logs)


class Spellings(NamedTuple):
    """A lexicon as plain arrays."""

    units: NDArray[np.int32]
    offsets: NDArray[np.int64]
    first: NDArray[np.int64]
    pauses: NDArray[np.int32]
    silence: int

    @classmethod
    def of(cls, lexicon: Lexicon) -> "Spellings":
        return cls(
            lexicon.pronunciations.values.astype(np.int32),
            lexicon.pronunciations.offsets,
            lexicon.first.astype(np.int64),
            np.array(lexicon.pauses, np.int32),
            -1 if lexicon.silence is None else int(lexicon.silence),
        )


class Edges(NamedTuple):
    """Models on the edges of a graph. Nodes below ``boundaries`` lie between words; the others inside one."""

    units: NDArray[np.int32]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    owners: NDArray[np.int32]  # the index, among the words that were spelt, of each edge's word
    boundaries: int
    nodes: int


class States(NamedTuple):
    """The edges' emitting states, edge after edge, and the arcs between them.

    An arc's end ``n >= len(pool)`` is node ``n - len(pool)``, one of those that were kept.
    """

    pool: NDArray[np.int32]  # each state's place in the model set's pool
    edges: NDArray[np.int32]
    first: NDArray[np.int32]  # (edges + 1,) each edge's first state
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float32]  # log2


@kernel
def in_a_row(count: int) -> tuple[NDArray, NDArray]:
    """Where each of ``count`` links starts and ends, on the way from node 0 through nodes 2, 3, ... to node 1."""
    sources, targets = np.empty(count, np.int32), np.empty(count, np.int32)
    for link in range(count):
        sources[link], targets[link] = link + 1, link + 2
    sources[0], targets[-1] = 0, 1
    return sources, targets


@kernel
def chain(units: NDArray) -> Edges:
    """The models one after another."""
    sources, targets = in_a_row(len(units))
    return Edges(units, sources, targets, sources, 2, len(units) + 1)


@kernel
def spell(spellings: Spellings, words: NDArray, entries: NDArray, exits: NDArray, boundaries: int) -> Edges:
    """Join ``entries[i]`` to ``exits[i]`` by each pronunciation of ``words[i]`` and then by each pause."""
    units, offsets, first, pauses, silence = spellings
    count = 0
    for word in words:
        count += 1 if word == SILENCE else offsets[first[word + 1]] - offsets[first[word]] + len(pauses)
    table = np.empty((4, count), np.int32)
    e, nodes = 0, boundaries
    for i, word in enumerate(words):
        start = e
        if word == SILENCE:
            table[0, e], table[1, e], table[2, e] = silence, entries[i], exits[i]
            e += 1
        else:
            spoken = nodes if len(pauses) else exits[i]
            nodes += 1
            for variant in range(first[word], first[word + 1]):
                node = entries[i]
                for place in range(offsets[variant], offsets[variant + 1]):
                    target = nodes if place + 1 < offsets[variant + 1] else spoken
                    table[0, e], table[1, e], table[2, e] = units[place], node, target
                    e, node, nodes = e + 1, target, nodes + 1
            for pause in pauses:
                table[0, e], table[1, e], table[2, e] = pause, spoken, exits[i]
                e += 1
        for f in range(start, e):
            table[3, f] = i
    return Edges(table[0], table[1], table[2], table[3], boundaries, nodes)


@kernel
def leaving(edges: Edges) -> tuple[NDArray, NDArray]:
    """Linked lists of the edges out of each node: ``head[node]``, then ``following[edge]``, until -1."""
    head, following = np.full(edges.nodes, -1, np.int32), np.empty(len(edges.units), np.int32)
    for e in range(len(edges.units) - 1, -1, -1):
        following[e], head[edges.sources[e]] = head[edges.sources[e]], e
    return head, following


@kernel
def expand(topology: Topology, edges: Edges, kept: int) -> States:
    """Replace each edge by its model's states, and remove all nodes but the first ``kept``."""
    count = len(edges.units)
    first = np.zeros(count + 1, np.int32)
    for e in range(count):
        first[e + 1] = first[e] + topology.sizes[edges.units[e]]
    pool, owners = np.empty(first[count], np.int32), np.empty(first[count], np.int32)
    for e in range(count):
        for state in range(first[e], first[e + 1]):
            pool[state], owners[state] = topology.states[edges.units[e], state - first[e]], e

    head, following = leaving(edges)
    pending_nodes, pending_weights = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32)
    room = 4 * len(pool) + kept
    while True:  # a second round only if the first guess at the number of arcs was too low
        states = States(
            pool, owners, first, np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        )
        arcs = _list_arcs(topology, edges, kept, head, following, pending_nodes, pending_weights, states)
        if arcs <= room:
            return States(pool, owners, first, states.sources[:arcs], states.targets[:arcs], states.weights[:arcs])
        room = arcs


@kernel(_nrt=False)
def _list_arcs(
    topology: Topology,
    edges: Edges,
    kept: int,
    head: NDArray,
    following: NDArray,
    pending_nodes: NDArray,
    pending_weights: NDArray,
    states: States,
) -> int:
    """Fill in as many arcs as fit, in order of source, and return how many there are."""
    emitting, arcs = len(states.pool), 0
    for source in range(emitting + kept):
        # Follow one row of a transition matrix, then the entry rows of the models that an exit leads to.
        edge = states.edges[source] if source < emitting else head[source - emitting]
        row = source - states.first[edge] + 1 if source < emitting else 0
        weight, pending = np.float32(0), 0
        while edge >= 0:
            unit = edges.units[edge]
            size = topology.sizes[unit]
            for column in range(1, size + 2):
                step = topology.transitions[unit, row, column]
                if step == LOG_ZERO:
                    continue
                if column > size and edges.targets[edge] >= kept:
                    pending_nodes[pending], pending_weights[pending] = edges.targets[edge], weight + step
                    pending += 1
                    continue
                if arcs < len(states.sources):
                    states.sources[arcs], states.weights[arcs] = source, weight + step
                    states.targets[arcs] = (
                        states.first[edge] + column - 1 if column <= size else emitting + edges.targets[edge]
                    )
                arcs += 1
            edge, row = following[edge] if row == 0 else np.int32(-1), 0
            if edge < 0 and pending:
                pending -= 1
                edge, weight = head[pending_nodes[pending]], pending_weights[pending]
    return arcs
