"""Making model sets, and the edits between training passes that HTK users make with HHEd."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from htkwrap.hmm.models import ModelSet

SELF_LOOP = 0.6
LAST_SELF_LOOP = 0.7
SILENCE_JUMP = 0.2
PAUSE_SKIP = 0.3
PAUSE_SELF_LOOP = 0.9
SPLIT_DEVIATIONS = 0.2
"""How far the halves of a split Gaussian move from its mean, in standard deviations."""
TIED_WEIGHTS = 1e-4
"""Of weights this close, which rounding would order differently on each engine, the widest Gaussian is split."""
NARROW_DEVIATIONS = 4.0
"""A Gaussian whose log-determinant lies this many deviations below the set's mean is split last."""


def flat_start(
    names: Sequence[str], sizes: ArrayLike, mixtures: int, mean: NDArray, variance: NDArray, floor_fraction: float
) -> ModelSet:
    """Left-to-right models of ``sizes`` emitting states, every Gaussian with the given mean and variance."""
    counts = np.broadcast_to(np.asarray(sizes, np.int64), len(names))
    most = int(counts.max())
    present = np.arange(most) < counts[:, None]
    model, position = np.nonzero(present)
    states = np.full(present.shape, -1, np.int32)
    states[present] = np.arange(len(model))

    stay = np.where(position == counts[model] - 1, LAST_SELF_LOOP, SELF_LOOP)
    transitions = np.zeros((len(names), most + 2, most + 2))
    transitions[:, 0, 1] = 1
    transitions[model, position + 1, position + 1] = stay
    transitions[model, position + 1, position + 2] = 1 - stay

    shape = (len(model), mixtures, len(mean))
    return ModelSet(
        names=tuple(names),
        states=states,
        transitions=transitions,
        weights=np.full(shape[:2], 1 / mixtures),
        means=np.full(shape, mean, np.float64),
        variances=np.full(shape, variance, np.float64),
        variance_floor=floor_fraction * np.asarray(variance, np.float64),
    )


def with_self_loops(models: ModelSet, loops: NDArray) -> ModelSet:
    """Left-to-right models in which each pool state stays with the probability ``loops``, and otherwise moves on."""
    model, place = np.nonzero(models.states >= 0)
    transitions, stay = models.transitions.copy(), loops[models.states[model, place]]
    transitions[model, place + 1, place + 1], transitions[model, place + 1, place + 2] = stay, 1 - stay
    return replace(models, transitions=transitions)


def add_pauses(models: ModelSet, silence: int) -> ModelSet:
    """Let silence jump between its first and last states, and append ``sp``, a tee model of its middle state.

    A jump that the model has already, as one of one or two states does, keeps its probability.
    """
    size = int(models.sizes[silence])
    transitions = np.concatenate([models.transitions, np.zeros_like(models.transitions[:1])])
    for source, target in ((1, size), (size, 1)):
        row = transitions[silence, source]
        if row[target] == 0:
            row *= (1 - SILENCE_JUMP) / row.sum()
            row[target] = SILENCE_JUMP
    transitions[-1, 0, 1:3] = 1 - PAUSE_SKIP, PAUSE_SKIP
    transitions[-1, 1, 1:3] = PAUSE_SELF_LOOP, 1 - PAUSE_SELF_LOOP

    states = np.concatenate([models.states, np.full_like(models.states[:1], -1)])
    states[-1, 0] = states[silence, size // 2]
    return replace(models, names=(*models.names, "sp"), states=states, transitions=transitions)


def split_mixtures(models: ModelSet, targets: ArrayLike) -> ModelSet:
    """Split Gaussians until each pool state has ``targets`` of them: one count for all, or one each.

    As in HHEd's MU, the heaviest of those split least often so far is halved. It keeps its place, moved up,
    and its twin, moved down, takes the first free place. No state loses a Gaussian.
    """
    pool, old, dimensions = models.means.shape
    live = models.weights > 0
    missing = np.asarray(targets) - live.sum(axis=1)
    if missing.max() <= 0:
        return models
    new = max(int(np.max(targets)) - old, 0)
    weights = np.concatenate([models.weights, np.zeros((pool, new))], axis=1)
    means = np.concatenate([models.means, np.zeros((pool, new, dimensions))], axis=1)
    variances = np.concatenate([models.variances, np.ones((pool, new, dimensions))], axis=1)

    log_determinants = np.log(models.variances).sum(axis=2)
    usual = log_determinants[live]
    narrow = log_determinants < usual.mean() - NARROW_DEVIATIONS * usual.std()
    handicap, widths = np.zeros_like(weights), np.zeros_like(weights)
    handicap[:, :old], widths[:, :old] = narrow * (missing.max() + 1), log_determinants

    for done in range(missing.max()):
        state = np.flatnonzero(missing > done)
        present = weights[state] > 0
        claims = np.where(present, weights[state] - handicap[state], -np.inf)
        tied = claims > claims.max(axis=1, keepdims=True) - TIED_WEIGHTS
        parent = state, np.where(tied, widths[state], -np.inf).argmax(axis=1)
        twin = state, present.argmin(axis=1)
        shift = SPLIT_DEVIATIONS * np.sqrt(variances[parent])
        means[twin] = means[parent] - shift
        means[parent] += shift
        variances[twin], widths[twin] = variances[parent], widths[parent]
        weights[twin] = weights[parent] = weights[parent] / 2
        handicap[twin] = handicap[parent] = handicap[parent] + 1
    return replace(models, weights=weights, means=means, variances=variances)


def as_one_gaussian(models: ModelSet) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean and the variance of each state's mixture, (pool, dimensions) each."""
    means = np.einsum("sm,smd->sd", models.weights, models.means)
    return means, np.einsum("sm,smd->sd", models.weights, models.variances + np.square(models.means - means[:, None]))


def inherit(models: ModelSet, parents: ArrayLike, names: Sequence[str]) -> ModelSet:
    """Models called ``names`` that start as copies of the models numbered ``parents``.

    Children of one parent share no state. Where two parents share one, as ``sil`` and ``sp`` do, so do
    their first children.
    """
    chosen = np.asarray(parents, np.int64)
    order = np.argsort(chosen, kind="stable")
    elder_siblings = np.empty_like(chosen)
    elder_siblings[order] = np.arange(len(chosen)) - np.searchsorted(chosen[order], chosen[order])

    pool = len(models.weights)
    states = models.states[chosen]
    present = states >= 0
    copies, states[present] = np.unique((elder_siblings[:, None] * pool + states)[present], return_inverse=True)
    originals = copies % pool
    return ModelSet(
        names=tuple(names),
        states=states,
        transitions=models.transitions[chosen],
        weights=models.weights[originals],
        means=models.means[originals],
        variances=models.variances[originals],
        variance_floor=models.variance_floor,
    )
