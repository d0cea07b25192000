"""A speaker's Active Appearance Model as frozen values.

Points are complex, x + iy. The reference frame has the mean shape at its centre, and its unit is one pixel of the
tracker's finest level.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.frontends.aam.arrays import Floats, Indices, Picture, Shape


def to_complex(points: NDArray[Any]) -> Shape:
    """(..., 2) x and y as (...) x + iy."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def to_pairs(points: Shape) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Pixels, ``spacing`` reference units apart, tied to triangles as in ``kernels``. cells: (2, N) column and row."""

    spacing: float
    triangles: Indices
    starts: Indices
    weights: Floats
    cells: Indices

    def sample(self, picture: Picture, points: Shape, scale: float) -> Floats:
        """(N,) normalised brightness under the mesh at ``points``, where a reference unit is ``scale`` pixels."""
        from htkwrap.frontends.aam import kernels  # here, so that a corpus of features never imports Numba for it

        patch, origin, step = kernels.crop(picture, points, scale * self.spacing)
        return kernels.warp(patch, origin, step, points, self.triangles, self.starts, self.weights)

    def image(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """(N,) values laid out in rows and columns, with NaN outside the mesh."""
        image = np.full(self.cells.max(axis=1)[::-1] + 1, np.nan)
        image[self.cells[1], self.cells[0]] = values
        return image


@dataclass(frozen=True, eq=False)
class Level:
    """The appearance model at one resolution, and the fitter's matrices (see ``kernels.fit``).

    template: (N,). modes: (appearance modes, N). update: (4 + shape modes, N). prior: (4 + shape modes, shape modes).
    """

    mesh: Mesh
    template: Floats
    modes: Floats
    update: Floats
    prior: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TrackingModel:
    """The model of all the landmarks, with ``levels`` from coarse to fine.

    mean: (points,). modes: (shape modes, points), orthonormal and free of pose.
    examples: a few varied labelled shapes in the reference frame, from which to start a fit.
    home: the mean shape where the labelled frames usually have it, in frames ``home_height`` high.
    emphasis: (N,) weights, summing to 1, of the finest level's pixels in a residual.
    usual_residual: what the model leaves unexplained in a labelled frame that it was built without.
    """

    mean: Shape
    modes: Shape
    levels: tuple[Level, ...]
    examples: Shape
    home: Shape
    home_height: int
    emphasis: Floats
    usual_residual: float


@dataclass(frozen=True, eq=False)
class FeatureModel:
    """Turns a tracked frame into shape parameters followed by appearance parameters.

    region: the points whose shape is measured, after aligning them to shape_mean: (region,).
    shape_modes: (shape parameters, region). Either kind of parameter may number zero.
    box: the corners of a rigid ``mesh``, from the region's centre; empty if the mesh lies on the landmarks.
    appearance_mean: (N,). appearance_modes: (appearance parameters, N).
    spread: each parameter's standard deviation over the labelled frames.
    lips: in the common space, the points on whose centre the box is placed. No mean is subtracted there.
    """

    region: Indices
    shape_mean: Shape
    shape_modes: Shape
    mesh: Mesh
    box: Shape
    appearance_mean: Floats
    appearance_modes: Floats
    spread: NDArray[np.float64]
    lips: tuple[int, ...] = ()

    @property
    def is_common(self) -> bool:
        """Whether these parameters mean the same on every face."""
        return bool(self.lips)


@dataclass(frozen=True, eq=False)
class Aam:
    tracking: TrackingModel
    features: FeatureModel
