"""Embedded Baum-Welch: accumulate statistics over utterances, then update."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, POSSIBLE, filled, inner, row_width
from htkwrap.engines.builtin.backward import backward
from htkwrap.engines.builtin.band import Choice, find_edges, narrowed
from htkwrap.engines.builtin.emissions import Emissions, emit
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Edges, States, Topology, chain, expand
from htkwrap.engines.builtin.occupancy import LEAST_WEIGHT, Occupancy, occupy
from htkwrap.engines.builtin.trellis import Diagonals, by_diagonal, full_window, is_open
from htkwrap.engines.builtin.vectors import LANES, add_to, greater, item, load, lowest_bit, splat, store
from htkwrap.jit import kernel

LEAST_MIXTURE_WEIGHT = 1e-5
"""A component at or below this weight is removed, as in HERest."""
FLUSH_FRAMES = 8192
"""Sums are float32 over this many frames, and float64 beyond."""


class Statistics(NamedTuple):
    """Sums about each component's old mean, which keeps them precise."""

    occupancies: NDArray[np.float64]  # (components,)
    moments: NDArray[np.float64]  # (2, components, row_width(dimensions)) flat: first, second
    transitions: NDArray[np.float64]  # shaped as the model set's
    log_likelihoods: NDArray[np.float64]  # (utterances,) natural logs; -inf where there is no path


@kernel
def accumulate(
    topology: Topology,
    gaussians: Gaussians,
    frames: NDArray,
    frame_offsets: NDArray,
    units: NDArray,
    unit_offsets: NDArray,
    choice: Choice,
) -> Statistics:
    """Each utterance keeps to its chosen band, or, if that proves too narrow, is done again without."""
    utterances, components = len(frame_offsets) - 1, gaussians.first[-1]
    recent = filled(components * 2 * row_width(gaussians.dimensions), 0.0)
    statistics = Statistics(
        np.zeros(components), np.zeros(len(recent)), np.zeros(topology.transitions.shape), np.full(utterances, -np.inf)
    )
    occupied, unflushed = np.empty((components + 1, 3), np.int64), 0
    for u in range(utterances):
        own = frames[frame_offsets[u] : frame_offsets[u + 1]]
        if unit_offsets[u + 1] == unit_offsets[u]:
            continue
        edges = chain(units[unit_offsets[u] : unit_offsets[u + 1]])
        states = expand(topology, edges, edges.boundaries)
        diagonals, full = by_diagonal(states), full_window(states, len(own))
        blocks = slice(choice.first_block[u], choice.first_block[u + 1])
        edges_found = choice.new_edges[blocks]
        for window in (narrowed(full, choice.edges[blocks], choice.levels[u], choice.margins[u]), full):
            if not is_open(window):
                continue
            emissions = emit(gaussians, own, states.pool, window)
            betas = backward(diagonals, emissions, states.pool, window, len(own), np.bool_(False))
            if betas.total <= POSSIBLE:
                continue
            if len(edges_found) and not find_edges(diagonals, emissions, betas, states.pool, window, full, edges_found):
                continue
            occupancy = occupy(diagonals, emissions, betas, states.pool, window, len(own))
            _add_frames(gaussians, emissions, occupancy.slots, occupied, statistics.occupancies, recent)
            _add_transitions(topology, edges, states, diagonals, occupancy, statistics.transitions)
            statistics.log_likelihoods[u] = betas.total * LN2
            break
        unflushed += len(own)
        if unflushed >= FLUSH_FRAMES:
            _flush(recent, statistics.moments)
            unflushed = 0
    _flush(recent, statistics.moments)
    return statistics


@kernel(_nrt=False)
def _flush(recent: NDArray, moments: NDArray) -> None:
    for i in range(len(recent)):
        moments[i] += recent[i]
        recent[i] = 0


@kernel(_nrt=False)
def _add_frames(
    gaussians: Gaussians,
    emissions: Emissions,
    posteriors: NDArray,
    occupied: NDArray,
    occupancies: NDArray,
    moments: NDArray,
) -> None:
    """Add each frame to the components that it occupies. The emissions' shares become the frames' weights.

    ``occupied`` is room to list a block's occupied components first, which saves mispredicted branches.
    """
    width, weights, place = row_width(gaussians.dimensions), emissions.shares, 0
    for block in range(len(emissions.slots)):
        count = 0
        for slot in range(emissions.first_slot[block], emissions.first_slot[block + 1]):
            posterior, state = load(posteriors, slot * LANES), np.uint32(emissions.pool[slot])
            for g in range(gaussians.first[state], gaussians.first[state + 1]):
                weight = posterior * load(weights, place)
                lanes, row = greater(weight, LEAST_WEIGHT), np.uint64(count)
                store(weights, place, weight)
                occupied[row, 0], occupied[row, 1], occupied[row, 2] = g, place, lanes
                count, place = count + (lanes != 0), place + LANES
        for d in range(0, width, 3 * LANES):
            rows = block * LANES * width + d
            for i in range(count):
                g, at, lanes = occupied[i, 0], occupied[i, 1], occupied[i, 2]
                total = _add_run(
                    emissions.rows, rows, width, weights, at, lanes, gaussians.centres, g * width + d, moments
                )
                occupancies[g] += total if d == 0 else 0.0


@inner
def _add_run(
    rows: NDArray,
    row: int,
    width: int,
    weights: NDArray,
    place: int,
    lanes: int,
    centres: NDArray,
    centre: int,
    moments: NDArray,
) -> np.float32:
    """Add three vectors' worth of dimensions of the frames in ``lanes`` to one component; return their weight."""
    mean_a, mean_b, mean_c = load(centres, centre), load(centres, centre + LANES), load(centres, centre + 2 * LANES)
    sum_a = sum_b = sum_c = squares_a = squares_b = squares_c = splat(0.0)
    total = np.float32(0)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        weight, x = item(weights, place + lane), row + lane * width
        a, b, c = load(rows, x) - mean_a, load(rows, x + LANES) - mean_b, load(rows, x + 2 * LANES) - mean_c
        weighted_a, weighted_b, weighted_c = a * weight, b * weight, c * weight
        sum_a, sum_b, sum_c, total = sum_a + weighted_a, sum_b + weighted_b, sum_c + weighted_c, total + weight
        squares_a += weighted_a * a
        squares_b += weighted_b * b
        squares_c += weighted_c * c
    second = len(moments) // 2 + centre
    add_to(moments, centre, sum_a)
    add_to(moments, centre + LANES, sum_b)
    add_to(moments, centre + 2 * LANES, sum_c)
    add_to(moments, second, squares_a)
    add_to(moments, second + LANES, squares_b)
    add_to(moments, second + 2 * LANES, squares_c)
    return total


@kernel(_nrt=False)
def _add_transitions(
    topology: Topology, edges: Edges, states: States, diagonals: Diagonals, occupancy: Occupancy, counts: NDArray
) -> None:
    """An arc between two models counts as an exit, as a pass through each tee between them, and as an entry."""
    emitting, found = len(states.pool), len(diagonals.offsets)
    for arc in range(len(states.sources)):
        source, target = states.sources[arc], states.targets[arc]
        if source >= emitting and target >= emitting:
            continue
        if source >= emitting:
            place = found * diagonals.width + target
        elif target >= emitting:
            place = (found + 1) * diagonals.width + source
        else:
            k = 0
            while diagonals.offsets[k] != target - source:
                k += 1
            place = k * diagonals.width + source
        count = occupancy.steps[place]
        start = states.edges[source] if source < emitting else 0
        end = states.edges[target] if target < emitting else len(edges.units) - 1
        for edge in range(start, end + 1):
            unit = edges.units[edge]
            row = source - states.first[edge] + 1 if edge == start and source < emitting else 0
            column = target - states.first[edge] + 1 if edge == end and target < emitting else topology.sizes[unit] + 1
            counts[unit, row, column] += count


@kernel(_nrt=False)
def update_gaussians(
    gaussians: Gaussians,
    statistics: Statistics,
    chosen: NDArray,
    floor: NDArray,
    weights: NDArray,
    means: NDArray,
    variances: NDArray,
) -> None:
    """Re-estimate, in place, the ``chosen`` pool states that were occupied. Variances are about the new mean."""
    width = row_width(gaussians.dimensions)
    for state in range(len(weights)):
        g, total = gaussians.first[state], 0.0
        for other in range(g, gaussians.first[state + 1]):
            total += statistics.occupancies[other]
        if not chosen[state] or total <= 0:
            continue
        for m in range(weights.shape[1]):
            if weights[state, m] <= 0:
                continue
            weight = statistics.occupancies[g] / total
            weights[state, m] = weight if weight > LEAST_MIXTURE_WEIGHT else 0.0
            if weight > LEAST_MIXTURE_WEIGHT:
                inverse, centre = 1 / statistics.occupancies[g], gaussians.centres[g * width :]
                first, second = statistics.moments[g * width :], statistics.moments[(gaussians.first[-1] + g) * width :]
                mean, variance = means[state, m], variances[state, m]
                for d in range(gaussians.dimensions):
                    shift = first[d] * inverse
                    mean[d], variance[d] = centre[d] + shift, max(second[d] * inverse - shift * shift, floor[d])
            g += 1


@kernel(fastmath={"contract"})
def moments_of(frames: NDArray) -> tuple[NDArray, NDArray]:
    """Mean and variance of (frames, dimensions), summed about the first frame."""
    count, dimensions = frames.shape
    first, second = np.zeros(dimensions), np.zeros(dimensions)
    for t in range(count):
        for d in range(dimensions):
            deviation = np.float64(frames[t, d]) - frames[0, d]
            first[d] += deviation
            second[d] += deviation * deviation
    for d in range(dimensions):
        shift = first[d] / count
        first[d], second[d] = frames[0, d] + shift, second[d] / count - shift * shift
    return first, second
