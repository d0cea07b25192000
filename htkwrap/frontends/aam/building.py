"""Building the tracker's model from labelled frames: Procrustes alignment, shape PCA and appearance PCA."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import LabelledFrame
from htkwrap.frontends.aam.arrays import Shape
from htkwrap.frontends.aam.kernels import pose
from htkwrap.frontends.aam.menpo_compatibility import prepare_menpo
from htkwrap.frontends.aam.meshing import at_pixels, gradient, mesh_over
from htkwrap.frontends.aam.model import Level, Mesh, TrackingModel, to_complex, to_pairs

MIN_FRAMES = 5
FACE_PIXELS = 2400  # in the mesh at the finest level
SPACINGS = (4.0, 2.0, 1.0)
SHAPE_MODES = 12
APPEARANCE_MODES = (8, 15, 30)  # a coarse level has too few pixels to spare more
PRIOR_WEIGHT = 25.0  # neighbouring pixels' errors are not independent, so the shape prior counts this many times over
EXAMPLES = 4
# The usual residual is held within these limits, because labelled frames may be cleaner than any video, and a poor
# model must still tell a face from a wall.
USUAL_RESIDUAL = (0.015, 0.05)
LEAST_NOISE = 0.01  # a pixel's variance about the model, as a share of the face's
EMPHASIS_RADIUS = 4.0  # reference pixels around each landmark
MAX_SHAPE_DISTANCE = 0.35  # of a labelled shape from the median one, as a share of its size


def build_tracking_model(frames: Sequence[LabelledFrame]) -> TrackingModel:
    from scipy.spatial import ConvexHull

    shapes = to_complex(np.array([frame.points for frame in frames]))
    _check_shapes(frames, shapes)
    mean, modes, variances = shape_model(shapes, SHAPE_MODES)
    unit = np.sqrt(ConvexHull(to_pairs(mean)).volume / FACE_PIXELS)
    mean, variances = mean / unit, variances / unit**2
    scales, shifts = np.array([pose(mean, shape) for shape in shapes]).T
    levels = []
    for spacing, most_modes in zip(SPACINGS, APPEARANCE_MODES, strict=True):
        mesh = mesh_over(mean, spacing)
        faces = np.array([mesh.sample(f.picture, s, abs(a)) for f, s, a in zip(frames, shapes, scales, strict=True)])
        errors = _left_out_errors(faces, most_modes)
        noise = max(np.median(errors.mean(axis=1)), LEAST_NOISE)
        levels.append(_level(mesh, faces, most_modes, mean, modes, PRIOR_WEIGHT * noise / variances))
    # Landmarks crowd round the lips, so this tells a hidden or smeared mouth from a smile's creased cheeks.
    emphasis = np.exp(-0.5 * (np.abs(at_pixels(mesh, mean)[:, None] - mean) / EMPHASIS_RADIUS) ** 2).sum(axis=1)
    emphasis /= emphasis.sum()
    aligned = (shapes - shifts[:, None]) / scales[:, None]
    central = int(np.abs(shifts[:, None] - shifts).sum(axis=1).argmin())
    return TrackingModel(
        mean=mean,
        modes=modes,
        levels=tuple(levels),
        examples=aligned[most_varied(aligned, EXAMPLES)],
        home=scales[central] * mean + shifts[central],
        home_height=len(frames[central].picture),
        emphasis=emphasis.astype(np.float32),
        usual_residual=float(np.clip(np.median(errors @ emphasis), *USUAL_RESIDUAL)),
    )


def shape_model(shapes: Shape, most_modes: int) -> tuple[Shape, Shape, NDArray[np.float64]]:
    """The centred Procrustes mean of (frames, points) shapes, the modes that are free of pose, and their variances."""
    prepare_menpo()
    from menpo.shape import PointCloud
    from menpofit.builder import align_shapes

    aligned = to_complex(np.array([s.points for s in align_shapes([PointCloud(s) for s in to_pairs(shapes)])]))
    mean = aligned.mean(axis=0) - aligned.mean()
    tangent = np.array([without_pose(mean, shape) for shape in shapes])
    _, modes, variances = principal_components(tangent.view(np.float64), most_modes)
    return mean, np.ascontiguousarray(modes).view(np.complex128), variances


def without_pose(mean: Shape, points: Shape) -> Shape:
    scale, shift = pose(mean, points)
    return (points - shift) / scale


def principal_components(samples: NDArray[Any], most_modes: int) -> tuple[NDArray[np.float64], ...]:
    """The mean of (samples, dimensions), up to ``most_modes`` orthonormal modes, and their variances."""
    prepare_menpo()
    from menpo.model import PCAVectorModel

    samples = samples.astype(np.float64)
    if np.ptp(samples, axis=0).max() < 1e-6:
        return samples[0], samples[:0], np.zeros(0)
    model = PCAVectorModel(samples, inplace=False)
    modes = model.components[: min(most_modes, len(samples) - 1)]
    signs = np.sign(modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)])  # the same on every machine
    return model.mean(), modes * signs[:, None], model.eigenvalues[: len(modes)]


def most_varied(vectors: NDArray[Any], count: int) -> list[int]:
    """Indices of rows: the most central, then each time the farthest from those chosen."""
    chosen = [int(np.linalg.norm(vectors - vectors.mean(axis=0), axis=1).argmin())]
    distances = np.full(len(vectors), np.inf)
    while len(chosen) < min(count, len(vectors)):
        distances = np.minimum(distances, np.linalg.norm(vectors - vectors[chosen[-1]], axis=1))
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
    return chosen


def _level(
    mesh: Mesh, faces: NDArray[Any], most_modes: int, mean: Shape, shape_modes: Shape, stiffness: NDArray[Any]
) -> Level:
    """The Gauss-Newton step with appearance projected out, and a Gaussian prior on the shape parameters."""
    template, modes, _ = principal_components(faces, most_modes)
    ramps = mesh.cells - mesh.cells.mean(axis=1, keepdims=True)  # light from one side
    modes = np.linalg.qr(np.vstack([modes, ramps]).T)[0].T
    motions = np.vstack([mean, 1j * mean, np.ones_like(mean), np.full_like(mean, 1j), shape_modes])
    steepest = (at_pixels(mesh, motions) * gradient(mesh, template).conj()).real
    # Normalising the brightness removes any change along the template, or along a constant.
    span = np.linalg.qr(np.vstack([modes, template, np.ones_like(template)]).T)[0]
    steepest -= steepest @ span @ span.T
    penalty = np.diag(np.r_[np.zeros(4), stiffness])
    inverse = np.linalg.pinv(steepest @ steepest.T + penalty)
    return Level(
        mesh=mesh,
        template=template.astype(np.float32),
        modes=np.ascontiguousarray(modes, np.float32),
        update=np.ascontiguousarray(inverse @ steepest, np.float32),
        prior=np.ascontiguousarray(inverse @ penalty[:, 4:]),
    )


def _left_out_errors(faces: NDArray[Any], most_modes: int) -> NDArray[np.float64]:
    """(up to 30, N) squared errors of faces, each under the appearance model of the others."""
    errors = []
    for index in np.unique(np.linspace(0, len(faces) - 1, 30).astype(int)):
        template, modes, _ = principal_components(np.delete(faces, index, axis=0), most_modes)
        error = faces[index] - template
        errors.append((error - modes @ error @ modes) ** 2)
    return np.array(errors)


def _check_shapes(frames: Sequence[LabelledFrame], shapes: Shape) -> None:
    if len(frames) < MIN_FRAMES:
        raise HtkwrapError(
            f"{frames[0].path.parent}: has {len(frames)} labelled frames; an AAM needs at least {MIN_FRAMES}. "
            "Label about 30, with varied mouth shapes."
        )
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    distances = np.sqrt(np.maximum(1 - np.abs(units @ units.conj().T) ** 2, 0))
    from_median = distances[distances.sum(axis=1).argmin()]
    if from_median.max() > MAX_SHAPE_DISTANCE:
        raise HtkwrapError(
            f"{frames[from_median.argmax()].path}: its shape is far from the other files'. "
            "Check that its points are in the same order, or remove it."
        )
