"""A path's score worked out directly in double precision, to tell a tie from a difference."""

import numpy as np

from htkwrap.hmm.lexicon import SILENCE
from htkwrap.language.network import NULL


def exact_score(search, frames, path):
    """Fails unless the path's units spell its words and cover the frames."""
    ends = path["end_frames"]
    assert ends[-1] == len(frames)
    spans = zip(path["units"], np.split(frames.astype(np.float64), ends[:-1]), strict=True)
    score = sum(_unit_score(search.data.models, unit, span) for unit, span in spans)
    said = _said(search.lexicon, path)
    if search.network is not None:
        score += search.scale * _network_score(search.network, said) + search.penalty * len(said)
    assert np.isfinite(score)
    return score


def _unit_score(models, unit, frames):
    size = models.sizes[unit]
    states = models.states[unit, :size]
    means, variances = models.means[states], models.variances[states]
    with np.errstate(divide="ignore"):
        moves, weights = np.log(models.transitions[unit, : size + 2, : size + 2]), np.log(models.weights[states])
    best = moves[0]
    for frame in frames:
        densities = -0.5 * (np.log(2 * np.pi * variances) + (frame - means) ** 2 / variances).sum(axis=2)
        emitted = best[1:-1] + np.logaddexp.reduce(weights + densities, axis=1)
        best = (emitted[:, None] + moves[1:-1]).max(axis=0)
    return best[-1]


def _said(lexicon, path):
    """The path's words and silences."""
    units, positions = np.array(path["units"]), np.array(path["positions"])
    assert (units[positions < 0] == lexicon.silence).all()
    for position, word in enumerate(path["words"]):
        spelt = units[positions == position].tolist()
        assert not lexicon.pauses or spelt.pop() in lexicon.pauses
        assert spelt in [lexicon.pronunciations[row].tolist() for row in range(*lexicon.first[word : word + 2])]
    starts = positions[(positions < 0) | (np.diff(positions, prepend=-1) != 0)]
    return [SILENCE if position < 0 else path["words"][position] for position in starts]


def _network_score(network, said):
    def onward(left):
        """The best score on arriving at each node, given the best on leaving each."""
        arrived = np.full(len(left), -np.inf)
        for _ in range((network.words == NULL).sum() + 1):
            np.maximum.at(arrived, network.targets, left[network.sources] + network.log_probabilities)
            left = np.where(network.words == NULL, np.maximum(left, arrived), left)
        return arrived, left

    arrived = np.where(np.arange(len(network.words)) == network.start, 0.0, -np.inf)
    left = arrived
    if network.words[network.start] == NULL:
        arrived, left = onward(left)
    for word in said:
        arrived, left = onward(np.where(network.words == word, arrived, -np.inf))
    return left[network.end]
