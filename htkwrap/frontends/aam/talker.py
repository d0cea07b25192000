"""Which of several faces in a picture is talking."""

from collections.abc import Sequence

import numpy as np

from htkwrap.frontends.aam.arrays import Shape

LEAST_LEAD = 2.0  # a talker's face moves this many times as much as any other
SEVERAL_FACES = "shows two faces or more, and no one of them is plainly the talker. Crop the video to the talker"


def talker(faces: Sequence[Shape]) -> int | None:
    """The index of the one face that talks, or None. Each face is (frames, points), and may have its own frames."""
    if len(faces) == 1:
        return 0
    moves = np.array([_movement(face) for face in faces])
    second, first = np.sort(moves)[-2:]
    return int(moves.argmax()) if first > LEAST_LEAD * second else None


def _movement(face: Shape) -> float:
    """How far the most mobile points stray from their usual places, with pose removed, as a share of the face."""
    centred = face - face.mean(axis=1, keepdims=True)
    aligned = centred / (centred @ centred[0].conj() / np.vdot(centred[0], centred[0]))[:, None]
    strays = np.abs(aligned - aligned.mean(axis=0)).mean(axis=0)
    return float(np.quantile(strays, 0.75) / centred[0].std())
