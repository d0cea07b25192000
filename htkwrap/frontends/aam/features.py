"""Shape and appearance parameters of a tracked frame, with pose removed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import LabelledFrame, labelled_files, read_labelled_frames
from htkwrap.frontends.aam import common_space
from htkwrap.frontends.aam.arrays import Floats, Indices, Picture, Shape
from htkwrap.frontends.aam.building import build_tracking_model, principal_components, shape_model, without_pose
from htkwrap.frontends.aam.kernels import pose
from htkwrap.frontends.aam.meshing import mesh_over
from htkwrap.frontends.aam.model import Aam, FeatureModel, Mesh, TrackingModel, to_complex
from htkwrap.recipe.aam import FeatureModelSettings

SHAPE_MODES, APPEARANCE_MODES = 8, 20
LIPS_BOX = (1.8, 1.6)  # width and height, in mouth widths
NECK_BOX = (1.1, 1.7)  # in widths and heights of the lower face, from its top
# The lips' points, by the number of landmarks. The layouts are htkwrap's own, lips alone, and iBUG's four.
_LIPS = {38: range(20), 20: range(20), 68: range(48, 68), 66: range(48, 66), 51: range(31, 51), 49: range(31, 49)}
_LOWER_FACE = {count: [*range(2, 15), *range(29, 36), *_LIPS[count]] for count in (66, 68)} | {
    count: [*range(12, 19), *_LIPS[count]] for count in (49, 51)
}


def measure(aam: Aam, picture: Picture, points: Shape) -> Floats:
    """One frame's shape parameters, then its appearance parameters."""
    model = aam.features
    outline = without_pose(model.shape_mean, points[model.region]) - (0 if model.is_common else model.shape_mean)
    shape = (model.shape_modes.conj() @ outline).real
    if not len(model.appearance_modes):
        return shape.astype(np.float32)
    anchor = np.array(model.lips) if model.is_common else model.region
    texture = _texture(aam.tracking.mean, anchor, model.mesh, model.box, picture, points)
    texture = texture if model.is_common else texture - model.appearance_mean
    return np.concatenate([shape, model.appearance_modes @ texture], dtype=np.float32)


def build_aam(landmarks: Path, settings: FeatureModelSettings) -> Aam:
    """The AAM of a folder of labelled frames, without a cache."""
    frames = read_labelled_frames(labelled_files(landmarks))
    tracking = build_tracking_model(frames)
    return Aam(tracking, build_feature_model(frames, tracking, settings))


def build_feature_model(
    frames: Sequence[LabelledFrame], tracking: TrackingModel, settings: FeatureModelSettings
) -> FeatureModel:
    """The model is fitted on the labelled frames alone, so it is the same for every fold."""
    shapes = to_complex(np.array([frame.points for frame in frames]))
    if settings.space == "common":
        return _common_model(frames, shapes, tracking.mean, settings)
    knows_lips = settings.lip_points or shapes.shape[1] in _LIPS
    settings = settings.model_copy(update={"region": settings.region or ("lips" if knows_lips else "lower-face")})
    region = _region(frames[0], settings)
    aligned = np.array([without_pose(tracking.mean, shape) for shape in shapes])
    shape_mean, shape_modes, shape_variances = shape_model(aligned[:, region], settings.shape_modes or SHAPE_MODES)

    mesh, box = _mesh(tracking.mean, region, settings)
    textures = np.array(
        [_texture(tracking.mean, region, mesh, box, f.picture, shape) for f, shape in zip(frames, shapes, strict=True)]
    )
    wanted = settings.appearance_modes or APPEARANCE_MODES
    modes = principal_components(textures, wanted)[1] if settings.appearance == "pca" else _dct_modes(mesh, wanted)
    modes = modes / np.sqrt(textures.shape[1])  # so that a parameter's size doesn't depend on the resolution

    for kind, found, asked in (
        ("shape", len(shape_modes), settings.shape_modes),
        ("appearance", len(modes), settings.appearance_modes),
    ):
        if settings.parameters in (kind, "both") and found < (asked or 1):
            remedy = "raise aam.resolution" if (kind, settings.appearance) == ("appearance", "dct") else "label more"
            raise HtkwrapError(
                f"{frames[0].path.parent}: its {len(frames)} labelled frames give {found} {kind} modes, but "
                f"aam.{kind}_modes needs {asked or 1}. Ask for fewer, or {remedy}."
            )
    shape_modes = shape_modes[: 0 if settings.parameters == "appearance" else None]
    modes = modes[: 0 if settings.parameters == "shape" else None]
    return FeatureModel(
        region=region,
        shape_mean=shape_mean,
        shape_modes=shape_modes,
        mesh=mesh,
        box=box,
        appearance_mean=textures.mean(axis=0),
        appearance_modes=np.ascontiguousarray(modes, np.float32),
        spread=np.r_[np.sqrt(shape_variances[: len(shape_modes)]), (textures @ modes.T).std(axis=0, ddof=1)],
    )


def _common_model(
    frames: Sequence[LabelledFrame], shapes: Shape, mean: Shape, settings: FeatureModelSettings
) -> FeatureModel:
    """The model of the common space. The labelled frames give only the mouth's size and tilt, and what is drawn."""
    known = common_space.is_known_layout(len(mean)) and not settings.lip_points
    lips = common_space.outer_lip(len(mean)) if known else _lips(frames[0], settings)
    axis, corners = common_space.mouth_axis(mean[lips]), common_space.box_corners(settings.region or "lips")
    mesh = mesh_over(corners, max(np.ptp(corners.real), np.ptp(corners.imag)) / settings.resolution)
    mesh, box = replace(mesh, spacing=mesh.spacing * abs(axis)), corners * axis
    textures = np.array([_texture(mean, lips, mesh, box, f.picture, s) for f, s in zip(frames, shapes, strict=True)])
    wanted = 0 if settings.parameters == "shape" else settings.appearance_modes or APPEARANCE_MODES
    modes = _dct_modes(mesh, wanted) / np.sqrt(textures.shape[1])
    if len(modes) < wanted:
        raise HtkwrapError(
            f"aam.resolution gives {len(modes)} appearance modes, but aam.appearance_modes needs {wanted}. "
            "Ask for fewer, or raise aam.resolution."
        )
    shape_modes = np.zeros((0, len(mean)), complex)
    if settings.parameters != "appearance":
        if not known:
            raise HtkwrapError(
                f"{frames[0].path}: common shape parameters need htkwrap's or iBUG's landmarks, with no "
                "aam.lip_points. Use those, or train with aam.parameters set to appearance."
            )
        shape_modes = common_space.lip_measures(len(mean))[: settings.shape_modes]
    outlines = np.array([without_pose(mean / axis, shape) for shape in shapes])
    return FeatureModel(
        region=np.arange(len(mean)),
        shape_mean=mean / axis,
        shape_modes=shape_modes,
        mesh=mesh,
        box=box,
        appearance_mean=textures.mean(axis=0),
        appearance_modes=np.ascontiguousarray(modes, np.float32),
        spread=np.hstack([(outlines @ shape_modes.conj().T).real, textures @ modes.T]).std(axis=0, ddof=1),
        lips=tuple(lips.tolist()),
    )


def _region(frame: LabelledFrame, settings: FeatureModelSettings) -> Indices:
    count = len(frame.points)
    if settings.region != "lips":
        return np.array(_LOWER_FACE.get(count, range(count)), np.int64)
    return _lips(frame, settings)


def _lips(frame: LabelledFrame, settings: FeatureModelSettings) -> Indices:
    count = len(frame.points)
    lips = sorted({number - 1 for number in settings.lip_points}) or list(_LIPS.get(count, ()))
    if len(lips) < 3 or lips[-1] >= count:
        raise HtkwrapError(
            f"{frame.path}: has {count} points, and htkwrap can't tell which are the lips. "
            f"List at least three of them, from 1 to {count}, in aam.lip_points."
        )
    return np.array(lips, np.int64)


def _mesh(mean: Shape, region: Indices, settings: FeatureModelSettings) -> tuple[Mesh, Shape]:
    """The classic AAM covers the region's outline. A DCT, or a rigid warp, covers a rectangle around it."""
    part, no_box = mean[region], np.zeros(0, complex)
    width, height = np.ptp(part.real), np.ptp(part.imag)
    rigid = settings.warp == "pose" or settings.region == "face-and-neck"
    if settings.appearance == "pca" and not rigid:
        return mesh_over(mean, max(width, height) / settings.resolution, part), no_box
    centre = complex(part.real.min() + width / 2, part.imag.min() + height / 2)
    if settings.region == "lips":
        width, height = np.multiply(LIPS_BOX, max(width, height))
    elif settings.region == "face-and-neck":
        width, height = np.multiply(NECK_BOX, (width, height))
        centre = complex(centre.real, part.imag.min() + height / 2)
    corners = centre + np.array([-1, 1, 1, -1]) * width / 2 + np.array([-1j, -1j, 1j, 1j]) * height / 2
    spacing = max(width, height) / settings.resolution
    if rigid:
        return mesh_over(corners, spacing), corners - part.mean()
    return mesh_over(mean, spacing, corners), no_box


def _texture(mean: Shape, region: Indices, mesh: Mesh, box: Shape, picture: Picture, points: Shape) -> Floats:
    scale, _ = pose(mean, points)
    return mesh.sample(picture, points[region].mean() + scale * box if len(box) else points, abs(scale))


def _dct_modes(mesh: Mesh, count: int) -> NDArray[np.float64]:
    """(count, N) DCT-II basis images, lowest frequency first, without the constant that normalising removes."""
    sizes = mesh.cells.max(axis=1) + 1
    across, down = np.indices(sizes).reshape(2, -1)
    order = np.argsort(np.hypot(across / sizes[0], down / sizes[1]).round(9), kind="stable")[1 : count + 1]
    x, y = np.pi * (mesh.cells + 0.5) / sizes[:, None]
    modes = np.cos(across[order, None] * x) * np.cos(down[order, None] * y)
    return modes / np.linalg.norm(modes, axis=1, keepdims=True)
