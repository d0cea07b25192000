"""Drawn mouths, and every kind of file that can hold them."""

import numpy as np
from PIL import Image
from scipy.io import savemat

from tests.aam import faces


def mouth(openings, widths=0.5):
    """(frames, 36, 48) bytes."""
    pairs = np.broadcast(openings, widths)
    return np.array([faces.draw(opening, width, shift=24 + 16j, size=(48, 36))[0] for opening, width in pairs])


def colour(pictures):
    return np.stack([pictures] * 3, axis=-1)


def write_frames(folder, pictures, name="frame{}.png", numbers=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in zip(numbers or range(1, len(pictures) + 1), pictures, strict=True):
        Image.fromarray(picture).save(folder / name.format(number), "PNG")
    return folder


def growing(pictures):
    return [picture.repeat(1 + index % 3, 0).repeat(1 + index % 2, 1) for index, picture in enumerate(pictures)]


def cells(pictures):
    array = np.empty(len(pictures), object)
    array[:] = growing(pictures)
    return array


def avletters(path, pictures):
    frames, height, width = pictures.shape
    savemat(path, {"vid": pictures.T.reshape(-1, frames).astype(float), "siz": [height, width, frames]})


WRITERS = {
    "grey.npy": np.save,
    "unit range.npy": lambda path, pictures: np.save(path, pictures / 255),
    "frames last.npy": lambda path, pictures: np.save(path, np.moveaxis(pictures, 0, -1)),
    "colour.npy": lambda path, pictures: np.save(path, colour(pictures)),
    "channels first.npy": lambda path, pictures: np.save(path, np.moveaxis(colour(pictures), -1, 1)),
    "batch of one.npy": lambda path, pictures: np.save(path, np.moveaxis(colour(pictures), -1, 0)[None]),
    "beside sound.npz": lambda path, pictures: np.savez_compressed(path, mouth=pictures, sound=np.zeros(99)),
    "an array a frame.npz": lambda path, pictures: np.savez(path, *growing(pictures)),
    "avletters.mat": avletters,
    "matlab.mat": lambda path, pictures: savemat(path, {"roi": np.moveaxis(pictures, 0, -1)}),
    "frames first.mat": lambda path, pictures: savemat(path, {"roi": pictures}),
    "colour.mat": lambda path, pictures: savemat(path, {"roi": np.moveaxis(colour(pictures), 0, -1)}),
    "cells.mat": lambda path, pictures: savemat(path, {"roi": cells(pictures)}),
    "video.mkv": lambda path, pictures: faces.write_clip(path, pictures, codec="ffv1"),
    "folder": write_frames,
    "growing colour": lambda path, pictures: write_frames(path, growing(colour(pictures))),
    "no suffix": lambda path, pictures: write_frames(path, pictures, "{:03}"),
    "16 bits": lambda path, pictures: write_frames(path, pictures.astype(np.uint16) * 257),
}
