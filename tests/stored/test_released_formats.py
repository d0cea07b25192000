"""What released versions stored must open whole. A synthetic lip-reader of format 1 is in tests/recogniser."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import htkwrap
from htkwrap.formats.tables import read_own_table
from htkwrap.frontends.aam.clips import clip_features
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.recipe.aam import AamSettings
from htkwrap.runner.status import read_status
from htkwrap.viewers.folder import ViewerFolder
from tests.aam import faces
from tests.stored.studies import SWEEP
from tests.stored.work import counting_work
from tests.viewers import experiment


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-?.zip")), ids=lambda path: path.stem)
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

    with counting_work() as work:
        assert htkwrap.run(SWEEP, run.folder, jobs=1).results == results
    assert work.jobs == []


def test_a_lip_reader_of_format_2_reads_as_a_new_one_does(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    stored, corpus = htkwrap.load_model(tmp_path / "reader.model"), htkwrap.read_corpus(SWEEP)
    new = htkwrap.train(SWEEP, tmp_path / "new.model").reader
    read, expected = ([reader.transcribe(u.features.frames) for u in corpus.utterances] for reader in (stored, new))
    assert read == expected
    assert len(set(read)) > 3
    np.testing.assert_allclose(stored.models.means, new.models.means, rtol=1e-3, atol=1e-3)


def test_a_lip_reader_of_format_1_reads_real_video(shared_data):
    model = shared_data.parent / "cases" / "grid-s1-format-1.model"
    words = htkwrap.transcribe(model, shared_data / "grid-s1" / "video" / "bgbb2p.mp4")
    assert " ".join(words).lower() == "bin green by by two please"  # as the release that saved it read this clip


def test_an_aam_tracks_a_clip(stored):
    clip = faces.write_clip(stored / "clip.mp4", faces.talk([t / 25 for t in range(10)])[0])
    features = clip_features(AAM_FILE.read(stored / "face.aam"), clip, AamSettings())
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
