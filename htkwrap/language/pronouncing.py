"""A word network with a node for each pronunciation, so that each can have its own probability."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm.lexicon import Lexicon
from htkwrap.language.network import NULL, Network


@dataclass(frozen=True, eq=False)
class Pronounced:
    """The ``network``'s words are those of ``lexicon``, each of which is one pronunciation at one node.

    rows: (words,) their rows in the lexicon of whole words. nodes: (words,) their nodes.
    unsaid: the nodes of pronunciations that have no phones.
    The arcs' weights are final: they hold the scale, the penalty and the pronunciations' probabilities.
    """

    network: Network
    lexicon: Lexicon
    rows: NDArray[np.int64]
    nodes: NDArray[np.int64]
    unsaid: NDArray[np.int64]

    @classmethod
    def of(
        cls, network: Network, lexicon: Lexicon, log_probabilities: NDArray, scale: float, penalty: float
    ) -> "Pronounced":
        """A word's node becomes a wordless one, which leads through each pronunciation to a second."""
        count, spoken = len(network.words), np.flatnonzero(network.words != NULL)
        firsts, counts = lexicon.first[network.words[spoken]], np.diff(lexicon.first)[network.words[spoken]]
        owners = np.repeat(spoken, counts)
        rows = np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        exits = np.arange(count)
        exits[spoken] = count + len(rows) + np.arange(len(spoken))
        nodes, said = count + np.arange(len(rows)), lexicon.pronunciations.lengths[rows] > 0
        words = np.full(count + len(rows) + len(spoken), NULL, np.int32)
        words[nodes[said]] = np.arange(said.sum())
        expanded = Network(
            words,
            np.concatenate([exits[network.sources], owners, nodes], dtype=np.int32),
            np.concatenate([network.targets, nodes, exits[owners]], dtype=np.int32),
            np.concatenate([scale * network.log_probabilities, log_probabilities[rows] + penalty, np.zeros(len(rows))]),
            network.start,
            int(exits[network.end]),
        )
        own = Lexicon(lexicon.pronunciations.take(rows[said]), np.arange(said.sum() + 1))
        return cls(expanded, own, rows[said], nodes[said], nodes[~said])

    def weights(self, words: NDArray, skippable: NDArray[np.bool_]) -> list[float]:
        """What the arcs add on the way to each of a path's words.

        ``skippable`` words may be passed in no time, as the ``unsaid`` ones are. The weights before them are theirs.
        """
        wordless, passable = self.network.words == NULL, np.zeros(len(self.network.words), np.bool_)
        passable[np.append(self.unsaid, self.nodes[skippable])] = True
        found = []
        for source, target in pairwise([self.network.start, *self.nodes[words].tolist()]):
            passed = passable & (next_words(self.network, self._arcs, wordless | passable, [source]) > -np.inf)
            starts = [source, *np.flatnonzero(passed).tolist()]
            found.append(float(next_words(self.network, self._arcs, wordless & ~passable, starts)[target]))
        return found

    @cached_property
    def _arcs(self) -> list[NDArray[np.int64]]:
        return arcs_from(self.network)


def arcs_from(network: Network) -> list[NDArray[np.int64]]:
    """The arcs that leave each node."""
    order = np.argsort(network.sources, kind="stable")
    return np.split(order, np.searchsorted(network.sources[order], np.arange(1, len(network.words))))


def next_words(
    network: Network, arcs: list[NDArray], free: NDArray[np.bool_], sources: list[int]
) -> NDArray[np.float64]:
    """(nodes,) the best weight of a way from ``sources`` to each node, through ``free`` ones alone, or -inf."""
    best, reached = np.full(len(network.words), -np.inf), dict.fromkeys(sources, 0.0)
    while reached:
        before = best.copy()
        leaving = [arcs[node] for node in reached]
        taken = np.concatenate(leaving)
        so_far = np.repeat(list(reached.values()), [len(each) for each in leaving])
        np.maximum.at(best, network.targets[taken], so_far + network.log_probabilities[taken])
        reached = {node: best[node] for node in np.flatnonzero(free & (best > before)).tolist()}
    return best
