"""Pooled models, unseen speakers, adaptation and pictures of the mouth."""

import json
import shutil

import pytest
from scipy import stats

import htkwrap
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import file_name
from htkwrap.report.build import build_report
from tests.report.reading import table, text
from tests.report.simulate import small, speakers

pytestmark = [pytest.mark.usefixtures("undrawn"), pytest.mark.filterwarnings("error::RuntimeWarning")]


def save(folder, name, rows):
    write_table(folder / name, list(rows), rows.to_numpy().tolist())


def set_in_manifest(folder, **sections):
    manifest = htkwrap.Run(folder).manifest
    for name, values in sections.items():
        manifest["recipe"].setdefault(name, {}).update(values)
    (folder / "manifest.json").write_text(json.dumps(manifest | {"unseen_speakers": True}))


def student_interval(rows):
    sums = rows.groupby("speaker")[["hits", "n"]].sum()
    return stats.ttest_1samp(sums["hits"] / sums["n"], 0).confidence_interval()


@pytest.fixture
def unseen_sweep(tmp_path):
    """Eight synthetic speakers of very different skill, who share their models and maps."""
    study = small(
        truth=lambda speaker, *_: 0.2 + 0.08 * speaker, speakers=speakers(8), sizes=(3, 4), folds=1, tested=40
    )
    run = htkwrap.Run(study.write(tmp_path))
    for name in "lexicon.csv", "maps.csv", "merges.csv", "training.csv":
        save(tmp_path, name, run.table(name).query("speaker == 's01'").assign(speaker="(pooled)"))
    confusions = (tmp_path / "confusions" / "s01.csv").read_bytes()
    shutil.rmtree(tmp_path / "confusions")
    (tmp_path / "confusions").mkdir()
    (tmp_path / "confusions" / f"{file_name('(pooled)')}.csv").write_bytes(confusions)
    set_in_manifest(tmp_path)
    return run


def test_a_sweep_on_unseen_speakers_is_judged_over_speakers_with_the_pooled_maps(unseen_sweep):
    run, page = unseen_sweep, text(build_report(unseen_sweep.folder).parent)
    mean = table(run.folder, "table-3-phonemes")[-1]
    expected = student_interval(run.table("results.csv").query("units == 'phonemes'"))
    assert (float(mean["correctness_low"]), float(mean["correctness_high"])) == pytest.approx(expected, abs=1e-5)
    assert set(run.comparisons["scope"]) == {"mean of 8"}
    assert "On speakers that did not choose it" in run.headline
    assert (
        "unseen in training, and nothing of theirs was used but the clip being read (model.adapt: none)" in run.headline
    )
    assert "Table 1. The map of the pooled speakers" in page and "Phoneme confusions of the pooled speakers" in page
    assert all(row["homophones"] and row["examples_a_class"] for row in table(run.folder, "effects"))
    assert run.confusions().shape == (8, 8)


def test_the_score_without_adaptation_stands_beside_the_adapted_one(unseen_sweep):
    run, results = unseen_sweep, unseen_sweep.table("results.csv")
    save(run.folder, "unadapted.csv", results.assign(hits=results["n"], insertions=results["n"] * 2))
    set_in_manifest(run.folder, model={"adapt": "unsupervised"}, corpus={"crops": "x"}, crops={"features": "pca"})
    build_report(run.folder)
    mean = table(run.folder, "table-3-phonemes")[-1]
    adapted = f"{float(mean['correctness']):.1%} (accuracy {float(mean['accuracy']):.1%})"
    assert f"phonemes is {adapted} with adaptation and 100.0% (accuracy −100.0%) without." in run.headline
    assert "their other test clips were used, never their transcripts" in run.headline
    assert len(table(run.folder, "adaptation")) == 3 * 9
    assert "The features are the PCA of pictures of the mouth." in text(run.folder)


@pytest.mark.parametrize(
    ("study", "level", "name"), [("isolated-words", "word", "1"), ("segmented-phones", "phone", "4")]
)
def test_the_studies_on_segments_test_over_unseen_speakers(tmp_path, study, level, name):
    corpus = {"speakers": 4, "sentences": 12, "vocabulary": 3, "dimensions": 8, "sentence_length": 1}
    recipe = {"study": study, "corpus": {"synthetic": corpus}, "folds": {"leave_out": "speaker"}}
    run = htkwrap.run(recipe | {"model": {"states": 2, "mixtures": 1}}, tmp_path, jobs=1)
    assert "The speakers were unseen" in run.headline and "accuracy" in run.headline
    assert all("over speakers" in row["test"] for row in table(tmp_path, "tests-appearance"))
    assert ("difference_in_accuracy" in table(tmp_path, "tests-appearance")[0]) == (level == "phone")
    assert ("accuracy" in set(run.comparisons["measure"])) == (level == "phone")
    assert "the machine's are over speakers" in (tmp_path / "tables" / f"table-{name}.tex").read_text()
    save(tmp_path, "unadapted.csv", run.table("results.csv").assign(hits=0, insertions=0))
    set_in_manifest(tmp_path, corpus={"crops": "x"})
    build_report(tmp_path)
    assert "from pictures of the mouth (DCT)" in run.headline and "from shape and appearance" not in run.headline
    assert f"{level}s from full features is" in run.headline and "0.0% (accuracy 0.0%) without" in run.headline


def test_a_finding_from_sound_is_not_called_lip_reading(tmp_path):
    small(sizes=(), recipe={"streams": "audio", "audio": {"snr_db": -5}}).write(tmp_path)
    headline = htkwrap.Run(build_report(tmp_path).parent).headline
    assert headline.endswith("The models had the sound alone, at a signal-to-noise ratio of −5 dB.")
