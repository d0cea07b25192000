"""Finding faces in a picture with dlib, and placing htkwrap's 38 points on them."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from htkwrap.errors import HtkwrapError
from htkwrap.frontends.aam.arrays import Picture, Shape

Landmarker = Callable[[Picture, Sequence[Shape]], list[Shape]]
"""From a grey picture to the points of each face in it. Given earlier faces, it looks only near those."""

# Each of htkwrap's points as a weighted sum of iBUG's 68, which are counted from 0.
_OUTER_LIP: list[dict[int, float]] = [
    {48: 1}, {49: 0.75, 48: 0.25}, {50: 1}, {51: 1}, {52: 1}, {53: 0.75, 54: 0.25},
    {54: 1}, {55: 0.75, 54: 0.25}, {56: 1}, {57: 1}, {58: 1}, {59: 0.75, 48: 0.25},
]  # fmt: skip
_INNER_LIP: list[dict[int, float]] = [
    {60: 1}, {61: 0.7, 60: 0.3}, {62: 1}, {63: 0.7, 64: 0.3}, {64: 1}, {65: 0.7, 64: 0.3}, {66: 1}, {67: 0.7, 60: 0.3},
]  # fmt: skip
_JAW: list[dict[int, float]] = [
    {1: 0.6, 2: 0.4}, {3: 0.6, 4: 0.4}, {5: 1}, {6: 0.75, 7: 0.25}, {7: 0.7, 8: 0.3}, {8: 1},
    {9: 0.7, 8: 0.3}, {10: 0.75, 9: 0.25}, {11: 1}, {13: 0.6, 12: 0.4}, {15: 0.6, 14: 0.4},
]  # fmt: skip
_NOSE: list[dict[int, float]] = [
    {31: 1.5, 33: -0.75, 30: 0.25}, {31: 1.2, 30: -0.2}, {33: 1}, {35: 1.2, 30: -0.2},
    {35: 1.5, 33: -0.75, 30: 0.25}, {30: 0.75, 33: 0.25}, {29: 1},
]  # fmt: skip
_WEIGHTS = np.array([[row.get(point, 0) for point in range(68)] for row in _OUTER_LIP + _INNER_LIP + _JAW + _NOSE])
POINTS = len(_WEIGHTS)

_DETECTED_PIXELS = 80  # the width of the smallest face that dlib's detector sees
_SEARCHED_PIXELS = 1920 * 1080  # a larger picture is shrunk to this
_ZOOMS = (1, 2)  # the second is tried if the first shows no face
_FACE_PIXELS = 160  # a face is scaled to this width for its points, which dlib gives in whole pixels
_NUDGES = 0.04 * np.array([0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])  # of the box, whose points are averaged
_MODEL = "models/shape_predictor_68_face_landmarks.dat"
_ONE_AT_A_TIME = Lock()  # dlib's detector keeps the picture that it is scanning


def check_installed() -> Path:
    """The file of dlib's 68-point model. Its package is not imported, since that needs an old setuptools."""
    models = find_spec("face_recognition_models")
    if not (find_spec("dlib") and models and models.origin):
        raise HtkwrapError(
            "Labelling frames automatically needs htkwrap's `landmarks` extra: pip install -e '.[landmarks]' in the "
            "clone. Or label frames in another way, and give their folder as corpus.landmarks."
        )
    return Path(models.origin).parent / _MODEL


def dlib_landmarker() -> Landmarker:
    detector, predictor = _models(check_installed())

    def landmark(picture: Picture, earlier: Sequence[Shape]) -> list[Shape]:
        image = Image.fromarray(picture)
        with _ONE_AT_A_TIME:
            boxes = [box for face in earlier for box in _near(detector, image, face)]
            return [_points(predictor, image, *box) for box in (boxes if earlier else _anywhere(detector, image))]

    return landmark


@cache
def _models(path: Path) -> tuple[Any, Any]:
    try:
        import dlib

        return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(path))
    except (ImportError, RuntimeError) as error:
        raise HtkwrapError(
            f"dlib or its model can't be loaded ({error}). Install the `landmarks` extra again."
        ) from None


def _anywhere(detector: Any, image: Image.Image) -> list[tuple[complex, float]]:
    """The centre and width of each face."""
    fit = min(1, (_SEARCHED_PIXELS / (image.width * image.height)) ** 0.5)
    for zoom in (fit * each for each in _ZOOMS):
        size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
        if found := _detect(detector, np.asarray(image.resize(size, Image.Resampling.BILINEAR))):
            return [(centre / zoom, width / zoom) for centre, width in found]
    return []


def _near(detector: Any, image: Image.Image, face: Shape) -> list[tuple[complex, float]]:
    """The face that is nearest to an earlier one, if there is one within its width."""
    width = 2 * np.abs(face - face.mean()).max()
    patch, corner, step = _patch(image, face.mean(), 2.4 * width, 3 * _DETECTED_PIXELS)
    found = [(corner + centre * step, side * step) for centre, side in _detect(detector, patch)]
    found.sort(key=lambda box: abs(box[0] - face.mean()))
    return [box for box in found[:1] if abs(box[0] - face.mean()) < width]


def _detect(detector: Any, picture: Picture) -> list[tuple[complex, float]]:
    return [(complex(box.dcenter().x, box.dcenter().y), box.width()) for box in detector(np.array(picture))]


def _points(predictor: Any, image: Image.Image, centre: complex, width: float) -> Shape:
    import dlib

    patch, corner, step = _patch(image, centre, 2 * width, 2 * _FACE_PIXELS)
    fits = []
    for nudge in _NUDGES:
        first = _FACE_PIXELS * (0.5 + 0.5j + nudge)
        left, top = round(first.real), round(first.imag)
        box = dlib.rectangle(left, top, left + _FACE_PIXELS, top + _FACE_PIXELS)
        fits.append([complex(point.x, point.y) for point in predictor(patch, box).parts()])
    return corner + (_WEIGHTS @ np.mean(fits, axis=0) + 0.5 + 0.5j) * step - (0.5 + 0.5j)


def _patch(image: Image.Image, centre: complex, side: float, pixels: int) -> tuple[Picture, complex, float]:
    """A square of the picture, scaled to ``pixels`` a side, with its corner and the size of its pixels."""
    left, top, whole = round(centre.real - side / 2), round(centre.imag - side / 2), max(round(side), 1)
    square = image.crop((left, top, left + whole, top + whole)).resize((pixels, pixels), Image.Resampling.BILINEAR)
    return np.array(square), complex(left, top), whole / pixels
