"""The stored form of an AAM."""

import numpy as np

from htkwrap.formats.archive import Stored, pack
from htkwrap.frontends.aam.model import Aam, Mesh


def is_sound(aam: Aam) -> bool:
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
        and all(0 <= point < points for point in features.lips)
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


AAM_FILE = Stored(Aam, "AAM", 1, is_sound)
