"""From a clip's file to its track and features, on synthetic video."""

import numpy as np
import pytest

from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam.clips import clip_features, judge, track_clip
from htkwrap.frontends.aam.model import to_complex
from htkwrap.frontends.aam.tracking import Follower
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces

SETTINGS = AamSettings()


def errors(points, truth):
    return np.abs(points - truth)[:, :20].mean(axis=1)


def replaced(pictures, indices, change=lambda picture: np.full_like(picture, 128)):
    return [change(picture) if index in indices else picture for index, picture in enumerate(pictures)]


def hand_over_mouth(picture):
    covered = picture.copy()
    covered[60:88, 55:105] = 170
    return covered


@pytest.mark.parametrize(
    ("scale", "shift", "size"),
    [(1, faces.CENTRE, faces.SIZE), (0.7, 250 + 60j, (320, 240)), (3 + 0.6j, 200 + 250j, (480, 360))],
)
def test_the_face_is_found_at_any_place_and_size(aam, scale, shift, size):
    pictures, truth = faces.talk(np.arange(8) / 25, scale, shift, size)
    points, residuals = zip(*map(Follower(aam.tracking), pictures), strict=True)
    assert errors(points, truth).max() < 0.4 * max(1, abs(scale))
    assert max(residuals) < 2


def test_a_cut_to_another_place_is_followed_at_once(aam):
    size = (320, 160)
    pictures, truth = zip(*(faces.draw(shift=x + 80j, size=size) for x in (70, 71, 250, 251)), strict=True)
    points, _ = zip(*map(Follower(aam.tracking), pictures), strict=True)
    assert errors(points, np.array(truth)).max() < 0.4


def test_the_face_is_found_again_after_a_long_absence(aam):
    pictures = [np.zeros((160, 320), np.uint8)] * 21 + [faces.draw(shift=250 + 80j, size=(320, 160))[0]] * 5
    assert [residual for _, residual in map(Follower(aam.tracking), pictures)][-1] < 2


def test_grey_opening_frames_and_a_short_gap_are_bridged_and_counted(aam, tmp_path):
    pictures, truth = faces.talk(np.arange(75) / 25)
    lost = [*range(12), 30, 31, 32]
    clip = faces.write_clip(tmp_path / "a.mp4", replaced(pictures, lost))
    track, _ = track_clip(aam, clip)
    verdict = judge(track, SETTINGS)
    assert (list(np.flatnonzero(~verdict.good)), verdict.reason) == (lost, "")
    assert errors(to_complex(track.points), truth)[verdict.good].max() < 0.4
    frames = clip_features(aam, clip, SETTINGS).frames
    assert len(frames) == 75
    np.testing.assert_array_equal(frames[0], frames[12])
    np.testing.assert_allclose(frames[31], (frames[29] + frames[33]) / 2, atol=1e-5)


@pytest.mark.parametrize(
    ("lost", "change", "reason"),
    [
        (range(20, 30), hand_over_mouth, "from 0.80 s to 1.20 s"),
        (range(30, 50), np.zeros_like, "from 1.20 s to 2.00 s"),
        (range(0, 50, 3), np.zeros_like, "in 17 of 50 frames"),
        (range(50), np.flipud, "not found in any frame"),
    ],
)
def test_a_lost_track_never_becomes_features(aam, talking, tmp_path, lost, change, reason):
    clip = faces.write_clip(tmp_path / "a.mp4", replaced(talking[0], lost, change))
    with pytest.raises(VideoError, match=reason):
        clip_features(aam, clip, SETTINGS)


def test_a_variable_rate_gives_the_features_of_a_constant_one(aam, talking, tmp_path):
    seconds = np.r_[np.arange(50) / 50, 1 + np.arange(15) / 15, 1.96]
    varied = clip_features(aam, faces.write_clip(tmp_path / "a.mkv", faces.talk(seconds)[0], seconds), SETTINGS, 25)
    steady = clip_features(aam, faces.write_clip(tmp_path / "b.mkv", talking[0]), SETTINGS)
    assert (varied.frames.shape, varied.frame_rate) == (steady.frames.shape, steady.frame_rate)
    assert np.abs(varied.frames - steady.frames)[:, 0].max() < 0.15 * steady.frames[:, 0].std()


def test_missing_frames_are_counted_and_a_long_hole_is_refused(aam, talking, tmp_path):
    def verdict(hole):
        kept = np.delete(np.arange(50), hole)
        clip = faces.write_clip(tmp_path / "a.mkv", [talking[0][index] for index in kept], kept / 25)
        return judge(track_clip(aam, clip)[0], SETTINGS)

    short = verdict([20, 21])
    assert (short.missing, short.lost, short.reason) == (2, 0, "")
    assert "from 0.80 s to 1.20 s" in verdict(range(20, 30)).reason


def test_a_rotation_tag_is_honoured(aam, talking, tmp_path):
    clip = faces.write_clip(tmp_path / "a.mp4", [np.rot90(picture) for picture in talking[0][:10]], rotation=-90)
    assert errors(to_complex(track_clip(aam, clip)[0].points), talking[1][:10]).max() < 0.4


def test_1080p_at_50_frames_a_second(aam, tmp_path):
    pictures, truth = faces.talk(np.arange(4) / 50, size=(240, 135))
    large = [picture.repeat(8, axis=0).repeat(8, axis=1) for picture in pictures]
    track, _ = track_clip(aam, faces.write_clip(tmp_path / "a.mp4", large, np.arange(4) / 50))
    assert track.frame_rate == 50
    assert errors((to_complex(track.points) - 3.5 - 3.5j) / 8, truth).max() < 0.4
