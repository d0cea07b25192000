"""Holding back Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rarely_collecting() -> Iterator[None]:
    """For work that makes so many objects that looking for garbage at the usual rate takes much of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 50_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
