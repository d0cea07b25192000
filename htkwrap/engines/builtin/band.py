"""The band: the part of an utterance's trellis that earlier passes found plausible, which the next pass keeps to.

A band of some depth holds the cells whose deficit is less (see ``deficits``). An utterance's *drift* in a pass is how
deep its band had to be to hold the cells that turned out plausible. Bands are made several of the last pass's drifts
deep. The cells outside a band aren't surveyed, so their deficits are lowered in each pass until they come back in.

Two checks undo a band that proves too narrow. An utterance that drifts through much of its band is done again on the
whole trellis, and so is a whole pass in which many do.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, floats
from htkwrap.engines.builtin.deficits import PLAUSIBLE, STRETCH, Survey
from htkwrap.engines.builtin.frames import Frames
from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.paths import Walks
from htkwrap.engines.builtin.training import Statistics, accumulate
from htkwrap.engines.builtin.trellis import Layout, Trellises
from htkwrap.engines.builtin.vectors import LANES, greater, highest_bit, if_greater, item, load, lowest_bit, store
from htkwrap.jit import kernel

Found = TypeVar("Found", Statistics, Walks)

LEAST_DEPTH, DEPTH_PER_DRIFT = 30 / LN2, 4.0
"""A band's least depth, and its depth as a multiple of the batch's drift, or of its utterance's if that is more."""
QUANTILE = 0.98
"""The batch's drift is this quantile of its utterances' drifts."""
FIRST_DRIFT = 200 / LN2
"""The batch's drift until one has been measured."""
MEMORY = 0.45
"""Drifts have a long tail, so one quiet pass lowers the batch's drift by no more than this factor."""
MISFIT_POWER = 2
"""A Gaussian may suddenly claim an utterance's odd frames, and move its path a long way. So if an utterance's worst
stretch fits x times as badly as most utterances' worst, its band is deeper by x to this power."""
DRIFT_PER_MISFIT, SOFT_MISFIT = 0.52, 4 / LN2
"""Where likelihoods are sharp, a few paths keep moving after most have settled, so the batch's drift has a floor.
A frame of a typical utterance's worst stretch scores some way below a usual frame. The floor is this share of that
misfit, less the part that even soft likelihoods have."""
AMPLE_FRAMES = 100_000
"""In a smaller batch each utterance has more sway over the models, so that floor rises by the root of the ratio."""
SPARSENESS = (LANES / STRETCH) ** 0.4
"""Longer blocks are surveyed at fewer frames, which hides some drift, so they allow for this many times as much."""
CHANGED = 2.0
"""The band of an utterance whose transcript has changed is this many times as deep."""
WIDENING = 2.0
"""That band also gains states on each side: this multiple of sqrt(states gained or lost + all states / 16), or as
many as were gained or lost if that is more."""
WEAR_PER_DRIFT = 1.2
"""Each pass lowers the deficits outside a band by this much for each unit of drift. A rival path may gain steadily."""
MOST_ALARMS = 0.1
"""A pass is done again if more than this share of its utterances is, for passing ``deficits.ALARM``."""
LEAST_FRAMES, LEAST_WIDTH = 4000, 8
"""A batch has no bands if it has fewer frames than this, or if its blocks have fewer states on average."""
MOST_BINS = 256
"""A block has at most this many deficits, which bounds the memory that long sentences take."""


class Bands:
    """Passes over one batch of frames, and what is remembered from each for the next."""

    def __init__(self, frames: Frames, enabled: bool = True) -> None:
        self.frames, self._lengths = frames, np.diff(frames.offsets)
        self._enabled = enabled and self._lengths.sum() >= LEAST_FRAMES
        self._trellises: Trellises | None = None  # those of the notes
        self._notes = Survey.none()
        self._noted = np.zeros(len(self._lengths), bool)  # whether the last pass surveyed the utterance
        self._changed = self._noted.copy()  # whether its transcript differs from the last pass's
        self._drift = np.nan
        self._allowances = np.zeros(len(self._lengths))  # the drift that each utterance's next band must allow for

    def run(
        self,
        trellises: Trellises,
        gaussians: Gaussians,
        wanted: NDArray[np.bool_],
        empty: Callable[[], Found],
        find: Callable[[Trellises, NDArray, NDArray, Gaussians, Frames, Found, Survey], None],
    ) -> Found:
        """A pass in which ``find`` adds the ``wanted`` utterances to an ``empty`` result.

        Each keeps to its band. If that proves too narrow, it is done again on the whole trellis.
        """
        frames, wanted, found = self.frames, wanted & trellises.passable, empty()
        if not self._enabled or gaussians.alike or trellises.mean_width < LEAST_WIDTH:
            self._noted[:] = False
            find(trellises, trellises.full, wanted, gaussians, frames, found, Survey.none())
            return found
        self._noted &= wanted
        window, notes = self.choose(trellises)
        find(trellises, window, wanted, gaussians, frames, found, notes)
        alarms = self._noted & ~np.isfinite(found.log_likelihoods)
        if alarms.sum() > MOST_ALARMS * wanted.sum():
            found, alarms = empty(), wanted
        if alarms.any():
            again = notes._replace(depths=np.full_like(notes.depths, np.inf), drifts=notes.drifts.copy())
            find(trellises, trellises.full, alarms, gaussians, frames, found, again)
        self._learn(found.log_likelihoods)
        return found

    def accumulate(self, trellises: Trellises, gaussians: Gaussians, wanted: NDArray[np.bool_]) -> Statistics:
        """A pass of Baum-Welch."""
        empty = partial(Statistics.empty, trellises, gaussians, self.frames)
        return self.run(trellises, gaussians, wanted, empty, accumulate)

    def choose(self, trellises: Trellises) -> tuple[NDArray[np.int64], Survey]:
        """The window for a pass, and the survey that the pass is to make."""
        allowances = SPARSENESS * self._allowances
        depths = np.maximum(PLAUSIBLE + DEPTH_PER_DRIFT * allowances, LEAST_DEPTH)
        self._changed[:] = False
        if trellises is not self._trellises:
            self._follow(trellises)
            depths[self._changed] *= CHANGED
        notes, window = self._notes, trellises.full.copy()
        notes.depths[:] = np.where(self._noted, depths, np.inf)
        notes.drifts[:] = notes.depths  # which stands if the band turns out to have no path
        _narrow(trellises.layout, trellises.loops, notes, WEAR_PER_DRIFT * allowances, window)
        return window, notes

    def _learn(self, log_likelihoods: NDArray[np.float64]) -> None:
        """Find from a pass how far the next one's paths may drift."""
        notes, used = self._notes, np.isfinite(log_likelihoods)
        compared, self._noted = used & self._noted & ~self._changed, used
        drifts = np.where(compared, np.clip(notes.drifts - PLAUSIBLE, 0, notes.depths), 0)
        if compared.any():
            found = np.sort(drifts[compared])[int(np.ceil(QUANTILE * (compared.sum() - 1)))]
            self._drift = np.fmax(found, MEMORY * self._drift)
        drift, has_block = np.nan_to_num(self._drift, nan=FIRST_DRIFT), used & (self._lengths > LANES)
        self._allowances = np.maximum(drifts, drift)
        if has_block.any():
            usual = np.median(log_likelihoods[used] / self._lengths[used]) * STRETCH / LN2
            misfits = np.where(has_block, usual - notes.worst, 0)
            typical = max(np.median(misfits[has_block]), PLAUSIBLE)
            sway = max(AMPLE_FRAMES / self._lengths.sum(), 1) ** 0.5
            drift = max(drift, DRIFT_PER_MISFIT * sway * (typical / STRETCH - SOFT_MISFIT))
            self._allowances = np.maximum(drifts, drift * np.clip(misfits / typical, 1, 100) ** MISFIT_POWER)

    def _follow(self, trellises: Trellises) -> None:
        """Carry the deficits over to new trellises."""
        old, old_notes, layout = self._trellises, self._notes, trellises.layout
        sizes = np.diff(layout.first_state)
        shifts = np.ceil(np.log2(np.maximum(sizes / MOST_BINS, 1))).astype(np.int64)
        pitches = (sizes >> shifts) + 1 + LANES
        first = np.append(0, np.cumsum(pitches * np.diff(layout.first_block)))
        scores = np.zeros((3, len(sizes)), np.float32)
        self._trellises, self._notes = trellises, Survey(floats(first[-1], -LOG_ZERO), first, pitches, shifts, *scores)
        if old is not None:
            noted = np.flatnonzero(self._noted)
            _carry(old.layout, old_notes, layout, self._notes, trellises.full, noted, self._changed)


@kernel(_nrt=False)
def _narrow(layout: Layout, loops: NDArray, notes: Survey, wears: NDArray, window: NDArray) -> None:
    """Wear down the deficits outside the bands, and cut the full ``window`` down to the bands.

    A block's window runs from the band's lowest state at its first frame to the band's highest state at the
    next block's first frame. If either end is inside a loop, as in silence, the whole loop is kept.
    """
    for u in range(len(notes.depths)):
        depth, wear, shift, first = notes.depths[u], wears[u], notes.shifts[u], layout.first_state[u]
        start, end, last = layout.first_block[u], layout.first_block[u + 1], layout.first_state[u + 1] - first - 1
        earlier = 0
        for block in range(start, end if depth < np.inf else start):
            row, low, high = notes.first[u] + (block - start) * notes.pitches[u], last, 0
            for place in range(window[block, 0] >> shift, (window[block, 1] - 1 >> shift) + 1, LANES):
                deficits = load(notes.deficits, row + place)
                deficits = if_greater(depth, deficits, deficits, deficits - wear)
                store(notes.deficits, row + place, deficits)
                inside = greater(depth, deficits)  # the next lines have no branch, which would be unpredictable
                low = min(low, place + lowest_bit(inside | 1 << LANES) + (inside == 0) * last)
                high = max(high, (place + highest_bit(inside | 1)) * (inside != 0))
            low, high = min(low << shift, last), item(loops, 2 * (first + min((high + 1 << shift) - 1, last)) + 1)
            window[block, 0] = max(window[block, 0], item(loops, 2 * (first + low)))
            if block > start:
                window[block - 1, 1] = min(window[block - 1, 1], max(earlier, high))
            earlier = high


@kernel(_nrt=False)
def _carry(
    old_layout: Layout, old: Survey, layout: Layout, new: Survey, full: NDArray, utterances: NDArray, changed: NDArray
) -> None:
    """Copy these utterances' deficits to the new trellises, and mark as ``changed`` any whose states differ.

    A changed utterance's deficits are stretched to its new number of states. In each block, the states
    within a margin of the best one get its deficit, which widens the band.
    """
    for number in range(len(utterances)):
        u = utterances[number]
        old_pool = old_layout.pool[old_layout.first_state[u] : old_layout.first_state[u + 1]]
        pool, start = layout.pool[layout.first_state[u] : layout.first_state[u + 1]], layout.first_block[u]
        changed[u] = len(pool) != len(old_pool)
        for state in range(min(len(pool), len(old_pool))):
            changed[u] |= item(pool, state) != item(old_pool, state)
        if not changed[u]:
            for place in range(new.first[u + 1] - new.first[u]):
                new.deficits[np.uint64(new.first[u] + place)] = item(old.deficits, old.first[u] + place)
            continue
        shift, old_shift, last = new.shifts[u], old.shifts[u], len(old_pool) - 1 >> old.shifts[u]
        stretch = len(old_pool) / len(pool) * 2.0 ** (shift - old_shift)
        change = abs(len(pool) - len(old_pool))
        margin = max(np.int64(WIDENING * np.sqrt(change + len(pool) / 16)) + 1, change) >> old_shift
        for block in range(layout.first_block[u + 1] - start):
            source, target, best = old.first[u] + block * old.pitches[u], new.first[u] + block * new.pitches[u], 0
            least = item(old.deficits, source)
            for place in range(last + 1):
                deficit = item(old.deficits, source + place)
                best, least = place if deficit < least else best, min(deficit, least)
            for place in range(full[start + block, 0] >> shift, (full[start + block, 1] - 1 >> shift) + 1):
                origin = min(np.int64(place * stretch), last)
                origin -= max(min(origin - best, margin + 1), -margin - 1)
                new.deficits[np.uint64(target + place)] = item(old.deficits, source + origin)
