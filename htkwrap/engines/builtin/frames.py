"""A batch's frames, as kernels read them: a vector of frames at a time, in whole vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.vectors import LANES
from htkwrap.jit import inline
from htkwrap.ragged import Ragged


class Frames(NamedTuple):
    """Reading whole vectors runs on into the frames that follow, so the last frames have a padded copy, ``tail``."""

    values: NDArray[np.float32]  # (frames, dimensions) flat
    offsets: NDArray[np.int64]  # (utterances + 1,)
    dimensions: int
    tail: NDArray[np.float32]
    tail_start: int  # its first frame

    @classmethod
    def of(cls, features: Ragged) -> "Frames":
        values = np.require(features.values, np.float32, ["C", "W"])
        count, dimensions = values.shape
        start = max(count - 2 * LANES, 0)
        tail = np.append(values[start:], np.zeros(LANES * (dimensions + 1), np.float32))
        return cls(values.reshape(-1), np.require(features.offsets, np.int64, ["C", "W"]), dimensions, tail, start)


@inline
def from_frame(frames: Frames, t: int) -> tuple[NDArray[np.float32], int]:
    """An array, and the place in it where frame ``t`` starts. LANES frames and one vector more can be read there."""
    if t < frames.tail_start:
        return frames.values, t * frames.dimensions
    return frames.tail, (t - frames.tail_start) * frames.dimensions
