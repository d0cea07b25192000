"""Values of frames at any times, brought to a constant rate."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.video import ticks


def resampled(
    values: NDArray[np.float32], seconds: NDArray[np.float64], frame_rate: float, end_seconds: float | None = None
) -> NDArray[np.float32]:
    """(frames, ...) values from time 0 to the end: linear between the frames, and held beyond the first and last."""
    times = ticks(seconds[-1] if end_seconds is None else end_seconds, frame_rate)
    at = np.interp(times, seconds, np.arange(len(values))).round(6)
    before = at.astype(int)
    share = (at - before).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    return (1 - share) * values[before] + share * values[np.minimum(before + 1, len(values) - 1)]
