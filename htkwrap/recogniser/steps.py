"""The steps that a recogniser's frames go through between the recipe's transforms and the models.

Each takes and gives rows of (frames, dimensions) float32. Training stages add them, with whatever they have fitted.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.frontends.transforms import transform
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings

_CACHED_NUMBERS = 1 << 16


@dataclass(frozen=True)
class Columns:
    """The first ``count`` columns, with this many orders of their ``deltas``."""

    count: int
    deltas: int

    def __call__(self, features: Ragged) -> Ragged:
        settings = FeatureSettings(deltas=self.deltas)
        return Ragged.of([transform(row[:, : self.count], settings) for row in features], np.float32)


@dataclass(frozen=True, eq=False)
class Standardisation:
    """centre, deviation: (columns,)."""

    centre: NDArray[np.float32]
    deviation: NDArray[np.float32]

    def __call__(self, features: Ragged) -> Ragged:
        frames = features.values - self.centre
        frames /= self.deviation
        return replace(features, values=frames)


@dataclass(frozen=True)
class Stretch:
    """Rows of fewer than ``least`` frames become that many, by linear interpolation from first frame to last."""

    least: int

    def __call__(self, features: Ragged) -> Ragged:
        old = features.lengths
        if old.min() >= self.least:
            return features
        new = np.maximum(old, self.least)
        step = np.arange(new.sum()) - np.repeat(np.cumsum(new) - new, new)
        whole, part = np.divmod(step * np.repeat(old - 1, new), np.repeat(new - 1, new))
        before = np.repeat(features.offsets[:-1], new) + whole
        frames, between = features.values.take(before, axis=0), np.flatnonzero(part)
        towards = features.values[before[between] + 1] - frames[between]
        frames[between] += (part / np.repeat(new - 1, new))[between, None].astype(frames.dtype) * towards
        return Ragged.from_lengths(frames, new)


@dataclass(frozen=True, eq=False)
class Projection:
    """Frame ``t`` becomes the sum over ``k`` of ``(frames[t + shifts[k]] - centre) @ matrices[k]``.

    shifts: (stacked frames,). centre: (columns,). matrices: (stacked frames, columns, dimensions).
    An utterance's first and last frames stand in for those beyond it.
    """

    shifts: NDArray[np.int64]
    centre: NDArray[np.float32]
    matrices: NDArray[np.float32]

    @classmethod
    def of_one_frame(cls, centre: NDArray, matrix: NDArray) -> "Projection":
        return cls(np.zeros(1, np.int64), centre.astype(np.float32), matrix[None].astype(np.float32))

    def __call__(self, features: Ragged) -> Ragged:
        matrix, stacked = self.matrices.reshape(-1, self.matrices.shape[2]), neighbours(features, self.shifts)
        centred, projected = features.values - self.centre, np.empty((len(stacked), matrix.shape[1]), np.float32)
        for part in cached_parts(len(stacked), len(matrix)):
            projected[part] = centred.take(stacked[part], axis=0).reshape(-1, len(matrix)) @ matrix
        return Ragged(projected, features.offsets)


@dataclass(frozen=True, eq=False)
class BySpeaker:
    """A step of its own for each of ``speakers``. A new speaker's normalisation is shrunk towards the ``average``."""

    speakers: tuple[str, ...]
    steps: tuple[Standardisation | Projection, ...]
    average: Standardisation | None = None

    def of(self, speaker: str) -> Standardisation | Projection:
        return self.steps[self.speakers.index(speaker)]


Step = Columns | Standardisation | Stretch | Projection | BySpeaker


def through(steps: Iterable[Step], features: Ragged, speakers: Sequence[str] = ()) -> Ragged:
    """``speakers`` are the rows', if any step goes by speaker."""
    for step in steps:
        if isinstance(step, BySpeaker):
            parts = [(step.of(speaker), rows) for speaker, rows in rows_by_speaker(speakers).items()]
            features = merged([(rows, own(features.take(rows))) for own, rows in parts])
        else:
            features = step(features)
    return features


def rows_by_speaker(speakers: Sequence[str]) -> dict[str, NDArray[np.int64]]:
    names = np.array(speakers)
    return {speaker: np.flatnonzero(names == speaker) for speaker in dict.fromkeys(speakers)}


def merged(parts: Sequence[tuple[NDArray[np.int64], Ragged]]) -> Ragged:
    """Each part's frames in its own rows."""
    found = {row: frames for rows, part in parts for row, frames in zip(rows.tolist(), part, strict=True)}
    return Ragged.of([found[row] for row in range(len(found))], np.float32)


def neighbours(features: Ragged, shifts: NDArray) -> NDArray[np.int64]:
    """(frames, shifts) places in ``features.values``."""
    first, last = (np.repeat(edge, features.lengths) for edge in (features.offsets[:-1], features.offsets[1:] - 1))
    places = shifts[:, None] + np.arange(len(features.values))
    return places.clip(first, last, out=places).T


def cached_parts(frames: int, columns: int) -> Iterator[slice]:
    """Runs of frames that fit in the processor's cache, and yet are long enough to multiply matrices quickly."""
    size = max(_CACHED_NUMBERS // columns, 512)
    return (slice(start, start + size) for start in range(0, frames, size))
