"""Following a face from frame to frame: finding it, noticing its loss, and finding it again.

A *residual* is what the appearance model leaves unexplained, as a multiple of the model's usual amount.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from htkwrap.frontends.aam import kernels
from htkwrap.frontends.aam.arrays import Picture, Shape
from htkwrap.frontends.aam.meshing import at_pixels
from htkwrap.frontends.aam.model import TrackingModel

ITERATIONS = 10  # at each level
TOLERANCE = 0.1  # of a level's pixel
RETRY_RESIDUAL = 3.0  # above this, fit again from other mouth shapes
SEARCH_RESIDUAL = 5.0  # above this, search the whole picture
SEARCH_STEP = 2**0.25  # between the sizes of face that a search tries
SEARCH_PLACES = 3
LEAST_CORRELATION = 0.4
EAGER_SEARCHES = 15  # a search costs a hundred fits, so after this many fail in a row only every fifth frame has one
FACE_LIKE = 0.3  # a fit that leaves more of the variance unexplained is not worth starting the next from
_OTHER_SIZES = SEARCH_STEP ** np.arange(-3, 4)  # of a second face, against the first
_SMALLEST_FACE = 1 / 12  # of the picture's shorter side, unless the labelled faces are smaller


class Follower:
    """Call it with a clip's pictures in order. Each call gives the best points found, and their residual."""

    def __init__(self, model: TrackingModel, start: Shape | None = None) -> None:
        self._model = model
        self._last = start
        self._failures = 0

    def __call__(self, picture: Picture) -> tuple[Shape, float]:
        model = self._model
        if self._last is None:
            start = model.home * (len(picture) / model.home_height)
            best = fit(model, picture, start)
        else:
            start = self._last
            best = fit(model, picture, start, first_level=1)
        if best[1] > RETRY_RESIDUAL:
            best = self._refit(picture, start, best)
        due = self._failures < EAGER_SEARCHES or self._failures % 5 == 0
        if due and best[1] > (RETRY_RESIDUAL if self._last is None else SEARCH_RESIDUAL):
            for place in search(model, picture):
                best = self._refit(picture, place, best)
        self._failures = self._failures + 1 if best[1] > SEARCH_RESIDUAL else 0
        if best[1] * model.usual_residual < FACE_LIKE:
            self._last = best[0]
        return best

    def other_face(self, picture: Picture, points: Shape) -> Shape | None:
        """Another face that the model fits, of about the size of the one at ``points``."""
        hidden, size = without_face(picture, points), abs(kernels.pose(self._model.mean, points)[0])
        for place in search(self._model, hidden, size * _OTHER_SIZES)[:1]:
            best, residual = self._refit(hidden, place, (points, np.inf))
            if residual <= SEARCH_RESIDUAL:
                return best
        return None

    def _refit(self, picture: Picture, place: Shape, best: tuple[Shape, float]) -> tuple[Shape, float]:
        """The best of ``best`` and fits from each example shape in the pose of ``place``."""
        scale, shift = kernels.pose(self._model.mean, place)
        for example in self._model.examples:
            if best[1] > RETRY_RESIDUAL:
                best = min(best, fit(self._model, picture, scale * example + shift), key=lambda found: found[1])
        return best


def without_face(picture: Picture, points: Shape) -> Picture:
    """A copy in which the rectangle around the points is blank."""
    hidden = picture.copy()
    left, top = (max(0, int(part.min())) for part in (points.real, points.imag))
    hidden[top : max(0, int(points.imag.max())), left : max(0, int(points.real.max()))] = 128
    return hidden


def fit(model: TrackingModel, picture: Picture, points: Shape, first_level: int = 0) -> tuple[Shape, float]:
    """Fit from ``points``, coarse to fine. Returns the new points and their residual."""
    for level in model.levels[first_level:]:
        mesh = level.mesh
        points, error = kernels.fit(
            picture, points, model.mean, model.modes, mesh.spacing, mesh.triangles, mesh.starts, mesh.weights,
            level.template, level.update, level.prior, ITERATIONS, TOLERANCE * mesh.spacing,
        )  # fmt: skip
    return points, kernels.unexplained(error, level.modes, model.emphasis) / model.usual_residual


def search(model: TrackingModel, picture: Picture, scales: Iterable[float] | None = None) -> list[Shape]:
    """The mean shape at the places and sizes where the coarsest template correlates best, likeliest first."""
    mesh, template = model.levels[0].mesh, model.levels[0].template
    home_scale, _ = kernels.pose(model.mean, model.home)
    tilt = home_scale / abs(home_scale)
    offsets = tilt * at_pixels(mesh, model.mean)
    rows, columns = picture.shape
    matches, step = [], 0
    for scale in _scales(model, abs(home_scale), min(rows, columns)) if scales is None else scales:
        if step != (step := max(1, int(scale * mesh.spacing))):
            small = kernels.shrink(picture, 0, 0, columns // step, rows // step, step)
        spots = offsets * scale / step
        corner = complex(spots.real.min(), spots.imag.min())
        xs, ys = (np.rint(part).astype(np.int64) for part in ((spots - corner).real, (spots - corner).imag))
        score, x, y = kernels.best_match(small, xs, ys, template)
        centre = (complex(x, y) - corner) * step + (step - 1) / 2 * (1 + 1j)
        matches.append((score, scale * tilt * model.mean + centre))
    matches.sort(key=lambda match: -match[0])
    return [place for score, place in matches[:SEARCH_PLACES] if score > LEAST_CORRELATION]


def _scales(model: TrackingModel, home_scale: float, side: int) -> Iterator[float]:
    """The sizes to search at, in pixels a reference unit, from a small face to one that fills the picture."""
    extent = max(np.ptp(model.mean.real), np.ptp(model.mean.imag))
    scale = max(min(_SMALLEST_FACE * side / extent, home_scale * side / model.home_height), side / 2000, 0.3)
    while scale * extent < side * SEARCH_STEP:
        yield scale
        scale *= SEARCH_STEP
