"""A synthetic talking face with known landmarks, drawn for the tests."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from htkwrap.formats.landmarks import format_pts
from htkwrap.frontends.aam.model import to_pairs
from htkwrap.frontends.aam.tracking import Follower

SIZE = (160, 128)
CENTRE = 80 + 72j
_FINE = 3  # drawn this much larger and averaged down, so that edges move by parts of a pixel


def shape(opening, width):
    """htkwrap's 38 points about the mouth's centre; both arguments run from 0 to 1."""

    def ring(count, across, down):
        angles = np.pi + 2 * np.pi * np.arange(count) / count
        return across * np.cos(angles) + 1j * down * np.sin(angles)

    lips = np.r_[ring(12, 13 + 4 * width, 5 + 4 * opening), ring(8, 10 + 4 * width, 1 + 4 * opening)] + 2j * opening
    angles = np.linspace(np.pi, 0, 11)
    jaw = 36 * np.cos(angles) + 1j * ((44 + 4 * opening) * np.sin(angles) - 20)
    return np.r_[lips, jaw, [-10 - 19j, -7 - 14j, -12j, 7 - 14j, 10 - 19j, -20j, -32j]]


def draw(opening=0.3, width=0.5, scale=1.0, shift=CENTRE, size=SIZE):
    """A grey picture and its points. ``scale`` is complex, so it may turn the face."""
    image = Image.new("L", (size[0] * _FINE, size[1] * _FINE), 70)
    pen, points = ImageDraw.Draw(image), shape(opening, width)

    def fill(outline, grey):
        pen.polygon([(z.real, z.imag) for z in (scale * np.asarray(outline) + shift + 0.5 + 0.5j) * _FINE], grey)

    circle = np.exp(2j * np.pi * np.arange(24) / 24)
    fill(np.r_[points[20:31] * 1.04, 30 - 60j, -30 - 60j], 170)
    fill(points[[31, 32, 33, 34, 35, 37]], 205)
    for spot, radius, grey in [(-5 - 16j, 2.5, 60), (5 - 16j, 2.5, 60), (-24 - 8j, 5, 140), (23 - 3j, 4, 200)]:
        fill(spot + radius * circle, grey)
    fill(points[25] - 7j + 7 * circle.real + 2j * circle.imag, 135)
    fill(points[:12], 105)
    fill(points[12:20], 25)
    return np.asarray(image.reduce(_FINE).filter(ImageFilter.GaussianBlur(0.7))), scale * points + shift


def talk(seconds, scale=1.0, shift=CENTRE, size=SIZE):
    """Pictures and (frames, 38) points of the face talking and nodding at these times."""
    frames = [
        draw(
            opening(t),
            0.5 + 0.4 * np.cos(5 * t),
            scale * np.exp(0.05j * np.sin(3 * t)),
            shift + 3 * np.sin(2 * t),
            size,
        )
        for t in seconds
    ]
    return [picture for picture, _ in frames], np.array([points for _, points in frames])


def opening(seconds):
    return 0.5 - 0.45 * np.cos(8 * seconds)


def landmarker(aam):
    """It stands in for dlib, which sees no face in a drawing."""

    def landmark(picture, earlier):
        follow = Follower(aam.tracking)
        points, residual = follow(picture)
        found = [points, follow.other_face(picture, points)] if residual < 5 else []
        return [face for face in found if face is not None]

    return landmark


def write_labelled(folder, count=12):
    folder.mkdir(parents=True)
    random = np.random.default_rng(1)
    for number, gap in enumerate(np.linspace(0, 1, count)):
        scale, shift = 1 + complex(*random.normal(0, 0.03, 2)), CENTRE + complex(*random.normal(0, 2, 2))
        picture, points = draw(gap, random.uniform(), scale, shift)
        Image.fromarray(picture).save(folder / f"{number:02}.png")
        (folder / f"{number:02}.pts").write_text(format_pts(to_pairs(points + random.normal(0, 0.05, 38))))
    return folder


def write_clip(path, pictures, seconds=None, rotation=0, codec="libx264", pixels="yuv420p", options=None):
    """Unlike the product's writer, this takes any container, codec, time stamps and rotation tag."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, 25)
        stream.height, stream.width, stream.pix_fmt, stream.bit_rate = *pictures[0].shape, pixels, 1_000_000
        if seconds is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.dstack([picture] * 3), "rgb24")
            frame.pts = index if seconds is None else round(1000 * seconds[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
