"""The band: the part of an utterance's trellis that the last pass found plausible, which the next pass keeps to.

A pass whose occupancy presses on the band's edge is thrown away and done again on the whole trellis.
"""

import math

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.occupancy import CERTAIN, Occupancy
from htkwrap.jit import kernel


@kernel
def narrowed(window: NDArray, band: NDArray, slack: int) -> NDArray:
    """The part of ``window`` within ``slack`` states of ``band``."""
    inside = np.empty_like(window)
    for block in range(len(window)):
        inside[block, 0] = max(window[block, 0], band[block, 0] - slack)
        inside[block, 1] = min(window[block, 1], band[block, 1] + slack)
    return inside


@kernel
def presses(occupancy: Occupancy, window: NDArray, full: NDArray, depth: float) -> bool:
    """Whether a state at an edge that the band imposed has a posterior above exp(-depth)."""
    limit = CERTAIN * math.exp(-depth)
    for block in range(len(window)):
        low, high = window[block, 0], window[block, 1]
        peaks = occupancy.peak_origins[block]
        for inward in range(min(2, high - low)):  # two states, as a path may skip a pause
            if low > full[block, 0] and occupancy.peaks[peaks + low + inward] > limit:
                return True
            if high < full[block, 1] and occupancy.peaks[peaks + high - 1 - inward] > limit:
                return True
    return False


@kernel
def remember(occupancy: Occupancy, window: NDArray, depth: float, band: NDArray) -> None:
    """Set ``band`` to the states with a posterior above exp(-depth) at some frame of each block."""
    limit = CERTAIN * math.exp(-depth)
    for block in range(len(window)):
        low, high = window[block, 0], window[block, 1]
        peaks = occupancy.peak_origins[block]
        while low < high and occupancy.peaks[peaks + low] <= limit:
            low += 1
        while low < high and occupancy.peaks[peaks + high - 1] <= limit:
            high -= 1
        band[block, 0], band[block, 1] = low, high
