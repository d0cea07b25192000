"""What the first screen may claim, and what it must say."""

import json

import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.formats.tables import write_table
from htkwrap.report.build import build_report
from htkwrap.runner.execute import Runner
from tests.report.reading import table, text
from tests.report.simulate import flat, small, speakers

pytestmark = [pytest.mark.usefixtures("undrawn"), pytest.mark.filterwarnings("error::RuntimeWarning")]
CORPUS = {"speakers": 1, "sentences": 24, "vocabulary": 3, "dimensions": 8, "sentence_length": 1}


def maps_gain(speaker, units, size):
    return 0.3 + 0.3 * (units != "phonemes")


def reported(study, folder):
    return htkwrap.Run(build_report(study.write(folder)).parent)


def edit(folder, name, change):
    rows = change(htkwrap.Run(folder).table(name))
    write_table(folder / name, list(rows), rows.to_numpy().tolist())


def test_units_that_gain_by_insertions_alone_are_not_better(tmp_path):
    study = {"truth": maps_gain, "sizes": (4,), "named": ("lee",), "passes": (16, 16)}
    honest = reported(small(**study), tmp_path / "honest")
    assert "and beats phonemes significantly" in honest.headline
    assert "Significantly better than phonemes: lee" in text(honest.folder)
    run = reported(small(**study, inserts=lambda units: 3 * (units != "phonemes")), tmp_path / "inserting")
    assert "does not beat phonemes significantly: its gain in correctness does not hold in accuracy" in run.headline
    assert "Word accuracy is" in run.headline
    assert "don't agree on a difference from phonemes: lee" in text(run.folder)
    [best] = table(run.folder, "best-sizes")
    assert float(best["held_out_gain_in_accuracy"]) < 0 < float(best["held_out_gain"])
    assert set(run.comparisons["measure"]) == {"correctness", "accuracy"}


@pytest.mark.parametrize(("passes", "unequal"), [((11, 16), True), ((12, 12), False)])
def test_the_passes_that_ran_tell_whether_training_was_unequal(tmp_path, passes, unequal):
    run = reported(small(truth=maps_gain, sizes=(4,), passes=passes), tmp_path)
    assert ("had unequal training" in run.headline) == unequal
    assert ("Phoneme models had 11 training passes and the maps' models 16" in text(tmp_path)) == unequal


def test_folds_that_chose_different_units_give_one_score(tmp_path):
    small(sizes=(), recipe={"study": "recognition"}).write(tmp_path)
    for name in "utterances.csv", "results.csv", "training.csv":
        edit(tmp_path, name, lambda rows: rows.assign(units="auto", size=rows["fold"].astype(int) * 10))
    run = htkwrap.Run(build_report(tmp_path).parent)
    share = run.scores["hits"].sum() / run.scores["n"].sum()
    assert f"Models of the units that each fold chose got {share:.1%}" in run.headline


def test_an_unfinished_run_gives_verdicts_only_for_the_speakers_who_have_finished(tmp_path):
    def ended(speaker, units, size, fold):
        return speaker == "s01" or (speaker == "s02" and units != "lee" and (units == "phonemes" or fold == 1))

    run = reported(small(truth=maps_gain, speakers=speakers(3), sizes=(3, 4), named=("lee",), ended=ended), tmp_path)
    assert "For 2 of the 3 speakers (s01, s02), phoneme models got" in run.headline
    assert "for 1 of 1 finished speaker (s01)." in run.headline
    assert set(run.comparisons["scope"]) == {"s01"}
    assert "For some speakers only: lee" in text(tmp_path)
    assert [tuple(row.values())[:3] for row in table(tmp_path, "missing")] == [
        ("s02", "Clustered maps: 3, 4 classes", "1 of 4"),
        ("s02", "lee", "0 of 4"),
        ("s03", "All", "0 of 4"),
    ]
    assert {row["data_note"] for row in table(tmp_path, "units")} == {"Synthetic data; Unfinished run"}
    assert all(r"\emph{Unfinished run}" in path.read_text() for path in tmp_path.glob("tables/*.tex"))


def test_the_mean_of_an_unfinished_run_keeps_the_speakers_whose_maps_have_not_begun(tmp_path):
    study = small(
        speakers=speakers(3), sizes=(3,), ended=lambda speaker, units, *_: speaker == "s01" or units == "phonemes"
    )
    assert "Averaged over 3 speakers, phoneme models got" in reported(study, tmp_path).headline
    assert r"No merge was tested. \\" in (tmp_path / "tables" / "table-2-merges.tex").read_text()


def test_the_page_says_how_far_the_sweep_went_and_cites_no_absent_mark(tmp_path):
    small(truth=flat, sizes=(2, 3)).write(tmp_path)
    gone = [("s1", f"gone{number}", "has no transcript", "") for number in range(40)]
    write_table(tmp_path / "left-out.csv", ["speaker", "utterance", "reason", "jobs"], gone)
    page = text(build_report(tmp_path).parent)
    assert "40 of 100 utterances were left out altogether" in page
    assert "maps.sizes: all stopped at 3 classes of 8 phonemes for s1" in page
    assert "No merge passed. Tested: 1 of the 6 merges." in page
    assert "triangles" not in page


def test_a_grids_point_with_only_some_folds_is_never_the_best(tmp_path):
    recipe = {"study": "recognition", "preset": "classic", "corpus": {"synthetic": CORPUS}}
    recipe |= {"folds": {"count": 2, "test": "partition"}, "model": {"mixtures": 1}}
    run = htkwrap.run(recipe | {"grid": {"decoding.penalty": [-20, 1000]}}, tmp_path, jobs=1)
    assert "most accurate point is decoding.penalty=-20" in run.headline
    (tmp_path / "manifest.json").write_text(json.dumps(run.manifest | {"state": "stopped", "tables": []}))
    for unfinished, said in (["-20"], "most accurate point is decoding.penalty=1000"), (["1000"], "none is called"):
        for name in "utterances.csv", "results.csv":
            edit(
                tmp_path,
                name,
                lambda rows, of=unfinished: rows[~rows["decoding.penalty"].isin(of) | (rows["fold"] == "1")],
            )
        build_report(tmp_path)
        assert said in run.headline
    assert [row["finished"] for row in table(tmp_path, "grid")] == ["no", "no"]
    assert [row["folds_ended"] for row in table(tmp_path, "missing")] == ["1 of 2"] * 2


def test_ctrl_c_leaves_the_report_so_far_and_says_how_to_resume(tmp_path, monkeypatch):

    def stop_after_one(self, jobs, run=Runner.run):
        run(self, [next(iter(jobs))])
        raise KeyboardInterrupt

    recipe = {"study": "recognition", "preset": "classic", "corpus": {"synthetic": CORPUS}}
    (tmp_path / "r.yaml").write_text(json.dumps(recipe | {"folds": {"count": 2, "test": "partition"}}))
    command, report = ["run", str(tmp_path / "r.yaml"), "--jobs", "1"], tmp_path / "runs" / "r" / "report.html"
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", stop_after_one)
        stopped = CliRunner().invoke(main, command)
    assert stopped.exit_code == 1
    assert f"Report so far: {report}\nStopped. To resume, run the same command again" in stopped.stderr
    assert "Unfinished run: it was stopped, with 1 of 2 jobs done" in text(report.parent)
    assert CliRunner().invoke(main, command).exit_code == 0
    assert "Unfinished" not in text(report.parent)


def test_the_method_gives_what_the_folds_chose(tmp_path):
    small(sizes=(), recipe={"decoding": {"penalty": 0.5}}).write(tmp_path)
    chosen = [("s1", "full", fold, "model.mixtures", 2 + 2 * (fold > 1)) for fold in range(1, 5)]
    write_table(tmp_path / "chosen.csv", ["speaker", "features", "fold", "key", "value"], chosen)
    tuned = [("s1", "phonemes", 8, fold, 15, -10 * (fold > 1)) for fold in range(1, 5)]
    write_table(tmp_path / "tuning.csv", ["speaker", "units", "size", "fold", "scale", "penalty"], tuned)
    page = text(build_report(tmp_path).parent)
    assert "<code>model.mixtures</code> 4 (3 folds), 2 (1 fold)." in page
    assert "The grammar scale is 15. The penalty is -10 (3 jobs), 0 (1 job)" in page
    assert [row["value"] for row in table(tmp_path, "chosen-by-fold")] == ["2", "4", "4", "4"]
