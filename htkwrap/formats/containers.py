"""Video and sound files, opened with FFmpeg."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from htkwrap.formats.frame_folders import VideoError

RESET_SECONDS = 0.5
"""A longer step back in the time stamps is a new clock, as where files were joined."""
_VIDEO = "asf,avi,dv,flv,h264,hevc,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,yuv4mpegpipe"
_SOUND = "aac,ac3,aiff,amr,au,caf,flac,mp3,nistsphere,w64,wav,wv"
# FFmpeg gets an open file, never a name, and no protocol or playlist format with which to open anything else.
_SELF_CONTAINED = {"format_whitelist": f"{_VIDEO},{_SOUND}", "protocol_whitelist": "none"}


@contextmanager
def opened(path: Path, kind: str = "video", options: Mapping[str, str] | None = None) -> Iterator[Any]:
    """``kind`` is what errors say the file should have been. ``options`` are FFmpeg's. Raises VideoError."""
    try:
        if not path.stat().st_size:
            raise VideoError(path, "is empty (0 bytes)")
        # Not PyAV's own `options`: before version 18 those crash on MPEG files.
        given = {**(options or {}), **_SELF_CONTAINED}
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=given, metadata_errors="replace") as container,
        ):
            yield container
    except av.FFmpegError as error:
        raise VideoError(path, f"is damaged, or is not a self-contained {kind} file ({error.strerror})") from None
    except OSError as error:
        raise VideoError(path, f"can't be read: {error.strerror}") from None


def decoded_frames(packets: Iterable[Any]) -> Iterator[Any]:
    for packet in packets:
        try:
            yield from packet.decode()
        except av.FFmpegError:
            continue  # the time stamps show what is missing
