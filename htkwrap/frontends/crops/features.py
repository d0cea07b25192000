"""What is measured on a picture of the mouth: its lowest DCT frequencies, or its pixels for a later PCA."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from htkwrap.recipe.aam import CropSettings

Floats = NDArray[np.float32]
_BATCH_PIXELS = 1 << 16  # larger batches are slower, since their memory comes fresh from the system each time


def measure(pictures: Iterable[NDArray], settings: CropSettings) -> Floats:
    """(frames, columns) of a clip's grey pictures, of any sizes and any range of values.

    The clip's mean brightness and contrast are removed. Those of each frame are kept, since an open mouth is darker.
    """
    side = settings.side
    small = np.array(list(_squares(pictures, side)), np.float64)
    small -= small.mean()
    small /= small.std() or 1
    if settings.features == "dct":
        return (small.reshape(len(small), -1) @ _dct_basis(side, settings.count, settings.symmetric)).astype(np.float32)
    if settings.symmetric:
        small = ((small + small[..., ::-1]) / 2)[..., : -(-side // 2)]
    return small.reshape(len(small), -1).astype(np.float32)


def _squares(pictures: Iterable[NDArray], side: int) -> Iterator[Floats]:
    """Each picture scaled to (side, side).

    Calling Pillow takes longer than scaling a small picture. So pictures of one size are stacked to scale their
    widths, and then laid side by side to scale their heights, which gives exactly the same values.
    """
    for (height, width), alike in groupby(pictures, np.shape):
        while batch := list(islice(alike, max(_BATCH_PIXELS // (height * width), 1))):
            count = len(batch)
            narrow = _resized(np.concatenate(batch, dtype=np.float32), count * height, side)
            row = narrow.reshape(count, height, side).swapaxes(0, 1).reshape(height, -1)
            yield from _resized(row, side, count * side).reshape(side, count, side).swapaxes(0, 1)


def _resized(picture: Floats, height: int, width: int) -> Floats:
    from PIL import Image

    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


@cache
def _dct_basis(side: int, count: int, symmetric: bool) -> NDArray[np.float64]:
    """(pixels, count) DCT-II basis images, lowest frequency first. Symmetric ones have an even horizontal frequency."""
    down, across = np.mgrid[:side, : side : 1 + symmetric].reshape(2, -1)
    order = np.argsort(down**2 + across**2, kind="stable")[:count]
    waves = np.cos(np.pi * np.arange(side)[:, None] * (np.arange(side) + 0.5) / side)
    basis = (waves[down[order], :, None] * waves[across[order], None, :]).reshape(count, -1)
    return basis.T / (np.linalg.norm(basis, axis=1) * side)  # so that a coefficient doesn't depend on the resolution
