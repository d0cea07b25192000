"""Ways to see that it worked: the mesh on a clip, the model's modes, and the worst frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from htkwrap.formats.text import replacing
from htkwrap.formats.video import read_sound, steady_frames, write_video
from htkwrap.frontends.aam.arrays import Indices, Picture, Shape
from htkwrap.frontends.aam.clips import Track, Verdict
from htkwrap.frontends.aam.model import Aam, to_complex

FOUND, LOST = "#00e676", "#ff1744"
SHOWN_MODES = 6
DEVIATIONS = 2.5
_OVERLAY_HEIGHT = 540  # smaller clips are enlarged, so that the lines don't hide the lips
_TILE = 300


def write_overlay(path: Path, aam: Aam, clip: Path, track: Track, verdict: Verdict) -> None:
    """The clip with its mesh: green where the face was found, red where it was lost."""
    triangles = aam.tracking.levels[-1].mesh.triangles

    def pictures() -> Iterator[Picture]:
        for index, frame in steady_frames(clip, track.seconds, track.frame_rate):
            image = Image.fromarray(frame.rgb())
            zoom = -(-_OVERLAY_HEIGHT // image.height)
            image = image.resize((image.width * zoom, image.height * zoom))
            points = (to_complex(track.points[index]) + 0.5 + 0.5j) * zoom
            caption = f"{frame.seconds:.2f} s   residual {track.residuals[index]:.1f}"
            _draw(image, points, triangles, caption, verdict.good[index])
            yield np.asarray(image)

    write_video(path, pictures(), track.frame_rate, read_sound(clip))


def face_tile(picture: Picture, points: Shape, caption: str, good: bool = True) -> Image.Image:
    """A square close-up of a face with its points."""
    side = 1.5 * max(np.ptp(points.real), np.ptp(points.imag), 8)
    corner = points.mean() - side / 2 * (1 + 1j)
    bounds = (corner.real, corner.imag, corner.real + side, corner.imag + side)
    image = Image.fromarray(picture).transform((_TILE, _TILE), Image.Transform.EXTENT, bounds, Image.Resampling.BICUBIC)
    _draw(image, (points + 0.5 + 0.5j - corner) * _TILE / side, np.zeros((0, 3), np.int64), caption, good)
    return image


def write_sheet(path: Path, tiles: Sequence[Image.Image], columns: int = 6) -> None:
    sheet = Image.new("RGB", (_TILE * min(columns, len(tiles)), _TILE * -(-len(tiles) // columns)), "white")
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % columns * _TILE, index // columns * _TILE))
    with replacing(path) as partial:
        sheet.save(partial)


def write_modes(path: Path, aam: Aam) -> None:
    """The mean shape and appearance, and the first modes of each on either side of the mean."""
    from matplotlib.figure import Figure

    model = aam.features
    shapes = len(model.shape_modes)
    images = model.appearance_modes / (model.appearance_modes**2).sum(axis=1, keepdims=True)  # one unit of each
    kinds: list[tuple[str, Any, Any, Any]] = [
        ("Shape", model.shape_mean, model.shape_modes * model.spread[:shapes, None], _plot_shape),
        ("Appearance", model.appearance_mean, images * model.spread[shapes:, None], _plot_appearance),
    ]
    kinds = [kind for kind in kinds if len(kind[2])]
    figure = Figure(figsize=(2 * (SHOWN_MODES + 1), 4.2 * len(kinds)), layout="constrained")
    for part, (name, mean, modes, plot) in zip(figure.subfigures(len(kinds), squeeze=False)[:, 0], kinds, strict=True):
        part.suptitle(f"{name}: {len(modes)} parameters", fontweight="bold")
        grid = part.add_gridspec(2, SHOWN_MODES + 1)
        panels = [(grid[:, 0], "mean", mean)] + [
            (grid[row, number], f"mode {number}, {side:+g} s.d.", mean + side * mode)
            for number, mode in enumerate(modes[:SHOWN_MODES], 1)
            for row, side in enumerate((-DEVIATIONS, DEVIATIONS))
        ]
        for place, title, values in panels:
            axes = part.add_subplot(place)
            axes.set_title(title, fontsize=10)
            axes.set_axis_off()
            plot(axes, aam, values)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)


def _plot_shape(axes: Any, aam: Aam, shape: Shape) -> None:
    from matplotlib.tri import Triangulation

    mean = aam.features.shape_mean
    axes.triplot(shape.real, shape.imag, Triangulation(mean.real, mean.imag).triangles, color="0.7", linewidth=0.6)
    axes.plot(shape.real, shape.imag, ".", markersize=5)
    reach = 0.65 * max(np.ptp(mean.real), np.ptp(mean.imag))
    middle = (mean.imag.min() + mean.imag.max()) / 2
    axes.set(xlim=(-reach, reach), ylim=(middle + reach, middle - reach), aspect="equal")


def _plot_appearance(axes: Any, aam: Aam, values: Any) -> None:
    axes.imshow(aam.features.mesh.image(values), cmap="gray", vmin=-4, vmax=3)


def _draw(image: Image.Image, points: Shape, triangles: Indices, caption: str, good: bool) -> None:
    pen, colour = ImageDraw.Draw(image, "RGBA"), FOUND if good else LOST
    radius = max(1.5, np.ptp(points.real) / 150)
    for corners in points[triangles]:
        pen.polygon([(corner.real, corner.imag) for corner in corners], outline=f"{colour}50")
    for point in points:
        pen.ellipse([point.real - radius, point.imag - radius, point.real + radius, point.imag + radius], fill=colour)
    text = caption if good else f"{caption}   LOST"
    pen.text((6, 4), text, fill="white", stroke_width=2, stroke_fill="black", font_size=max(14, image.height // 36))
