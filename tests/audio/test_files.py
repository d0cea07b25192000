"""Sound files and sound tracks, as users have them."""

import numpy as np
import pytest
from scipy.io import wavfile

from htkwrap.formats.sound import picture_seconds, read_sound_track
from htkwrap.formats.video import VideoError, read_frames
from htkwrap.frontends.audio.clips import hear
from htkwrap.frontends.audio.mfcc import mfccs
from tests.aam.faces import write_clip
from tests.audio.voices import say, write_sound, write_sphere, write_talk

SAID = ["SAM", "MOO"]  # one second


def at(rate, codec="pcm_s16le", layout="mono"):
    return lambda path: write_sound(path, say(SAID, rate), rate, codec, layout)


def in_channels(count):
    return lambda path: wavfile.write(path, 16_000, np.stack([say(SAID)] * count, axis=1))


WRITERS = {
    "cd.wav": at(44_100, layout="stereo"),
    "studio.WAV": at(96_000, "pcm_s24le"),
    "float.wav": at(22_050, "pcm_f32le"),
    "surround.wav": at(48_000, layout="5.1"),
    "array of 3.wav": in_channels(3),
    "array of 16.wav": in_channels(16),
    "a.flac": at(48_000, "flac", "stereo"),
    "a.aiff": at(32_000, "pcm_s16be"),
    "a.au": at(16_000, "pcm_s16be"),
    "big-endian.sph": lambda path: write_sphere(path, say(SAID)),
    "timit.wav": lambda path: write_sphere(path, say(SAID), "<"),
    "no suffix": lambda path: write_sphere(path, say(SAID)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_rate_format_and_layout_gives_the_same_features(tmp_path, name):
    WRITERS[name](tmp_path / name)
    frames = hear(tmp_path / name).frames
    assert frames.shape == (100, 13)
    assert np.abs(frames - mfccs(say(SAID) * 32768)).mean() < 0.3


@pytest.mark.parametrize(
    "name, codec",
    [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.aac", "aac"), ("a.opus", "libopus"), ("a.ac3", "ac3")],
)
def test_compressed_sound_is_read_whole(tmp_path, name, codec):
    samples = read_sound_track(write_sound(tmp_path / name, say(SAID, 48_000), 48_000, codec), 16_000).samples
    assert np.square(samples).sum() == pytest.approx(np.square(say(SAID)).sum(), rel=0.15)


def test_mfccs_are_the_cosine_transform_of_a_log_mel_spectrum():
    samples = say(SAID).astype(float) * 32768
    window = samples[30 * 160 - 120 :][:400]  # centred on frame 30
    window = window - window.mean()
    window = (window - 0.97 * np.r_[window[0], window[:-1]]) * np.hanning(400) ** 0.85
    mels = np.log1p(np.arange(257) * 16_000 / 512 / 700)
    centres = np.linspace(np.log1p(20 / 700), mels[-1], 25)
    filters = np.maximum(1 - np.abs(mels - centres[1:-1, None]) / np.diff(centres)[0], 0)
    cosines = np.cos(np.pi * np.arange(13)[:, None] * (np.arange(23) + 0.5) / 23) * np.sqrt(2 / 23)
    lifter = np.r_[0.5**0.5, 1 + 11 * np.sin(np.pi * np.arange(1, 13) / 22)]
    expected = lifter * (cosines @ np.log(filters @ np.abs(np.fft.rfft(window, 512)) ** 2))
    np.testing.assert_allclose(mfccs(samples)[30], expected, atol=0.2)


def delay(samples, reference, rate=16_000):
    size = len(samples) + len(reference)
    lag = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(reference, size).conj(), size).argmax()
    return (lag if lag < len(samples) else lag - size) / rate


@pytest.mark.parametrize("first_picture, first_sound", [(0, 0), (0, 0.15), (3, 0), (250, 10.1)])
@pytest.mark.parametrize(
    "name, codecs",
    [("a.mp4", ("libx264", "aac")), ("a.mkv", ("libx264", "flac")), ("a.mov", ("mpeg4", "pcm_s16le"))],
)
def test_sound_is_lined_up_with_the_first_picture(tmp_path, name, codecs, first_picture, first_sound):
    clip = write_talk(tmp_path / name, say(SAID), 25, first_picture, first_sound, codecs)
    heard = hear(clip, keep_samples=True)
    assert delay(heard.samples.ravel(), say(SAID)) == pytest.approx(first_sound - first_picture / 25, abs=0.002)
    assert (len(heard.frames), heard.mismatch(0.3)) == (100, "")


@pytest.mark.parametrize(
    "name, codecs",
    [
        ("a.ts", ("libx264", "aac")),
        ("a.mpg", ("mpeg2video", "mp2")),
        ("a.avi", ("libx264", "pcm_s16le")),
        ("a.webm", ("libvpx", "libopus")),
    ],
)
def test_the_stamps_give_as_many_pictures_as_decoding_does(tmp_path, name, codecs):
    clip = write_talk(tmp_path / name, say(SAID, 48_000), 25, codecs=codecs, rate=48_000)
    assert picture_seconds(clip) == pytest.approx(len(list(read_frames(clip))) / 25, abs=0.041)
    assert abs(delay(read_sound_track(clip, 16_000).samples, say(SAID))) < 0.025  # some don't state the codec's delay


def test_lost_sound_leaves_the_rest_in_place_and_is_filled_with_the_background(tmp_path):
    clip = write_talk(tmp_path / "a.mkv", say(SAID), 25, codecs=("ffv1", "pcm_s16le"), lost=(1, 2))
    heard, whole = hear(clip), mfccs(say(SAID) * 32768)
    assert np.abs(heard.frames[20:] - whole[20:]).mean() < 0.3
    assert heard.frames[7:13, 0].mean() == pytest.approx(whole[7:13, 0].mean(), abs=3)
    assert (heard.mismatch(0.2), heard.mismatch(0.05)[:33]) == ("", "has no sound for 0.10 s of its 1.")


def test_files_that_were_joined_are_read_one_after_the_other(tmp_path):
    one = write_talk(tmp_path / "a.mpg", say(SAID, 48_000), 25, codecs=("mpeg2video", "mp2"), rate=48_000)
    (tmp_path / "b.mpg").write_bytes(one.read_bytes() * 3)
    heard = hear(tmp_path / "b.mpg")
    assert (heard.sound_seconds, heard.picture_seconds) == pytest.approx((3, 3), abs=0.05)


@pytest.mark.parametrize("frames, message", [(15, "1.00 s of sound for 0.60 s of"), (40, "1.00 s of sound for 1.60 s")])
def test_sound_of_another_length_than_its_pictures_is_told(tmp_path, frames, message):
    assert message in hear(write_talk(tmp_path / "a.mkv", say(SAID), frames, codecs=("ffv1", "flac"))).mismatch(0.2)


@pytest.mark.parametrize(
    "name, write, reason",
    [
        ("a.mp4", lambda path: write_clip(path, np.zeros((5, 32, 32), np.uint8)), "has no sound"),
        ("a.wav", lambda path: write_sound(path, np.zeros(9000, np.float32)), "silent throughout"),
        ("a.wav", lambda path: write_sound(path, say(SAID)[:100]), "only 0.006 s"),
        ("a.wav", lambda path: wavfile.write(path, 16_000, np.r_[say(SAID), np.nan]), "not finite"),
        ("a.wav", lambda path: wavfile.write(path, 1, np.ones(20_000, np.int16)), "the limit"),
        ("a.wav", lambda path: path.write_bytes(b""), "is empty"),
        ("a.wav", lambda path: path.write_text("#EXTM3U\nother.wav\n"), "not a self-contained sound or video"),
        ("a.wav", lambda path: None, "can't be read"),
    ],
)
def test_unusable_sound_is_named_with_its_cause(tmp_path, name, write, reason):
    write(tmp_path / name)
    with pytest.raises(VideoError, match=f"{name}: .*{reason}"):
        hear(tmp_path / name)


def test_digital_silence_has_a_variance_and_is_seeded(tmp_path):
    clip = write_sound(tmp_path / "a.wav", np.pad(say(SAID), 8000))
    assert hear(clip).frames[:40].std(axis=0).min() > 0.1
    np.testing.assert_array_equal(hear(clip).frames, hear(clip).frames)
