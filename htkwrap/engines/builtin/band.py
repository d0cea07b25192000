"""The band: the part of an utterance's trellis that the last pass found plausible, which the next pass keeps to.

A band of some depth holds the cells whose deficit is less (see ``deficits``). An utterance's *drift* in a pass is how
much deeper than plausible the last pass's band had to be to hold this pass's plausible cells. Bands are made several
drifts deep.

The cells outside a band aren't surveyed, so what is known of them wears out. An utterance's *reserve* is the least
deficit that they may have by now. When that runs low, or the transcript changes, the band is widened by several words.

Two checks undo a band that proves too narrow. An utterance that drifts through much of its reserve is done again on
the whole trellis, and so is a whole pass in which many do.
"""

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.arithmetic import floats
from htkwrap.engines.builtin.deficits import DEPTHS, PLAUSIBLE, RUNGS, Survey
from htkwrap.engines.builtin.trellis import Trellises

DRIFTS = np.append(DEPTHS - PLAUSIBLE, 2 * DEPTHS[-1])
"""The drift of an utterance that needed each rung."""
LEAST_DEPTH = 30.0
DEPTH_PER_DRIFT, DEPTH_PER_OWN_DRIFT = 5.0, 6.0
"""A band's depth for each nat of the batch's drift, and of its own utterance's. The deeper counts."""
QUANTILE = 0.99
"""The batch's drift is this quantile of its utterances' drifts."""
FIRST_DRIFT = 300.0
"""The batch's drift until one has been measured."""
MEMORY = 0.6
"""Drifts have a long tail, so one quiet pass lowers the batch's drift by no more than this factor."""
WEAR = 0.4
"""A pass takes its own drift off an utterance's reserve, and at least this share of the batch's."""
LOW_RESERVE = 0.5
"""A band is widened when its reserve is less than this share of the depth that is wanted."""
ALARM = 0.5
"""An utterance is done again if it drifts through more than this share of its reserve."""
MOST_ALARMS = 0.1
"""A pass is done again if this share of its utterances is."""
UNSEEN = 0.6
MISFITS = 0.02
"""This share of the utterances, those that fit worst, get no band. A Gaussian may suddenly claim their odd frames."""
WIDENING = 2.0
"""The states that widening adds on each side, as a multiple of the square root of the utterance's states."""
LEAST_FRAMES, LEAST_WIDTH = 4000, 16
"""A batch has no bands if it has fewer frames than this, or if its blocks have fewer states on average."""


class Bands:
    """What a batch remembers from pass to pass."""

    def __init__(self, frame_counts: NDArray[np.int64]) -> None:
        self._frame_counts, self._edges = frame_counts, np.empty((0, 2, RUNGS), np.float32)
        self._trellises: Trellises | None = None
        self._noted = np.zeros(len(frame_counts), bool)  # whether the last pass noted the utterance's edges
        self._same = self._noted.copy()  # and for the same states
        self._reserves, self._drifts = np.zeros((2, len(frame_counts)))
        self._drift, self._misfits = np.nan, self._noted.copy()

    def worthwhile(self, trellises: Trellises) -> bool:
        widths = trellises.full[:, 1] - trellises.full[:, 0]
        return self._frame_counts.sum() >= LEAST_FRAMES and widths.mean() >= LEAST_WIDTH

    def forget(self) -> None:
        """There has been a pass that no survey followed."""
        self._noted[:] = False

    def choose(self, trellises: Trellises) -> tuple[NDArray[np.int64], Survey]:
        """The window for a pass, and the survey that the pass is to make."""
        layout, full, old = trellises.layout, trellises.full, self._trellises or trellises
        if self._trellises is None:
            self._edges = floats(len(full) * 2 * RUNGS, 0).reshape(-1, 2, RUNGS)
        self._trellises, blocks, sizes = trellises, np.diff(layout.first_block), np.diff(layout.first_state)
        old_sizes = np.diff(old.layout.first_state)
        self._same = self._noted & (sizes == old_sizes)

        drift = FIRST_DRIFT if np.isnan(self._drift) else self._drift
        depths = np.maximum(
            PLAUSIBLE + np.maximum(DEPTH_PER_DRIFT * drift, DEPTH_PER_OWN_DRIFT * self._drifts), LEAST_DEPTH
        )
        rungs = np.searchsorted(DEPTHS, depths)
        banded = self._noted & (rungs < RUNGS) & ~self._misfits
        rungs[~banded] = RUNGS - 1
        narrow = banded & self._same & (self._reserves >= LOW_RESERVE * depths)
        self._reserves = np.where(narrow, np.minimum(self._reserves, DEPTHS[rungs]), np.inf)
        limits = np.where(narrow, np.searchsorted(DRIFTS, ALARM * self._reserves, side="right") - 1, RUNGS)

        # A block's window runs from the lowest state at its first frame to the highest at the next block's.
        places = np.arange(len(full)) * 2 * RUNGS + np.repeat(rungs, blocks)
        low, high = self._edges.take(places), self._edges.take(places + RUNGS)
        if (wide := banded & ~narrow).any():
            stretch = np.repeat(sizes / np.maximum(old_sizes, 1), blocks)
            margin = np.repeat(wide * WIDENING * np.sqrt(sizes), blocks)
            low, high = low * stretch - margin, high * stretch + margin
            # Plausible cells must keep out of the outer half of the margin, which therefore becomes the top rung.
            own = np.flatnonzero(margin)
            self._edges[own, 0, -1], self._edges[own, 1, -1] = (low + margin / 2)[own], (high - margin / 2)[own]
            own = np.flatnonzero(np.repeat(wide & ~self._same, blocks))
            self._edges[own] = self._edges[own, :, -1:]
            limits[wide] = RUNGS - 1
        high = np.append(high[1:], 0)
        high[layout.first_block[1:] - 1] = np.inf
        whole, first = np.repeat(~banded, blocks), np.repeat(layout.first_state[:-1], blocks)
        window = np.empty_like(full)
        for side, (edge, inward) in enumerate([(low, np.maximum), (high, np.minimum)]):
            states = np.minimum(np.maximum(edge, full[:, 0]), full[:, 1] - 1).astype(np.int64)
            window[:, side] = inward(trellises.loops.take(2 * (first + states) + side, mode="clip"), full[:, side])
        window[whole] = full[whole]
        return window, Survey(self._edges, np.full(len(sizes), RUNGS), limits)

    def accept(self, notes: Survey, kept: NDArray[np.bool_], log_likelihoods: NDArray[np.float64]) -> None:
        """Take note of a pass. ``kept`` utterances stayed inside their bands, and the other ``used`` ones were redone."""
        used = np.isfinite(log_likelihoods)
        worst = np.argsort(log_likelihoods[used] / self._frame_counts[used])[: int(MISFITS * used.sum())]
        self._misfits[:] = False
        self._misfits[np.flatnonzero(used)[worst]] = True
        compared = used & self._same
        self._drifts = np.where(compared, DRIFTS[notes.needed], 0)
        if self._frame_counts[compared].sum() >= LEAST_FRAMES:
            found = np.sort(self._drifts[compared])[int(np.ceil(QUANTILE * (compared.sum() - 1)))]
            self._drift = np.fmax(found, MEMORY * min(self._drift, DEPTHS[-1]))
        elif self._drift > LEAST_DEPTH:
            self._drift *= UNSEEN
        self._reserves = np.where(kept, self._reserves - np.fmax(self._drifts, WEAR * self._drift), np.inf)
        self._noted = used.copy()
