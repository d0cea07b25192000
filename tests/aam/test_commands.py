"""The whole path through the command line, on synthetic video."""

import json
import shutil
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from htkwrap.cli import main
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import read_features
from htkwrap.formats.landmarks import read_points
from htkwrap.formats.tables import read_own_table
from htkwrap.formats.video import read_frames
from htkwrap.frontends.aam.features import build_aam
from htkwrap.frontends.aam.labelling import find_videos, label_videos
from htkwrap.frontends.aam.model import to_complex
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces

MOUTHS = {"sil": (0.1, 0.5), "aa": (0.95, 0.5), "iy": (0.45, 0.95), "uw": (0.45, 0.05)}
WORDS = {"AH": "aa", "EE": "iy", "OO": "uw"}


def htkwrap(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, labelled):
    """Twelve clips of three mouthed words each, one clip with no face and one empty file."""
    folder, random = tmp_path_factory.mktemp("my données"), np.random.default_rng(0)
    lines = ["blank AH", "empty AH"]
    poses = {
        name: [faces.draw(*mouth + random.normal(0, 0.02, 2))[0] for _ in range(6)] for name, mouth in MOUTHS.items()
    }
    for number in range(12):
        words = random.permutation(list(WORDS))
        phones = ["sil", *map(WORDS.get, words), "sil"]
        pictures = [poses[phone][index] for phone in phones for index in random.integers(0, 6, 6)]
        faces.write_clip(folder / "video" / f"{number:02}.mp4", pictures)
        lines.append(f"{number:02} {' '.join(words)}")
    faces.write_clip(folder / "video" / "blank.mp4", [np.zeros(faces.SIZE[::-1], np.uint8)] * 5)
    (folder / "video" / "empty.mp4").touch()
    (folder / "text").write_text("\n".join(lines))
    (folder / "words.txt").write_text("\n".join(f"{word} {phone}" for word, phone in WORDS.items()))
    sources = {"video": "video/{utterance}.mp4", "landmarks": str(labelled), "speaker": "s"}
    recipe = {
        "preset": "classic",
        "corpus": sources | {"transcripts": "text", "dictionary": "words.txt"},
        "aam": {"shape_modes": 2, "appearance_modes": 2},
        "folds": {"count": 1, "test": 3},
        "model": {"mixtures": 1},
        "maps": {"sizes": []},
    }
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    (folder / "bare.yaml").write_text(json.dumps({"preset": "classic", "corpus": sources}))
    return folder


def test_a_recipe_reads_the_words_from_video(corpus, tmp_path):
    htkwrap("run", corpus / "recipe.yaml", "--out", tmp_path, "--jobs", 1)
    [result] = read_own_table(tmp_path / "results.csv")
    assert (result["n"], result["hits"]) == ("9", "9")
    assert {row["utterance"] for row in read_own_table(tmp_path / "left-out.csv")} == {"blank", "empty"}


def test_features_needs_no_transcripts_and_leaves_no_stale_file(corpus, tmp_path):
    output = htkwrap("features", corpus / "bare.yaml", "--out", tmp_path)
    assert "Tracked 12 of 14 clips" in output
    assert "empty.mp4: is empty (0 bytes)" in output
    worst = list(read_own_table(tmp_path / "tracking.csv"))[:3]
    assert [(row["used"], row["lost"]) for row in worst] == [("0", ""), ("0", "5"), ("1", "0")]
    frames, rate, _ = read_features(tmp_path / next(read_own_table(tmp_path / "features.csv"))["features"], None)
    assert (frames.shape, rate) == ((30, 19), 25)
    assert sorted(path.name for path in (tmp_path / "aam").iterdir()) == ["s.aam", "s.modes.png", "s.worst.png"]

    (tmp_path / "features/s/mine.htk").touch()
    htkwrap("features", corpus / "bare.yaml", "--out", tmp_path, "--set", "corpus.utterances=['00']")
    assert sorted(path.name for path in (tmp_path / "features/s").iterdir()) == ["00.htk", "mine.htk"]


def test_features_keeps_out_of_a_folder_of_other_files(corpus):
    assert "holds other files" in htkwrap("features", corpus / "bare.yaml", "--out", corpus, status=1)


def test_the_overlay_is_green_where_found_and_red_where_lost(aam, talking, tmp_path):
    AAM_FILE.write(tmp_path / "s.aam", aam)
    clip = faces.write_clip(tmp_path / "a.mp4", [talking[0][0], np.zeros_like(talking[0][0])])
    command = "overlay", tmp_path / "s.aam", clip, "--out"
    assert "lost in 1 of 2 frames" in htkwrap(*command, tmp_path / "o.mp4")
    found, lost = (frame.rgb().astype(int) for frame in read_frames(tmp_path / "o.mp4"))
    for picture, sign in ((found, 1), (lost, -1)):
        greenness = sign * (picture[..., 1] - picture[..., 0])
        assert greenness.max() > 100 > -greenness.min()
    (tmp_path / "mine.mp4").write_text("mine")
    assert "exists already" in htkwrap(*command, tmp_path / "mine.mp4", status=1)
    assert "is an input" in htkwrap(*command, clip, "--force", status=1)


def test_modes_draws_only_the_kinds_in_use(labelled, tmp_path):
    htkwrap("modes", labelled, "--out", tmp_path / "m.png", "--set", "aam.parameters=shape")
    with Image.open(tmp_path / "m.png") as image:
        assert image.size == (1400, 420)


def test_labelling_refuses_wrong_paths_before_any_work(corpus):
    with pytest.raises(HtkwrapError, match="absent: doesn't exist"):
        find_videos([corpus / "absent"])
    with pytest.raises(HtkwrapError, match="text: is a file"):
        label_videos(find_videos([corpus / "video"]), corpus / "text", landmarker=None)


def test_labelling_picks_every_mouth_and_never_touches_a_correction(aam, corpus, tmp_path):
    landmarker = faces.landmarker(aam)
    clips = find_videos([corpus / "video"])
    first = label_videos(clips, tmp_path, landmarker, 8)
    assert (len(first.files), len(first.faults)) == (8, 2)
    chosen = to_complex(np.array([read_points(path) for path in first.files]))
    for mouth in MOUTHS.values():
        assert np.abs(chosen - faces.draw(*mouth)[1])[:, :20].mean(axis=1).min() < 0.5
    assert len(build_aam(tmp_path, AamSettings()).tracking.mean) == 38

    first.files[0].write_text(first.files[1].read_text())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(HtkwrapError, match="is not empty"):
        label_videos(clips, tmp_path, landmarker, 8)
    assert len(label_videos(clips, tmp_path, landmarker, 8, add=True).files) == 8
    assert before == {path: path.read_bytes() for path in before}


def test_a_missing_extra_says_how_to_get_it(corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    assert "[landmarks]" in htkwrap("landmarks", corpus / "video", "--out", tmp_path, status=1)


def test_dlib_labels_a_folder_of_real_videos(shared_data, tmp_path):
    pytest.importorskip("dlib", reason="needs the landmarks extra")
    grid = shared_data / "grid-s1"
    (tmp_path / "clips").mkdir()
    shutil.copy(grid / "video" / "bgbb2p.mp4", tmp_path / "clips")
    htkwrap("landmarks", tmp_path / "clips", "--out", tmp_path / "labelled", "--frames", 10)
    lips = to_complex(np.load(grid / "reference-lips" / "bgbb2p.npy"))
    files = list((tmp_path / "labelled").glob("*.pts"))
    assert len(files) == 10
    for path in files:
        assert np.abs(to_complex(read_points(path))[:20] - lips[int(path.stem[-3:])]).mean() < 2.5
