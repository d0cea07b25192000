"""Several faces: one space for their features, frames that a run labels itself, and two faces in one picture."""

import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import htkwrap
from htkwrap.corpus.listing import list_corpus
from htkwrap.corpus.splits import POOLED
from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import format_pts, read_points
from htkwrap.formats.video import VideoError, read_frames
from htkwrap.frontends.aam import landmarker, new_faces, own_labels
from htkwrap.frontends.aam.clips import clip_features, track_clip
from htkwrap.frontends.aam.labelling import labelled_frames
from htkwrap.frontends.aam.model import to_complex, to_pairs
from htkwrap.frontends.loading import make_front_end, with_features
from htkwrap.frontends.new_clips import ClipReader
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces
from tests.crops.mouths import write_frames

POOLING = {"model": {"speakers": "pooled"}}


@pytest.fixture(scope="module")
def pair(tmp_path_factory, labelled, talking):
    """One clip for two speakers. Speaker b's labelled frames are others, larger, tilted, and in iBUG's 68 points."""
    folder = tmp_path_factory.mktemp("pair")
    shutil.copytree(labelled, folder / "labelled/a")
    (folder / "labelled/b").mkdir()
    for number, gap in enumerate(np.linspace(0.1, 1, 9)):
        picture, points = faces.draw(gap, number % 3 / 2, 1.1 + 0.1j)
        rest = np.interp(np.linspace(20, 30, 41), np.arange(38), points)
        Image.fromarray(picture).save(folder / f"labelled/b/{number}.png")
        (folder / f"labelled/b/{number}.pts").write_text(format_pts(to_pairs(np.r_[rest, points[31:], points[:20]])))
    for speaker in "ab":
        faces.write_clip(folder / speaker / "u.mp4", talking[0][:25])
    return folder


@pytest.fixture
def drawn_landmarker(aam, monkeypatch):
    monkeypatch.setattr(landmarker, "check_installed", lambda: None)
    for module in (own_labels, new_faces):
        monkeypatch.setattr(module, "dlib_landmarker", lambda: faces.landmarker(aam))


def read(folder, cache, keys, like=None, landmarks="labelled/{speaker}"):
    sources = {"video": f"{folder}/{{speaker}}/{{utterance}}.mp4", "landmarks": f"{folder}/{landmarks}"}
    recipe = htkwrap.load_recipe({"study": "isolated-words", "corpus": sources} | keys)
    listed = list_corpus(recipe.corpus, needs_transcripts=False)
    front_end = make_front_end(listed, recipe, cache, 1, like)
    return [each.features.frames for each in with_features(listed, front_end).utterances], front_end


def likeness(first, second):
    """Of the changes in two clips' features."""
    return np.corrcoef((first - first.mean(axis=0)).ravel(), (second - second.mean(axis=0)).ravel())[0, 1]


@pytest.mark.parametrize(
    "keys, shape, appearance", [({}, 8, 250), (POOLING | {"preset": "classic"}, 3, 20)], ids=["auto", "pooled"]
)
def test_one_clip_gives_the_same_features_under_two_speakers_models(pair, tmp_path, keys, shape, appearance):
    (first, second), _ = read(pair, tmp_path, keys)
    assert first.shape[1] == shape + appearance
    assert likeness(first[:, :shape], second[:, :shape]) > 0.95
    assert likeness(first[:, shape:], second[:, shape:]) > 0.9
    assert np.corrcoef(first[:, 0], faces.opening(np.arange(25) / 25))[0, 1] > 0.98


@pytest.mark.parametrize("aam_keys", [{"appearance": "pca"}, {"warp": "shape"}, {"shape_modes": 9}, {"space": "own"}])
def test_modes_of_each_speakers_own_are_not_pooled(pair, tmp_path, aam_keys):
    with pytest.raises(HtkwrapError, match=rf"Pooled speakers need features in one space.*aam\.{min(aam_keys)}"):
        read(pair, tmp_path, POOLING | {"aam": aam_keys})


def test_speakers_who_share_labelled_frames_may_pool_their_modes(pair, tmp_path):
    (first, second), front_end = read(pair, tmp_path, POOLING | {"aam": {"appearance": "pca"}}, None, "labelled/a")
    assert not front_end.aams["a"].features.is_common
    np.testing.assert_array_equal(first, second)


def test_a_new_speaker_is_measured_like_a_saved_model(pair, tmp_path):
    (trained, _), front_end = read(pair, tmp_path, {"aam": {"appearance_modes": 30}})
    (again, _), _ = read(pair, tmp_path, {"preset": "classic"}, front_end.for_new_clips(ClipReader(25, 38), "a"))
    np.testing.assert_array_equal(again, trained)
    _, front_end = read(pair, tmp_path, {"preset": "classic"})
    with pytest.raises(HtkwrapError, match="space: common"):
        read(pair, tmp_path, {}, front_end.for_new_clips(ClipReader(25, 19), "a"))


def test_a_pooled_reader_takes_a_known_face_and_labels_a_new_one(pair, tmp_path, talking, monkeypatch, caplog):
    (known, _), front_end = read(pair, tmp_path, POOLING)
    reader = front_end.for_new_clips(ClipReader(25, known.shape[1]), POOLED)
    assert likeness(reader.frames(pair / "a/u.mp4"), known) > 0.9
    assert (len(reader.other_aams), caplog.text) == (1, "")

    negative = faces.write_clip(tmp_path / "new.mp4", [255 - picture for picture in talking[0][:25]])
    find = faces.landmarker(reader.aam)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "dlib", None)
        with pytest.raises(VideoError, match=r"no face that the model knows.*\[landmarks\]"):
            reader.frames(negative)
    monkeypatch.setattr(new_faces, "dlib_landmarker", lambda: lambda picture, near: find(255 - picture, near))
    assert likeness(reader.frames(negative)[:, :3], known[:, :3]) > 0.95
    assert "model-labelled" in caplog.text


@pytest.mark.usefixtures("drawn_landmarker")
def test_a_run_labels_frames_once_and_keeps_corrections(talking, tmp_path):
    faces.write_clip(tmp_path / "u.mp4", talking[0][:12])
    recipe, folder = {"corpus": {"video": f"{tmp_path}/{{utterance}}.mp4"}}, tmp_path / "run/landmarks/speaker"

    def run():
        tracked = htkwrap.features(recipe, tmp_path / "run")
        assert f"model-labelled ones are used. They are in {folder.parent}" in tracked.notes[-1]
        return tracked.corpus.utterances[0].features.frames, {path.name for path in folder.glob("*.pts")}

    assert len(run()[1]) == 12
    (folder / "u_000.pts").unlink()
    assert len(run()[1]) == 11
    faces.write_clip(tmp_path / "u.mp4", talking[0][20:30])  # other clips may show another face
    before, names = run()
    assert len(names) == 10
    (folder / "u_003.pts").write_text(corrected := format_pts(read_points(folder / "u_003.pts") + 1))
    assert not np.allclose(run()[0], before)
    faces.write_clip(tmp_path / "u.mp4", talking[0][:12])
    assert (run()[1], (folder / "u_003.pts").read_text()) == (names, corrected)


def test_check_labels_nothing_but_names_a_missing_extra(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("".join(f"{name} {word}\n" for name, word in zip("uvwx", "AABB", strict=True)))
    for name in "uvwx":
        shutil.copy(pair / "a/u.mp4", f"{name}.mp4")
    corpus = {"video": "{utterance}.mp4", "transcripts": "text"}
    recipe = {"study": "isolated-words", "corpus": corpus, "folds": {"count": 1, "test": 1}}
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(HtkwrapError, match=r"\[landmarks\]"):
        htkwrap.check(recipe)
    monkeypatch.setattr(landmarker, "check_installed", lambda: None)
    htkwrap.check(recipe)
    assert len(list(tmp_path.iterdir())) == 5


def test_a_mistyped_folder_of_labelled_frames_is_an_error(pair, tmp_path):
    with pytest.raises(HtkwrapError, match="is not a folder"):
        read(pair, tmp_path, {}, None, "labeled/{speaker}")


@pytest.mark.parametrize("side", [0, 1])
def test_the_talker_of_two_faces_is_tracked_and_labelled(aam, talking, tmp_path, side):
    pictures = [np.hstack([picture, talking[0][0]][:: 1 - 2 * side]) for picture in talking[0][:12]]
    clip, truth = faces.write_clip(tmp_path / "a.mp4", pictures), talking[1][:12] + side * faces.SIZE[0]
    assert np.abs(to_complex(track_clip(aam, clip)[0].points) - truth).mean() < 0.5
    assert np.abs(to_complex([f.points for f in labelled_frames(clip, faces.landmarker(aam))]) - truth).mean() < 0.5


def test_two_talkers_are_refused(aam, talking, tmp_path):
    clip = faces.write_clip(tmp_path / "a.mp4", np.concatenate([talking[0][:20], talking[0][5:25]], axis=2))
    with pytest.raises(VideoError, match="two faces"):
        track_clip(aam, clip)
    with pytest.raises(VideoError, match="two faces"):
        labelled_frames(clip, faces.landmarker(aam))


def test_a_folder_of_frames_is_a_clip(aam, labelled, talking, tmp_path):
    write_frames(tmp_path / "clips/u", talking[0][:12])
    corpus = {"video": f"{tmp_path}/clips/{{utterance}}", "landmarks": labelled, "frame_rate": 15}
    [utterance] = htkwrap.features({"preset": "classic", "corpus": corpus}, tmp_path / "run").corpus.utterances
    video = clip_features(aam, faces.write_clip(tmp_path / "a.mkv", talking[0][:12], codec="ffv1"), AamSettings())
    assert utterance.features.frame_rate == 15
    assert likeness(utterance.features.frames, video.frames) > 0.99


@pytest.mark.parametrize("shrink", [1, 2])
def test_dlib_finds_a_small_face_in_1080p(shared_data, shrink):
    pytest.importorskip("dlib", reason="needs the landmarks extra")
    face = np.asarray(
        Image.fromarray(next(read_frames(shared_data / "grid-s1/video/bgbb2p.mp4")).grey()).reduce(shrink)
    )
    picture = np.pad(face, ((500, 580 - face.shape[0]), (1200, 720 - face.shape[1])), constant_values=90)
    [points] = landmarker.dlib_landmarker()(picture, [])
    lips = to_complex(np.load(shared_data / "grid-s1/reference-lips/bgbb2p.npy"))[0] / shrink + 1200 + 500j
    assert np.abs(points[:20] - lips).mean() < 2.5


def test_one_training_speaker_gets_the_settings_of_pooled_ones_if_another_is_tested():
    corpus = {"synthetic": {"speakers": 2, "sentences": 60, "vocabulary": 20, "dimensions": 6}}
    apart, unseen = (
        htkwrap.check({"study": "recognition", "corpus": corpus, "folds": folds})
        for folds in ({"count": 1, "test": 5}, {"leave_out": "speaker"})
    )
    assert "lda = {" in apart
    assert ("lda = null" in unseen, "normalise = mean-half-variance" in unseen) == (True, True)
