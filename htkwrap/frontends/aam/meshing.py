"""Laying a grid of pixels over a triangulated shape."""

import numpy as np
from numpy.typing import NDArray

from htkwrap.frontends.aam.arrays import Shape
from htkwrap.frontends.aam.model import Mesh, to_pairs


def mesh_over(shape: Shape, spacing: float, outline: Shape | None = None) -> Mesh:
    """The pixels that lie in both the shape's Delaunay triangles and the convex hull of ``outline``."""
    from scipy.spatial import Delaunay

    triangulation = Delaunay(to_pairs(shape))
    bounds = to_pairs(shape if outline is None else outline)
    columns, rows = np.ceil(np.ptp(bounds, axis=0) / spacing - 1e-6).astype(int)
    cells = np.indices((rows, columns)).reshape(2, -1)[::-1].T
    positions = bounds.min(axis=0) + (cells + 0.5) * spacing
    owners = triangulation.find_simplex(positions)
    inside = np.flatnonzero((owners >= 0) & (Delaunay(bounds).find_simplex(positions) >= 0))
    inside = inside[np.argsort(owners[inside], kind="stable")]
    affine = triangulation.transform[owners[inside]]  # gives the weights of the first two vertices, from the third
    weights = np.einsum("nij,nj->in", affine[:, :2], positions[inside] - affine[:, 2])
    return Mesh(
        spacing=float(spacing),
        triangles=np.ascontiguousarray(triangulation.simplices[:, [2, 0, 1]], np.int64),
        starts=np.searchsorted(owners[inside], np.arange(len(triangulation.simplices) + 1)).astype(np.int64),
        weights=np.ascontiguousarray(weights, np.float32),
        cells=np.ascontiguousarray((cells[inside] - cells[inside].min(axis=0)).T, np.int64),
    )


def at_pixels(mesh: Mesh, at_points: Shape) -> Shape:
    """(..., points) values interpolated to the mesh's (..., N) pixels."""
    first, second, third = (at_points[..., v] for v in np.repeat(mesh.triangles, np.diff(mesh.starts), axis=0).T)
    return first + mesh.weights[0] * (second - first) + mesh.weights[1] * (third - first)


def gradient(mesh: Mesh, values: NDArray[np.floating]) -> Shape:
    """(N,) d/dx + i d/dy of an image on the mesh, per reference unit; zero across the mesh's edge."""
    down, across = np.gradient(np.pad(mesh.image(values), 1, constant_values=np.nan), mesh.spacing)
    slope = np.asarray(np.nan_to_num(across) + 1j * np.nan_to_num(down))
    return slope[mesh.cells[1] + 1, mesh.cells[0] + 1]
