"""The band: the part of an utterance's trellis that the last pass found plausible, which the next pass keeps to.

A cell's *deficit* is how far, in nats, the best path through it falls short of the best path of all. A band of
some depth holds the cells whose deficit is less. Deficits move between passes by about as much as the utterances'
gains in log-likelihood differ from one another, so that spread sets the depth. Two checks undo a band that proves
too narrow: a plausible path along its edge, and a spread that has used up its depth.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import LN2, LOG_ZERO, filled, floats
from htkwrap.engines.builtin.trellis import Backward, Diagonals, Emissions, lay_out, span
from htkwrap.engines.builtin.vectors import LANES, load, maximum, splat, store
from htkwrap.jit import kernel
from htkwrap.ragged import Ragged

DEPTHS = 24 * 1.3 ** np.arange(16)
"""The depths for which a pass notes the band."""
WHOLE = len(DEPTHS)
"""In place of an index into DEPTHS: no band."""
PLAUSIBLE = 10.0
"""A path with a smaller deficit than this may matter."""
DEPTH_PER_SPREAD, WEAR_PER_SPREAD = 8.0, 1.5
"""A band is made this many spreads deep, and each pass uses up this many."""
LEAST_UTTERANCES = 20
"""With fewer, the spread is too uncertain to band by."""
WORTHWHILE = 0.75
"""A band that holds more of the trellis than this saves less than finding it costs."""


class Choice(NamedTuple):
    """For a pass: each utterance's index into DEPTHS, or WHOLE, and whether to note the edges anew."""

    levels: NDArray[np.int64]
    note_edges: bool


class Bands:
    """What a batch remembers from pass to pass.

    edges: for each utterance, (blocks, depths + 1, 2) int32: the lowest state that the band holds at the block's
        first frame, and the highest at the next block's first frame. The last pair is the whole trellis's.
    """

    def __init__(self, frame_counts: NDArray[np.int64]) -> None:
        blocks = -(-frame_counts // LANES)
        self.edges = Ragged.from_lengths(np.zeros((blocks.sum(), WHOLE + 1, 2), np.int32), blocks)
        self._frame_counts = frame_counts
        self._transcripts: Ragged | None = None
        self._log_likelihoods = np.full(len(frame_counts), -np.inf)
        self._reserves = np.zeros(len(frame_counts))  # the least deficit that a cell left out may have by now
        self._spread = np.inf

    def choose(self, transcripts: Ragged) -> Choice:
        sound = np.isfinite(self._log_likelihoods) & (self._reserves - 2 * WEAR_PER_SPREAD * self._spread > PLAUSIBLE)
        if self._transcripts is not None and transcripts is not self._transcripts:
            sound &= [np.array_equal(*pair) for pair in zip(transcripts, self._transcripts, strict=True)]
        # The spread may fall steeply, so edges are noted as soon as a third of it would make them worth having.
        return Choice(np.where(sound, self._level(self._spread), WHOLE), self._level(self._spread / 3) != WHOLE)

    def _level(self, spread: float) -> int:
        level = int(np.searchsorted(DEPTHS, PLAUSIBLE + DEPTH_PER_SPREAD * spread))
        lowest, highest = self.edges.values[:, [level, WHOLE]].sum(axis=0).T
        held, whole = highest - lowest
        return level if held <= WORTHWHILE * whole else WHOLE

    def accept(self, transcripts: Ragged, choice: Choice, log_likelihoods: NDArray[np.float64]) -> bool:
        """Take note of a pass, unless the models had moved too far for its bands."""
        both = np.isfinite(log_likelihoods) & np.isfinite(self._log_likelihoods)
        spread = np.inf
        if both.sum() >= LEAST_UTTERANCES:
            gains, frames = log_likelihoods[both] - self._log_likelihoods[both], self._frame_counts[both]
            spread = float(np.std(gains - frames * gains.sum() / frames.sum()))
        levels, banded = choice.levels, choice.levels != WHOLE
        reserves = np.minimum(self._reserves[banded], DEPTHS[levels[banded]]) - WEAR_PER_SPREAD * spread
        if (reserves < PLAUSIBLE).any():
            return False
        self._reserves = np.full(len(levels), np.inf if choice.note_edges else 0.0)
        self._reserves[banded] = reserves
        self._transcripts, self._log_likelihoods, self._spread = transcripts, log_likelihoods, spread
        return True


@kernel
def narrowed(window: NDArray, edges: NDArray, level: int) -> NDArray:
    """The part of ``window`` that a band holds, with one more state on each side."""
    inside = window.copy()
    for block in range(len(window) if level != WHOLE else 0):
        inside[block, 0] = max(window[block, 0], edges[block, level, 0] - 1)
        inside[block, 1] = min(window[block, 1], edges[block, level, 1] + 2)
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
    now, last, roomy = reach, 3 * reach + width, True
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
                store(deltas, now + state, best + load(densities, row * (high - low) + state - low))
                if row == 0:
                    store(through, state, best + load(backward.cells, backward.origins[block] + state))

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
