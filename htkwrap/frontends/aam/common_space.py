"""Features that mean the same on every face, whatever its landmarks and its labelled frames.

Nothing here is learnt. Lengths are in widths of the speaker's mean mouth, and the line between its corners is level.
"""

import numpy as np

from htkwrap.frontends.aam.arrays import Indices, Shape

BOXES = {"lips": (1.8, 1.6, -0.8), "lower-face": (2.7, 2.1, -1.2), "face-and-neck": (3.0, 3.5, -1.2)}
"""Each region's width and height, and its top from the centre of the lips."""
SHAPE_MEASURES = 8
# By the number of landmarks: the first of the 12 outer lip points, and the 6 inner ones that are not corners.
_LIP_RINGS = {
    count: (first, first + 12 + np.array([0, 1, 2, 3, 4, 5] if count in (49, 66) else [1, 2, 3, 5, 6, 7]))
    for count, first in {20: 0, 38: 0, 49: 31, 51: 31, 66: 48, 68: 48}.items()
}


def is_known_layout(points: int) -> bool:
    return points in _LIP_RINGS


def outer_lip(points: int) -> Indices:
    """The outer lip's points in a known layout, clockwise from the corner on the picture's left."""
    return _LIP_RINGS[points][0] + np.arange(12)


def mouth_axis(lips: Shape) -> complex:
    """The lips' width, along their longest direction, pointing to the picture's right."""
    direction = np.sqrt(np.square(lips - lips.mean()).sum())
    direction /= abs(direction)
    return complex(direction * np.ptp((lips / direction).real))


def box_corners(region: str) -> Shape:
    width, height, top = BOXES[region]
    return np.array([-1, 1, 1, -1]) * width / 2 + 1j * (top + np.array([0, 0, height, height]))


def lip_measures(points: int) -> Shape:
    """(8, points) orthonormal displacements of a known layout's lips, each the same on the left and the right.

    They are the opening, the width, the outer height, the corners' lift, the inner lips' drop, the inner width,
    and two finer bends of the outline.
    """
    outer, inner = outer_lip(points), _LIP_RINGS[points][1]
    around, within = np.pi * (1 + np.arange(12) / 6), np.pi * (1 + np.array([1, 2, 3, 5, 6, 7]) / 4)
    measures = np.zeros((SHAPE_MEASURES, points), complex)
    measures[0, inner] = 1j * np.sin(within)
    measures[1, outer] = np.cos(around)
    measures[2, outer] = 1j * np.sin(around)
    measures[3, outer] = -1j * np.cos(2 * around)
    measures[4, inner], measures[4, outer] = 2j, -1j
    measures[5, inner] = np.cos(within)
    measures[6, outer] = 1j * np.sin(3 * around)
    measures[7, outer] = np.cos(3 * around)
    return measures / np.linalg.norm(measures, axis=1, keepdims=True)
