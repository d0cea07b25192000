"""Models of any map without training: they are merged from the statistics of one alignment with phoneme models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.hmm import trees
from htkwrap.hmm.edits import add_pauses, flat_start
from htkwrap.hmm.models import ModelSet
from htkwrap.visemes.maps import VisemeMap

_PRIOR_FRAMES = 5  # of the average variance, in each Gaussian's own


@dataclass(frozen=True, eq=False)
class Statistics:
    """Of the aligned frames of each state of each phoneme.

    moments: (phonemes, states, 1 + 2 * dimensions). visits: (phonemes, states) how often each state was entered.
    silence: the moments of all other frames. floor: (dimensions,) the least variance.
    """

    phonemes: tuple[str, ...]
    moments: trees.Moments
    visits: NDArray[np.float64]
    silence: trees.Moments
    floor: NDArray[np.float64]

    @classmethod
    def of(cls, phonemes: tuple[str, ...], size: int, frames: NDArray, states: NDArray, floor: NDArray) -> "Statistics":
        """Each phoneme has ``size`` states, numbered in turn. A frame of any later state is silent."""
        count, shape = len(phonemes) * size, (len(phonemes), size)
        states = np.minimum(states, count)
        moments = trees.moments_by_class(frames, states, count + 1)
        visits = np.bincount(states, np.diff(states, prepend=-1) != 0, count + 1).astype(np.float64)
        return cls(phonemes, moments[:-1].reshape(*shape, -1), visits[:-1].reshape(shape), moments[-1], floor)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Statistics":
        arrays = (np.array(record[name]) for name in ("moments", "visits", "silence", "floor"))
        return cls(tuple(record["phonemes"]), *arrays)

    def record(self) -> dict[str, Any]:
        short = np.array([float(f"{value:.7g}") for value in self.moments.flat]).reshape(self.moments.shape)
        arrays = {"moments": short, "visits": self.visits, "silence": self.silence, "floor": self.floor}
        return {"phonemes": list(self.phonemes)} | {name: values.tolist() for name, values in arrays.items()}

    def log_likelihood(self, members: Sequence[str]) -> float:
        """Of these phonemes' frames if they share one Gaussian a state, but for a constant a frame."""
        moments = self.moments[self._rows(members)].sum(axis=0)
        variances, spread = self._gaussians(moments)[1], trees.gaussians(moments)[1]
        return -0.5 * float(moments[:, 0] @ (np.log(variances) + spread / variances).sum(axis=1))

    def models(self, visemes: VisemeMap, mixed: bool) -> ModelSet:
        """A state has one Gaussian of all its class's frames or, if ``mixed``, one for each of the class's phonemes."""
        classes, size = [self._rows(members) for members in visemes.classes], self.moments.shape[1]
        mixtures = max(map(len, classes)) if mixed else 1
        models = flat_start((*visemes.names, "sil"), size, mixtures, *self._gaussians(self.silence), 0)
        models.weights[:] = np.arange(mixtures) == 0
        for number, rows in enumerate(classes):
            states, frames = slice(number * size, (number + 1) * size), self.moments[rows, :, 0]
            if mixed:
                own = states, slice(len(rows))
                models.means[own], models.variances[own] = (each[rows].swapaxes(0, 1) for each in self._own_gaussians)
                models.weights[own] = ((frames + 1) / (frames + 1).sum(axis=0)).T
            else:
                models.means[states, 0], models.variances[states, 0] = self._gaussians(self.moments[rows].sum(axis=0))
            leave, places = (self.visits[rows].sum(axis=0) + 1) / (frames.sum(axis=0) + 2), np.arange(1, size + 1)
            models.transitions[number, places, places] = 1 - leave
            models.transitions[number, places, places + 1] = leave
        return add_pauses(replace(models, variance_floor=self.floor), len(classes))

    def _rows(self, members: Sequence[str]) -> list[int]:
        return [self._numbers[phoneme] for phoneme in members if phoneme in self._numbers]

    def _gaussians(self, moments: trees.Moments) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """With no frames, the mean is 0, on which the frames are centred, and the variance is the average."""
        (means, spread), frames = trees.gaussians(moments), moments[..., :1]
        return means, np.maximum(
            (frames * spread + _PRIOR_FRAMES * self._within) / (frames + _PRIOR_FRAMES), self.floor
        )

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phoneme: number for number, phoneme in enumerate(self.phonemes)}

    @cached_property
    def _own_gaussians(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self._gaussians(self.moments)

    @cached_property
    def _within(self) -> NDArray[np.float64]:
        frames = self.moments[..., :1]
        return (frames * trees.gaussians(self.moments)[1]).sum(axis=(0, 1)) / max(frames.sum(), 1)
