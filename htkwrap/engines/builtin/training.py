"""Embedded Baum-Welch: accumulate statistics over utterances, then update."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import floats, padded, whole_vectors
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.deficits import Survey, surveyed_backward
from htkwrap.engines.builtin.emissions import Emissions, emission_room, emit
from htkwrap.engines.builtin.frames import Frames, from_frame
from htkwrap.engines.builtin.gaussians import Gaussians, Slots
from htkwrap.engines.builtin.occupancy import LEAST_WEIGHT, collect, occupy
from htkwrap.engines.builtin.trellis import Layout, Trellis, Trellises, known_diagonals, trellis_of
from htkwrap.engines.builtin.vectors import LANES, add_to, greater, item, keep_above, load, store
from htkwrap.hmm.models import ModelSet
from htkwrap.jit import inline, kernel, leaf

LEAST_MIXTURE_WEIGHT = 1e-5
"""A component at or below this weight is removed, as in HERest."""
FLUSH_FRAMES = 8192
"""Sums are float32 over this many frames, and float64 beyond."""
RUN = 4
"""Frames that are added to a component together."""


class Statistics(NamedTuple):
    """Sums about each component's old mean, which keeps them precise."""

    occupancies: NDArray[np.float64]  # (components,)
    moments: NDArray[np.float64]  # (components, 2, padded dimensions) flat: first, second
    steps: NDArray[np.float32]  # the count of each arc, laid out as the trellises' weights
    log_likelihoods: NDArray[np.float64]  # (utterances,) natural logs; -inf for those that added nothing

    @classmethod
    def empty(cls, trellises: Trellises, gaussians: Gaussians, frames: Frames) -> "Statistics":
        count, steps = gaussians.first[-1], floats(len(trellises.layout.weights), 0)
        moments, log_likelihoods = (
            np.zeros(count * 2 * padded(frames.dimensions)),
            np.full(len(frames.offsets) - 1, -np.inf),
        )
        return cls(np.zeros(count), moments, steps, log_likelihoods)


def accumulate(
    trellises: Trellises,
    window: NDArray,
    wanted: NDArray[np.bool_],
    gaussians: Gaussians,
    frames: Frames,
    statistics: Statistics,
    notes: Survey,
) -> None:
    """Add the ``wanted`` utterances that have a path in the window and, if it is surveyed, stay well inside it."""
    utterances = np.flatnonzero(wanted & trellises.open_in(window))
    emissions, slots = emission_room(trellises, window, utterances, gaussians, frames.dimensions)
    room = emissions, slots, Backward.room(trellises, emissions, floats(len(emissions.cells) * trellises.diagonals))
    recent, runs = floats(len(statistics.moments), 0), np.empty((gaussians.first[-1] * LANES // RUN + 1, 2), np.int64)
    _accumulate(trellises.layout, window, utterances, gaussians, frames, *room, notes, runs, recent, statistics)


@kernel(_nrt=False)
def _accumulate(
    layout: Layout,
    window: NDArray,
    utterances: NDArray,
    gaussians: Gaussians,
    frames: Frames,
    emissions: Emissions,
    slots: Slots,
    room: Backward,
    notes: Survey,
    runs: NDArray,
    recent: NDArray,
    statistics: Statistics,
) -> None:
    unflushed = 0
    for number in range(len(utterances)):
        u = utterances[number]
        trellis, start = trellis_of(layout, window, frames.offsets, u), frames.offsets[u]
        emit(gaussians, frames, start, trellis, emissions, slots)
        steps, known = statistics.steps[layout.first_state[u] :], known_diagonals(trellis)
        if known == 2:
            total = _occupancies(trellis, emissions, room, 2, notes, u, steps)
        elif known == 4:
            total = _occupancies(trellis, emissions, room, 4, notes, u, steps)
        else:
            total = _occupancies(trellis, emissions, room, 0, notes, u, steps)
        if total > -np.inf:
            _add_frames(
                gaussians, frames, start, len(trellis.window), emissions, slots, runs, statistics.occupancies, recent
            )
            statistics.log_likelihoods[u] = total
        unflushed += trellis.frames
        if unflushed >= FLUSH_FRAMES or number == len(utterances) - 1:
            for i in range(len(recent)):
                statistics.moments[i], recent[i] = statistics.moments[i] + recent[i], 0
            unflushed = 0


@inline
def _occupancies(
    trellis: Trellis, emissions: Emissions, room: Backward, known: int, notes: Survey, u: int, steps: NDArray
) -> float:
    """Utterance ``u``'s log-likelihood, or -inf if it has no path or has drifted past its limit."""
    total = surveyed_backward(trellis, emissions, room, known, False, notes, u)
    if total > -np.inf:
        occupy(trellis, emissions, room, known, steps)
    return total


@leaf
def _add_frames(
    gaussians: Gaussians,
    frames: Frames,
    start: int,
    blocks: int,
    emissions: Emissions,
    slots: Slots,
    runs: NDArray,
    occupancies: NDArray,
    moments: NDArray,
) -> None:
    """Add each frame to the components that it occupies.

    The slots' densities become their posteriors, and their shares become the frames' weights. ``runs`` is room to
    list first which components have which runs of a block's frames, which saves mispredicted branches.
    """
    dimensions, width, weights = frames.dimensions, whole_vectors(frames.dimensions), slots.shares
    for block in range(blocks):
        collect(emissions, block, slots.densities)
        count = 0
        for slot in range(emissions.first_slot[block], emissions.first_slot[block + 1]):
            posterior = load(slots.densities, slot * LANES)
            if not greater(posterior, LEAST_WEIGHT):
                continue
            g, posterior = item(gaussians.first, item(slots.pool, slot)), posterior / load(slots.totals, slot * LANES)
            for place in range(item(slots.first_share, slot), item(slots.first_share, slot + 1), LANES):
                weight = keep_above(posterior * load(weights, place), LEAST_WEIGHT)
                store(weights, place, weight)
                for lane in range(0, LANES, RUN):
                    runs[np.uint64(count), 0], runs[np.uint64(count), 1] = g, place + lane
                    count += greater(weight, 0.0) >> lane & (1 << RUN) - 1 != 0
                g += 1
        rows, row = from_frame(frames, start + block * LANES)
        for run in range(count):
            g, place = item(runs, 2 * run), item(runs, 2 * run + 1)
            w_a, w_b = item(weights, place), item(weights, place + 1)
            w_c, w_e = item(weights, place + 2), item(weights, place + 3)
            occupancies[np.uint64(g)] += (w_a + w_b) + (w_c + w_e)
            x = row + (place & LANES - 1) * dimensions
            for d in range(0, width, LANES):
                mean = load(gaussians.centres, g * width + d)
                a, b = load(rows, x + d) - mean, load(rows, x + dimensions + d) - mean
                c, e = load(rows, x + 2 * dimensions + d) - mean, load(rows, x + 3 * dimensions + d) - mean
                part_a, part_b, part_c, part_e = a * w_a, b * w_b, c * w_c, e * w_e
                add_to(moments, 2 * g * width + d, (part_a + part_b) + (part_c + part_e))
                add_to(moments, (2 * g + 1) * width + d, part_a * a + part_b * b + part_c * c + part_e * e)


def updated(
    models: ModelSet, trellises: Trellises, gaussians: Gaussians, statistics: Statistics, enough: NDArray[np.bool_]
) -> ModelSet:
    """Re-estimate the models that have ``enough`` examples; a tied state, if any of its owners has."""
    chosen = np.zeros(len(models.weights) + 1, bool)
    chosen[models.states[enough]] = True  # the padding, -1, falls in the spare place
    weights, means, variances, floor = (
        np.array(each, np.float64, order="C")
        for each in (models.weights, models.means, models.variances, models.variance_floor)
    )
    _update_gaussians(gaussians, statistics, chosen, floor, weights, means, variances)
    counts = trellises.transition_counts(statistics.steps)
    totals = counts.sum(axis=2, keepdims=True)
    transitions = np.divide(counts, totals, out=models.transitions.copy(), where=(totals > 0) & enough[:, None, None])
    return replace(models, transitions=transitions, weights=weights, means=means, variances=variances)


@kernel(_nrt=False)
def _update_gaussians(
    gaussians: Gaussians,
    statistics: Statistics,
    chosen: NDArray,
    floor: NDArray,
    weights: NDArray,
    means: NDArray,
    variances: NDArray,
) -> None:
    """Re-estimate, in place, the ``chosen`` pool states that were occupied. Variances are about the new mean."""
    width = whole_vectors(len(floor))
    for state in range(len(weights)):
        g, total = gaussians.first[state], 0.0
        for other in range(g, gaussians.first[state + 1]):
            total += statistics.occupancies[other]
        if not chosen[state] or total <= 0:
            continue
        for m in range(weights.shape[1]):
            if weights[state, m] <= 0:
                continue
            weight, inverse = statistics.occupancies[g] / total, 1 / statistics.occupancies[g]
            weights[state, m] = weight if weight > LEAST_MIXTURE_WEIGHT else 0.0
            for d in range(len(floor) if weight > LEAST_MIXTURE_WEIGHT else 0):
                shift = item(statistics.moments, 2 * g * width + d) * inverse
                variance = item(statistics.moments, (2 * g + 1) * width + d) * inverse - shift * shift
                means[state, m, d] = item(gaussians.centres, g * width + d) + shift
                variances[state, m, d] = max(variance, floor[d])
            g += 1


def moments_of(frames: Frames) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean and the variance of all the frames."""
    sums = np.zeros((2, frames.dimensions))
    _sum_deviations(frames.values.reshape(-1, frames.dimensions), sums[0], sums[1])
    shift, square = sums / frames.offsets[-1]
    return frames.values[: frames.dimensions] + shift, square - shift * shift


@kernel(_nrt=False, fastmath={"contract"})
def _sum_deviations(frames: NDArray, first: NDArray, second: NDArray) -> None:
    """Deviations are from the first frame, which keeps the sums precise."""
    for t in range(len(frames)):
        for d in range(len(first)):
            deviation = np.float64(frames[t, d]) - frames[0, d]
            first[d] += deviation
            second[d] += deviation * deviation
