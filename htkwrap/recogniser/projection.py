"""Fitting a projection of stacked frames by linear discriminant analysis."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import LdaSettings
from htkwrap.recogniser.steps import Projection, neighbours

MAX_STACKED = 4096
_CHUNK = 8192
_LEAST_VARIANCE = 1e-6  # of standardised columns, so that a constant one is harmless


def check_width(columns: int, settings: LdaSettings) -> None:
    if (stacked := columns * (2 * settings.context + 1)) > MAX_STACKED:
        raise HtkwrapError(
            f"lda.context: {settings.context} stacks {stacked:,} features; the limit is {MAX_STACKED:,}. "
            "Lower it, or use fewer features."
        )


def fit_projection(features: Ragged, classes: NDArray, step: int, settings: LdaSettings) -> Projection:
    """classes: (frames,), or -1 for a frame to ignore. Stacked frames are ``step`` apart."""
    shifts, used = step * np.arange(-settings.context, settings.context + 1), np.flatnonzero(classes >= 0)
    used = used[np.argsort(classes[used], kind="stable")]
    _, starts, counts = np.unique(classes[used], return_index=True, return_counts=True)
    centre = features.values.mean(axis=0, dtype=np.float64).astype(np.float32)
    standard = features.values - centre
    deviation = np.sqrt(np.square(standard, dtype=np.float64).mean(axis=0)).astype(np.float32)
    deviation[deviation == 0] = 1
    standard /= deviation

    stacked, width = neighbours(features, shifts)[used], len(shifts) * len(centre)
    means = np.array([standard[rows].mean(axis=0, dtype=np.float64).ravel() for rows in np.split(stacked, starts[1:])])
    own, single = np.repeat(np.arange(len(counts)), counts), means.astype(np.float32)
    within = np.zeros((width, width))
    for start in range(0, len(used), _CHUNK):
        part = slice(start, start + _CHUNK)
        residuals = standard[stacked[part]].reshape(-1, width) - single[own[part]]
        within += residuals.T @ residuals
    matrix = discriminants(means, counts, within / len(used), settings.dimensions, settings.ridge)
    matrices = matrix.reshape(len(shifts), len(centre), -1) / deviation[:, None]
    return Projection(shifts, centre, matrices.astype(np.float32))


def discriminants(means: NDArray, counts: NDArray, within: NDArray, dimensions: int, ridge: float) -> NDArray:
    """(columns, dimensions): the directions in which (classes, columns) means differ most, for their spread within."""
    root = np.linalg.cholesky(within + np.diag(ridge * np.diag(within) + _LEAST_VARIANCE * len(within)))
    spread = (means - np.average(means, axis=0, weights=counts)) * np.sqrt(counts)[:, None]
    directions, strengths, _ = np.linalg.svd(np.linalg.solve(root, spread.T), full_matrices=False)
    kept = max(1, min(dimensions, int((strengths > 1e-4 * strengths[0]).sum())))
    matrix = np.linalg.solve(root.T, directions[:, :kept])
    return matrix * np.sign(matrix[np.abs(matrix).argmax(axis=0), np.arange(kept)])  # libraries differ in signs
