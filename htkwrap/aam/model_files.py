"""The stored form of an AAM and of its parts."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from htkwrap.aam.model import Aam, Mesh, to_complex, to_pairs
from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Arrays, read_archive, write_archive

AAM_FORMAT = 1
Value = TypeVar("Value")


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
        last = get_args(hint)[-1]  # NumPy 2.5 gives the scalar type; earlier releases give np.dtype[scalar]
        dtype = (get_args(last) or (last,))[0]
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
