"""Utterances end to end in a few HTK files, and the scripts that pick them out."""

import struct
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.htk import limits
from htkwrap.engines.htk.folder import JobFolder
from htkwrap.engines.htk.words import PERIOD_100NS
from htkwrap.ragged import Ragged

_HEADER = struct.Struct(">iihh")
_USER = 9


class FeatureFiles:
    """Writes the features, less ``centre``, into a step's folder: in one file, unless a 32-bit HTK couldn't open it."""

    def __init__(self, folder: JobFolder, step: str, features: Ragged, centre: NDArray[np.float32] | int = 0) -> None:
        self._folder = folder
        self._places: list[tuple[str, int, int]] = []  # each utterance's file, first frame and last frame
        offsets, width = features.offsets, features.values.shape[1]
        room = (limits.MAX_FILE_BYTES - _HEADER.size) // (4 * width)
        limits.require(width, limits.MAX_DIMENSIONS, "A frame has {} features", "Use fewer columns or fewer deltas")
        limits.require(int(features.lengths.max()), room, "An utterance has {} frames", "Split it")
        number = 0
        while (first := len(self._places)) < len(features):
            end = int(np.searchsorted(offsets, offsets[first] + room, side="right")) - 1
            name, frames = f"{step}/features{number or ''}.htk", features.values[offsets[first] : offsets[end]]
            with (folder.path / name).open("wb") as file:
                file.write(_HEADER.pack(len(frames), PERIOD_100NS, 4 * width, _USER))
                file.write(np.subtract(frames, centre, out=np.empty(frames.shape, ">f4")).data)
            starts = (offsets[first : end + 1] - offsets[first]).tolist()
            self._places += [(name, start, following - 1) for start, following in pairwise(starts)]
            number += 1

    def script(self, step: str, rows: Iterable[int]) -> str:
        """Write the script file that calls these utterances ``u0``, ``u1`` and so on, by row."""
        segments = ((f"u{row}", *self._places[row]) for row in rows)
        return self._folder.write(f"{step}/files.scp", "files.scp", segments=segments)
