"""Fitting projections: of stacked frames by linear discriminant analysis, and onto principal components."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.ragged import Ragged
from htkwrap.recipe.recogniser import LdaSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.steps import Projection, neighbours

MAX_STACKED = 4096
_CHUNK, _MOST_FRAMES = 8192, 20_000
_MLLT_ROUNDS = 10
_LEAST_VARIANCE = 1e-6  # of standardised columns, so that a constant one is harmless


def check_width(columns: int, recipe: Recipe) -> None:
    settings, columns = recipe.lda, recipe.features.width(columns)
    if settings and (stacked := columns * (2 * settings.context + 1)) > MAX_STACKED:
        raise HtkwrapError(
            f"lda.context: {settings.context} stacks {stacked:,} features; the limit is {MAX_STACKED:,}. "
            "Lower it, or set features.reduce."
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
    return _signed(np.linalg.solve(root.T, directions[:, :kept]))


def semi_tied(frames: NDArray, classes: NDArray) -> NDArray[np.float32]:
    """(dimensions, dimensions): the MLLT of Gales (1999), under which the classes are likeliest as diagonal Gaussians.

    The frames' variance within classes is about 1, and each class's covariance is shrunk towards that.
    """
    order, size = np.argsort(classes, kind="stable"), frames.shape[1]
    order = order[classes[order] >= 0]
    members = np.split(frames[order], np.flatnonzero(np.diff(classes[order])) + 1)
    counts = np.array([len(own) + size for own in members])
    centred = (own - own.mean(axis=0) for own in members)
    covariances = np.array([own.T @ own + size * np.eye(size) for own in centred]) / counts[:, None, None]
    rows = np.eye(size)
    for _ in range(_MLLT_ROUNDS):
        variances = ((rows @ covariances) * rows).sum(axis=2)
        inverses = np.linalg.inv(np.tensordot(counts / variances.T, covariances, 1))
        for row, inverse in enumerate(inverses):
            cofactors = np.linalg.inv(rows)[:, row]
            rows[row] = inverse @ cofactors * np.sqrt(counts.sum() / (cofactors @ inverse @ cofactors))
    return rows.T.astype(np.float32)


def principal_components(features: Ragged, count: int) -> Projection:
    """The directions in which frames vary most. A constant column has no part in them.

    Each column is first divided by its standard deviation, so its unit doesn't matter.
    """
    frames = features.values[:: -(-len(features.values) // _MOST_FRAMES)].astype(np.float64)
    centre, deviation = frames.mean(axis=0), (frames - frames[0]).std(axis=0)
    weights = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    frames = (frames - centre) * weights
    variances, directions = np.linalg.eigh(frames.T @ frames)
    kept = max(1, min(count, int((variances > 1e-9 * variances[-1]).sum())))
    matrix = _signed(directions[:, ::-1][:, :kept]) * weights[:, None]
    return Projection.of_one_frame(centre, matrix)


def _signed(matrix: NDArray) -> NDArray:
    """Libraries differ in the signs of their directions, so each column's largest value is made positive."""
    return matrix * np.sign(matrix[np.abs(matrix).argmax(axis=0), np.arange(matrix.shape[1])])
