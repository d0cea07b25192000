"""The kinds of array that the face tracker works on."""

import numpy as np
from numpy.typing import NDArray

Shape = NDArray[np.complex128]
"""Points, as x + iy."""
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Picture = NDArray[np.uint8]
