import json
import shutil

import numpy as np
import pytest
from PIL import Image

from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import format_pts, labelled_files, read_labelled_frames, read_points
from htkwrap.frontends.aam.menpo_compatibility import prepare_menpo

POINTS = np.array([[10, 5], [50.5, 8], [30, 35.25], [20, 20]])
PTS = format_pts(POINTS)


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        Image.new("RGB", (64, 48), (90, 90, 90)).save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.pts").write_text(PTS)
    return tmp_path


def read(folder):
    return read_labelled_frames(labelled_files(folder))


@pytest.mark.parametrize("name", ["a.pts", "a.ljson"])
def test_files_that_menpo_writes(tmp_path, name):
    prepare_menpo()
    from menpo.io import export_landmark_file
    from menpo.shape import PointCloud

    export_landmark_file(PointCloud(POINTS[:, ::-1]), tmp_path / name)
    np.testing.assert_array_equal(read_points(tmp_path / name), POINTS)


@pytest.mark.parametrize(
    "content",
    [
        {"version": 1, "groups": [{"landmarks": [{"point": [y, x]} for x, y in POINTS]}]},
        {"version": 2, "landmarks": {"points": POINTS[:, ::-1].tolist()}},
    ],
)
def test_older_ljson(tmp_path, content):
    (tmp_path / "a.ljson").write_text(json.dumps(content))
    np.testing.assert_array_equal(read_points(tmp_path / "a.ljson"), POINTS)


def test_a_folder_as_people_keep_it(folder):
    (folder / "a.pts").write_bytes(("\ufeff" + PTS.replace(" ", "\t").replace("\n", " \r\n\r\n")).encode())
    (folder / "b.pts").rename(folder / "b.PTS")
    (folder / "._c.pts").write_bytes(b"\0\5")
    Image.fromarray(np.full((48, 64), 65535, np.uint16)).save(folder / "c.png")
    shutil.copy(folder / "a.png", folder / "unlabelled.png")
    frames = read(folder)
    np.testing.assert_array_equal([frame.points for frame in frames], [POINTS] * 3)
    assert [frame.picture[0, 0] for frame in frames] == [90, 90, 255]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.pts", format_pts(np.full((4, 2), -1)), "a.pts: its points are all at one place"),
        ("a.pts", format_pts(POINTS[:3]), "a.pts: has 3 points, but the other files have 4"),
        ("a.pts", PTS.replace("n_points: 4", "n_points: 68"), "a.pts: says n_points: 68 but lists 4"),
        ("a.pts", PTS.replace("51.500", "51,5"), "a.pts, line 5: found '51,5 9.000'"),
        ("a.pts", PTS.replace("51.500", "nan"), "a.pts: point 2 has no position"),
        ("a.pts", format_pts(POINTS * 3), "a.pts: has points well outside its 64x48 image"),
        ("a.pts", "", "a.pts: has 0 points"),
        ("a.png", "text", "a.png: can't be read as an image"),
        ("d.pts", PTS, "d.pts: has no image beside it"),
        ("a.ljson", "{}", "a.pts: labels the same image as a.ljson"),
    ],
)
def test_a_faulty_file_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(HtkwrapError, match=message):
        read(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n,", "line 2: is not valid JSON"),
        ("[1]", "is not an LJSON file"),
        ('{"version": 2, "landmarks": {"points": [[1, 2], [null, null], [30, 40]]}}', "point 2 has no position"),
    ],
)
def test_faulty_ljson(tmp_path, text, message):
    (tmp_path / "a.ljson").write_text(text)
    with pytest.raises(HtkwrapError, match=message):
        read_points(tmp_path / "a.ljson")
