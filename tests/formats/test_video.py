import socket

import numpy as np
import pytest

from htkwrap.formats.video import (
    SOUND_RATE,
    VideoError,
    constant_rate,
    read_frames,
    read_sound,
    steady_frames,
    write_video,
)
from tests.aam.faces import write_clip

RAMP = np.add.outer(np.arange(48), 2 * np.arange(64)).astype(np.uint8)
PICTURES = [np.roll(RAMP, 2 * index, axis=1) for index in range(30)]


def times(path):
    return [frame.seconds for frame in read_frames(path)]


def assert_alike(found, drawn):
    assert found.shape == drawn.shape
    assert np.corrcoef(found.ravel(), drawn.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx264", "yuv420p10le"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.ts", "mpeg2video", "yuv420p"),
        ("a.mpg", "mpeg1video", "yuv420p"),
        ("a.webm", "libvpx", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
    ],
)
def test_common_formats_give_every_frame_on_time(tmp_path, name, codec, pixels):
    clip = write_clip(tmp_path / name, PICTURES, codec=codec, pixels=pixels)
    np.testing.assert_allclose(times(clip), np.arange(30) / 25, atol=1e-3)
    for frame, drawn in zip(read_frames(clip), PICTURES, strict=True):
        assert_alike(frame.grey(), drawn)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_pictures_are_turned_upright(tmp_path, degrees):
    frame = next(read_frames(write_clip(tmp_path / "a.mp4", [np.rot90(RAMP, -degrees // 90)], rotation=degrees)))
    assert_alike(frame.grey(), RAMP)
    assert_alike(frame.rgb()[..., 1], RAMP)


def test_a_variable_rate_keeps_its_times_and_can_be_steadied(tmp_path):
    seconds = np.array([0, 0.04, 0.08, 0.09, 0.12, 0.21, 0.24])
    clip = write_clip(tmp_path / "a.mkv", PICTURES[:7], 5 + seconds)
    np.testing.assert_allclose(times(clip), seconds, atol=1e-6)
    assert [index for index, _ in steady_frames(clip, seconds, 25)] == [0, 1, 2, 4, 4, 5, 6]


def test_joined_files_run_on(tmp_path):
    clip = write_clip(tmp_path / "a.mpg", PICTURES, codec="mpeg1video")
    clip.write_bytes(clip.read_bytes() * 2)
    np.testing.assert_allclose(times(clip), np.arange(60) / 25, atol=1e-3)


@pytest.mark.parametrize("rate", [25, 30 / 1.001, 30, 50, 60 / 1.001, 17.5])
def test_the_rate_survives_millisecond_stamps_and_a_hole(rate):
    assert constant_rate(np.delete(np.arange(300) / rate, range(40, 50)).round(3)) == pytest.approx(rate)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "+faststart"}), ("a.mkv", None), ("a.avi", None)])
def test_a_cut_off_file_is_refused(tmp_path, name, options):
    clip = write_clip(tmp_path / name, PICTURES * 3, codec="mjpeg", pixels="yuvj420p", options=options)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with pytest.raises(VideoError, match=r"is cut short: it should last 3\.60 s"):
        times(clip)


@pytest.mark.parametrize(("content", "reason"), [(b"", "is empty"), (b"words, not pictures" * 99, "is damaged")])
def test_other_files_are_named_with_the_reason(tmp_path, content, reason):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match=rf"a\.mp4: {reason}"):
        times(tmp_path / "a.mp4")


def test_a_playlist_opens_neither_a_file_nor_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.ts", PICTURES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        playlists = {"a.mp4": "ffconcat version 1.0\nfile other.ts\n"} | {
            f"{number}.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"
            for number, target in enumerate(["other.ts", url])
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(VideoError, match="not a self-contained video"):
                times(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = (tmp_path / "concat:a|b" / "pipe:%03d.mp4").relative_to(tmp_path)
    write_video(path, PICTURES, 25)
    assert len(times(path)) == 30


def test_written_video_keeps_its_rate_and_its_sound_in_step(tmp_path):
    sound = np.zeros(2 * SOUND_RATE, np.float32)
    sound[24_000:24_480] = np.sin(np.arange(480) / 5) * np.hanning(480)
    write_video(tmp_path / "a.mp4", (picture[:47, :63] for picture in PICTURES), 30 / 1.001, sound)
    assert constant_rate(times(tmp_path / "a.mp4")) == 30 / 1.001
    assert_alike(next(read_frames(tmp_path / "a.mp4")).grey(), RAMP[:46, :62])
    assert np.abs(read_sound(tmp_path / "a.mp4")).argmax() == pytest.approx(24_240, abs=48)
    assert read_sound(write_clip(tmp_path / "silent.mp4", PICTURES)) is None
