"""The band: the part of an utterance's trellis that the last pass found plausible, which the next pass keeps to.

A band of some depth holds the cells whose deficit is less (see ``deficits``). An utterance's *drift* in a pass is how
much deeper than plausible the last pass's band had to be to hold this pass's plausible cells. Bands are made several
drifts deep.

The cells outside a band aren't surveyed, so what is known of them wears out. An utterance's *reserve* is the least
deficit that they may have by now. When that runs low, or the transcript changes, the band is widened by some states.

Two checks undo a band that proves too narrow. An utterance that drifts through much of its reserve is done again on
the whole trellis, and so is a whole pass in which many do.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import floats
from htkwrap.engines.builtin.deficits import DEPTHS, PLAUSIBLE, RUNGS, Survey
from htkwrap.engines.builtin.trellis import Layout, Trellises
from htkwrap.engines.builtin.vectors import item
from htkwrap.jit import kernel

DRIFTS = np.append(DEPTHS - PLAUSIBLE, 2 * DEPTHS[-1])
"""The drift of an utterance that needed each rung."""
LEAST_DEPTH, DEPTH_PER_DRIFT = 30.0, 7.0
"""A band's depth: at least, and for each nat of drift, the batch's or its own utterance's, whichever is more."""
QUANTILE = 0.99
"""The batch's drift is this quantile of its utterances' drifts."""
FIRST_DRIFT = 300.0
"""The batch's drift until one has been measured."""
MEMORY = 0.6
"""Drifts have a long tail, so one quiet pass lowers the batch's drift by no more than this factor."""
WEAR = 0.8
"""A pass takes an utterance's own drift off its reserve, and at least this share of the batch's."""
LOW_RESERVE = 0.4
"""A band is widened when its reserve is less than this share of the depth that is wanted."""
WIDENING = 2.0
"""The states that widening adds on each side, as a multiple of the square root of the states that are in doubt."""
ALARM = 0.5
"""An utterance is done again if it drifts through more than this share of its reserve."""
MOST_ALARMS = 0.1
"""A pass is done again if more than this share of its utterances is."""
MISFITS, UNSETTLED_MISFITS = 0.02, 0.15
"""This share of the utterances, those that fit worst, get no band, because a Gaussian may suddenly claim their odd
frames and move their paths a long way. New Gaussians often do, so the share is larger while they settle."""
LEAST_SHORTFALL = 200.0
"""An utterance is no misfit unless its log-likelihood is this far below what is usual for its frames."""
SETTLING_PASSES = 3
"""After the pass in which the models gained Gaussians."""
LEAST_FRAMES, LEAST_WIDTH = 4000, 16
"""A batch has no bands if it has fewer frames than this, or if its blocks have fewer states on average."""


class _Choice(NamedTuple):
    """Each utterance's band."""

    rungs: NDArray[np.int64]  # RUNGS for no band
    stretches: NDArray[np.float64]  # its states now, for each that it had at the survey
    margins: NDArray[np.float64]  # the states to add on each side


class Bands:
    """What a batch remembers from pass to pass."""

    def __init__(self, frame_counts: NDArray[np.int64]) -> None:
        self._frame_counts, self._edges = frame_counts, floats(0).reshape(-1, 2, RUNGS)
        self._sizes = np.zeros(len(frame_counts), np.int64)  # the states at the last survey
        self._noted = np.zeros(len(frame_counts), bool)  # whether the last pass surveyed the utterance
        self._same = self._noted.copy()  # and whether it had as many states then
        self._worst_first = np.empty(0, np.int64)  # the utterances that fall short
        self._gaussians = self._settling = 0
        self._reserves, self._drifts = np.zeros((2, len(frame_counts)))
        self._drift = np.nan

    def worthwhile(self, trellises: Trellises) -> bool:
        return self._frame_counts.sum() >= LEAST_FRAMES and trellises.mean_width >= LEAST_WIDTH

    def forget(self) -> None:
        """There has been a pass with no survey."""
        self._noted[:] = False

    def choose(self, trellises: Trellises, gaussians: int) -> tuple[NDArray[np.int64], Survey]:
        """The window for a pass of models with so many Gaussians, and the survey that the pass is to make."""
        if not len(self._edges):
            self._edges = floats(len(trellises.full) * 2 * RUNGS, 0).reshape(-1, 2, RUNGS)
        old_sizes, sizes = self._sizes, np.diff(trellises.layout.first_state)
        self._sizes, self._same = sizes, self._noted & (sizes == old_sizes)
        drifts = np.maximum(FIRST_DRIFT if np.isnan(self._drift) else self._drift, self._drifts)
        depths = np.maximum(PLAUSIBLE + DEPTH_PER_DRIFT * drifts, LEAST_DEPTH)
        rungs = np.where(self._noted, np.searchsorted(DEPTHS, depths), RUNGS)
        rungs[self._worst_first[: int((UNSETTLED_MISFITS if self._settling else MISFITS) * len(rungs))]] = RUNGS
        self._settling = SETTLING_PASSES if gaussians > self._gaussians else max(self._settling - 1, 0)
        self._gaussians = gaussians
        banded, worn = rungs < RUNGS, self._reserves < LOW_RESERVE * depths
        widened = banded & (worn | ~self._same)
        doubts = np.where(worn, sizes, np.abs(sizes - old_sizes) + sizes / 16)
        choice = _Choice(rungs, sizes / np.maximum(old_sizes, 1), widened * WIDENING * np.sqrt(doubts))

        self._reserves = np.where(banded & ~worn, np.minimum(self._reserves, DEPTHS.take(rungs, mode="clip")), np.inf)
        limits = np.searchsorted(DRIFTS, ALARM * self._reserves, side="right") - 1
        limits[widened] = RUNGS - 1
        window = trellises.full.copy()
        _narrow(trellises.layout, trellises.loops, choice, self._edges, window)
        return window, Survey(self._edges, np.full(len(sizes), RUNGS), np.where(banded, limits, RUNGS))

    def accept(self, notes: Survey, kept: NDArray[np.bool_], log_likelihoods: NDArray[np.float64]) -> None:
        """Take note of a pass. The ``kept`` utterances stayed inside their bands, and any others were done again."""
        self._noted = np.isfinite(log_likelihoods)
        used, compared = np.flatnonzero(self._noted), self._noted & self._same
        fits = log_likelihoods[used] / self._frame_counts[used]
        order = np.argsort(fits)
        shortfalls = ((np.median(fits) if len(fits) else 0) - fits) * self._frame_counts[used]
        self._worst_first = used[order[shortfalls[order] > LEAST_SHORTFALL]]
        self._drifts = np.where(compared, DRIFTS[notes.needed], 0)
        if self._frame_counts[compared].sum() >= LEAST_FRAMES:
            found = np.sort(self._drifts[compared])[int(np.ceil(QUANTILE * (compared.sum() - 1)))]
            self._drift = np.fmax(found, MEMORY * min(self._drift, 2 * FIRST_DRIFT))
        elif self._drift > LEAST_DEPTH:  # early in training, when drifts fall fast
            self._drift *= MEMORY
        self._reserves = np.where(kept, self._reserves - np.fmax(self._drifts, WEAR * self._drift), np.inf)


@kernel(_nrt=False)
def _narrow(layout: Layout, loops: NDArray, choice: _Choice, edges: NDArray, window: NDArray) -> None:
    """Cut the full ``window`` down to the bands.

    A block keeps from the lowest state at its first frame to the highest at the next block's, and the loops of both.
    """
    for u in range(len(choice.rungs)):
        rung, stretch, margin, first = choice.rungs[u], choice.stretches[u], choice.margins[u], layout.first_state[u]
        start, last = layout.first_block[u], layout.first_state[u + 1] - first - 1
        for block in range(start, layout.first_block[u + 1] if rung < RUNGS else start):
            low = item(edges, 2 * block * RUNGS + rung) * stretch - margin
            high = item(edges, (2 * block + 1) * RUNGS + rung) * stretch + margin
            window[block, 0] = max(window[block, 0], loops[first + min(max(np.int64(low), 0), last), 0])
            if block > start:
                window[block - 1, 1] = min(window[block - 1, 1], loops[first + min(np.int64(high), last), 1])
            # Plausible cells must keep out of the margin's outer half, so the top rung now ends there. If the states
            # have changed, the other rungs mean nothing any more.
            for other in range(0 if stretch != 1 else RUNGS - 1, RUNGS if margin else 0):
                edges[block, 0, other], edges[block, 1, other] = low + margin / 2, high - margin / 2
