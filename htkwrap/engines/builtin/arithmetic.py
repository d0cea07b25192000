"""Base-2 logarithms and aligned storage. Inside the kernels every log is base 2, which is the cheapest."""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.vectors import (
    LANES,
    Vector,
    maximum,
    nearest_whole,
    split_power_of_two,
    times_power_of_two,
)
from htkwrap.jit import kernel

LN2 = math.log(2)
LOG_ZERO = cast(float, np.float32(-1e30))
"""Finite, so that differences of logs are never NaN."""
POSSIBLE = -1e29
"""A log above this is that of a path that exists."""

inner = kernel(_nrt=False, forceinline=True)
"""For small functions of inner loops: they allocate nothing, so arrays pass with no reference counting."""


@inner
def exp2(x: Vector) -> Vector:
    """2**x for x <= 0, to 2e-7 relative; never below 2**-64, so that products stay clear of slow subnormals."""
    x = maximum(x, -64.0)
    whole = nearest_whole(x)
    f = x - whole
    square = f * f
    high = 0.05550712917 + 0.009675541334 * f + 0.001327647198 * square
    return times_power_of_two(1.0 + 0.6931469672 * f + square * (0.2402211972 + f * high), whole)


@inner
def log2(x: Vector) -> Vector:
    """log2(x) for x > 0, to 1e-7 absolute, by the series for 2 atanh((m - 1) / (m + 1))."""
    mantissa, exponent = split_power_of_two(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    return exponent + s * (2.885391289 + square * (0.9614706323 + square * 0.5989738857))


@inner
def whole_vectors(count: int) -> int:
    """``count`` rounded up to a multiple of the vector width."""
    return (count + LANES - 1) // LANES * LANES


@inner
def row_width(dimensions: int) -> int:
    """The room for a frame: whole runs of three vectors, which is how many are accumulated together."""
    return (dimensions + 3 * LANES - 1) // (3 * LANES) * (3 * LANES)


@kernel
def floats(count: int) -> NDArray[np.float32]:
    """Uninitialised room that starts on a cache line."""
    room = np.empty(count + 16, np.float32)
    start = -np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + count]


@kernel
def filled(count: int, value: float) -> NDArray[np.float32]:
    room = floats(count)
    for i in range(count):
        room[i] = value
    return room
