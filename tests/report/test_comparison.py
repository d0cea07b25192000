import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from tests.report.reading import table
from tests.report.simulate import flat, small

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def test_runs_are_paired_where_they_share_utterances(tmp_path):
    studies = {
        "base": small(truth=flat, sizes=(3, 4)),
        "better": small(truth=lambda *_: 0.5, sizes=(4, 5), recipe={"model": {"mixtures": 2}}),
        "elsewhere": small(truth=lambda *_: 0.5, sizes=(), speakers=("x", "y")),
    }
    out = tmp_path / "out"
    result = compare(*(study.write(tmp_path / name / "run") for name, study in studies.items()), "--out", out)
    assert "shared test utterances, better/run (phonemes) differs from base/run" in result.output
    assert "With no test utterance in common, elsewhere/run" in result.output
    own = {row["run"]: float(row["correctness"]) for row in table(out, "runs") if row["units"] == "phonemes"}
    paired, unpaired, clustered = table(out, "differences")
    for row in paired, unpaired:
        assert float(row["correctness"]) == pytest.approx(own[row["run"]] - own["base/run"], abs=1e-5)
    assert float(paired["correctness_se"]) < float(unpaired["correctness_se"])
    assert float(paired["correctness_p"]) < 0.01
    assert (unpaired["correctness_p"], unpaired["shared_utterances"], clustered["units"]) == ("", "0", "4 classes")
    settings = {row["setting"]: (row["base/run"], row["better/run"]) for row in table(out, "settings")}
    assert settings["model.mixtures"] == ("5", "2")
    assert "model.states" not in settings


def test_a_comparison_replaces_only_an_earlier_one(tmp_path, planted_run):
    first, second = (small(sizes=()).write(tmp_path / name) for name in "ab")
    before = (planted_run / "report.html").read_bytes()
    for out in planted_run, tmp_path, planted_run / "report.html":
        assert "Give a new folder" in compare(first, second, "--out", out).output
    assert (planted_run / "report.html").read_bytes() == before
    for _ in range(2):
        assert "+0.0 points (+0.0 to +0.0), not significant" in compare(first, second, "--out", tmp_path / "c").output


def test_it_takes_two_runs_with_results(tmp_path):
    run, empty = small(sizes=()).write(tmp_path / "a"), small(done=0).write(tmp_path / "b")
    for folders, expected in ([run], "two run folders"), ([run, run], "each once"), ([run, empty], "no job has ended"):
        result = compare(*folders, "--out", tmp_path / "out")
        assert (result.exit_code, expected in result.output) == (1, True)


@pytest.mark.parametrize(("study", "level"), [("isolated-words", "word"), ("segmented-phones", "phone")])
def test_real_runs_on_segments_are_compared_by_their_full_features_and_first_level(tmp_path, study, level):
    corpus = {"speakers": 1, "sentences": 24, "vocabulary": 3, "dimensions": 8, "sentence_length": 1}
    recipe = {"study": study, "corpus": {"synthetic": corpus}, "folds": {"count": 2, "test": "partition"}}
    runs = [
        htkwrap.run(recipe, tmp_path / str(states), [f"model={{states: {states}, mixtures: 1}}"], jobs=1)
        for states in (1, 3)
    ]
    output = compare(*(run.folder for run in runs), "--out", tmp_path / "out").output
    assert f"On 24 shared test utterances, 3 ({level} level, full features) differs from 1" in output
    rows = [[row for row in run.results if (row["level"], row["features"]) == (level, "full")] for run in runs]
    before, after = (sum(row["hits"] for row in own) / sum(row["n"] for row in own) for own in rows)
    assert float(table(tmp_path / "out", "differences")[0]["correctness"]) == pytest.approx(after - before, abs=1e-5)


@pytest.mark.usefixtures("undrawn")
def test_the_headline_names_the_setting_the_differences_that_matter_and_unequal_training(tmp_path):
    def run(name, passes, gain):
        def truth(speaker, units, size):
            return 0.3 + gain * (units == "clustered" and size == 4)

        study = small(truth=truth, sizes=(3, 4), passes=(11, passes), recipe={"model": {"viseme_passes": passes}})
        return study.write(tmp_path / name)

    output = compare(run("short", 4, 0), run("long", 16, 0.3), "--out", tmp_path / "out").output
    assert "long differs from short in model.viseme_passes (16 against 4)." in output
    assert "significantly under 1 of the other 2 sets of units. In points: 4 classes (correctness +" in output
    assert "Training was unequal. Compared with short, long had 16 passes against 4 (3 classes and 1 more)." in output
    assert "Accuracy is " in output


@pytest.mark.usefixtures("undrawn")
def test_partial_results_are_compared_but_not_tested(tmp_path):
    whole = small(truth=flat, sizes=()).write(tmp_path / "whole")
    part = small(truth=lambda *_: 0.9, sizes=(), ended=lambda *job: job[3] == 1).write(tmp_path / "part")
    output = compare(whole, part, "--out", tmp_path / "out").output
    assert "partial, so they are not tested" in output
    assert "significant" not in output and "unequal" not in output
