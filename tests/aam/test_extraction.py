"""The cache, and a speaker's clips together."""

import os
import shutil

import numpy as np
import pytest

from htkwrap.formats.landmarks import format_pts, read_points
from htkwrap.frontends.aam import cache
from htkwrap.frontends.aam.clips import clip_features
from htkwrap.frontends.aam.front_end import tracked_points
from htkwrap.frontends.aam.model import to_complex
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces
from tests.aam.tracked import track


@pytest.fixture
def clip(talking, tmp_path):
    return faces.write_clip(tmp_path / "a.y4m", talking[0][:10], codec="rawvideo")


@pytest.fixture
def frames_of(labelled, tmp_path):
    def frames(clip, landmarks=labelled, **keys):
        return track(AamSettings(**keys), tmp_path / "cache", landmarks, [clip])[0][clip].frames

    return frames


def test_a_feature_setting_does_not_track_again_and_a_rerun_does_nothing(
    frames_of, clip, labelled, tmp_path, monkeypatch
):
    first = frames_of(clip)
    monkeypatch.delattr(cache, "track_clip")
    monkeypatch.delattr(cache, "build_tracking_model")
    settings = AamSettings(region="lower-face")
    fresh = clip_features(cache.SpeakerCache(settings, tmp_path / "cache", labelled).aam, clip, settings).frames
    np.testing.assert_array_equal(frames_of(clip, region="lower-face"), fresh)
    monkeypatch.delattr(cache, "measure_clip")
    monkeypatch.delattr(cache, "build_feature_model")
    np.testing.assert_array_equal(frames_of(clip, max_gap_seconds=1), first)


def test_a_changed_clip_of_the_same_size_and_date_is_not_stale(frames_of, clip, talking):
    first, before = frames_of(clip), clip.stat()
    faces.write_clip(clip, talking[0][9::-1], codec="rawvideo")
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert clip.stat().st_size == before.st_size
    np.testing.assert_allclose(frames_of(clip)[::-1, 0], first[:, 0], atol=0.1 * first[:, 0].std())


def test_a_corrected_landmark_is_not_stale(frames_of, clip, labelled, tmp_path):
    folder = shutil.copytree(labelled, tmp_path / "mine")
    first = frames_of(clip, folder)
    points = read_points(folder / "04.pts")
    points[3] += 2
    (folder / "04.pts").write_text(format_pts(points))
    assert not np.allclose(frames_of(clip, folder), first, atol=0.01)


def test_a_damaged_cache_is_made_again(frames_of, clip, tmp_path):
    first = frames_of(clip)
    for path in (tmp_path / "cache").glob("*/*"):
        path.write_bytes(path.read_bytes()[:100])
    np.testing.assert_array_equal(frames_of(clip), first)


def test_clips_share_one_rate_and_do_not_affect_one_another(frames_of, clip, labelled, talking, tmp_path):
    seconds = np.arange(19) / 50
    fast = faces.write_clip(tmp_path / "fast.mkv", faces.talk(seconds)[0], seconds)
    other = faces.write_clip(tmp_path / "other.mp4", talking[0][20:30])
    empty, absent = tmp_path / "empty.mp4", tmp_path / "absent.mp4"
    empty.touch()
    found, _ = track(AamSettings(), tmp_path / "together", labelled, [fast, other, empty, absent, clip], 3)
    assert (found[fast].frame_rate, len(found[fast].frames), found[fast].shape_columns) == (25, 10, 8)
    assert (found[empty], found[absent]) == ("is empty (0 bytes)", "can't be read: No such file or directory")
    np.testing.assert_array_equal(found[clip].frames, frames_of(clip))


def test_tracked_points(clip, labelled, talking, tmp_path):
    points, rate = tracked_points(AamSettings(), tmp_path / "cache", labelled, clip)
    assert (points.shape, rate) == ((10, 38, 2), 25)
    assert np.abs(to_complex(points) - talking[1][:10]).mean() < 0.3
