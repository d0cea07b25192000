"""A set of HMMs with diagonal Gaussian mixtures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ModelSet:
    """Models are numbered as ``names``; their states come from one pool, so that they can be tied.

    states: (models, most states) int32. Each model's states in the pool, then -1.
    transitions: (models, most states + 2, most states + 2), linear, padded with zeros. For a model of
        n states, row 0 is its entry, 1..n emit and n + 1 is its exit.
    weights: (pool, most mixtures), linear. A component of weight 0 is absent.
    means, variances: (pool, most mixtures, dimensions). Variances are positive, absent components' too.
    variance_floor: (dimensions,).

    All but ``states`` are float64.
    """

    names: tuple[str, ...]
    states: NDArray[np.int32]
    transitions: NDArray[np.float64]
    weights: NDArray[np.float64]
    means: NDArray[np.float64]
    variances: NDArray[np.float64]
    variance_floor: NDArray[np.float64]

    @property
    def sizes(self) -> NDArray[np.int32]:
        """(models,) emitting states of each model."""
        return (self.states >= 0).sum(axis=1, dtype=np.int32)

    @property
    def dimensions(self) -> int:
        return self.means.shape[2]

    def gaussian_scores(self, frames: NDArray, states: NDArray, components: NDArray) -> NDArray[np.float64]:
        """(frames, Gaussians): the weighted log-likelihoods under these components of these states."""
        centre, precisions = self.means[states, components].mean(axis=0), 1 / self.variances[states, components]
        x, means = frames - centre, self.means[states, components] - centre
        constants = (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(axis=1) / 2
        return (
            x @ (means * precisions).T - x**2 @ precisions.T / 2 + constants + np.log(self.weights[states, components])
        )
