"""Turning any graph of words into a network that both engines decode."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.hmm.lexicon import SILENCE
from htkwrap.language.network import NULL, Network


def tidy(graph: Network, add_silences: bool = True) -> Network:
    """The same sentences at the same scores, between silences, with no dead end, double arc or wordless cycle.

    Nodes keep their order, and arcs are sorted as HBuild sorts them: ties between homophones depend on both.
    Without ``add_silences``, an end that has no silence stays so.
    """
    graph = _without_null_cycles(_with_arcs(graph, graph.log_probabilities > -np.inf))
    opens, closes = (not add_silences or _can_open_with_silence(each) for each in (graph, backwards(graph)))
    graph = backwards(_opened(backwards(_opened(graph, opens)), closes))
    useful = _reached(graph) & _reached(backwards(graph))
    if not (graph.words[useful] >= 0).any():
        raise HtkwrapError("no sentence with a word in it leads from its start to its end.")
    graph = _with_arcs(graph, useful[graph.sources] & useful[graph.targets])
    order = np.lexsort((-graph.log_probabilities, graph.sources, graph.targets))
    _, best = np.unique(np.stack([graph.targets[order], graph.sources[order]]), axis=1, return_index=True)
    numbers = np.cumsum(useful, dtype=np.int32) - 1
    return replace(_renumbered(_with_arcs(graph, order[best]), numbers), words=graph.words[useful])


def _with_arcs(graph: Network, arcs: NDArray) -> Network:
    weights = graph.log_probabilities[arcs]
    return replace(graph, sources=graph.sources[arcs], targets=graph.targets[arcs], log_probabilities=weights)


def _renumbered(graph: Network, numbers: NDArray[np.int32]) -> Network:
    start, end = int(numbers[graph.start]), int(numbers[graph.end])
    return replace(graph, sources=numbers[graph.sources], targets=numbers[graph.targets], start=start, end=end)


def backwards(graph: Network) -> Network:
    return replace(graph, sources=graph.targets, targets=graph.sources, start=graph.end, end=graph.start)


def _matrix(graph: Network) -> Any:
    from scipy.sparse import csr_matrix

    size = len(graph.words)
    return csr_matrix((np.ones(len(graph.sources)), (graph.sources, graph.targets)), shape=(size, size))


def _reached(graph: Network) -> NDArray[np.bool_]:
    from scipy.sparse.csgraph import breadth_first_order

    reached = np.zeros(len(graph.words), np.bool_)
    reached[breadth_first_order(_matrix(graph), graph.start, return_predecessors=False)] = True
    return reached


def _can_open_with_silence(graph: Network) -> bool:
    openers = _reached(_with_arcs(graph, graph.words[graph.sources] == NULL))
    return bool((graph.words[openers] == SILENCE).any())


def _opened(graph: Network, has_silence: bool) -> Network:
    """With a start that no arc enters, which is a new silence unless the graph has one there."""
    if has_silence and graph.start not in graph.targets:
        return graph
    new = len(graph.words)
    return Network(
        words=np.append(graph.words, np.int32(NULL if has_silence else SILENCE)),
        sources=np.append(graph.sources, np.int32(new)),
        targets=np.append(graph.targets, np.int32(graph.start)),
        log_probabilities=np.append(graph.log_probabilities, 0.0),
        start=new,
        end=graph.end,
    )


def _without_null_cycles(graph: Network) -> Network:
    """Wordless nodes that all lead to one another act as one node."""
    from scipy.sparse.csgraph import connected_components

    wordless = (graph.words[graph.sources] == NULL) & (graph.words[graph.targets] == NULL)
    _, group = connected_components(_matrix(_with_arcs(graph, wordless)), connection="strong")
    inside = wordless & (group[graph.sources] == group[graph.targets])
    if (scored := np.flatnonzero(inside & (graph.log_probabilities != 0))).size:
        raise HtkwrapError(
            f"the arc from node {graph.sources[scored[0]]} to node {graph.targets[scored[0]]} has a score and lies "
            "on a cycle with no word. Take out the score or the cycle."
        )
    _, first = np.unique(group, return_index=True)
    return _renumbered(_with_arcs(graph, ~inside), first[group].astype(np.int32))
