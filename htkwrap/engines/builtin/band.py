"""The band: the part of an utterance's trellis that the last pass found plausible, which the next pass keeps to.

A cell's *deficit* is how far, in nats, the best path through it falls short of the best path of all. A band of
some depth holds the cells whose deficit is less. A pass's *drift* is how much deeper than plausible the last
pass's band had to be to hold this pass's plausible cells. Bands are made many drifts deep. One that drifts have
worn out, or whose transcript has changed, is widened by several words, which for a sentence is the whole trellis.

Two checks undo a band that proves too narrow: a plausible path along its edge, and a drift beyond its depth.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, filled, floats
from htkwrap.engines.builtin.backward import Backward
from htkwrap.engines.builtin.emissions import Emissions, lay_out
from htkwrap.engines.builtin.trellis import Diagonals, span
from htkwrap.engines.builtin.vectors import LANES, largest, load, maximum, splat, store
from htkwrap.jit import kernel
from htkwrap.ragged import Ragged

PLAUSIBLE = 10.0
"""A path with a smaller deficit than this may matter."""
DRIFTS = np.array([0.0, *1.3 ** np.arange(35), np.inf])
DEPTHS = PLAUSIBLE + DRIFTS[:-1]
"""The depths for which a pass notes the band's edges."""
WHOLE = len(DEPTHS)
"""In place of an index into DEPTHS: no band."""
LEAST_DEPTH, DEPTH_PER_DRIFT = 30.0, 8.0
"""How deep a band is made: at least, and for each nat of drift."""
MEMORY = 0.6
"""Drifts have a long tail, so one quiet pass lowers the estimate by no more than this factor."""
WIDENING, CALM_DRIFT = 48, 50.0
"""States added on each side of a band that can no longer be trusted. With more drift than this, it is dropped."""
WORTHWHILE = 16
"""A band that leaves out fewer states than this, on average, saves less than noting it costs."""
RESTING_PASSES = 3
"""Unless utterances are long, no edges are noted for this many passes at first, or when bands aren't worthwhile;
for ten times as many if even the narrowest wouldn't be."""
LONG_FRAMES, LEAST_FRAMES = 600, 4000
"""A long utterance; and the fewest frames from which a drift is estimated."""


class Choice(NamedTuple):
    """What a pass is to do about the band.

    levels, margins: (utterances,) an index into DEPTHS, or WHOLE; and the states to add on each side.
    edges: (blocks of all utterances, depths + 1, 2): the lowest state that a band holds at the block's first frame,
        and the highest at the next block's first frame. The last pair is the whole trellis's.
    new_edges: room to note them anew, or an empty array.
    """

    levels: NDArray[np.int64]
    margins: NDArray[np.int64]
    first_block: NDArray[np.int64]
    edges: NDArray[np.int32]
    new_edges: NDArray[np.int32]

    @classmethod
    def whole(cls, utterances: int) -> "Choice":
        nothing, zeros = np.empty((0, WHOLE + 1, 2), np.int32), np.zeros(utterances + 1, np.int64)
        return cls(np.full(utterances, WHOLE), zeros, zeros, nothing, nothing)


class Bands:
    """What a batch remembers from pass to pass."""

    def __init__(self, frame_counts: NDArray[np.int64]) -> None:
        self._frame_counts, self._first_block = frame_counts, np.append(0, np.cumsum(-(-frame_counts // LANES)))
        self._edges, self._spare = np.zeros((2, self._first_block[-1], WHOLE + 1, 2), np.int32)
        self._transcripts: Ragged | None = None
        self._noted = np.zeros(len(frame_counts), bool)  # whether the last pass noted the utterance's edges
        self._same = self._noted.copy()  # and for the same transcript
        self._reserves = np.zeros(len(frame_counts))  # the least deficit that a cell left out may have by now
        self._drifts = np.full(len(frame_counts), np.nan)
        self._rest = self._resting_passes = (
            RESTING_PASSES if frame_counts.sum() < LONG_FRAMES * len(frame_counts) else 0
        )

    def choose(self, transcripts: Ragged) -> Choice:
        if self._rest or self._frame_counts.sum() < LEAST_FRAMES:
            return Choice.whole(len(transcripts))
        self._same = self._noted.copy()
        if self._transcripts is not None and transcripts is not self._transcripts:
            self._same &= [np.array_equal(*pair) for pair in zip(transcripts, self._transcripts, strict=True)]
        self._transcripts = transcripts
        trusted = self._same & (self._reserves > PLAUSIBLE + 2 * self._drifts)
        levels = np.where(trusted | self._noted & (self._drifts < CALM_DRIFT), self._levels(), WHOLE)
        margins = np.where(trusted, 1, WIDENING)
        return Choice(levels, margins, self._first_block, self._edges, self._spare)

    def accept(self, choice: Choice, used: NDArray[np.bool_]) -> bool:
        """Take note of a pass, unless the models had moved too far for its bands."""
        self._noted[:] = False
        if not len(choice.new_edges):
            self._rest = max(self._rest - 1, 0)
            return True
        needed, widths = _compare(choice, used)
        compared = used & self._same
        own = np.where(compared, DRIFTS[needed], 0)
        narrow = (choice.levels != WHOLE) & (choice.margins < WIDENING)
        reserves = np.minimum(self._reserves[narrow], DEPTHS[choice.levels[narrow]])
        if self._frame_counts[compared].sum() >= LEAST_FRAMES:
            # All are taken to drift as far as the worst of 200 did; one that drifted further, by its own measure.
            own = np.maximum(own, np.quantile(own[compared], 0.995, method="higher"))
            self._drifts = np.fmax(own, MEMORY * np.minimum(self._drifts, DEPTHS[-1]))
        else:
            own = np.fmax(own, self._drifts)
        if (choice.levels == WHOLE).all():
            saved = (widths[WHOLE] - widths) / self._first_block[-1]
            if saved[np.searchsorted(DEPTHS, LEAST_DEPTH)] < WORTHWHILE:
                self._rest = 10 * self._resting_passes
            elif saved[self._levels().min()] < WORTHWHILE and compared.any():
                self._rest = self._resting_passes
        if (reserves - own[narrow] < PLAUSIBLE).any():
            return False
        self._reserves[:] = np.inf
        self._reserves[narrow] = reserves - own[narrow]
        self._noted, self._edges, self._spare = used.copy(), self._spare, self._edges
        return True

    def _levels(self) -> NDArray[np.int64]:
        """WHOLE while the drift is unknown."""
        return np.searchsorted(DEPTHS, np.maximum(LEAST_DEPTH, PLAUSIBLE + DEPTH_PER_DRIFT * self._drifts))


@kernel
def _compare(choice: Choice, used: NDArray) -> tuple[NDArray, NDArray]:
    """For each utterance, the least level of the old edges that holds the plausible cells; and the new widths."""
    old, new = choice.edges, choice.new_edges
    needed, widths = np.zeros(len(used), np.int64), np.zeros(WHOLE + 1)
    for u in range(len(used)):
        for block in range(choice.first_block[u], choice.first_block[u + 1] if used[u] else 0):
            level = needed[u]
            while level < WHOLE and (
                old[block, level, 0] > new[block, 0, 0] or old[block, level, 1] < new[block, 0, 1]
            ):
                level += 1
            needed[u] = level
            for level in range(WHOLE + 1):
                widths[level] += new[block, level, 1] - new[block, level, 0] + 1
    return needed, widths


@kernel
def narrowed(window: NDArray, edges: NDArray, level: int, margin: int) -> NDArray:
    """The part of ``window`` that a band holds, stretched if the transcript now has more or fewer states."""
    inside = window.copy()
    if level != WHOLE and len(window):
        stretch = window[-1, 1] / (edges[-1, WHOLE, 1] + 1)
        for block in range(len(window)):
            inside[block, 0] = max(window[block, 0], int(edges[block, level, 0] * stretch) - margin)
            inside[block, 1] = min(window[block, 1], int(edges[block, level, 1] * stretch) + 1 + margin)
    return inside


@kernel
def find_edges(
    diagonals: Diagonals,
    emissions: Emissions,
    backward: Backward,
    pool: NDArray,
    window: NDArray,
    full: NDArray,
    edges: NDArray,
) -> bool:
    """Set an utterance's ``edges``, and say whether the window was wide enough: no plausible path runs along it."""
    width, reach = diagonals.width, diagonals.reach
    room = filled(2 * (width + 2 * reach), LOG_ZERO), floats(LANES * width), floats(LANES * LANES), floats(width)
    return _find_edges(diagonals, emissions, backward, pool, window, full, edges, room)


@kernel(_nrt=False)
def _find_edges(
    diagonals: Diagonals,
    emissions: Emissions,
    backward: Backward,
    pool: NDArray,
    window: NDArray,
    full: NDArray,
    edges: NDArray,
    room: tuple[NDArray, NDArray, NDArray, NDArray],
) -> bool:
    """The best path into each cell, delta_j(t) = max over i of delta_i(t - 1) a_ij b_j(t), meets the backward pass."""
    deltas, densities, square, through = room
    offsets, weights, entry, _, width, reach = diagonals
    now, last, roomy, offset = reach, 3 * reach + width, True, np.float32(0)
    for block in range(len(window)):
        low, high = span(window, block)
        lay_out(emissions, pool, window, block, square, densities, -low, high - low)
        for row in range(LANES if block + 1 < len(window) else 1):
            now, last = last, now
            if block > 0 and row < 2:
                for state in range(span(window, block - 1)[0], span(window, block - 1)[1], LANES):
                    store(deltas, now + state, LOG_ZERO)
            for state in range(low, high, LANES):
                best = load(entry, state) if block + row == 0 else splat(LOG_ZERO)
                for k in range(len(offsets)):
                    source = state - offsets[k]
                    best = maximum(best, load(deltas, last + source) + load(weights, k * width + source))
                best -= offset
                store(deltas, now + state, best + load(densities, row * (high - low) + state - low))
                if row == 0:
                    store(through, state, best + load(backward.cells, backward.origins[block] + state))
            offset = np.float32(0)
        peak = splat(LOG_ZERO)
        for state in range(low, high, LANES):
            peak = maximum(peak, load(deltas, now + state))
        offset = largest(peak)  # taken off at the next block, which keeps float32 precise

        low, high, top = window[block, 0], window[block, 1], LOG_ZERO
        for state in range(low, high):
            top = max(top, through[state])
        lowest, highest = low, high - 1
        for level in range(len(DEPTHS) - 1, -1, -1):
            least = top - DEPTHS[level] / LN2
            while through[lowest] < least:
                lowest += 1
            while through[highest] < least:
                highest -= 1
            edges[block, level, 0], edges[block, level, 1] = lowest, full[block, 1] - 1
            if block > 0:
                edges[block - 1, level, 1] = highest
        edges[block, WHOLE, 0], edges[block, WHOLE, 1] = full[block, 0], full[block, 1] - 1
        least = top - PLAUSIBLE / LN2
        roomy &= low == full[block, 0] or through[low] < least
        if block > 0 and window[block - 1, 1] < full[block - 1, 1]:
            roomy &= through[min(window[block - 1, 1], high) - 1] < least or high < window[block - 1, 1]
    return roomy
