"""From one clip of crops to its features."""

import numpy as np
import pytest
from PIL import Image
from scipy.fft import dctn
from scipy.io import savemat

from htkwrap.formats.frame_folders import VideoError, is_frame_folder
from htkwrap.frontends.crops.clips import CropReader
from htkwrap.frontends.crops.features import measure
from htkwrap.recipe.aam import CropSettings
from tests.crops.mouths import WRITERS, mouth, write_frames

READER = CropReader(CropSettings())
PICTURES = mouth(np.linspace(0, 1, 12))


def frames(clip, reader=READER):
    return reader.features(reader.measured(clip), 25, 25).frames


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_clip_gives_the_same_features(tmp_path, name, count):
    pictures = PICTURES[:: 12 // count]
    WRITERS[name](tmp_path / name, pictures)
    np.testing.assert_allclose(frames(tmp_path / name), measure(pictures, CropSettings()), atol=0.015)


def test_the_coefficients_are_scipys_of_even_horizontal_frequency():
    pictures = np.random.default_rng(0).random((3, 8, 8))
    expected = dctn((pictures - pictures.mean()) / pictures.std(), axes=(1, 2), norm="ortho") / 8
    found = measure(pictures, CropSettings(resolution=8, coefficients=5))
    np.testing.assert_allclose(found, expected[:, [0, 1, 0, 2, 1], [0, 0, 2, 0, 2]], atol=1e-6)


def test_pictures_are_scaled_exactly_as_they_would_be_one_by_one():
    sizes = [(60, 80)] * 30 + [(7, 9)] * 3 + [(300, 300), (32, 50), (32, 32)]
    pictures = [np.random.default_rng(seed).random(size, np.float32) for seed, size in enumerate(sizes)]
    scaled = [np.asarray(Image.fromarray(each).resize((32, 32), Image.Resampling.BILINEAR)) for each in pictures]
    np.testing.assert_array_equal(measure(pictures, CropSettings()), measure(scaled, CropSettings()))


@pytest.mark.parametrize("features", ["dct", "pca"])
def test_a_mirror_changes_only_features_that_are_not_symmetric(features):
    def change(symmetric):
        settings = CropSettings(features=features, symmetric=symmetric)
        return np.abs(measure(PICTURES, settings) - measure(PICTURES[..., ::-1], settings)).max()

    assert change(True) < 1e-5 < 0.01 < change(False)


def test_the_frame_axis_can_be_given(tmp_path):
    np.save(tmp_path / "a.npy", PICTURES)
    assert len(frames(tmp_path / "a.npy", CropReader(CropSettings(frame_axis="last")))) == 48


def test_a_missing_frame_is_interpolated_and_depth_is_left_aside(tmp_path):
    write_frames(tmp_path, PICTURES[:5], "color_{}.png", [8, 9, 10, 12, 13])
    write_frames(tmp_path, PICTURES[:2], "depth_{}.png")
    found = frames(tmp_path)
    assert len(found) == 6
    np.testing.assert_allclose(found[3], (found[2] + found[4]) / 2, atol=1e-6)


def test_a_folder_of_videos_with_thumbnails_is_no_clip(tmp_path):
    write_frames(tmp_path, PICTURES[:2])
    (tmp_path / "frame1.pts").touch(), (tmp_path / "frame2.pts").touch()
    assert is_frame_folder(tmp_path)
    (tmp_path / "frame1.mp4").touch(), (tmp_path / "frame2.mp4").touch()
    assert not is_frame_folder(tmp_path)


@pytest.mark.parametrize(
    ("name", "write", "reason"),
    [
        ("a.npy", lambda path: np.save(path, np.ones((9, 27))), "give it as corpus.features"),
        ("a.npy", lambda path: np.save(path, np.ones((30, 68, 2))), "landmarks"),
        ("a.npy", lambda path: np.save(path, np.full((9, 8, 8), np.nan)), "frame 1 that is not a finite"),
        ("a.npy", lambda path: np.save(path, np.array([{}, {}])), "pickled"),
        ("a.npz", lambda path: np.savez(path, left=PICTURES, right=PICTURES), r"several arrays .*\(left, right\)"),
        ("a.npz", lambda path: path.write_text("text"), "not a whole .npz"),
        ("a.mat", lambda path: savemat(path, {"vid": np.ones((96, 4)), "siz": [6, 8, 4]}), "siz says 6x8"),
        ("a", lambda path: path.mkdir(), "no numbered images"),
        ("a", lambda path: write_frames(path, PICTURES[:1]), "has 1 frame,"),
        ("a", lambda path: write_frames(write_frames(path, PICTURES), PICTURES, "b{}.png"), "several series"),
        ("a", lambda path: write_frames(path, PICTURES[:2], numbers=["1", "01"]), "frame 1 twice"),
        ("a", lambda path: write_frames(path, PICTURES[:4], numbers=[1, 2, 3, 900]), "only 4 of the frames"),
        ("a", lambda path: (write_frames(path, PICTURES) / "frame3.png").write_text(""), "frame3.png, that is damaged"),
    ],
)
def test_a_bad_clip_is_refused_with_its_cause(tmp_path, name, write, reason):
    write(tmp_path / name)
    with pytest.raises(VideoError, match=reason):
        frames(tmp_path / name)
