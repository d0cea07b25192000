"""Comparing model sets and networks."""

from collections import defaultdict

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.language.network import NULL


def assert_same_models(ours, theirs, tolerance=2e-6):
    """The same models by name, with the same Gaussians in the same places, and the same ties."""
    assert sorted(ours.names) == sorted(theirs.names)
    order = [theirs.names.index(name) for name in ours.names]
    assert_array_equal(ours.sizes, theirs.sizes[order])
    assert_allclose(ours.transitions, theirs.transitions[order], rtol=0, atol=tolerance)
    assert_allclose(ours.variance_floor, theirs.variance_floor, rtol=tolerance)
    pairs = set(zip(ours.states[ours.states >= 0], theirs.states[order][ours.states >= 0], strict=True))
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))
    for our, their in pairs:
        slots = np.flatnonzero(ours.weights[our])
        assert_array_equal(slots, np.flatnonzero(theirs.weights[their]))
        for name in ("weights", "means", "variances"):
            assert_allclose(vars(ours)[name][our, slots], vars(theirs)[name][their, slots], tolerance, tolerance)


def assert_same_network(ours, theirs):
    for name, value in vars(ours).items():
        assert_array_equal(value, vars(theirs)[name], name)


def sentences_of(network, longest):
    """The best score of each sequence of up to ``longest`` words and silences that the network allows."""
    leaving = defaultdict(list)
    for source, target, weight in zip(network.sources, network.targets, network.log_probabilities, strict=True):
        leaving[source].append((target, weight))
    best, waiting = {}, [(network.start, (), 0.0)]
    while waiting:
        node, said, score = waiting.pop()
        said += () if network.words[node] == NULL else (int(network.words[node]),)
        if len(said) <= longest and score > best.get((node, said), -np.inf):
            best[node, said] = score
            waiting += [(target, said, score + weight) for target, weight in leaving[node]]
    return {said: round(score, 6) for (node, said), score in best.items() if node == network.end}
