"""Word networks: the sentences that a decoder may output."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

NULL = -1
"""In place of a word's number: a node that takes no time and pays no penalty."""


@dataclass(frozen=True, eq=False)
class Network:
    """Words sit on nodes, as in HTK's lattices. No cycle runs through ``NULL`` nodes alone.

    words: (nodes,) int32 word numbers, ``NULL`` or ``SILENCE``.
    sources, targets: (arcs,) int32 nodes. Of equally good arcs into a node, the lowest source wins.
    log_probabilities: (arcs,) float64, natural logs.
    start, end: the one node with no arc into it, and the one with no arc out.
    """

    words: NDArray[np.int32]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    log_probabilities: NDArray[np.float64]
    start: int
    end: int
