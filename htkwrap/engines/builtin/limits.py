"""Errors for utterances that are too long, either for the limit on a trellis or for the memory that is available.

``frames`` and ``states`` are (utterances,) counts. A trellis has a *cell* for each frame and state.
"""

import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import UtteranceTooLong

MAX_CELLS = 500_000_000
"""Of one utterance's trellis: about eight minutes of speech at 60 frames a second."""
TRAINING_CELL_BYTES, ALIGNING_CELL_BYTES = 14, 3
"""Measured on long utterances. Cells that no path can reach take no memory, so it varies."""
LEAST_BLAMED_BYTES = 64 << 20
"""An utterance that needs less than this is not why the memory ran out."""


def training(frames: NDArray[np.int64], states: NDArray[np.int64]) -> AbstractContextManager[None]:
    return _trellises(frames, states, TRAINING_CELL_BYTES, "Training on")


def aligning(frames: NDArray[np.int64], states: NDArray[np.int64]) -> AbstractContextManager[None]:
    return _trellises(frames, states, ALIGNING_CELL_BYTES, "Aligning")


@contextmanager
def decoding(frames: NDArray[np.int64], network_states: int, frame_bytes: int) -> Iterator[None]:
    """Blame a MemoryError on the longest utterance."""
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # they hold the room that was already taken
        if frames.max(initial=0) * frame_bytes < LEAST_BLAMED_BYTES:
            raise
        row = int(frames.argmax())
        raise UtteranceTooLong(
            row,
            f"has {frames[row]:,} frames. Decoding it with a word network of {network_states:,} states "
            f"{_needs(frames[row] * frame_bytes)}. Cut it into shorter ones, use fewer words, or allow more memory.",
        ) from None


@contextmanager
def _trellises(frames: NDArray[np.int64], states: NDArray[np.int64], cell_bytes: int, task: str) -> Iterator[None]:
    """Refuse the largest trellis if it is past the limit, and blame a MemoryError on it."""
    cells = frames * states

    def too_long(why: str) -> UtteranceTooLong:
        row = int(cells.argmax())
        return UtteranceTooLong(row, f"has {frames[row]:,} frames and {states[row]:,} states. {why}")

    most = int(cells.max(initial=0))
    if most > MAX_CELLS:
        raise too_long(f"The limit for their product is {MAX_CELLS:,}. Cut it into shorter ones.")
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # they hold the room that was already taken
        if most * cell_bytes < LEAST_BLAMED_BYTES:
            raise
        remedy = "Cut it into shorter ones, or allow more memory."
        raise too_long(f"{task} it {_needs(most * cell_bytes)}. {remedy}") from None


def _needs(size_bytes: int) -> str:
    return f"needs about {size_bytes / 1e9:.1f} GB, more memory than is available"
