"""What is measured on a picture of the mouth: its lowest DCT frequencies, or its pixels for a later PCA."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from htkwrap.recipe.aam import CropSettings

Floats = NDArray[np.float32]


def measure(pictures: Iterable[NDArray], settings: CropSettings) -> Floats:
    """(frames, columns) of a clip's grey pictures, of any sizes and any range of values.

    The clip's mean brightness and contrast are removed. A frame's own stay, since an open mouth is darker.
    """
    side = settings.side
    small = np.array([_resized(picture, side) for picture in pictures], np.float64)
    small -= small.mean()
    small /= small.std() or 1
    if settings.features == "dct":
        return (small.reshape(len(small), -1) @ _dct_basis(side, settings.count, settings.symmetric)).astype(np.float32)
    if settings.symmetric:
        small = ((small + small[..., ::-1]) / 2)[..., : -(-side // 2)]
    return small.reshape(len(small), -1).astype(np.float32)


def _resized(picture: NDArray, side: int) -> Floats:
    from PIL import Image

    return np.asarray(Image.fromarray(np.asarray(picture, np.float32)).resize((side, side), Image.Resampling.BILINEAR))


@cache
def _dct_basis(side: int, count: int, symmetric: bool) -> NDArray[np.float64]:
    """(pixels, count) DCT-II basis images, lowest frequency first. Symmetric ones have an even horizontal frequency."""
    down, across = np.mgrid[:side, : side : 1 + symmetric].reshape(2, -1)
    order = np.argsort(down**2 + across**2, kind="stable")[:count]
    waves = np.cos(np.pi * np.arange(side)[:, None] * (np.arange(side) + 0.5) / side)
    basis = (waves[down[order], :, None] * waves[across[order], None, :]).reshape(count, -1)
    return basis.T / (np.linalg.norm(basis, axis=1) * side)  # so that a coefficient doesn't depend on the resolution
