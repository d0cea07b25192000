"""Base-2 logarithms and aligned storage. Inside the kernels every log is to base 2, which is the cheapest to take."""

import math
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.builtin.vectors import (
    LANES,
    ROUNDER,
    Vector,
    maximum,
    split_power_of_two,
    store,
    times_power_of_two,
)
from htkwrap.jit import inline

Count = TypeVar("Count", int, NDArray[np.int64])

LN2 = math.log(2)
LOG_ZERO = cast(float, np.float32(-1e30))
"""Finite, so that differences of logs are never NaN."""
POSSIBLE = -1e29
"""A log above this is that of a path that exists."""


@inline
def exp2(x: Vector) -> Vector:
    """2**x for x <= 0, to 3e-6 relative; never below 2**-64, so that products stay clear of slow subnormals."""
    x = maximum(x, -64.0)
    rounded = x + ROUNDER
    f = x - (rounded - ROUNDER)
    square = f * f
    high = 0.2402409862 + 0.0559064262 * f + 0.0095828532 * square
    return times_power_of_two(1.0 + 0.6931241932 * f + square * high, rounded)


@inline
def log2(x: Vector) -> Vector:
    """log2(x) for x > 0, to 1e-7 absolute, by the series for 2 atanh((m - 1) / (m + 1))."""
    mantissa, exponent = split_power_of_two(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    return exponent + s * (2.885391289 + square * (0.9614706323 + square * 0.5989738857))


@inline
def whole_vectors(count: int) -> int:
    """``count`` rounded up to a multiple of the vector width."""
    return (count + LANES - 1) // LANES * LANES


@inline
def fill(array: NDArray, start: int, end: int, value: float) -> None:
    """Set ``array[start:end]``, and whatever follows it up to a whole vector."""
    for place in range(start, end, LANES):
        store(array, place, value)


def padded(count: Count) -> Count:
    """``whole_vectors``, for Python."""
    return (count + LANES - 1) // LANES * LANES


def floats(count: int, value: float | None = None) -> NDArray[np.float32]:
    """Room that starts on a cache line. It is uninitialised unless a ``value`` is given."""
    room = np.empty(count + 16, np.float32)
    start = -room.__array_interface__["data"][0] % 64 // 4
    if value is not None:
        room.fill(value)
    return room[start : start + count]
