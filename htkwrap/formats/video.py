"""Video as a stream of upright, time-stamped frames, and H.264 files that a browser plays."""

import heapq
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.containers import RESET_SECONDS, decoded_frames, opened
from htkwrap.formats.frame_folders import ASSUMED_RATE, MAX_FRAME_PIXELS, as_bytes, numbered_frames, read_frame
from htkwrap.formats.frame_folders import VideoError as VideoError
from htkwrap.formats.sound import read_sound_track
from htkwrap.formats.text import replacing

SOUND_RATE = 48_000
_SUFFIXES = "3gp asf avi dv flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv y4m"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_LUMA_FIRST = {"gray", "nv12", "yuv411p", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
_COMMON_RATES = np.array([10, 12, 15, 20, 24 / 1.001, 24, 25, 30 / 1.001, 30, 48, 50, 60 / 1.001, 60, 100, 120])
_REORDER_FRAMES = 4  # AVI stamps frames in coding order, which differs this far from display order
_SHORTFALL_SECONDS = 0.5  # a clip that ends this long before its header says has been cut off

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Frame:
    """``seconds`` count from the clip's first frame. ``damaged`` means that the decoder patched it up.

    ``pixel_aspect`` is the width over the height of a pixel of the upright picture, as a player shows it.
    """

    seconds: float
    damaged: bool
    pixel_aspect: float
    _decoded: Any
    _quarter_turns: int = 0
    _mirrored: bool = False

    def grey(self) -> Picture:
        """(height, width) brightness, upright, in the file's own range."""
        frame = self._decoded if self._decoded.format.name in _LUMA_FIRST else self._decoded.reformat(format="gray")
        plane = frame.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
        return self._upright(rows[:, : plane.width])

    def rgb(self) -> Picture:
        """(height, width, 3), upright."""
        return self._upright(self._decoded.to_ndarray(format="rgb24"))

    def _upright(self, picture: Picture) -> Picture:
        picture = picture[:, ::-1] if self._mirrored else picture
        return (np.rot90(picture, self._quarter_turns) if self._quarter_turns else picture).copy()


def read_frames(path: Path) -> Iterator[Frame]:
    """The frames that can be decoded, at rising times, a few in memory at once. Raises VideoError.

    A folder of numbered images is a clip too. Its frames are stamped at the assumed rate.
    """
    return _read_folder(path) if path.is_dir() else _read_video(path)


def _read_folder(folder: Path) -> Iterator[Frame]:
    for time, file in numbered_frames(folder):
        picture = read_frame(file, colour=True)
        decoded = av.VideoFrame.from_ndarray(
            *((picture, "rgb24") if picture.ndim == 3 else (as_bytes(picture), "gray"))
        )
        yield Frame(time / ASSUMED_RATE, False, 1.0, decoded)


def _read_video(path: Path) -> Iterator[Frame]:
    with opened(path) as container:
        stream = _video_stream(path, container)
        stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        stream.codec_context.thread_count = 1  # callers read a clip on each core; threads also hide damage
        period = 1 / float(stream.guessed_rate or 25)
        aspect = float(stream.sample_aspect_ratio or 1)
        last, origin, turns, mirrored = None, 0.0, 0, False
        for stamp, decoded in _in_time_order(decoded_frames(container.demux(stream))):
            if last is None:
                seconds, origin, (turns, mirrored) = 0.0, stamp or 0.0, _orientation(decoded)
            elif stamp is None:
                seconds = last.seconds + period
            else:
                if stamp - origin <= last.seconds:  # the clock was reset, as where files were joined
                    origin = stamp - last.seconds - period
                seconds = stamp - origin
            last = Frame(seconds, decoded.is_corrupt, 1 / aspect if turns % 2 else aspect, decoded, turns, mirrored)
            yield last
        if last is None:
            raise VideoError(path, "has no frame that can be decoded")
        found = last.seconds + max(period, float((last._decoded.duration or 0) * stream.time_base))
        stated = _stated_seconds(container, stream, origin)
        if stated - found > _SHORTFALL_SECONDS:
            raise VideoError(path, f"is cut short: it should last {stated:.2f} s but ends at {found:.2f} s")


def estimated_seconds(path: Path) -> float:
    """A video's length as FFmpeg gives it without decoding; 0 if it can't tell."""
    with opened(path) as container:
        return (container.duration or 0) / av.time_base


def constant_rate(seconds: ArrayLike) -> float:
    """The usual frames a second of these time stamps: a standard rate if one is within 1%."""
    steps = np.sort(np.diff(seconds))
    if not len(steps):
        return 25.0
    rate = 1 / steps[np.abs(steps / steps[len(steps) // 2] - 1) < 0.25].mean()
    nearest = _COMMON_RATES[np.abs(_COMMON_RATES - rate).argmin()]
    return float(nearest if abs(nearest / rate - 1) < 0.01 else f"{rate:.4g}")


def steady_indices(seconds: ArrayLike, frame_rate: float) -> NDArray[np.intp]:
    """For each tick of a constant rate, the index of the frame nearest in time."""
    times = np.asarray(seconds)
    return np.searchsorted((times[1:] + times[:-1]) / 2, ticks(times[-1], frame_rate))


def ticks(last_seconds: float, frame_rate: float) -> NDArray[np.float64]:
    """The times of a constant rate's frames, from 0 to the one nearest ``last_seconds``."""
    return np.arange(round(last_seconds * frame_rate) + 1) / frame_rate


def steady_frames(path: Path, seconds: ArrayLike, frame_rate: float) -> Iterator[tuple[int, Frame]]:
    """Frames, with their indices, repeated or dropped to a constant rate. ``seconds`` are the clip's time stamps."""
    repeats = np.bincount(steady_indices(seconds, frame_rate))
    for index, (count, frame) in enumerate(zip(repeats, read_frames(path), strict=False)):
        yield from [(index, frame)] * count


def read_sound(path: Path) -> NDArray[np.float32] | None:
    """Mono samples at SOUND_RATE, starting with the first picture, or None for a clip without sound."""
    track = read_sound_track(path, SOUND_RATE)
    return None if track is None else track.samples


def write_video(
    path: Path, pictures: Iterable[Picture], frame_rate: float, sound: NDArray[np.float32] | None = None
) -> None:
    """Stream grey or RGB pictures, and perhaps samples as from ``read_sound``, to an MP4 file, atomically."""
    with (
        replacing(path) as partial,
        av.open(f"file:{partial}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        rate = Fraction(frame_rate).limit_denominator(1001)
        video: Any = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        audio: Any = None if sound is None else container.add_stream("aac", SOUND_RATE, layout="mono")
        count = 0
        for count, picture in enumerate(pictures, 1):
            even = picture[: picture.shape[0] & ~1, : picture.shape[1] & ~1]  # 4:2:0 colour needs even sides
            if count == 1:
                video.height, video.width, video.pix_fmt = *even.shape[:2], "yuv420p"
                video.codec_context.colorspace = 6  # BT.601, which the conversion uses; browsers guess otherwise
            colour = even if even.ndim == 3 else np.dstack([even] * 3)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(colour), "rgb24")
            frame.pts = count - 1
            container.mux(video.encode(frame))
        if not count:
            raise HtkwrapError(f"{path}: there are no frames to write.")
        container.mux(video.encode())
        if sound is not None and len(sound):
            samples = np.ascontiguousarray(sound[None, : round(count / frame_rate * SOUND_RATE)], np.float32)
            whole = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            whole.sample_rate, whole.pts = SOUND_RATE, 0
            container.mux([*audio.encode(whole), *audio.encode()])


def _video_stream(path: Path, container: Any) -> Any:
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise VideoError(path, "has no video that FFmpeg can decode")
    if stream.width * stream.height > MAX_FRAME_PIXELS:
        raise VideoError(path, f"has frames of {stream.width}x{stream.height}; the limit is 8192x4320")
    return stream


def _orientation(decoded: Any) -> tuple[int, bool]:
    """The anticlockwise quarter turns that make a frame upright, and whether left and right are swapped before them."""
    try:
        matrix = decoded.side_data.get("DISPLAYMATRIX")
    except ValueError:  # PyAV refuses all side data if one kind is new to it
        matrix = None
    if matrix is None:
        return round(decoded.rotation / 90) % 4, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # (x, y) is shown at (ax + cy, bx + dy)
    mirrored = a * d < b * c
    sign = -1 if mirrored else 1
    return round(math.atan2(-sign * b, sign * a) / (math.pi / 2)) % 4, mirrored


def _stated_seconds(container: Any, stream: Any, first_stamp: float) -> float:
    """The video's length by the file's header, or 0 for a format whose length FFmpeg only estimates."""
    match container.format.name.split(",")[0]:
        case "mov":
            return float((stream.duration or 0) * stream.time_base)
        case "avi" if stream.frames < 1 << 30:  # a file that was written to a pipe has this in place of a count
            return float(stream.frames * stream.time_base)
        case "matroska" if end := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
            tagged = 3600 * float(end[1]) + 60 * float(end[2]) + float(end[3])
            return min(tagged, (container.duration or 0) / av.time_base) - first_stamp
    return 0.0


def _in_time_order(frames: Iterable[Any]) -> Iterator[tuple[float | None, Any]]:
    """Frames leave a decoder in display order, so stamps that are slightly out of order are sorted among them."""
    waiting: deque[Any] = deque()
    stamps: list[float] = []
    for frame in chain(frames, [None]):
        stamp = None if frame is None else frame.time
        if stamp is None or (stamps and stamp < stamps[0] - RESET_SECONDS):
            while waiting:
                yield heapq.heappop(stamps), waiting.popleft()
        if stamp is not None:
            waiting.append(frame)
            heapq.heappush(stamps, stamp)
            if len(waiting) > _REORDER_FRAMES:
                yield heapq.heappop(stamps), waiting.popleft()
        elif frame is not None:
            yield None, frame
