"""What the recipe's ``features`` section does to an utterance's frames."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from htkwrap.recipe.corpus import FeatureSettings

# A frame's pull on a cubic spline falls 3.7 times a frame: beyond this it is under float32's precision.
_REACH = 14
_POWERS = {"mean": 0, "mean-half-variance": 0.5, "mean-variance": 1}


def transform(frames: NDArray, settings: FeatureSettings) -> NDArray[np.float32]:
    """(frames, dimensions) -> (frames * upsample, dimensions * (1 + deltas)): upsampled, normalised, with deltas."""
    frames = frames[:, : settings.first_columns]
    if settings.upsample > 1:
        frames = upsample(frames, settings.upsample)
    if settings.normalise != "none":
        frames = normalise(frames, _POWERS[settings.normalise])
    orders = [np.ascontiguousarray(frames, np.float32)]
    for _ in range(settings.deltas):
        orders.append(deltas(orders[-1]))
    return np.hstack(orders) if settings.deltas else orders[0]


def upsample(frames: NDArray, factor: int) -> NDArray[np.float64]:
    """The natural cubic spline through the frames, at ``factor`` points a frame. The last frame is held."""
    first = frames[0].astype(np.float64)  # Taken out so that a constant column stays exactly constant.
    padded = np.pad(frames - first, ((_REACH, _REACH), (0, 0)), mode="reflect", reflect_type="odd")
    points = _spline_weights(factor) @ sliding_window_view(padded, 2 * _REACH + 1, axis=0).swapaxes(1, 2)
    points[-1] = points[-1, 0]
    return points.reshape(-1, frames.shape[1]) + first


@cache
def _spline_weights(factor: int) -> NDArray[np.float64]:
    """(factor, 2 * reach + 1): each neighbouring frame's weight at each point between one frame and the next."""
    knots = np.arange(-2 * _REACH, 2 * _REACH + 1)
    distance = np.abs(np.arange(factor)[:, None] / factor - knots)
    b_splines = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    coefficients = np.sqrt(3) * (np.sqrt(3) - 2) ** np.abs(knots[:, None] - np.arange(-_REACH, _REACH + 1))
    return b_splines @ coefficients


def normalise(frames: NDArray, power: float) -> NDArray[np.float64]:
    """The frames less their mean, over this power of their standard deviation. A constant column becomes 0."""
    centred = frames - frames[0].astype(np.float64)
    centred -= centred.mean(axis=0)
    if power:
        deviation = np.sqrt(np.square(centred).mean(axis=0))
        centred /= np.where(deviation > 0, deviation, 1) ** power
    return centred


def deltas(frames: NDArray) -> NDArray:
    """HTK's regression over two frames each way, with the end frames repeated."""
    padded = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
