"""menpofit's own project-out fitter: the reference for the tests and the benchmark."""

import warnings

import numpy as np

from htkwrap.frontends.aam.menpo_compatibility import prepare_menpo


def lip_errors(points, reference):
    """(frames,) mean distances in pixels from (frames, 20, 2) reference lips."""
    return np.linalg.norm(points[:, :20] - reference, axis=2).mean(axis=1)


def menpofit_fitter(frames):
    """A function from (picture, starting points, iterations) to fitted points, which are complex.

    These settings gave menpofit its least error on GRID clips outside the reference set; with two scales it
    was less accurate, and often diverged.
    """
    prepare_menpo()
    from menpo.feature import normalize_std
    from menpo.image import Image
    from menpo.shape import PointCloud
    from menpofit.aam import HolisticAAM, LucasKanadeAAMFitter, ProjectOutInverseCompositional

    def close_up(picture, points):
        """menpofit rescales whatever it is given, so it gets only the face, as our kernel takes only the face."""
        rows_columns = np.c_[points.imag, points.real]
        margin = 0.15 * np.ptp(rows_columns, axis=0).max()
        top, left = corner = np.maximum(rows_columns.min(axis=0) - margin, 0).astype(int)
        bottom, right = (rows_columns.max(axis=0) + margin).astype(int)
        return Image(picture[top:bottom, left:right] / 255.0), PointCloud(rows_columns - corner), complex(left, top)

    images = []
    for frame in frames:
        image, image.landmarks["face"], _ = close_up(frame.picture, frame.points @ [1, 1j])
        images.append(image)
    with warnings.catch_warnings(action="ignore"):
        aam = HolisticAAM(images, "face", normalize_std, diagonal=100, scales=(1,))
        fitter = LucasKanadeAAMFitter(aam, ProjectOutInverseCompositional, n_shape=8)

    def fit(picture, points, iterations=20):
        image, start, corner = close_up(picture, points)
        return fitter.fit_from_shape(image, start, max_iters=iterations).final_shape.points @ [1j, 1] + corner

    return fit
