"""Rows of different lengths in one array, as kernels take them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``.

    values: (total,) for sequences of numbers, or (total, dimensions) for sequences of frames.
    offsets: (rows + 1,) int64, starting at 0.
    """

    values: NDArray
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[ArrayLike], dtype: DTypeLike = np.int32) -> "Ragged":
        arrays = [np.asarray(row, dtype) for row in rows]
        values = np.ascontiguousarray(np.concatenate(arrays)) if arrays else np.empty(0, dtype)
        return cls.from_lengths(values, [len(array) for array in arrays])

    @classmethod
    def from_lengths(cls, values: NDArray, lengths: ArrayLike) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, rows: ArrayLike) -> "Ragged":
        """The given rows, in the given order."""
        chosen = np.asarray(rows, np.int64)
        lengths = self.lengths[chosen]
        shift = self.offsets[chosen] - (np.cumsum(lengths) - lengths)
        return Ragged.from_lengths(self.values[np.repeat(shift, lengths) + np.arange(lengths.sum())], lengths)

    def sums(self, table: NDArray) -> NDArray[np.int64]:
        """For each row, the sum of ``table[value]`` over its values."""
        return np.diff(np.concatenate([[0], np.cumsum(table[self.values], dtype=np.int64)])[self.offsets])

    def parts(self, size: int) -> list[NDArray[np.int64]]:
        """The rows' numbers, in runs that have about ``size`` values each."""
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.offsets[:-1] // max(size, 1))) + 1)

    def between(self, value: int) -> "Ragged":
        """Each row with ``value`` put before it and after it."""
        return Ragged.from_lengths(np.insert(self.values, np.repeat(self.offsets, 2)[1:-1], value), self.lengths + 2)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[NDArray]:
        return (self.values[start:end] for start, end in pairwise(self.offsets.tolist()))
