"""From words to a graph of models, and from that to a graph of states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LOG_ZERO
from htkwrap.engines.builtin.vectors import item
from htkwrap.hmm.lexicon import SILENCE, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import inline, kernel
from htkwrap.ragged import Ragged

REMOVED = -1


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

    @classmethod
    def of_models(cls, count: int) -> "Spellings":
        """Each model is a word of its own, so that a transcript of models is a sentence."""
        return cls.of(Lexicon(Ragged(np.arange(count), np.arange(count + 1)), np.arange(count + 1)))


class Edges(NamedTuple):
    """Models on the edges of a graph. Nodes below ``boundaries`` lie between words; the others inside one."""

    units: NDArray[np.int32]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    owners: NDArray[np.int32]  # the index, among the words that were spelt, of each edge's word
    boundaries: int


class States(NamedTuple):
    """The edges' emitting states, edge after edge, and the arcs between them.

    An arc's end ``n >= len(pool)`` is node ``n - len(pool)``, one of those that were kept. An arc that crosses removed
    nodes takes several transitions: out of one model, through any tee models, and into the next. Each part of it that
    ends at a removed node is listed too, with the target REMOVED.
    """

    pool: NDArray[np.int32]  # each state's place in the model set's pool
    edges: NDArray[np.int32]
    first: NDArray[np.int32]  # (edges + 1,) each edge's first state
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float32]  # log2
    transitions: NDArray[np.int32]  # each arc's last transition, as a place in the flattened transition matrices
    earlier: NDArray[np.int32]  # the listed part that leads up to that transition, or -1


def sentence_graph(topology: Topology, spellings: Spellings, sentences: Ragged) -> tuple[Edges, States]:
    """All the sentences side by side. Sentence ``u`` runs from kept node ``2 * u`` to the next."""
    kept, words, said = 2 * len(sentences), sentences.values.astype(np.int32), np.flatnonzero(sentences.lengths)
    exits = np.arange(kept, kept + len(words), dtype=np.int32)
    entries = exits - 1
    entries[sentences.offsets[said]], exits[sentences.offsets[said + 1] - 1] = 2 * said, 2 * said + 1
    return spell_out(topology, spellings, words, entries, exits, kept + len(words), kept)


def spell_out(
    topology: Topology, spellings: Spellings, words: NDArray, entries: NDArray, exits: NDArray, nodes: int, kept: int
) -> tuple[Edges, States]:
    """The graph in which ``words[i]`` leads from node ``entries[i]`` to ``exits[i]``.

    Of those ``nodes``, the graph of states has only the first ``kept``.
    """
    sizes = np.diff(spellings.offsets[spellings.first]) + len(spellings.pauses)
    table = np.empty((4, np.append(sizes, 1)[np.where(words == SILENCE, -1, words)].sum()), np.int32)
    edges = Edges(table[0], table[1], table[2], table[3], nodes)
    head = np.full(_spell(spellings, words, entries, exits, edges), -1, np.int32)
    counts = topology.sizes[edges.units]
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    pool, owners = np.empty((2, first[-1]), np.int32)
    following, pending = np.empty((2, len(counts) + 1), np.int32)
    found = 4 * len(pool) + kept
    while True:  # a second round only if the first guess at the number of arcs was too low
        arcs = np.empty((5, found), np.int32)
        states = States(pool, owners, first, arcs[0], arcs[1], arcs[2].view(np.float32), arcs[3], arcs[4])
        found = _expand(topology, edges, kept, head.copy(), following, pending, states)
        if found <= len(arcs[0]):
            return edges, States._make([*states[:3], *(each[:found] for each in states[3:])])


@kernel(_nrt=False)
def _spell(spellings: Spellings, words: NDArray, entries: NDArray, exits: NDArray, edges: Edges) -> int:
    """Give each word an edge for each unit of each pronunciation, and for each pause. Return the number of nodes."""
    units, offsets, first, pauses, silence = spellings
    e, nodes = 0, edges.boundaries
    for i in range(len(words)):
        if words[i] == SILENCE:
            e = _add_edge(edges, e, silence, entries[i], exits[i], i)
            continue
        spoken = nodes if len(pauses) else exits[i]
        nodes += 1
        for variant in range(first[words[i]], first[words[i] + 1]):
            node = entries[i]
            for place in range(offsets[variant], offsets[variant + 1]):
                target = nodes if place + 1 < offsets[variant + 1] else spoken
                e, node, nodes = _add_edge(edges, e, units[place], node, target, i), target, nodes + 1
        for pause in range(len(pauses)):
            e = _add_edge(edges, e, pauses[pause], spoken, exits[i], i)
    return nodes


@inline
def _add_edge(edges: Edges, e: int, unit: int, source: int, target: int, owner: int) -> int:
    edges.units[e], edges.sources[e], edges.targets[e], edges.owners[e] = unit, source, target, owner
    return e + 1


@kernel(_nrt=False)
def _expand(
    topology: Topology, edges: Edges, kept: int, head: NDArray, following: NDArray, pending: NDArray, states: States
) -> int:
    """Fill in the states, and the arcs in order of source. Return the number of arcs, or a guess if they don't fit.

    The edges out of a node become a linked list: ``head[node]``, then ``following[edge]``, until -1.
    ``pending`` is a stack of the parts of arcs that are yet to be followed further. ``head`` comes in as all -1.
    """
    for e in range(len(edges.units) - 1, -1, -1):
        following[e], head[edges.sources[e]] = head[edges.sources[e]], e
        for state in range(states.first[e], states.first[e + 1]):
            states.pool[state], states.edges[state] = topology.states[edges.units[e], state - states.first[e]], e
    emitting, side, arcs = len(states.pool), topology.transitions.shape[1], 0
    for source in range(emitting + kept):
        # Follow one row of a transition matrix, then the entry rows of the models that an exit leads to.
        edge = states.edges[source] if source < emitting else head[source - emitting]
        row = source - states.first[edge] + 1 if source < emitting else 0
        weight, earlier, waiting = np.float32(0), -1, 0
        while edge >= 0:
            size, start = topology.sizes[edges.units[edge]], (edges.units[edge] * side + row) * side
            for column in range(1, size + 2):
                step = item(topology.transitions, start + column)
                if step == LOG_ZERO:
                    continue
                if arcs == len(states.sources):
                    return 2 * arcs
                target = states.first[edge] + column - 1 if column <= size else emitting + edges.targets[edge]
                if target >= emitting + kept:
                    pending[waiting], waiting = arcs, waiting + 1
                states.sources[arcs], states.targets[arcs], states.weights[arcs] = source, target, weight + step
                states.transitions[arcs], states.earlier[arcs] = start + column, earlier
                arcs += 1
            edge, row = following[edge] if row == 0 else -1, 0
            if edge < 0 and waiting:
                waiting -= 1
                earlier = pending[waiting]
                edge, weight = head[states.targets[earlier] - emitting], states.weights[earlier]
                states.targets[earlier] = REMOVED
    return arcs
