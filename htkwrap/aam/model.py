"""A speaker's Active Appearance Model as frozen values, and their stored form.

Points are complex, x + iy. The reference frame has the mean shape at its centre, and its unit is one pixel of the
tracker's finest level.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from htkwrap.aam import kernels
from htkwrap.aam.kernels import Floats, Indices, Picture, Shape
from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Arrays, read_archive, write_archive

AAM_FORMAT = 1
Value = TypeVar("Value")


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
    """

    region: Indices
    shape_mean: Shape
    shape_modes: Shape
    mesh: Mesh
    box: Shape
    appearance_mean: Floats
    appearance_modes: Floats
    spread: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Aam:
    tracking: TrackingModel
    features: FeatureModel


def pack(value: Any, prefix: str = "") -> tuple[Any, Arrays]:
    """An Aam, or any nested dataclass of arrays and numbers, as JSON data and real arrays named from ``prefix``."""
    arrays: Arrays = {}

    def store(part: Any, name: str) -> Any:
        if is_dataclass(part):
            return {field.name: store(getattr(part, field.name), f"{name}/{field.name}") for field in fields(part)}
        if isinstance(part, tuple):
            return [store(item, f"{name}/{index}") for index, item in enumerate(part)]
        if isinstance(part, np.ndarray):
            arrays[name] = to_pairs(part) if np.iscomplexobj(part) else part
            return name
        return part

    return store(value, prefix), arrays


def unpack(kind: type[Value], data: Any, arrays: Mapping[str, NDArray[Any]]) -> Value:
    """The inverse of ``pack``. Raises KeyError, TypeError, ValueError or IndexError if the parts don't fit ``kind``."""

    def restore(hint: Any, part: Any) -> Any:
        if is_dataclass(hint) and isinstance(hint, type):
            return hint(**{name: restore(inner, part[name]) for name, inner in get_type_hints(hint).items()})
        if get_origin(hint) is tuple:
            return tuple(restore(get_args(hint)[0], item) for item in part)
        if hint in (int, float):
            return hint(part)
        dtype = get_args(get_args(hint)[-1])[0]
        return to_complex(arrays[part]) if dtype is np.complex128 else np.ascontiguousarray(arrays[part], dtype)

    return restore(kind, data)


def aam_to_arrays(aam: Aam) -> tuple[Any, Arrays]:
    """JSON data and arrays, named ``aam/...``, for an archive of the caller's."""
    data, arrays = pack(aam, "aam")
    return {"format": AAM_FORMAT, **data}, arrays


def aam_from_arrays(data: Any, arrays: Mapping[str, NDArray[Any]], source: object = "The model") -> Aam:
    """The inverse of ``aam_to_arrays``; other arrays are ignored. Errors name ``source``."""
    try:
        if data["format"] != AAM_FORMAT:
            raise HtkwrapError(f"{source}: has AAM format {data['format']}; this htkwrap reads format {AAM_FORMAT}.")
        aam = unpack(Aam, data, arrays)
        if _is_consistent(aam):
            return aam
    except (KeyError, TypeError, ValueError, IndexError, OverflowError):
        pass
    raise HtkwrapError(f"{source}: holds a damaged AAM. Copy or make it again.")


def save_aam(path: Path, aam: Aam) -> None:
    write_archive(path, "AAM", AAM_FORMAT, *aam_to_arrays(aam))


def load_aam(path: Path) -> Aam:
    return aam_from_arrays(*read_archive(path, "AAM", AAM_FORMAT), path)


def _is_consistent(aam: Aam) -> bool:
    """Kernels don't check bounds, so a stored model's sizes and indices are checked here."""
    tracking, features = aam.tracking, aam.features
    (modes, points), (shape_columns, region) = tracking.modes.shape, features.shape_modes.shape
    appearance_columns, pixels = features.appearance_modes.shape
    return (
        all(np.abs(array).max(initial=0) < 1e9 for array in pack(aam)[1].values())
        and tracking.mean.shape == tracking.home.shape == tracking.examples.shape[1:] == (points,)
        and min(tracking.mean.std(), tracking.home.std(), tracking.examples.std(axis=1).min()) > 0
        and min(tracking.home_height, tracking.usual_residual, len(tracking.levels) - 1) > 0
        and all(
            _mesh_fits(level.mesh, points, len(level.template))
            and level.update.shape == (4 + modes, *level.template.shape)
            and level.modes.shape[1:] == level.template.shape
            and level.prior.shape == (4 + modes, modes)
            for level in tracking.levels
        )
        and tracking.emphasis.shape == tracking.levels[-1].template.shape
        and features.region.shape == features.shape_mean.shape == (region,)
        and 0 <= features.region.min() <= features.region.max() < points
        and features.box.ndim == 1
        and _mesh_fits(features.mesh, len(features.box) or points, pixels)
        and features.appearance_mean.shape == (pixels,)
        and features.spread.shape == (shape_columns + appearance_columns,)
    )


def _mesh_fits(mesh: Mesh, points: int, pixels: int) -> bool:
    return bool(
        0 < mesh.spacing < 1e3
        and mesh.starts.ndim == 1
        and mesh.triangles.shape == (len(mesh.starts) - 1, 3)
        and 0 <= mesh.triangles.min() <= mesh.triangles.max() < points
        and mesh.weights.shape == mesh.cells.shape == (2, pixels)
        and (mesh.starts[0], mesh.starts[-1]) == (0, pixels)
        and (np.diff(mesh.starts) >= 0).all()
        and 0 <= mesh.cells.min() <= mesh.cells.max() < 4096
    )
