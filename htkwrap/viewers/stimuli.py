"""The clips that viewers see: the video, with or without sound, and point-lights.

Each is encoded afresh, so none of the source's metadata reaches a browser, and a silent clip has no sound track.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.formats.video import (
    SOUND_RATE,
    Frame,
    Picture,
    VideoError,
    constant_rate,
    read_frames,
    read_sound,
    steady_frames,
    steady_indices,
    write_video,
)
from htkwrap.viewers.folder import Stimulus

LIGHT_RADIUS = 0.011
"""A point-light's radius, as a share of the mesh's width."""


def write_stimuli(
    video: Path, stimuli: Sequence[Stimulus], height: int, points: Callable[[], tuple[NDArray, float]]
) -> bool:
    """Write the stimuli that come from one video, streaming it once for each kind. Raises VideoError if it is unusable.

    ``points`` gives the tracked mesh, (frames, points, 2), and its frame rate. Returns False if sound was wanted
    and the video has none.
    """
    if lights := [stimulus for stimulus in stimuli if stimulus.features == "shape"]:
        _write_lights(video, lights, height, *points())
    if len(lights) == len(stimuli):
        return True
    seconds = [frame.seconds for frame in read_frames(video)]
    silent, audible = (
        [each for each in stimuli if each.features == "full" and each.sound == on] for on in (False, True)
    )
    sound = read_sound(video) if audible else None
    _write_full(video, silent, height, seconds, None)
    _write_full(video, audible, height, seconds, sound)
    return sound is not None or not audible


def draw_lights(points: NDArray, size: tuple[int, int], radius: float) -> Picture:
    """White discs on black, at (points, 2) x and y. Their edges are smoothed, so that they move by parts of a pixel."""
    picture = np.zeros(size, np.uint8)
    offsets = np.arange(-int(radius) - 1, int(radius) + 3)
    columns, rows = (np.floor(points[:, axis]).astype(int)[:, None, None] for axis in (0, 1))
    columns, rows = np.broadcast_arrays(columns + offsets, rows + offsets[:, None])
    distance = np.hypot(columns - points[:, 0, None, None], rows - points[:, 1, None, None])
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    brightness = (255 * np.clip(radius + 0.5 - distance, 0, 1)).round().astype(np.uint8)
    np.maximum.at(picture, (rows[inside], columns[inside]), brightness[inside])
    return picture


def _write_lights(video: Path, stimuli: Sequence[Stimulus], height: int, points: NDArray, rate: float) -> None:
    """The lights are framed as the face is in the video, so that both fill the same part of a screen."""
    with closing(read_frames(video)) as frames:  # type: ignore[type-var]
        first = next(frames)
    rows, columns = first.grey().shape
    zoom = np.array([first.pixel_aspect, 1]) * height / rows
    points = (points + 0.5) * zoom - 0.5
    radius = max(1.0, LIGHT_RADIUS * float(np.median(np.ptp(points[:, :, 0], axis=1))))
    for stimulus in stimuli:
        wanted = _frames(video, stimulus, len(points), rate)
        pictures = (draw_lights(points[index], (height, round(columns * zoom[0])), radius) for index in wanted)
        write_video(stimulus.path, pictures, rate)


def _write_full(
    video: Path, stimuli: Sequence[Stimulus], height: int, seconds: Sequence[float], sound: NDArray | None
) -> None:
    rate = constant_rate(seconds)
    count = len(steady_indices(seconds, rate))
    frames: Iterator[tuple[int, Frame]] = iter(())
    position = count
    for stimulus in sorted(stimuli, key=lambda stimulus: stimulus.span_seconds or (0, 0)):
        wanted = _frames(video, stimulus, count, rate)
        if wanted.start < position:  # the first span, or one that overlaps the last
            frames, position = steady_frames(video, seconds, rate), 0
        part = islice(frames, wanted.start - position, wanted.stop - position)
        samples = None if sound is None else sound[round(wanted.start / rate * SOUND_RATE) :]
        samples = samples if samples is not None and len(samples) else None
        write_video(stimulus.path, (_scaled(frame, height) for _, frame in part), rate, samples)
        position = wanted.stop


def _frames(video: Path, stimulus: Stimulus, count: int, rate: float) -> range:
    if stimulus.span_seconds is None:
        return range(count)
    start, end = stimulus.span_seconds
    if round(start * rate) >= count:
        raise VideoError(video, f"lasts {count / rate:.2f} s, but a clip of it starts at {start:.2f} s")
    return range(round(start * rate), min(max(round(end * rate), round(start * rate) + 1), count))


def _scaled(frame: Frame, most_rows: int) -> Picture:
    """With square pixels, which DV and HDV, for example, don't have."""
    from av import VideoFrame

    picture = frame.rgb()
    height = min(len(picture), most_rows)
    width = round(picture.shape[1] * frame.pixel_aspect * height / len(picture))
    if (height, width) == picture.shape[:2]:
        return picture
    scaled = VideoFrame.from_ndarray(picture, "rgb24").reformat(width, height, interpolation="AREA")
    return np.asarray(scaled.to_ndarray(), np.uint8)
