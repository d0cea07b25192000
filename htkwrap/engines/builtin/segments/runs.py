"""Many short segments as a few long utterances, which is what the trellis is fast on.

A *run* is some of one model's segments, each followed by a *gate* frame. Each model gains a last state, the gate,
which leads back to its first. Gate frames lie so far from all others that only the gate emits them, and it emits
nothing else. So every path takes each segment through the whole model, just as if the segment stood alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged

RUN_FRAMES = 1024
"""About this many frames keep a run's trellis in the processor's cache."""
GATE_DISTANCE = 2.0**20
"""In the first dimension, as a multiple of the furthest frame's distance from the origin."""
GATE_VARIANCE = 0.5 / LN2
"""This scales frames by exactly 1, so that every gate frame has exactly the same density."""


class Runs(NamedTuple):
    frames: NDArray[np.float32]
    offsets: NDArray[np.int64]  # (runs + 1,)
    labels: NDArray[np.int32]  # (runs,)
    states: NDArray[np.int32]  # (frames,) pool states, with each segment shared equally among its model's
    gate: float


def make_runs(segments: Ragged, labels: NDArray, count: int, size: int) -> Runs:
    """For ``count`` models of ``size`` states. The gate follows their states in the pool."""
    order = np.argsort(labels, kind="stable")
    labels, lengths = labels[order], segments.lengths[order]
    starts = np.cumsum(lengths + 1) - (lengths + 1)
    segment = np.repeat(np.arange(len(order)), lengths + 1)
    step = np.arange(len(segment)) - starts[segment]
    frames = np.take(segments.values, segments.offsets[order][segment] + step, axis=0, mode="clip")
    frames = frames.astype(np.float32, copy=False)
    gate = float(np.float32(GATE_DISTANCE * max(1, frames.max(), -frames.min())))
    frames[starts + lengths] = 0
    frames[starts + lengths, 0] = gate

    # Where a frame falls on a boundary, HInit's state is what float32 gives when states are numbered from 2.
    share = lengths.astype(np.float32) / np.float32(size)
    numbers = (step.astype(np.float32) / share[segment] + np.float32(2)).astype(np.int32)
    states = (labels[segment] * size + numbers - 2).astype(np.int32)
    states[starts + lengths] = count * size
    first = np.flatnonzero(np.diff(labels, prepend=-1) | np.diff(starts // RUN_FRAMES, prepend=-1))
    return Runs(frames, np.append(starts[first], len(frames)), labels[first].astype(np.int32), states, gate)


def with_gates(models: ModelSet, gate: float) -> ModelSet:
    """Copies of the models. What left a model now enters its gate, which goes on or ends at no cost."""
    (count, size), (pool, mixtures, dimensions) = models.states.shape, models.means.shape
    transitions = np.zeros((count, size + 3, size + 3))
    transitions[:, :-1, :-1] = models.transitions
    transitions[:, size + 1, [1, size + 2]] = 1
    mean = np.zeros((1, mixtures, dimensions))
    mean[0, 0, 0] = gate
    return replace(
        models,
        states=np.column_stack([models.states, np.full(count, pool, np.int32)]),
        transitions=transitions,
        weights=np.concatenate([models.weights, np.eye(1, mixtures)]),
        means=np.concatenate([models.means, mean]),
        variances=np.concatenate([models.variances, np.full(mean.shape, GATE_VARIANCE)]),
    )


def without_gates(models: ModelSet) -> ModelSet:
    transitions = models.transitions[:, :-1, :-1].copy()
    transitions[:, -1] = 0
    pool = {name: getattr(models, name)[:-1] for name in ("weights", "means", "variances")}
    return replace(models, states=models.states[:, :-1].copy(), transitions=transitions, **pool)
