"""What released versions stored must open whole. The saved lip-reader has its test in tests/recogniser."""

import shutil
from pathlib import Path

import pytest

import htkwrap
from htkwrap.formats.tables import read_own_table
from htkwrap.frontends.aam.clips import clip_features
from htkwrap.frontends.aam.model_files import load_aam
from htkwrap.recipe.aam import AamSettings
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.status import read_status
from htkwrap.viewers.folder import ViewerFolder
from tests.aam import faces
from tests.stored.record import SWEEP
from tests.viewers import experiment


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_a_run_folder_is_reported_and_resumed(stored):
    run = htkwrap.Run(stored / "sweep")
    results = run.results
    assert (read_status(run.folder).done, len(results)) == (6, 6)
    htkwrap.build_report(run.folder)
    hits, n = (sum(row[column] for row in results if row["units"] == "phonemes") for column in ("hits", "n"))
    assert f"{hits / n:.1%} of words" in run.headline

    keys = [path.stem for path in run.folder.glob("htkwrap-state/records/*")]
    with RunFolder.open(run.folder) as folder:
        assert sum(counts[0] for key in keys for counts in folder.record(key)["words"]) == sum(
            r["hits"] for r in results
        )
    assert [row["n"] for row in htkwrap.run(SWEEP, run.folder, jobs=1).results] == [row["n"] for row in results]


def test_an_aam_tracks_a_clip(stored):
    clip = faces.write_clip(stored / "clip.mp4", faces.talk([t / 25 for t in range(10)])[0])
    features = clip_features(load_aam(stored / "face.aam"), clip, AamSettings())
    assert features.frames.shape == (10, 10)


def test_answers_are_kept_scored_and_added_to(stored):
    folder = stored / "viewers"
    experiment.sit(ViewerFolder(folder), "late", "test", experiment.right)
    experiment.htkwrap("viewers", "export", "--out", folder)
    rows = [row for row in read_own_table(folder / "viewers" / "exported-trials.csv") if row["level"] == "phone"]
    hits = {
        reader: sum(int(row["hits"]) for row in rows if row["reader"] == reader) for reader in ("right", "pat", "late")
    }
    assert hits == {"right": 5, "pat": 2, "late": 5}
    assert "scripted" in htkwrap.build_report(folder).read_text().lower()
