"""Building a model, its features, and its stored form."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.fft import dctn

from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import pack, write_archive
from htkwrap.formats.landmarks import format_pts, labelled_files, read_labelled_frames, read_points
from htkwrap.frontends.aam.features import build_aam, build_feature_model, measure
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces


@pytest.fixture(scope="module")
def with_settings(aam, labelled):
    frames = read_labelled_frames(labelled_files(labelled))
    return lambda **keys: Aam(aam.tracking, build_feature_model(frames, aam.tracking, AamSettings(**keys)))


def rewrite_points(labelled, folder, change, pattern="*.pts"):
    shutil.copytree(labelled, folder)
    for path in folder.glob(pattern):
        path.write_text(format_pts(change(read_points(path))))
    return folder


@pytest.mark.parametrize(
    "keys",
    [
        {"parameters": "shape", "shape_modes": 3},
        {"parameters": "shape", "shape_modes": 3, "region": "lower-face"},
        {"parameters": "appearance", "appearance_modes": 3, "warp": "pose"},
        {"parameters": "appearance", "appearance_modes": 3, "region": "lower-face", "warp": "pose"},
        {"parameters": "appearance", "appearance_modes": 40, "appearance": "dct", "region": "face-and-neck"},
    ],
)
def test_features_follow_the_mouth_and_not_the_pose_or_the_light(with_settings, keys):
    model = with_settings(**keys)
    closed, opened = (measure(model, *faces.draw(gap, shift=80 + 55j)) for gap in (0.1, 0.9))
    picture, points = faces.draw(0.1, scale=1.6 + 0.4j, shift=150 + 90j, size=(300, 240))
    moved = measure(model, picture // 2 + 40, points)
    assert closed.shape == (keys.get("shape_modes") or keys["appearance_modes"],)
    assert np.linalg.norm(moved - closed) < 0.25 * np.linalg.norm(opened - closed)


def test_both_is_shape_then_appearance(aam, with_settings):
    frame = faces.draw()
    shape, appearance = (measure(with_settings(parameters=kind), *frame) for kind in ("shape", "appearance"))
    assert (len(shape), len(appearance)) == (8, 11)  # twelve labelled frames give eleven modes
    np.testing.assert_array_equal(measure(aam, *frame), np.r_[shape, appearance])


def test_dct_modes_are_the_lowest_frequencies_of_the_standard_transform(with_settings):
    model = with_settings(appearance="dct", warp="pose", appearance_modes=3, resolution=18).features
    values = np.random.default_rng(0).normal(size=len(model.appearance_mean))
    standard = dctn(model.mesh.image(values), norm="ortho") / np.sqrt(len(values))
    np.testing.assert_allclose(model.appearance_modes @ values, standard[[0, 1, 1], [1, 0, 1]], atol=1e-6)


def test_impossible_settings_are_refused(with_settings):
    with pytest.raises(HtkwrapError, match=r"12 labelled frames give 11 appearance modes.*needs 12"):
        with_settings(appearance_modes=12)
    with pytest.raises(HtkwrapError, match=r"from 1 to 38, in aam\.lip_points"):
        with_settings(lip_points=(1, 2, 39))
    with pytest.raises(ValidationError, match="needs `warp: pose`"):
        AamSettings(region="face-and-neck", warp="shape")


def test_another_layout_works_whole_or_with_its_lips_named(labelled, tmp_path):
    folder = rewrite_points(labelled, tmp_path / "other", lambda points: points[:1:-1])
    assert len(build_aam(folder, AamSettings()).features.region) == 36
    assert list(build_aam(folder, AamSettings(lip_points=range(19, 37))).features.region) == list(range(18, 36))


def test_a_file_with_its_points_in_another_order_is_named(labelled, tmp_path):
    folder = rewrite_points(labelled, tmp_path / "mixed", lambda points: points[::-1], "03.pts")
    with pytest.raises(HtkwrapError, match=r"03\.pts: its shape is far"):
        build_aam(folder, AamSettings())


def test_too_few_frames(tmp_path):
    with pytest.raises(HtkwrapError, match="has 3 labelled frames; an AAM needs at least 5"):
        build_aam(faces.write_labelled(tmp_path / "few", 3), AamSettings())


@pytest.mark.parametrize("keys", [{}, {"parameters": "shape"}, {"parameters": "appearance", "warp": "pose"}])
def test_a_saved_model_gives_the_same_features(with_settings, tmp_path, keys):
    model, frame = with_settings(**keys), faces.draw()
    AAM_FILE.write(tmp_path / "a.aam", model)
    np.testing.assert_array_equal(measure(AAM_FILE.read(tmp_path / "a.aam"), *frame), measure(model, *frame))


def test_arrays_that_do_not_fit_together_never_reach_a_kernel(aam, tmp_path):
    data, arrays = pack(aam)
    changes = [(name, array[..., :-1]) for name, array in arrays.items()]
    changes += [(name, array + 10**6) for name, array in arrays.items() if array.dtype.kind == "i"]
    for name, array in [*changes, ("/tracking/mean", arrays["/tracking/mean"] * np.nan)]:
        write_archive(tmp_path / "a.aam", AAM_FILE.kind, AAM_FILE.version, data, arrays | {name: array})
        with pytest.raises(HtkwrapError, match=r"a\.aam: is a damaged AAM"):
            AAM_FILE.read(tmp_path / "a.aam")


def test_a_loaded_model_needs_no_modelling_libraries(aam, talking, tmp_path):
    AAM_FILE.write(tmp_path / "a.aam", aam)
    faces.write_clip(tmp_path / "a.mp4", talking[0][:3])
    script = """
import sys
from pathlib import Path
from htkwrap.frontends.aam.clips import AamSettings, clip_features
from htkwrap.frontends.aam.model_files import AAM_FILE
print(len(clip_features(AAM_FILE.read(Path("a.aam")), Path("a.mp4"), AamSettings()).frames))
print({"menpo", "menpofit", "matplotlib", "scipy.spatial", "PIL"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["3", "set()"]
