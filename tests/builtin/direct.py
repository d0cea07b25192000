"""Tiny random models, and their mathematics done directly: every path listed, in float64."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from htkwrap.hmm.edits import add_pauses, flat_start


def random_models(rng, sizes=(1, 2, 2, 3), mixtures=2, dimensions=3, spread=1.0):
    """Units of the given sizes, of which the last is silence, and then the tee model sp."""
    names = [f"u{i}" for i in range(len(sizes))]
    models = flat_start(names, sizes, mixtures, np.zeros(dimensions), np.ones(dimensions), 1e-3)
    models = add_pauses(models, len(sizes) - 1)
    transitions = models.transitions * rng.uniform(0.5, 1.5, models.transitions.shape)
    return replace(
        models,
        transitions=transitions / np.maximum(transitions.sum(axis=2, keepdims=True), 1e-300),
        weights=rng.dirichlet(np.full(mixtures, 5.0), len(models.weights)),
        means=rng.normal(0, spread, models.means.shape),
        variances=rng.uniform(0.5, 2, models.variances.shape),
    )


def component_logs(models, frames):
    """(frames, pool, mixtures) log of weight times density."""
    deviations = frames.astype(float)[:, None, None, :] - models.means
    logs = -0.5 * (deviations**2 / models.variances + np.log(2 * np.pi * models.variances)).sum(axis=3)
    with np.errstate(divide="ignore"):
        return logs + np.log(models.weights)


def every_path(models, units, frame_count):
    """Each way through the units: (pool state for each frame, [(unit, row, column) of each transition])."""
    sizes = models.sizes

    def walk(place, row, states, steps):
        if place == len(units):
            if len(states) == frame_count:
                yield states, steps
            return
        unit = units[place]
        for column in np.flatnonzero(models.transitions[unit, row]):
            taken = [*steps, (unit, row, column)]
            if column == sizes[unit] + 1:
                yield from walk(place + 1, 0, states, taken)
            elif len(states) < frame_count:
                yield from walk(place, column, [*states, models.states[unit, column - 1]], taken)

    return list(walk(0, 0, [], []))


def path_logs(models, paths, frames):
    densities = logsumexp(component_logs(models, frames), axis=2)
    return np.array(
        [
            densities[np.arange(len(frames)), states].sum() + sum(np.log(models.transitions[step]) for step in steps)
            for states, steps in paths
        ]
    )


def best_log(models, units, frames):
    return path_logs(models, every_path(models, units, len(frames)), frames).max(initial=-np.inf)


def spellings(lexicon, words):
    """Every sequence of units that says the words, between two silences."""
    ways = [
        [[*lexicon.pronunciations[row], pause] for row in range(*lexicon.first[w : w + 2]) for pause in lexicon.pauses]
        for w in words
    ]
    return [[lexicon.silence, *itertools.chain(*way), lexicon.silence] for way in itertools.product(*ways)]


def baum_welch(models, utterances, transcripts):
    """Total log-likelihood, and the new transitions, weights, means and variances (NaN where nothing was seen)."""
    counts, posteriors, total = np.zeros_like(models.transitions), [], 0.0
    for frames, units in zip(utterances, transcripts, strict=True):
        paths = every_path(models, units, len(frames))
        logs = path_logs(models, paths, frames)
        total += logsumexp(logs)
        gamma = np.zeros((len(frames), len(models.weights)))
        for (states, steps), share in zip(paths, np.exp(logs - logsumexp(logs)), strict=True):
            gamma[np.arange(len(frames)), states] += share
            for step in steps:
                counts[step] += share
        components = component_logs(models, frames)
        posteriors.append(gamma[..., None] * np.exp(components - logsumexp(components, axis=2, keepdims=True)))
    posterior, frames = np.concatenate(posteriors), np.concatenate(utterances).astype(float)
    occupancy = posterior.sum(axis=0)
    with np.errstate(invalid="ignore"):
        means = np.einsum("tsm,td->smd", posterior, frames) / occupancy[..., None]
        squares = np.einsum("tsm,tsmd->smd", posterior, (frames[:, None, None] - means) ** 2) / occupancy[..., None]
        return (
            total,
            counts / counts.sum(axis=2, keepdims=True),
            occupancy / occupancy.sum(axis=1, keepdims=True),
            means,
            np.maximum(squares, models.variance_floor),
        )
